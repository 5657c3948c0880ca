"""The two encodings that all of TensorFlow's binary files share: varints and masked checksums."""

import numpy as np

Buffer = bytes | bytearray | memoryview | np.ndarray


def varint(number: int) -> bytes:
    """Seven bits to a byte, lowest first; the top bit says that more follow."""
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def read_varints(data: bytes, position: int, count: int) -> tuple[list[int], int]:
    """`count` varints from `position` on, and the position after them. Raises ValueError if they are cut."""
    numbers: list[int] = []
    number = shift = 0
    while len(numbers) < count:
        if position >= len(data) or shift > 63:
            raise ValueError("a number is cut short or too long")
        byte = data[position]
        position += 1
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            numbers.append(number)
            number = shift = 0
    return numbers, position


def crc32c(data: Buffer, so_far: int = 0) -> int:
    """Castagnoli's checksum, which is not zlib's, continued from `so_far`."""
    import google_crc32c

    # It takes bytes and arrays, but not all buffers.
    return google_crc32c.extend(so_far, data if type(data) is bytes else np.frombuffer(data, np.uint8))


def mask(crc: int) -> int:
    """The stored form of a checksum, scrambled so that data which contains checksums still checks well."""
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def checksum(data: Buffer) -> bytes:
    """The four bytes that files store to protect `data`."""
    return mask(crc32c(data)).to_bytes(4, "little")
