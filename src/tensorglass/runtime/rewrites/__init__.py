"""The rules that `runtime/rewrite.py` lists. None touches an op that is patched."""
