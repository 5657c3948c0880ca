"""`python -m tensorglass` is the `tensorglass` command."""

import sys

from tensorglass.glass.cli import main

sys.exit(main())
