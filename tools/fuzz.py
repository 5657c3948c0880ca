"""Fuzzes one of our parsers with atheris (`pip install atheris`), under caps on time and memory.

    python tools/fuzz.py TARGET [LIBFUZZER_OPTION | FOLDER_OF_MORE_SEEDS]...

The targets are in tests/fuzz/targets.py. A finding is left in the current folder as a `crash-*`, `oom-*` or
`timeout-*` file.
"""

import sys
import tempfile
from pathlib import Path

import atheris

CAPS = ["-max_total_time=60", "-timeout=10", "-rss_limit_mb=2048", "-max_len=8192"]

sys.path[0] = str(Path(__file__).resolve().parents[1] / "tests")
with atheris.instrument_imports(include=["tensorglass"]):
    from fuzz.targets import TARGETS

    if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
        sys.exit(f"{__doc__}\nTARGET is one of: {', '.join(TARGETS)}")
    target = TARGETS[sys.argv[1]]
    seeds = target.seeds()

with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(seeds):
        Path(corpus, str(number)).write_bytes(seed)
    atheris.Setup([sys.argv[0], corpus, *CAPS, *sys.argv[2:]], lambda data: target.attempt(data) and None)
    atheris.Fuzz()
