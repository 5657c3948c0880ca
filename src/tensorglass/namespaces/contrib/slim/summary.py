"""`tf.contrib.slim.summary`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.api.summary.summaries import (
        audio as audio,
        get_summary_description as get_summary_description,
        histogram as histogram,
        image as image,
        merge as merge,
        merge_all as merge_all,
        scalar as scalar,
        tensor_summary as tensor_summary,
        text as text,
    )
    from tensorglass.api.summary.writer import FileWriter as FileWriter, FileWriterCache as FileWriterCache
    from tensorglass.proto import (
        Event as Event,
        SessionLog as SessionLog,
        Summary as Summary,
        SummaryDescription as SummaryDescription,
        TaggedRunMetadata as TaggedRunMetadata,
    )

__getattr__, __dir__ = on_first_use(__name__)
