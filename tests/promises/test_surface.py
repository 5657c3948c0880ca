"""What programs may rely on: `glass`, the commands and their flags, and the keys of their JSON.

`surface.txt` may only grow. Running this file as a script adds what is new to it.
"""

import argparse
import contextlib
import inspect
import io
import json
import tempfile
from pathlib import Path

import tensorglass as tf
from tensorglass import glass
from tensorglass.glass import cli

PINNED = Path(__file__).with_name("surface.txt")
FIXTURES = Path(__file__).parents[1] / "fixtures"
GRAPH = str(FIXTURES / "release-0.1/frozen.pb")
# The keys of these objects are the user's own names.
BY_NAME = {"placement", "partitions", "ops", "signatures", "inputs", "outputs", "variables", "summaries"}


def parameters(name, function):
    yield name
    if inspect.isfunction(function) or inspect.ismethod(function):
        for position, parameter in enumerate(inspect.signature(function).parameters.values()):
            place = f" at {position}" * (parameter.kind is parameter.POSITIONAL_OR_KEYWORD)
            default = f" = {parameter.default!r}" * (parameter.default is not parameter.empty)
            yield f"{name}: {parameter.name}{place}{default}"


def library():
    for name in dir(glass):
        yield from parameters(f"glass.{name}", getattr(glass, name))
    with tf.Graph().as_default(), tf.Session() as session, glass.load(GRAPH) as model:
        results = {
            "where": (glass.where("tf.tanh"), "hops show to_dict"),
            "explain": (glass.explain(session, tf.constant(1)), "to_dict to_dot to_html"),
            "load": (model, "close freeze inputs outputs session"),
        }
        for function, (result, names) in results.items():
            for name in names.split():
                yield from parameters(f"glass.{function}().{name}", getattr(result, name))


def commands():
    subparsers = next(a for a in cli.build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    for command, parser in subparsers.choices.items():
        for action in parser._actions:
            for flag in action.option_strings or [action.metavar]:
                yield from (f"tensorglass {command} {flag} {one}".strip() for one in action.choices or [""])


def keys(value, path):
    for item in value if isinstance(value, list) else ():
        yield from keys(item, path.removesuffix(".parts") if path.endswith(".parts.parts") else path)
    for key, item in value.items() if isinstance(value, dict) else ():
        inner = f"{path}.{'*' if path.rpartition('.')[2] in BY_NAME else key}"
        yield inner
        yield from keys(item, inner)


def json_keys(folder):
    (folder / "program.py").write_text("import tensorflow as tf\ntf.lite.TFLiteConverter")
    for command, *arguments in [
        ["where", "tf.tanh"],
        ["map"],
        ["check", folder],
        ["explain", GRAPH, "--fetch", "y"],
        ["inspect", "--nodes", FIXTURES / "resume/tensorglass-0.1/saved"],
        ["inspect", FIXTURES / "release-0.1/events.out.tfevents.0.fixture"],
    ]:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            cli.main([command, *map(str, arguments), "--json"])
        yield from keys(json.loads(printed.getvalue()), f"JSON {command}")


def surface():
    with tempfile.TemporaryDirectory() as folder:
        return {*library(), *commands(), *json_keys(Path(folder))}


def test_the_surface_is_the_pinned_one():
    pinned, present = set(PINNED.read_text().splitlines()), surface()
    assert sorted(pinned - present) == [], "these were promised to users"
    assert sorted(present - pinned) == [], f"pin these by running {Path(__file__).name}"


if __name__ == "__main__":
    lines = surface() | set(PINNED.read_text().splitlines())
    PINNED.write_text("".join(f"{line}\n" for line in sorted(lines)))
