"""`tf.strings`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.strings.conversions import as_string as as_string, string_to_number as to_number
    from tensorglass.ops.strings.editing import (
        reduce_join as reduce_join,
        split as split,
        string_join as join,
        string_length as length,
        string_lower as lower,
        string_strip as strip,
        string_upper as upper,
        substr as substr,
        unsorted_segment_join as unsorted_segment_join,
    )
    from tensorglass.ops.strings.formatting import string_format as format
    from tensorglass.ops.strings.hashing import (
        string_to_hash_bucket as to_hash_bucket,
        string_to_hash_bucket_fast as to_hash_bucket_fast,
        string_to_hash_bucket_strong as to_hash_bucket_strong,
    )
    from tensorglass.ops.strings.patterns import (
        regex_full_match as regex_full_match,
        regex_replace as regex_replace,
    )
    from tensorglass.ops.strings.unicode import unicode_transcode as unicode_transcode

__getattr__, __dir__ = on_first_use(__name__)
