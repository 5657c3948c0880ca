"""The work that follows indices to the rows of a table: gathers, scatters, segment sums and sparse updates.

Each is a `RowStep`, which applies an element-wise formula to one row of each operand, for each index in turn.
`operands.py` has the kinds of operand, and `row_kernel.py` writes the loop. `inlining.py` is to these steps
what fusion is to sweeps: it has a row worked out where it is used, so that its matrix need not exist.
"""
