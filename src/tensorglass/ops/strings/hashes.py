"""The three 64-bit hashes of bytes that TensorFlow uses. Models depend on their exact values.

Each takes one string, and works on Python's integers. The steps depend only on the string's length. So each
also takes many strings of one length, as the columns of a matrix of bytes, and works on arrays of uint64.
"""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

Data = bytes | np.ndarray
Word = Any  # An int, or an array of uint64. Only its lowest 64 bits count.

_MASK = 2**64 - 1


def _word(data: Data, start: int, length: int = 8) -> Word:
    """Little-endian. Past the end of the data are zeros."""
    piece = data[start : start + length]
    if isinstance(piece, bytes):
        return int.from_bytes(piece, "little")
    padded = np.zeros((piece.shape[1], 8), np.uint8)
    padded[:, : len(piece)] = piece.T
    return padded.view("<u8")[:, 0]


def _rotated(word: Word, bits: int) -> Word:
    """Rotated to the right, after it is cut to 64 bits."""
    word = word & _MASK
    return (word >> bits | word << 64 - bits) & _MASK


def _folded(word: Word) -> Word:
    word = word & _MASK
    return word ^ word >> 47


# MurmurHash64A (Appleby, 2008)

_MURMUR = 0xC6A4A7935BD1E995
DEFAULT_SEED = 0xDECAFCAFFE


def murmur(data: Data) -> Word:
    state = DEFAULT_SEED ^ len(data) * _MURMUR & _MASK
    whole = len(data) // 8 * 8
    for start in range(0, whole, 8):
        state = (state ^ _folded(_word(data, start) * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if whole < len(data):
        state = (state ^ _word(data, whole)) * _MURMUR
    return _folded(_folded(state) * _MURMUR)


def chained(first: Word, second: Word) -> Word:
    """One fingerprint for two, in order."""
    state = (first ^ _MURMUR ^ _folded(second * _MURMUR) * _MURMUR) * _MURMUR
    return _folded(_folded(state) * _MURMUR)


# FarmHash's Fingerprint64 (Pike, 2014), which has one formula for each range of lengths

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F


def fingerprint(data: Data) -> Word:
    if len(data) <= 16:
        return _farm_short(data)
    return _farm_medium(data) if len(data) <= 64 else _farm_long(data)


def _mixed(u: Word, v: Word, factor: Word) -> Word:
    return _folded((v ^ _folded((u ^ v) * factor)) * factor) * factor & _MASK


def _farm_short(data: Data) -> Word:
    size, factor = len(data), _K2 + 2 * len(data)
    if size >= 8:
        head, tail = _word(data, 0) + _K2, _word(data, size - 8)
        return _mixed(_rotated(tail, 37) * factor + head, (_rotated(head, 25) + tail) * factor, factor)
    if size >= 4:
        return _mixed(size + (_word(data, 0, 4) << 3), _word(data, size - 4, 4), factor)
    if size == 0:
        return _K2
    first, middle, last = (_word(data, start, 1) for start in (0, size // 2, size - 1))
    return _folded((first + (middle << 8)) * _K2 ^ (size + (last << 2)) * _K0) * _K2 & _MASK


def _farm_medium(data: Data) -> Word:
    size, factor = len(data), _K2 + 2 * len(data)

    def stir(a: Word, b: Word, c: Word, d: Word, salt: Word) -> tuple[Word, Word]:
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


def _weak_pair(words: list[Word], a: Word, b: Word) -> tuple[Word, Word]:
    start = a + words[0]
    total = start + words[1] + words[2]
    return total + words[3] & _MASK, _rotated(b + start + words[3], 21) + _rotated(total, 44) + start & _MASK


def _farm_long(data: Data) -> Word:
    """Blocks of 64 bytes. The last block is the last 64 bytes, and is mixed harder."""
    x, y = (81 * _K2 & _MASK) + _word(data, 0), 81 * _K1 + 113 & _MASK
    z, v, w = _folded(y * _K2 + 113) * _K2 & _MASK, (0, 0), (0, 0)
    starts = range(0, (len(data) - 1) // 64 * 64, 64)
    for start in [*starts, None]:
        factor, weight = _K1, 1
        if start is None:
            start, factor, weight = len(data) - 64, _K1 + ((z & 0xFF) << 1), 9
            w = w[0] + (len(data) - 1) % 64, w[1]
            v = v[0] + w[0], v[1]
            w = w[0] + v[0], w[1]
        words = [_word(data, start + i) for i in range(0, 64, 8)]
        x = _rotated(x + y + v[0] + words[1], 37) * factor ^ w[1] * weight
        y = _rotated(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5]
        z = _rotated(z + w[0], 33) * factor & _MASK
        v, w = _weak_pair(words[:4], v[1] * factor, x + w[0]), _weak_pair(words[4:], z + w[1], y + words[2])
        x, z = z, x
    return _mixed(_mixed(v[0], w[0], factor) + _folded(y) * _K0 + z, _mixed(v[1], w[1], factor) + x, factor)


# SipHash-2-4 (Aumasson and Bernstein, 2012)


def _sip_rounds(a: Word, b: Word, c: Word, d: Word, count: int) -> tuple[Word, Word, Word, Word]:
    for _ in range(count):
        for left_b, left_d in (13, 16), (17, 21):  # each half of a round is the same but for its rotations
            a, c = a + b & _MASK, c + d & _MASK
            b, d = _rotated(b, 64 - left_b) ^ a, _rotated(d, 64 - left_d) ^ c
            a, c = c, _rotated(a, 32)
    return a, b, c, d


def sip(data: Data, key: tuple[int, int]) -> Word:
    starts = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    a, b, c, d = (start ^ half & _MASK for start, half in zip(starts, key * 2))
    *words, last = (_word(data, start) for start in range(0, len(data) + 1, 8))
    for word in *words, last | len(data) % 256 << 56:
        a, b, c, d = _sip_rounds(a, b, c, d ^ word, 2)
        a = a ^ word
    a, b, c, d = _sip_rounds(a, b, c ^ 0xFF, d, 4)
    return a ^ b ^ c ^ d
