"""The manual is run, a page at a time, in a temporary folder that has the examples.

A page's `python` blocks are one program, split where a block imports tensorglass anew. In a `console` block,
each `$` line is a command. The lines after it, or those of an `output` block, must appear in what was
printed; `...` matches anything, and spacing is free. Blocks in other languages, such as `sh`, are not run.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Each program or command of a page, with the lines that it should print."""
    found = []
    for language, body in re.findall(
        r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    ):
        if language == "python" and (
            "import tensorglass" in body or not found or found[-1][0][0] != sys.executable
        ):
            found.append(([sys.executable, "-c", body], []))
        elif language == "python":
            found[-1][0][-1] += body
        elif language in ("console", "output"):
            for line in body.splitlines():
                if line.startswith("$ "):
                    found.append((["bash", "-c", line[2:]], []))
                else:
                    found[-1][1].append(line)
    return found


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command, shown in examples(page):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=240
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
        printed = " ".join((done.stdout + done.stderr).split())
        for line in shown:
            pattern = ".*?".join(re.escape(" ".join(part.split())) for part in line.split("..."))
            assert re.search(pattern, printed), f"{command[-1]}\ndid not print: {line}\n{done.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
