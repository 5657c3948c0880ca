"""Formulas as GPU code: `sweep` writes LLVM IR, and `ptx` turns that into PTX. Neither needs a GPU."""

INSTALL = 'pip install ".[gpu]"'
