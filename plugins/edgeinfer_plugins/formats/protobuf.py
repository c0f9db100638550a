"""A protobuf message's fields by number, for the few that we read of ONNX's large schema."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

Fields = list[tuple[int, Any]]

_FIXED_SIZES = {1: 8, 5: 4}


def fields(message: memoryview) -> Iterator[tuple[int, Any]]:
    """Yields each field's number with its value: an int for a varint, and otherwise a view of its bytes."""
    position, end = 0, len(message)
    while position < end:
        # Most numbers take one byte, and a model has tens of thousands.
        tag, position = (byte, position + 1) if (byte := message[position]) < 0x80 else _varint(message, position)
        if tag & 7 in (0, 2):
            size, position = (byte, position + 1) if (byte := message[position]) < 0x80 else _varint(message, position)
        else:
            size = _FIXED_SIZES[tag & 7]
        if not tag & 7:
            yield tag >> 3, size
            continue
        if position + size > end:
            raise ValueError("a field runs past the end")
        yield tag >> 3, message[position : (position := position + size)]


def text(data: memoryview | bytes) -> str:
    return str(data, "utf-8", "replace")


def texts(message: memoryview, field: int) -> list[str]:
    return [text(item) for number, item in fields(message) if number == field]


def integers(message: memoryview, field: int) -> Iterator[int]:
    """The values of a repeated integer field, packed or not."""
    for item in (item for number, item in fields(message) if number == field):
        if isinstance(item, int):
            yield item
            continue
        position = 0
        while position < len(item):
            value, position = _varint(item, position)
            yield value


def encode(message: Iterable[tuple[int, Any]]) -> bytes:
    """The reverse of `fields`, for a message with no fixed-width field of its own."""
    parts: list[bytes] = []
    for number, item in message:
        is_number = isinstance(item, int)
        parts += (
            [_encoded(number * 8), _encoded(item)]
            if is_number
            else [_encoded(number * 8 + 2), _encoded(len(item)), item]
        )
    return b"".join(parts)


def _encoded(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _encoded(value >> 7)


def _varint(data: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
    raise ValueError("a number is too long")
