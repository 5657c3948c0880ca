"""Tracing names through TensorFlow's own source, which is only read: never imported, built or written to.

`tree` finds the files. `cpp` and `python` read them, `wrappers` bridges the two languages, and `trails` joins
each op's hops. `index` keeps all that in the user's cache, and `query` answers from it.
The ways in are `trace`, for names, and `overview`, for the map.
"""
