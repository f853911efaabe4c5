"""Lays a recording's parts out as a file of version 1, 2 or 3, a pipe stream or a directory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import zstandard

from .constants import FEATURE, RECORD
from .values import Packer, padded

HEADER_SIZE = 104
_MMAP_LENGTH = 528384
_PIPE_END_MARKER = 32


class Chunk(NamedTuple):
    """Whole records. Those without a CPU are never compressed, and stay in a directory's `data`."""
    data: bytes | bytearray
    cpu: int | None = None
    is_round: bool = False
    is_aux: bool = False


@dataclass
class Contents:
    pack: Packer
    long_size: int
    attrs: list[tuple[bytes, list[int]]]
    chunks: list[Chunk]
    features: dict[int, bytes]


def write(path: Path, contents: Contents, container: str, compress: int,
          payload_size: int = 32768) -> None:
    if container == "directory":
        path.mkdir()
        parts: dict[int | None, list[Chunk]] = {
            None: [Chunk(contents.pack.record(RECORD["finished_init"]))]}
        for chunk in contents.chunks:
            if not chunk.is_round:
                parts.setdefault(chunk.cpu, []).append(chunk)
        features = contents.features | {FEATURE["dir_format"]: contents.pack.u64(1)}
        contents = replace(contents, chunks=parts.pop(None), features=features)
        for index, chunks in enumerate(parts.values()):
            with open(path / f"data.{index}", "wb") as file:
                file.writelines(chunk.data for chunk in
                                _compressed(contents.pack, chunks, compress, payload_size))
        path, container = path / "data", "v2"
    with open(path, "wb") as file:
        file.writelines(pieces(contents, container, compress, payload_size))


def pieces(contents: Contents, container: str, compress: int,
           payload_size: int = 32768) -> list[bytes]:
    """`payload_size` is how many bytes of records go into one compressed record."""
    if compress:
        feature = contents.pack.u32(0, 1, 1, 4, _MMAP_LENGTH)
        contents = replace(
            contents, features={FEATURE["compressed"]: feature} | contents.features,
            chunks=list(_compressed(contents.pack, contents.chunks, compress, payload_size)))
    if container == "pipe":
        return _pipe(contents)
    return _file(contents, container)


def _compressed(pack: Packer, chunks: list[Chunk], kind: int, size: int) -> Iterator[Chunk]:
    if not kind:
        yield from chunks
        return
    stream = zstandard.ZstdCompressor(level=1).compressobj()
    waiting = bytearray()
    for chunk in [*chunks, Chunk(b"")]:
        if chunk.cpu is not None:
            waiting += chunk.data
            continue
        for start in range(0, len(waiting), size):
            payload = stream.compress(waiting[start:start + size])
            payload += stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
            if kind == 2:
                payload = pack.u64(len(payload)) + padded(payload)
            yield Chunk(pack.record(RECORD["compressed2" if kind == 2 else "compressed"], payload))
        waiting.clear()
        yield chunk


def _magic(pack: Packer, version: str) -> bytes:
    if version == "v1":
        return b"PERFFILE"
    magic = {"v2": b"PERFILE2", "killed": b"PERFILE2", "v3": b"PERFILE3"}[version]
    return magic[::-1] if pack.big_endian else magic


def _pipe(contents: Contents) -> list[bytes]:
    pack = contents.pack
    features = dict(sorted(contents.features.items()))
    tracing = features.pop(FEATURE["tracing_data"], None)
    build_ids = features.pop(FEATURE["build_id"], b"")
    head = [_magic(pack, "v2"), pack.u64(16)]
    head += [pack.record(RECORD["attr"], attr + pack.u64(*ids)) for attr, ids in contents.attrs]
    head += [pack.record(RECORD["feature"], pack.u64(key) + body) for key, body in features.items()]
    head.append(pack.record(RECORD["feature"], pack.u64(max(_PIPE_END_MARKER,
                                                            max(features, default=0) + 1))))
    if tracing:
        tracing = padded(tracing)
        head += [pack.record(RECORD["tracing_data"], pack.u32(len(tracing), 0)), tracing]
    while build_ids:
        size = int.from_bytes(build_ids[6:8], pack.order)
        misc = int.from_bytes(build_ids[4:6], pack.order)
        head.append(pack.record(RECORD["build_id"], padded(build_ids[8:size]), misc))
        build_ids = build_ids[size:]
    return head + [chunk.data for chunk in contents.chunks]


def _file(contents: Contents, version: str) -> list[bytes]:
    pack = contents.pack
    entry_size = len(contents.attrs[0][0]) + 16
    id_table = attr_table = b""
    if version != "v3":
        for attr, ids in contents.attrs:
            attr_table += attr + pack.u64(HEADER_SIZE + len(id_table), 8 * len(ids))
            id_table += pack.u64(*ids)
    data_start = end = HEADER_SIZE + len(id_table) + len(attr_table)
    aux_index = []
    for chunk in contents.chunks:
        if chunk.is_aux:
            aux_index.append(pack.u64(end, 48))
        end += len(chunk.data)
    features = dict(contents.features)
    if aux_index:
        features.setdefault(FEATURE["auxtrace"], pack.u64(len(aux_index)) + b"".join(aux_index))
    tail = _feature_sections(pack, features, end)

    header = _magic(pack, version) + pack.u64(HEADER_SIZE, entry_size)
    if version == "v3":
        header += pack.u64(data_start, end - data_start, end, len(tail))
    else:
        data_size = 0 if version == "killed" else end - data_start
        header += pack.u64(HEADER_SIZE + len(id_table), len(attr_table), data_start, data_size)
        header += bytes(16)
    bitmap = sum(1 << key for key in features)
    words = range(0, 256, 8 * contents.long_size)
    header += pack.sized(contents.long_size, *(bitmap >> shift for shift in words))
    return [header.ljust(HEADER_SIZE, b"\0"), id_table, attr_table,
            *(chunk.data for chunk in contents.chunks), b"" if version == "killed" else tail]


def _feature_sections(pack: Packer, features: dict[int, bytes], start: int) -> bytes:
    table = bodies = b""
    for _, body in sorted(features.items()):
        table += pack.u64(start + 16 * len(features) + len(bodies), len(body))
        bodies += body
    return table + bodies
