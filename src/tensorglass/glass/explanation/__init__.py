"""`explain`: what a run does and why, as text, as a page, as DOT, and as a profile."""
