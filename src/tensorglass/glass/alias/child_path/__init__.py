"""`install` puts this folder on PYTHONPATH, so that a child process finds the `tensorflow` in it."""
