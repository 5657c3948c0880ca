"""Ops that hold tensors between runs: queues, readers, staging areas and accumulators."""
