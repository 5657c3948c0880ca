"""A small made-up tree, laid out like TensorFlow's, with one example of each idiom."""

from pathlib import Path

import pytest

from tensorglass.glass.source.trace import trace

FILES = Path(__file__).with_name("made_up_tree.txt").read_text(encoding="utf-8").split("\n=== ")[1:]


class MadeUpTree:
    def __init__(self, root, newline="\n"):
        self.root = root
        for entry in FILES:
            path, _, text = entry.partition("\n")
            self.write(path, text.replace("\n", newline))

    def write(self, path, text):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())

    def trace(self, name, **options):
        return trace(name, self.root, **options)

    def hops(self, name, role, device=None):
        return [hop for hop in self.trace(name).hops if (hop.role, hop.device) == (role, device)]

    def lines(self, name, role, device=None):
        """The text of the line that each such hop points at."""
        hops = self.hops(name, role, device)
        return [(self.root / hop.path).read_text().split("\n")[hop.line - 1].strip() for hop in hops]

    def place(self, path, text):
        """`path:line` of the first line that holds `text`."""
        before = (self.root / path).read_text().partition(text)[0]
        return f"{path}:{len(before.split(chr(10)))}"


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.getbasetemp() / "source cache"
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(folder))


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    """Shared between tests, so never to be changed."""
    return MadeUpTree(tmp_path_factory.mktemp("tree"))


@pytest.fixture
def new_tree(tmp_path):
    return lambda folder="tree", **options: MadeUpTree(tmp_path / folder, **options)
