"""GitHub permalinks for the files of a tree."""

import re
import subprocess
from urllib.parse import quote

from tensorglass.glass.answer import Hop
from tensorglass.glass.source.tree import SourceError, Tree

UPSTREAM = "tensorflow/tensorflow"


def link_base(tree: Tree) -> str:
    """The tree's address on GitHub: at its commit or, for an archive or a wheel, at its release's tag."""
    revision = _git(tree, "rev-parse", "--verify", "HEAD") or (tree.version and f"v{tree.version}")
    if not revision:
        raise SourceError(f"--links needs a commit or a version, and {tree.folder} records neither")
    origin = _git(tree, "config", "--get", "remote.origin.url")
    fork = re.search(r"github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", origin)
    return f"https://github.com/{fork[1] if fork else UPSTREAM}/blob/{quote(revision)}"


def permalink(base: str, hop: Hop) -> str:
    """The address of a hop whose path is spelled as in a checkout."""
    return f"{base}/{quote(hop.path)}#L{hop.line}"


def _git(tree: Tree, *arguments: str) -> str:
    """What git prints, or nothing if this is no repository or there is no git."""
    command = ["git", f"--git-dir={tree.root / '.git'}", *arguments]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""
