"""
Turns a real recording into one that this machine cannot make.

The source is a little-endian file, recorded with --sample-cpu and --sample-identifier.
"""

import re
import struct
from itertools import cycle, islice
from pathlib import Path

from support import Recording, read
from support.constants import FEATURE, RECORD, SAMPLE_BIT
from support.containers import Chunk
from support.events import Event
from support.reader import File, Record

RECORD_OPTIONS = "--sample-cpu --sample-identifier"

# Layouts for the struct module.
_SIDEBAND = {"mmap": "2I3Q", "mmap2": "2I3Q2I2Q2I", "comm": "2I", "fork": "4IQ", "exit": "4IQ"}
_TRAILER = "2IQ2IQ"
_SAMPLE_START = "2Q2IQ2I"  # identifier, ip, pid, tid, time, cpu and padding
_INTEGER = {1: "B", 2: "H", 4: "I", 8: "Q"}

_SAMPLES_PER_BUFFER = 1000  # about half of perf's default buffer, which is when it is emptied


def _swapped(layout: str, data: bytes) -> bytes:
    """Whatever follows the layout stays as it is."""
    values = struct.unpack_from(f"<{layout}", data)
    return struct.pack(f">{layout}", *values) + data[struct.calcsize(f"<{layout}"):]


def _without_records(source: File, big_endian: bool) -> Recording:
    recording = Recording(big_endian=big_endian)
    for attr in source.attrs:
        period, flags = source.unpack("Q16xQ", attr.raw, 16)
        settings = dict(sample=attr.sample_type, ids=attr.ids, config=attr.config, period=period,
                        flags=flags)
        formats = (source.feature("tracing_data") or b"").decode("latin-1")
        name = attr.name.partition(":")[2]
        if found := re.search(rf"name: {name}\nID: \d+\n.*?\n\n(.*?)print fmt: ([^\n]*)", formats,
                              re.DOTALL):
            fields = ";".join(re.findall(r"field:(.*?);", found[1]))
            recording.tracepoint(attr.name, fields=fields, print=found[2], **settings)
        else:
            recording.event(attr.name, type=attr.type, **settings)
    for name in ("hostname", "osrelease", "arch"):
        recording.feature(name, text=source.features[FEATURE[name]][4:].rstrip(b"\0"))
    entries = source.features[FEATURE["build_id"]]
    while entries:
        _, misc, size, pid, build_id, id_size = source.unpack("IHHi20sB", entries)
        recording.build_id(file=entries[36:size].rstrip(b"\0"), id=build_id[:id_size],
                           mode=misc & 7, pid=pid)
        entries = entries[size:]
    return recording


def _sample_layout(event: Event, body: bytes) -> str:
    layout = _SAMPLE_START + "Q" * event.has("period")
    if event.has("callchain"):
        depth, = struct.unpack_from("<Q", body, struct.calcsize(f"<{layout}"))
        layout += f"{1 + depth}Q"
    if event.tracepoint:
        layout += "I"
        end = 0
        for field in event.tracepoint.fields:
            element = 4 if field.place else field.element_size
            layout += f"{field.offset - end}s{field.size // element}{_INTEGER[element]}"
            end = field.offset + field.size
    return layout


def in_other_byte_order(path: Path) -> Recording:
    """The same tasks, maps, call chains and tracepoints, big-endian."""
    source = read(path)
    recording = _without_records(source, big_endian=True)
    events = {key: event for event in recording.events for key in event.ids}
    for record in source.records:
        body = record.body
        if record.name == "sample":
            body = _swapped(_sample_layout(events[source.unpack("Q", body)[0]], body), body)
        elif record.name in _SIDEBAND:
            split = len(body) - struct.calcsize(_TRAILER)
            body = _swapped(_SIDEBAND[record.name], body[:split]) + _swapped(_TRAILER, body[split:])
        elif record.name != "finished_round":
            continue
        recording.raw(recording.pack.record(record.type, body, record.misc))
    return recording


def _moved(sample: Record, cpu: int, time: int) -> bytes:
    identifier, ip, pid = struct.unpack_from("<QQI", sample.body)
    start = struct.pack(f"<IHH{_SAMPLE_START}", RECORD["sample"], sample.misc, 8 + len(sample.body),
                        identifier, ip, pid, pid + cpu, time, cpu, 0)
    return start + sample.body[len(start) - 8:]


def on_many_cpus(path: Path, cpus: int, rounds: int) -> Recording:
    """One process's samples, dealt out to a busy thread on each CPU at 4 kHz."""
    source = read(path)
    assert all(attr.sample_type >> SAMPLE_BIT["cpu"] & 1 for attr in source.attrs)
    recording = _without_records(source, big_endian=False)
    for record in source.records:
        if record.name in ("mmap", "mmap2", "comm"):
            recording.raw(recording.pack.record(record.type, record.body, record.misc))
    samples = source.of_type("sample")
    _, _, pid, _, start, _, _ = source.unpack(_SAMPLE_START, samples[-1].body)
    for cpu in range(1, cpus):
        recording.fork(pid=pid, tid=pid + cpu, ppid=pid, cpu=cpu, time=start, id=0)
    supply, period = cycle(samples), 250_000
    for first in range(1, rounds * _SAMPLES_PER_BUFFER, _SAMPLES_PER_BUFFER):
        for cpu in range(cpus):
            phase = start + cpu * 104_729 % period
            recording.chunks.append(Chunk(b"".join(
                _moved(sample, cpu, phase + tick * period) for tick, sample
                in enumerate(islice(supply, _SAMPLES_PER_BUFFER), first)), cpu))
        recording.round()
    return recording
