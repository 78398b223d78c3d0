"""Packed elements, one bit at a time: slow, and plain enough to check by eye."""


def _places(start_bit, width, big):
    """For each bit of an element: its byte, its place in that byte, and its place in the value."""
    for i in range(width):
        byte, bit = divmod(start_bit + i, 8)
        yield (byte, 7 - bit, width - 1 - i) if big else (byte, bit, i)


def read_bits(buffer, start_bit: int, width: int, big: bool) -> int:
    """The unsigned value of the element that starts at `start_bit` in a buffer of bytes."""
    return sum(
        (int(buffer[byte]) >> bit & 1) << place
        for byte, bit, place in _places(start_bit, width, big)
    )


def write_bits(buffer, start_bit: int, width: int, big: bool, value: int) -> None:
    """Store the low `width` bits of `value`, in two's complement, and change no other bit."""
    for byte, bit, place in _places(start_bit, width, big):
        buffer[byte] = int(buffer[byte]) & ~(1 << bit) | (int(value) >> place & 1) << bit
