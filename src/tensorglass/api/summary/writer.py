"""`tf.summary.FileWriter`, which writes the event files that TensorBoard reads."""

import os
import threading
import time
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar, Self

from tensorglass import proto
from tensorglass.api.saving import meta_graph
from tensorglass.formats import events, files
from tensorglass.graph import defaults
from tensorglass.graph.graph import Graph


class FileWriter:
    """Writes events to a new file in `logdir`.

    Every event is written at once, so `max_queue` and `flush_secs`, which bound the delay, are always met.
    """

    def __init__(
        self,
        logdir: files.Path,
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        self._logdir, self._suffix = files.local(logdir), filename_suffix or ""
        self._described_tags: set[str] = set()
        self._run_tags: set[str] = set()
        self._events = self._new_file()
        if graph is not None or graph_def is not None:
            described = _as_graph_def(graph, graph_def)
            self.add_graph(described)
            self.add_meta_graph(
                meta_graph.export_meta_graph(
                    graph_def=described, graph=graph if isinstance(graph, Graph) else Graph()
                )
            )

    def _new_file(self) -> events.Writer:
        files.make_folders(self._logdir)
        return events.Writer(os.path.join(self._logdir, "events"), self._suffix)

    def get_logdir(self) -> str:
        return self._logdir

    def add_event(self, event: Any) -> None:
        if self._events.closed:
            warnings.warn("the event is dropped: this FileWriter is closed, see reopen()", stacklevel=2)
        else:
            self._events.write(event)

    def _add(self, global_step: Any, **contents: Any) -> None:
        step = None if global_step is None else int(global_step)
        self.add_event(proto.Event(wall_time=time.time(), step=step, **contents))

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Adds a Summary, or the bytes that a summary op gave. A tag's metadata is stored only once."""
        summary = proto.Summary.FromString(
            summary if isinstance(summary, bytes) else summary.SerializeToString()
        )
        for value in summary.value:
            if value.tag in self._described_tags:
                value.ClearField("metadata")
            self._described_tags.add(value.tag)
        self._add(global_step, summary=summary)

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        """Adds a Graph, with its static shapes, or a GraphDef."""
        self._add(global_step, graph_def=_as_graph_def(graph, graph_def).SerializeToString())

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        if not isinstance(meta_graph_def, proto.MetaGraphDef):
            raise TypeError(f"add_meta_graph takes a MetaGraphDef, not a {type(meta_graph_def).__name__}")
        self._add(global_step, meta_graph_def=meta_graph_def.SerializeToString())

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """Adds the timings of one run, under a tag of its own."""
        if tag in self._run_tags:
            raise ValueError(f"there is already run metadata with the tag {tag!r}")
        self._run_tags.add(tag)
        self._add(
            global_step, tagged_run_metadata={"tag": tag, "run_metadata": run_metadata.SerializeToString()}
        )

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        self._add(global_step, session_log=session_log)

    def flush(self) -> None:
        """Returns at once: no event is ever held back."""

    def close(self) -> None:
        self._events.close()

    def reopen(self) -> None:
        """After `close`, goes on in a new file."""
        if self._events.closed:
            self._events = self._new_file()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _as_graph_def(graph: Any, graph_def: Any) -> Any:
    if graph is not None and graph_def is not None:
        raise ValueError("pass either graph or graph_def")
    graph = graph_def if graph is None else graph
    if not isinstance(graph, Graph | proto.GraphDef):
        raise TypeError(f"a Graph or a GraphDef was expected, not {graph!r}")
    return graph.as_graph_def(add_shapes=True) if isinstance(graph, Graph) else graph


class FileWriterCache:
    """One FileWriter for each folder, shared by all hooks."""

    _writers: ClassVar[dict[str, FileWriter]] = {}
    _lock = threading.RLock()

    @classmethod
    def get(cls, logdir: files.Path) -> FileWriter:
        folder = files.local(logdir)
        with cls._lock:
            if folder not in cls._writers:
                cls._writers[folder] = FileWriter(folder, defaults.get_default_graph())
            return cls._writers[folder]

    @classmethod
    def clear(cls) -> None:
        with cls._lock:
            while cls._writers:
                cls._writers.popitem()[1].close()


class EventsWriter:
    """The writer under FileWriter, which loggers reach as `pywrap_tensorflow.EventsWriter`."""

    def __init__(self, file_prefix: files.Path) -> None:
        self._events = events.Writer(files.local(file_prefix))

    def FileName(self) -> bytes:
        return os.fsencode(self._events.path)

    def WriteEvent(self, event: Any) -> None:
        self._events.write(event)

    def Flush(self) -> None:
        """Returns at once: no event is ever held back."""

    def Close(self) -> None:
        self._events.close()


def summary_iterator(path: files.Path) -> Iterator[Any]:
    """The Event messages in an event file."""
    return events.read(path)
