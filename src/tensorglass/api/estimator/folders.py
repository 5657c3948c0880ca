"""What an estimator keeps beside its checkpoints: the results of evaluations, and numbered exports."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from tensorglass import proto
from tensorglass.api.files import gfile
from tensorglass.api.summary.writer import FileWriterCache, summary_iterator
from tensorglass.graph.tensor_proto import make_tensor_proto


def write_metrics(folder: str, results: Mapping[str, Any], checkpoint_path: str | None) -> None:
    """Records an evaluation for TensorBoard. A metric that is a string may hold a Summary of its own."""
    summary = proto.Summary()
    for key, value in results.items():
        if key == "global_step":
            continue
        if isinstance(value, np.floating | np.integer):
            summary.value.add(tag=key, simple_value=float(value))
        elif isinstance(value, np.ndarray):
            summary.value.add(tag=key, node_name=key, tensor=make_tensor_proto(value))
        elif isinstance(value, bytes):
            with contextlib.suppress(DecodeError):
                for index, one in enumerate(proto.Summary.FromString(value).value):
                    one.tag = f"{key}/{index}"
                    summary.value.append(one)
    if checkpoint_path:
        as_text = {"plugin_data": {"plugin_name": "text"}}
        summary.value.add(tag="checkpoint_path", metadata=as_text, tensor=make_tensor_proto(checkpoint_path))
    writer = FileWriterCache.get(folder)
    writer.add_summary(summary, results["global_step"])
    writer.flush()


def read_metrics(pattern: str) -> dict[int, dict[str, float]]:
    """The numbers in some event files, by step and in order of it."""
    by_step: dict[int, dict[str, float]] = {}
    for path in gfile.glob(pattern):
        for event in summary_iterator(path):
            if numbers := {v.tag: v.simple_value for v in event.summary.value if v.HasField("simple_value")}:
                by_step.setdefault(event.step, {}).update(numbers)
    return dict(sorted(by_step.items()))


def read_eval_metrics(eval_dir: str) -> dict[int, dict[str, float]]:
    """The numbers of each evaluation so far, by step."""
    return read_metrics(os.path.join(eval_dir, "events.out.tfevents.*"))


def exports_in(base: str) -> list[str]:
    """The finished exports, oldest first."""
    names = [name.rstrip("/") for name in gfile.listdir(base)]
    return [os.path.join(base, name) for name in sorted(names) if len(name) == 10 and name.isdigit()]


@contextlib.contextmanager
def new_export(base: str) -> Iterator[tuple[str, str]]:
    """A folder to fill and the name that it then takes, a time later than that of any other export.

    Servers watch for numbered folders, so one must never be seen half written.
    """
    gfile.makedirs(base)
    number = max([int(time.time()), *(int(os.path.basename(path)) + 1 for path in exports_in(base))])
    draft, final = os.path.join(base, f"temp-{number}"), os.path.join(base, str(number))
    gfile.mkdir(draft)
    try:
        yield draft, final
    except BaseException:
        gfile.rmtree(draft)
        raise
    gfile.rename(draft, final)
