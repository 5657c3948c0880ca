"""Stands in for `tensorflow` in a child process, just long enough to install the alias there too."""

import importlib
import sys

from tensorglass.glass import launch

del sys.modules["tensorflow"]
launch.install_as_parent_did()
importlib.import_module("tensorflow")
