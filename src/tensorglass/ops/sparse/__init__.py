"""Ops on SparseTensors, which kernels see as three arrays: indices, values and the dense shape."""
