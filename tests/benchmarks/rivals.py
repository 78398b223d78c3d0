"""How packed data is handled by hand: the fastest NumPy idioms we know, and Numba loops."""

import numba
import numpy as np

LEVELS = np.array([-3.316505, -1, 1, 3.316505], np.float32)
_BYTES = np.arange(256, dtype=np.uint8)


def int4_numpy(raw):
    out, signed = np.empty(2 * raw.size, np.int8), raw.view(np.int8)
    np.right_shift(signed << 4, 4, out=out[0::2])
    np.right_shift(signed, 4, out=out[1::2])
    return out


_INT4_PAIRS = int4_numpy(_BYTES).astype(np.float32).view(np.uint64)
_LEVEL_FOURS = LEVELS[_BYTES[:, None] >> np.arange(0, 8, 2) & 3]


def int4_by_table(raw):
    return _INT4_PAIRS.take(raw).view(np.float32)


def lookup_numpy(raw):
    return _LEVEL_FOURS.take(raw, axis=0).ravel()


def pack_numpy(values):
    pairs = values.view(np.uint16) & 0x0F0F
    return (pairs | pairs >> 4).astype(np.uint8)


def quantize_numpy(values):
    rounded = np.rint(values)
    return pack_numpy(rounded.clip(-8, 7, out=rounded).astype(np.int8))


def uint12_numpy(raw):
    out = np.empty(raw.size // 3 * 2, np.uint16)
    np.bitwise_and(np.ndarray(raw.size // 3, "<u2", raw, 0, (3,)), 0xFFF, out=out[0::2])
    np.right_shift(np.ndarray(raw.size // 3, "<u2", raw, 1, (3,)), 4, out=out[1::2])
    return out


def int24_numpy(raw):
    out = np.empty(raw.size // 3, np.int32)
    out[0] = int.from_bytes(raw[:3].tobytes(), "little", signed=True)
    np.right_shift(np.ndarray(out.size - 1, "<i4", raw, 2, (3,)), 8, out=out[1:])
    return out


@numba.njit
def int4_numba(raw, out):
    for i in range(raw.size):
        out[2 * i] = np.int8(raw[i] << 4) >> 4
        out[2 * i + 1] = np.int8(raw[i]) >> 4


@numba.njit
def lookup_numba(raw, out):
    for i in range(raw.size):
        for j in range(4):
            out[4 * i + j] = _LEVEL_FOURS[raw[i], j]


@numba.njit
def pack_numba(values, out):
    for i in range(out.size):
        out[i] = values[2 * i] & 15 | values[2 * i + 1] << 4


@numba.njit(fastmath=True)
def quantize_numba(values, out):
    low, high = np.float32(-8), np.float32(7)
    for i in range(out.size):
        first = np.int32(np.rint(min(max(values[2 * i], low), high)))
        second = np.int32(np.rint(min(max(values[2 * i + 1], low), high)))
        out[i] = first & 15 | second << 4


@numba.njit
def unpackbits_numba(raw, out):
    for i in range(raw.size):
        for j in range(8):
            out[8 * i + j] = raw[i] >> (7 - j) & 1


@numba.njit
def packbits_numba(values, out):
    words = values.view(np.uint64)
    for i in range(out.size):
        out[i] = words[i] * np.uint64(0x8040201008040201) >> np.uint64(56)


@numba.njit
def uint12_numba(raw, out):
    for i in range(raw.size // 3):
        out[2 * i] = raw[3 * i] | (raw[3 * i + 1] & 15) << 8
        out[2 * i + 1] = raw[3 * i + 1] >> 4 | raw[3 * i + 2] << 4


@numba.njit
def int24_numba(raw, out):
    for i in range(out.size):
        out[i] = raw[3 * i] | raw[3 * i + 1] << 8 | np.int8(raw[3 * i + 2]) << 16
