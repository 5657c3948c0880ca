"""The three 64-bit hashes of bytes that TensorFlow uses. Models depend on their exact values."""

from __future__ import annotations

import functools
import struct
from typing import Any

_MASK = 2**64 - 1


def _word(data: bytes, start: int, length: int = 8) -> int:
    return int.from_bytes(data[start : start + length], "little")


def _rotated(word: int, bits: int) -> int:
    """Rotated to the right, after it is cut to 64 bits."""
    word &= _MASK
    return (word >> bits | word << 64 - bits) & _MASK


def _folded(word: int) -> int:
    word &= _MASK
    return word ^ word >> 47


# MurmurHash64A (Appleby, 2008)

_MURMUR = 0xC6A4A7935BD1E995
DEFAULT_SEED = 0xDECAFCAFFE


def murmur(data: bytes) -> int:
    state = DEFAULT_SEED ^ len(data) * _MURMUR
    whole = len(data) // 8 * 8
    for (word,) in struct.iter_unpack("<Q", data[:whole]):
        state = (state ^ _folded(word * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if whole < len(data):
        state = (state ^ _word(data, whole)) * _MURMUR
    return _folded(_folded(state) * _MURMUR)


def chained(first: Any, second: Any) -> Any:
    """One fingerprint for two, in order. They may be arrays of uint64."""
    state = (first ^ _MURMUR ^ _folded(second * _MURMUR) * _MURMUR) * _MURMUR
    return _folded(_folded(state) * _MURMUR)


# FarmHash's Fingerprint64 (Pike, 2014), which has one formula for each range of lengths

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F


@functools.lru_cache(maxsize=2**16)  # words and categories come up again and again
def fingerprint(data: bytes) -> int:
    if len(data) <= 16:
        return _farm_short(data)
    return _farm_medium(data) if len(data) <= 64 else _farm_long(data)


def _mixed(u: int, v: int, factor: int) -> int:
    return _folded((v ^ _folded((u ^ v) * factor)) * factor) * factor & _MASK


def _farm_short(data: bytes) -> int:
    size, factor = len(data), _K2 + 2 * len(data)
    if size >= 8:
        head, tail = _word(data, 0) + _K2, _word(data, size - 8)
        return _mixed(_rotated(tail, 37) * factor + head, (_rotated(head, 25) + tail) * factor, factor)
    if size >= 4:
        return _mixed(size + (_word(data, 0, 4) << 3), _word(data, size - 4, 4), factor)
    if size == 0:
        return _K2
    return _folded((data[0] + (data[size // 2] << 8)) * _K2 ^ (size + (data[-1] << 2)) * _K0) * _K2 & _MASK


def _farm_medium(data: bytes) -> int:
    size, factor = len(data), _K2 + 2 * len(data)

    def stir(a: int, b: int, c: int, d: int, salt: int) -> tuple[int, int]:
        total = _rotated(a + b, 43) + _rotated(c, 30) + d
        return total, _mixed(total, a + _rotated(b + salt, 18) + c, factor)

    head = _word(data, 0) * (_K1 if size <= 32 else _K2)
    total, result = stir(
        head, _word(data, 8), _word(data, size - 8) * factor, _word(data, size - 16) * _K2, _K2
    )
    if size <= 32:
        return result
    ends = (total + _word(data, size - 32)) * factor, (result + _word(data, size - 24)) * factor
    return stir(_word(data, 16) * factor, _word(data, 24), *ends, head)[1]


def _weak_pair(words: tuple[int, ...], a: int, b: int) -> tuple[int, int]:
    start = a + words[0]
    total = start + words[1] + words[2]
    return total + words[3] & _MASK, _rotated(b + start + words[3], 21) + _rotated(total, 44) + start & _MASK


def _farm_long(data: bytes) -> int:
    """Blocks of 64 bytes. The last block is the last 64 bytes, and is mixed harder."""
    x, y = 81 * _K2 + _word(data, 0), 81 * _K1 + 113
    z, v, w = _folded(y * _K2 + 113) * _K2, (0, 0), (0, 0)
    starts = range(0, (len(data) - 1) // 64 * 64, 64)
    for start in [*starts, None]:
        factor, weight = _K1, 1
        if start is None:
            start, factor, weight = len(data) - 64, _K1 + ((z & 0xFF) << 1), 9
            w = w[0] + (len(data) - 1) % 64, w[1]
            v = v[0] + w[0], v[1]
            w = w[0] + v[0], w[1]
        words = struct.unpack_from("<8Q", data, start)
        x = _rotated(x + y + v[0] + words[1], 37) * factor ^ w[1] * weight
        y = _rotated(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5]
        z = _rotated(z + w[0], 33) * factor
        v, w = _weak_pair(words[:4], v[1] * factor, x + w[0]), _weak_pair(words[4:], z + w[1], y + words[2])
        x, z = z, x
    return _mixed(_mixed(v[0], w[0], factor) + _folded(y) * _K0 + z, _mixed(v[1], w[1], factor) + x, factor)


# SipHash-2-4 (Aumasson and Bernstein, 2012)


def _sip_rounds(a: int, b: int, c: int, d: int, count: int) -> tuple[int, int, int, int]:
    for _ in range(count):
        for left_b, left_d in (13, 16), (17, 21):  # each half of a round is the same but for its rotations
            a, c = a + b & _MASK, c + d & _MASK
            b, d = _rotated(b, 64 - left_b) ^ a, _rotated(d, 64 - left_d) ^ c
            a, c = c, _rotated(a, 32)
    return a, b, c, d


def sip(data: bytes, key: tuple[int, int]) -> int:
    starts = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    a, b, c, d = (start ^ half & _MASK for start, half in zip(starts, key * 2))
    padded = data + bytes(7 - len(data) % 8) + bytes([len(data) % 256])
    for (word,) in struct.iter_unpack("<Q", padded):
        a, b, c, d = _sip_rounds(a, b, c, d ^ word, 2)
        a ^= word
    a, b, c, d = _sip_rounds(a, b, c ^ 0xFF, d, 4)
    return a ^ b ^ c ^ d
