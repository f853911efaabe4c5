"""Turns the values of a test, given as text or as Python objects, into numbers and bytes."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

_WORD = re.compile(r"""(?:([.\w]+)=)?("(?:\\.|[^"\\])*"|'[^']*'|\S+|(?<==))""")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|.)")


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 3:
        return bytes.fromhex(code[1:]).decode(errors="surrogateescape")
    return {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}.get(code, code)


def statements(text: str) -> Iterator[tuple[list[str], dict[str, str]]]:
    """Gives each line's bare words and its key=value pairs."""
    for line in text.split("\n"):
        words, pairs = [], {}
        for key, value in _WORD.findall(line):
            if not key and value.startswith("#"):
                break
            if value.startswith("'"):
                value = value[1:-1]
            else:
                value = _ESCAPE.sub(_unescape, value[1:-1] if value.startswith('"') else value)
            if key:
                pairs[key] = value
            else:
                words.append(value)
        if words:
            yield words, pairs


def number(value: Any, names: Mapping[str, int] = {}) -> int:
    if isinstance(value, str):
        return names[value] if value in names else int(value, 0)
    return int(value)


def items(value: Any, separator: str = ",") -> list[Any]:
    if isinstance(value, str):
        return value.split(separator) if value else []
    return [value] if isinstance(value, int) else list(value)


def mask(value: Any, bits: Mapping[str, int]) -> int:
    """A bit mask from names, numbers or both."""
    result = 0
    for item in items(value):
        result |= 1 << bits[item] if item in bits else number(item)
    return result


def text_bytes(value: str | bytes) -> bytes:
    return value.encode(errors="surrogateescape") if isinstance(value, str) else bytes(value)


def hex_bytes(value: str | bytes) -> bytes:
    return bytes.fromhex(value) if isinstance(value, str) else bytes(value)


def padded(data: bytes, multiple: int = 8) -> bytes:
    return data + bytes(-len(data) % multiple)


def c_string(value: str | bytes, multiple: int = 8) -> bytes:
    return padded(text_bytes(value) + b"\0", multiple)


class Packer:
    """Writes integers in one byte order. A value is cut to the width of its field."""

    def __init__(self, big_endian: bool) -> None:
        self.big_endian = big_endian
        self.order: Literal["big", "little"] = "big" if big_endian else "little"

    def sized(self, size: int, *values: Any) -> bytes:
        limit = 1 << 8 * size
        return b"".join([(number(value) % limit).to_bytes(size, self.order) for value in values])

    def u16(self, *values: Any) -> bytes:
        return self.sized(2, *values)

    def u32(self, *values: Any) -> bytes:
        return self.sized(4, *values)

    def u64(self, *values: Any) -> bytes:
        return self.sized(8, *values)

    def bitfields(self, *fields: tuple[int, int]) -> bytes:
        """A word of C bitfields from (width, value) pairs, as the writer's compiler lays it out."""
        word = used = 0
        for width, value in fields:
            word |= value % (1 << width) << (64 - used - width if self.big_endian else used)
            used += width
        return self.u64(word)

    def string(self, value: str | bytes) -> bytes:
        """A string of a header feature."""
        data = c_string(value, 64)
        return self.u32(len(data)) + data

    def record(self, kind: int, body: bytes = b"", misc: int = 0) -> bytes:
        if len(body) + 8 > 0xffff:
            raise ValueError(f"a record cannot hold {len(body)} bytes")
        return self.u32(kind) + self.u16(misc, len(body) + 8) + body
