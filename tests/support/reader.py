"""A small perf.data reader for checking written files. It shares no code with perfmill."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import zstandard

from .constants import FEATURE, RECORD, SAMPLE_BIT

_NAMES = {value: name for name, value in RECORD.items()}
_LEADING_FIELDS = "identifier ip tid time addr id stream_id cpu period".split()


class Record(NamedTuple):
    type: int
    misc: int
    body: bytes
    extra: bytes = b""  # what follows an AUXTRACE record

    @property
    def name(self) -> str:
        return _NAMES.get(self.type, str(self.type))


@dataclass
class Attr:
    raw: bytes
    ids: list[int]
    type: int
    config: int
    sample_type: int
    read_format: int
    name: str = ""


class File:
    """`records` is in file order, decompressed, and without those that describe the header."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.big_endian = data[0] != ord("P") or (data[:8] == b"PERFFILE" and data[8] == 0)
        self.attrs: list[Attr] = []
        self.features: dict[int, bytes] = {}
        self.records: list[Record] = []
        self.compressed_records = 0
        magic = data[:8] if data[0] == ord("P") else data[7::-1]
        self.container = {b"PERFFILE": "v1", b"PERFILE2": "v2", b"PERFILE3": "v3"}[magic]
        if self.unpack("Q", data, 8) == (16,):
            self.container = "pipe"
            self.add_records(data[16:])
        else:
            self._read_sections()
        self._read_event_descriptions()

    def unpack(self, layout: str, data: bytes, offset: int = 0) -> tuple[Any, ...]:
        return struct.unpack_from((">" if self.big_endian else "<") + layout, data, offset)

    def of_type(self, name: str) -> list[Record]:
        return [record for record in self.records if record.type == RECORD[name]]

    def feature(self, name: str) -> bytes | None:
        return self.features.get(FEATURE[name])

    def samples(self) -> list[dict[str, Any]]:
        """Each sample's `event` (an index), its fields up to the call chain, and the `rest`."""
        owners = {key: index for index, attr in enumerate(self.attrs) for key in attr.ids}
        samples = []
        for record in self.of_type("sample"):
            sample = self._decode(self.attrs[0], record.body, with_chain=False)
            index = owners.get(sample.get("identifier", sample.get("id", 0)), 0)
            samples.append(self._decode(self.attrs[index], record.body) | {"event": index})
        return samples

    def _decode(self, attr: Attr, body: bytes, with_chain: bool = True) -> dict[str, Any]:
        present = {name for name, bit in SAMPLE_BIT.items() if attr.sample_type >> bit & 1}
        sample: dict[str, Any] = {}
        body += b"" if with_chain else bytes(72)
        for name in filter(present.__contains__, _LEADING_FIELDS):
            if name == "tid":
                sample["pid"], sample["tid"] = self.unpack("ii", body)
            else:
                sample[name], = self.unpack("I" if name == "cpu" else "Q", body)
            body = body[8:]
        if with_chain and "callchain" in present and "read" not in present:
            count, = self.unpack("Q", body)
            sample["callchain"] = list(self.unpack(f"{count}Q", body, 8))
            body = body[8 + 8 * count:]
        return sample | {"rest": body}

    def _section(self, offset: int) -> bytes:
        start, size = self.unpack("QQ", self.data, offset)
        assert start + size <= len(self.data), "a section overruns the file"
        return self.data[start:start + size]

    def _read_sections(self) -> None:
        is_v3 = self.container == "v3"
        header_size, entry_size, start, size = self.unpack("4Q", self.data, 8)
        for entry in range(start, start if is_v3 else start + size, entry_size):
            end = entry + entry_size - 16
            self._add_attr(self.data[entry:end], self._section(end))
        start, size = self.unpack("QQ", self.data, 24 if is_v3 else 40)
        self.add_records(self.data[start:start + size if size or is_v3 else None])
        if header_size < 104 or not (size or is_v3):
            return
        words = self.unpack("4Q", self.data, 56 if is_v3 else 72)
        bits = [bit for bit in range(256) if words[bit // 64] >> bit % 64 & 1]
        for index, bit in enumerate(bits):
            self.features[bit] = self._section(start + size + 16 * index)

    def _add_attr(self, raw: bytes, ids: bytes) -> None:
        kind, _, config, _, sample_type, read_format = self.unpack("II4Q", raw)
        self.attrs.append(Attr(raw, list(self.unpack(f"{len(ids) // 8}Q", ids)), kind, config,
                               sample_type, read_format))

    def _read_event_descriptions(self) -> None:
        if not (data := self.feature("event_desc")):
            return
        count, size = self.unpack("II", data)
        offset = 8
        for index in range(count):
            id_count, name_size = self.unpack("II", data, offset + size)
            ids = offset + size + 8 + name_size
            if self.container == "v3":
                self._add_attr(data[offset:offset + size], data[ids:ids + 8 * id_count])
            name = data[ids - name_size:ids].split(b"\0")[0]
            self.attrs[index].name = name.decode(errors="surrogateescape")
            offset = ids + 8 * id_count

    def _frames(self, data: bytearray) -> Iterator[Record]:
        """Takes the whole records off the front of `data`."""
        while len(data) >= 8:
            kind, misc, size = self.unpack("IHH", data)
            if not 8 <= size <= len(data):
                return
            layout = {RECORD["auxtrace"]: "Q", RECORD["tracing_data"]: "I"}.get(kind)
            end = size + (self.unpack(layout, data, 8)[0] if layout else 0)
            yield Record(kind, misc, bytes(data[8:size]), bytes(data[size:end]))
            del data[:end]

    def add_records(self, data: bytes) -> None:
        stream = zstandard.ZstdDecompressor().decompressobj()
        inner = bytearray()
        for record in self._frames(bytearray(data)):
            if record.name in ("compressed", "compressed2"):
                payload = record.body
                if record.name == "compressed2":
                    payload = payload[8:8 + self.unpack("Q", payload)[0]]
                if stream.eof:
                    stream = zstandard.ZstdDecompressor().decompressobj()
                inner += stream.decompress(payload)
                self.compressed_records += 1
                self.records += self._frames(inner)
            elif record.name == "attr":
                size = self.unpack("I", record.body, 4)[0] or 64
                self._add_attr(record.body[:size], record.body[size:])
            elif record.name == "tracing_data":
                self.features[FEATURE["tracing_data"]] = record.extra
            elif record.name == "feature":
                key, = self.unpack("Q", record.body)
                if len(record.body) > 8 or key < 32:
                    self.features[key] = record.body[8:]
            else:
                self.records.append(record)


def read(source: str | Path | bytes) -> File:
    """Reads a file, a directory or the bytes of a recording."""
    if isinstance(source, bytes):
        return File(source)
    path = Path(source)
    if not path.is_dir():
        return File(path.read_bytes())
    file = File((path / "data").read_bytes())
    file.container = "directory"
    for part in sorted(path.glob("data.*"), key=lambda part: int(part.suffix[1:])):
        file.add_records(part.read_bytes())
    return file
