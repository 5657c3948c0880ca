"""Runs a partition on an NVIDIA GPU, with its arrays in CuPy.

driver     finds the GPUs; it alone is imported on a machine that has none
arrays     moves arrays to and from the GPU, and launches formulas on them
formulas   traces element-wise ops, optimizers and random ops, and joins chains of them
forms      says how each other op runs here
kernels    picks one of those for a node, or says why there is none
fusion     finds the chains
executor   the interpreter, with those kernels
residence  moves variables between runs
listing    shows an op's PTX
"""
