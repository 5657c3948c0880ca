"""The way in: answers about the TensorFlow in a folder, ready to print."""

from pathlib import Path

from tensorglass.glass.answer import Answer
from tensorglass.glass.source import query
from tensorglass.glass.source.advice import add_advice
from tensorglass.glass.source.index import Index, consult
from tensorglass.glass.source.links import link_base, permalink
from tensorglass.glass.source.tree import Tree
from tensorglass.glass.source.wrappers import is_generated


def trace(name: str, folder: Path, links: bool = False) -> Answer:
    """Follow a public name, an op, an internal name, a C++ name or a `path:line`."""

    def answer(index: Index) -> list[Answer]:
        found = query.find(index, name)
        add_advice(index, found)
        return [found]

    tree = Tree(folder)
    return _placed(tree, consult(tree, answer), links)[0]


def trace_all(folder: Path, links: bool = False) -> list[Answer]:
    """An answer for every op and every public name of version 1."""
    tree = Tree(folder)
    return _placed(tree, consult(tree, lambda index: list(query.find_all(index))), links)


def _placed(tree: Tree, answers: list[Answer], links: bool) -> list[Answer]:
    """Make the paths relative to the folder that the user named."""
    base = link_base(tree) if links else None
    shown = {path: tree.shown(path) for path in {hop.path for answer in answers for hop in answer.hops}}
    for answer in answers:
        answer.root = tree.folder.resolve()
        for hop in answer.hops:
            if base and not is_generated(hop.path):
                hop.url = permalink(base, hop)
            hop.path = shown[hop.path]
    return answers
