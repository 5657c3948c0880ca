"""Ops that move elements about without computing on them: shapes, fills, slices, joins and gathers."""
