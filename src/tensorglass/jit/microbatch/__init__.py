"""Takes a large batch through a program a part at a time, so that its arrays stay in the cache.

    before the loop     what does not depend on the batch, such as packing weights
    in each turn        the forward pass and the gradients, for one part of the batch
    after the loop      what needs sums over the whole batch, such as updating the weights

No graph says which axis is its batch, so that is followed from step to step, by strides (`cuts.py`). The
steps that can go into the loop are found in `division.py`, and `turns.py` writes it. Results change only in
the order in which sums over the batch are added up.
"""
