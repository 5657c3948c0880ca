"""`tf.python_io`: TFRecord files from Python."""

import dataclasses
from collections.abc import Iterator
from typing import ClassVar, Self

from tensorglass.formats import files, records


class TFRecordCompressionType:
    NONE = 0
    ZLIB = 1
    GZIP = 2


@dataclasses.dataclass
class TFRecordOptions:
    """How a TFRecord file is compressed. Flushing and buffer sizes change no record, and are not used."""

    compression_type: int | str | None = None
    flush_mode: int | None = None
    input_buffer_size: int | None = None
    output_buffer_size: int | None = None
    window_bits: int | None = None
    compression_level: int | None = None
    compression_method: int | None = None
    mem_level: int | None = None
    compression_strategy: int | None = None

    compression_type_map: ClassVar[dict[object, str]] = {
        TFRecordCompressionType.NONE: "",
        TFRecordCompressionType.ZLIB: "ZLIB",
        TFRecordCompressionType.GZIP: "GZIP",
    }

    def __post_init__(self) -> None:
        self.get_compression_type_string(self)

    @classmethod
    def get_compression_type_string(cls, options: "Options") -> str:
        """The name of the compression that `options` ask for: "", "ZLIB" or "GZIP"."""
        kind = options.compression_type if isinstance(options, TFRecordOptions) else options
        name = cls.compression_type_map.get(kind, kind or "")
        if name not in cls.compression_type_map.values():
            raise ValueError(f'a compression type is "", "ZLIB" or "GZIP", not {kind!r}')
        return str(name)


Options = TFRecordOptions | int | str | None


class TFRecordWriter:
    """Writes byte strings to a new TFRecord file."""

    def __init__(self, path: files.Path, options: Options = None) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(options)
        for_zlib = {
            "wbits": options.window_bits,
            "level": options.compression_level,
            "method": options.compression_method,
            "memLevel": options.mem_level,
            "strategy": options.compression_strategy,
        }
        given = {name: value for name, value in for_zlib.items() if value is not None}
        self._writer = records.Writer(path, options.get_compression_type_string(options), **given)

    def write(self, record: bytes | str) -> None:
        self._writer.write(record.encode() if isinstance(record, str) else record)

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def tf_record_iterator(path: files.Path, options: Options = None) -> Iterator[bytes]:
    """The records of a file. A cut or corrupt one raises DataLossError."""
    return records.read(path, TFRecordOptions.get_compression_type_string(options))
