"""Wire-compatible protocol buffer messages."""
