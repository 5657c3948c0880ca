"""Slim's input pipeline: from files of Examples to named tensors, through queues."""
