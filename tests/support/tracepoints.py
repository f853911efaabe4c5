"""Tracepoint formats from C declarations, their raw data, and the tracing data that holds them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .values import Packer, items, padded, text_bytes

_COMMON = ("unsigned short common_type; unsigned char common_flags;"
           "unsigned char common_preempt_count; int common_pid;")
_DECLARATION = re.compile(r"(__data_loc |__rel_loc )?(.*?)(?:\[\])? ?(\w+)(?:\[(\d*)\])?")
_HEADER_PAGE = """\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;
\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;
\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;
\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;
"""


def _type_size(c_type: str, long_size: int) -> int:
    if "*" in c_type or (c_type.count("long") == 1 or c_type.endswith("size_t")):
        return long_size
    for pattern, size in (("64|long long", 8), ("16|short", 2), ("8|char|bool", 1)):
        if re.search(pattern, c_type):
            return size
    return 4


@dataclass
class Field:
    declaration: str
    name: str
    place: str  # "", "__data_loc" or "__rel_loc"
    offset: int
    size: int
    element_size: int
    signed: bool
    is_text: bool


class Tracepoint:
    def __init__(self, name: str, identifier: int, declarations: str, print_format: str,
                 long_size: int) -> None:
        self.system, self.name = name.split(":")
        self.id = identifier
        self.print_format = print_format
        self.fields: list[Field] = []
        self.size = 0
        for declaration in filter(None, map(str.strip, (_COMMON + declarations).split(";"))):
            self._add_field(declaration, long_size)

    def _add_field(self, declaration: str, long_size: int) -> None:
        match = _DECLARATION.fullmatch(declaration)
        assert match, declaration
        place, c_type, name, count = match.groups()
        element = _type_size(c_type, long_size)
        size = 4 if place else element * (1 if count is None else int(count or 0))
        offset = self.size + -self.size % (4 if place else element)
        signed = not re.search(r"unsigned|\bu\d|__u\d|\*|bool|\bsize_t|char$", c_type)
        is_text = c_type == "char" and bool(place or count is not None)
        self.fields.append(Field(declaration, name, (place or "").strip(), offset, size, element,
                                 signed, is_text))
        self.size = offset + size

    def format_text(self) -> bytes:
        lines = [f"\tfield:{field.declaration};\toffset:{field.offset};\tsize:{field.size};"
                 f"\tsigned:{int(field.signed)};\n" for field in self.fields]
        lines.insert(4, "\n")
        return text_bytes(f"name: {self.name}\nID: {self.id}\nformat:\n{''.join(lines)}\n"
                          f"print fmt: {self.print_format}\n")

    def raw(self, pack: Packer, pid: int, given: Mapping[str, Any]) -> bytes:
        values: dict[str, Any] = {"common_type": self.id, "common_pid": pid, **given}
        data = bytearray(self.size)
        for field in self.fields:
            value = values.pop(field.name, "")
            if isinstance(value, bytes):
                content = value
            elif field.is_text:
                content = text_bytes(value) + b"\0"
            else:
                content = pack.sized(field.element_size, *items(value))
            if field.place:
                base = field.offset + 4 if field.place == "__rel_loc" else 0
                location = len(content) << 16 | len(data) - base
                data += content
                content = pack.u32(location)
            content = content[:field.size or None]
            data[field.offset:field.offset + len(content)] = content
        if values:
            raise KeyError(f"{self.name} has no field {list(values)}")
        return bytes(data)


def tracing_data(pack: Packer, long_size: int, tracepoints: Sequence[Tracepoint]) -> bytes:
    def sized(text: bytes) -> bytes:
        return pack.u64(len(text)) + text

    systems: dict[str, dict[int, bytes]] = {}
    for tracepoint in tracepoints:
        systems.setdefault(tracepoint.system, {})[tracepoint.id] = tracepoint.format_text()
    data = b"\x17\x08\x44tracing0.6\0" + bytes([pack.big_endian, long_size]) + pack.u32(4096)
    data += b"header_page\0" + sized(_HEADER_PAGE.encode()) + b"header_event\0" + sized(b"")
    data += pack.u32(0, len(systems))
    for system, formats in systems.items():
        data += text_bytes(system) + b"\0" + pack.u32(len(formats))
        data += b"".join(map(sized, formats.values()))
    return padded(data + pack.u32(0, 0) + sized(b""))
