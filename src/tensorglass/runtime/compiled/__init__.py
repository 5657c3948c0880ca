"""The compiled tier: stretches of a schedule, traced for the shapes that they meet and run as machine code.

Read in this order: `compiler` (how a plan runs), `trace` (how a stretch is traced), `lower` (what becomes of
each node), `stretch` (how the result runs). Then `changing` and `rolling`, for shapes and loops that vary
from run to run, and `bodies`, for loops that end when their data says. docs/performance.md gives the whole
picture.
"""
