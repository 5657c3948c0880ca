"""Linear algebra on matrices and on batches of them, which lie along the last two axes."""
