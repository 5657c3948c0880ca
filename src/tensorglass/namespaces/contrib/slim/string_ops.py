"""`tf.contrib.slim.string_ops`."""

from typing import TYPE_CHECKING

from tensorglass.namespaces.lazy import on_first_use

if TYPE_CHECKING:
    from tensorglass.ops.strings.conversions import (
        as_string as as_string,
        decode_base64 as decode_base64,
        encode_base64 as encode_base64,
        string_to_number as string_to_number_v1,
    )
    from tensorglass.ops.strings.editing import (
        reduce_join as reduce_join,
        string_join as string_join,
        string_length as string_length,
        string_lower as string_lower,
        string_strip as string_strip,
        string_upper as string_upper,
        substr as substr,
        substr as substr_deprecated,
        unsorted_segment_join as unsorted_segment_join,
    )
    from tensorglass.ops.strings.formatting import string_format as string_format
    from tensorglass.ops.strings.hashing import (
        string_to_hash_bucket as string_to_hash_bucket_v1,
        string_to_hash_bucket_fast as string_to_hash_bucket_fast,
        string_to_hash_bucket_strong as string_to_hash_bucket_strong,
    )
    from tensorglass.ops.strings.patterns import (
        regex_full_match as regex_full_match,
        regex_replace as regex_replace,
    )
    from tensorglass.ops.strings.unicode import unicode_transcode as unicode_transcode

__getattr__, __dir__ = on_first_use(__name__)
