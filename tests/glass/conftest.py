import subprocess
import sys

import pytest


@pytest.fixture
def cli(tmp_path):
    """Runs `tensorglass ARGS` in a temporary folder, after writing the given files there."""

    def run(*arguments, files=None):
        for name, content in (files or {}).items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        command = [sys.executable, "-m", "tensorglass", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    return run
