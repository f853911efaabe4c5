"""Builds perf.data from a few lines of text. It shares no code with perfmill. See README.md."""

import sys
from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import containers
from .constants import (BRANCH_BIT, CPUMODE, FEATURE, FLAG_BIT, KNOWN_EVENTS, READ_BIT, RECORD,
                        SAMPLE_BIT)
from .containers import Chunk, Contents
from .events import Event, chain
from .tracepoints import Tracepoint, tracing_data
from .values import Packer, c_string, hex_bytes, items, mask, number, padded, statements

DEFAULT_SAMPLE = "identifier,ip,tid,time,cpu,period"
DEFAULT_PID = 100
TIME_STEP = 1000


class Recording:
    """Each verb of the text is a method, and each key=value pair one of its arguments."""

    def __init__(self, text: str = "", *, big_endian: bool = False, long_size: int = 8,
                 attr_size: int = 128) -> None:
        self.pack = Packer(big_endian)
        self.long_size = long_size
        self.attr_size = attr_size
        self.events: list[Event] = []
        self.chunks: list[Chunk] = []
        self.features: dict[int, bytes | None] = {}
        self.time = 0
        self.last_cpu = 0
        self.add(text)

    def add(self, text: str) -> "Recording":
        for (verb, *words), pairs in statements(text):
            getattr(self, verb)(*words, **pairs)
        return self

    # Events

    def event(self, name: str = "cpu-clock", *, sample: Any = DEFAULT_SAMPLE, flags: Any = "",
              read_format: Any = 0, branch_type: Any = 0, ids: Any = None, leader: Any = None,
              sample_id_all: Any = True, **attr: Any) -> Event:
        """`sample` lists the sample_type bits; a leading + adds them to the default ones."""
        if isinstance(sample, str) and sample.startswith("+"):
            sample = f"{DEFAULT_SAMPLE},{sample[1:]}"
        kind, config = KNOWN_EVENTS.get(name.split(":")[0], (4, len(self.events)))
        settings: dict[str, Any] = {"type": kind, "config": config}
        settings |= {key: number(value) for key, value in attr.items()}
        event = Event(
            name, [1001 + len(self.events)] if ids is None else list(map(number, items(ids))),
            sample_type=mask(sample, SAMPLE_BIT), read_format=mask(read_format, READ_BIT),
            flags=mask(flags, FLAG_BIT) | number(sample_id_all) << FLAG_BIT["sample_id_all"],
            branch_type=mask(branch_type, BRANCH_BIT), **settings)
        event.group = [] if leader is None else self._event(leader).group
        event.group.append(event)
        self.events.append(event)
        return event

    def tracepoint(self, name: str, *, fields: str = "", print: str = '""', config: Any = None,
                   sample: Any = "+raw", **attr: Any) -> Event:
        """`fields` is C declarations. A sample gives their values as `.name=value`."""
        identifier = 300 + len(self.events) if config is None else number(config)
        event = self.event(name, type=2, config=identifier, sample=sample, **attr)
        event.tracepoint = Tracepoint(name, identifier, fields, print, self.long_size)
        return event

    def _event(self, key: Any) -> Event:
        if not self.events:
            self.event()
        named = [event for event in self.events if event.name == key]
        return named[0] if named else self.events[number(key)]

    # Records of the kernel. Each also takes time, cpu, pid, tid, event, id, mode and misc.

    def sample(self, *, event: Any = 0, mode: Any = None, misc: Any = 0, **values: Any) -> None:
        self._fill_defaults(values)
        if mode is None:
            mode = "kernel" if number(values.get("ip", 0)) >> 63 else "user"
        body = self._event(event).sample(self.pack, values)
        self._emit("sample", body, number(mode, CPUMODE) | number(misc), values)

    def comm(self, *, name: Any, exec: Any = 0, **common: Any) -> None:
        self._sideband("comm", self._task(common) + c_string(name), number(exec) << 13, **common)

    def fork(self, *, ppid: Any, ptid: Any = None, **common: Any) -> None:
        self._task_change("fork", ppid, ptid, common)

    def exit(self, *, ppid: Any = 1, ptid: Any = None, **common: Any) -> None:
        self._task_change("exit", ppid, ptid, common)

    def mmap(self, *, start: Any, len: Any, file: Any, pgoff: Any = 0, data: Any = 0,
             **common: Any) -> None:
        body = self._task(common) + self.pack.u64(start, len, pgoff) + c_string(file)
        self._sideband("mmap", body, number(data) << 13, **{"mode": "user", **common})

    def mmap2(self, *, start: Any, len: Any, file: Any, pgoff: Any = 0, prot: Any = 5,
              flags: Any = 2, inode: Any = 0, build_id: Any = None, **common: Any) -> None:
        identity = self.pack.u32(0, 0) + self.pack.u64(inode, 0)
        misc = 0 if number(prot) & 4 else 0x2000
        if build_id is not None:
            identity, misc = _sized_build_id(build_id, size_first=True), misc | 0x4000
        body = (self._task(common) + self.pack.u64(start, len, pgoff) + identity
                + self.pack.u32(prot, flags) + c_string(file))
        self._sideband("mmap2", body, misc, **{"mode": "user", **common})

    def switch(self, *, out: Any = 0, preempt: Any = 0, other_pid: Any = None,
               other_tid: Any = None, **common: Any) -> None:
        """With `other_pid` it is a SWITCH_CPU_WIDE."""
        misc = number(out) << 13 | number(preempt) << 14
        if other_pid is None:
            self._sideband("switch", b"", misc, **common)
        else:
            body = self.pack.u32(other_pid, other_pid if other_tid is None else other_tid)
            self._sideband("switch_cpu_wide", body, misc, **common)

    def lost(self, *, count: Any, **common: Any) -> None:
        identifier = self._event(common.get("event", 0)).ids[0]
        self._sideband("lost", self.pack.u64(identifier, count), 0, **common)

    def lost_samples(self, *, count: Any, **common: Any) -> None:
        self._sideband("lost_samples", self.pack.u64(count), 0, **common)

    def deferred(self, *, cookie: Any, callchain: Any, **common: Any) -> None:
        """The user frames of the samples whose chain ends in `deferred,COOKIE`."""
        body = self.pack.u64(cookie) + chain(self.pack, callchain)
        self._sideband("callchain_deferred", body, 0, **common)

    def record(self, kind: Any, *, u32: Any = (), u64: Any = (), hex: Any = b"",
               text: Any = None, **common: Any) -> None:
        """Any record. Its body is the arguments in this order; a kernel type gets a trailer."""
        body = self._body(u32, u64, hex) + (b"" if text is None else c_string(text))
        if number(kind, RECORD) < 64:
            self._sideband(kind, body, 0, **common)
        else:
            self.raw(self.pack.record(number(kind, RECORD), body, number(common.get("misc", 0))))

    # Records of perf itself

    def round(self) -> None:
        self.chunks.append(Chunk(self.pack.record(RECORD["finished_round"]), is_round=True))

    def auxtrace(self, *, hex: Any, offset: Any = 0, reference: Any = 0, idx: Any = 0,
                 tid: Any = -1, cpu: Any = -1) -> None:
        data = padded(hex_bytes(hex))
        body = self.pack.u64(len(data), offset, reference) + self.pack.u32(idx, tid, cpu, 0)
        self.chunks.append(Chunk(self.pack.record(RECORD["auxtrace"], body) + data, is_aux=True))

    def raw(self, hex: Any) -> None:
        """Bytes as they are: a hand-made record, or damage."""
        self.chunks.append(Chunk(hex_bytes(hex)))

    # Features

    def feature(self, name: Any, *, u32: Any = (), u64: Any = (), hex: Any = b"",
                text: Any = None, absent: Any = 0) -> None:
        """Sets, replaces or (`absent=1`) removes a feature, by name or by number."""
        body = self._body(u32, u64, hex) + (b"" if text is None else self.pack.string(text))
        self.features[number(name, FEATURE)] = None if number(absent) else body

    def build_id(self, *, file: Any, id: Any, mode: Any = "user", pid: Any = -1) -> None:
        body = self.pack.u32(pid) + _sized_build_id(id, size_first=False) + c_string(file, 64)
        entry = self.pack.record(0, body, 0x8000 | number(mode, CPUMODE))
        self.features[FEATURE["build_id"]] = (self.features.get(FEATURE["build_id"]) or b"") + entry

    # Large recordings

    def bulk(self, verb: str, count: int, **values: Any) -> None:
        """Adds `count` records at copying speed. A range or array gives each its own number."""
        values.setdefault("time", range(self.time + TIME_STEP, 1 << 62, TIME_STEP))
        columns = {key: array("Q", value[:count]) for key, value in values.items()
                   if isinstance(value, (range, array))}
        last_cpu = self.last_cpu

        def encode(**changes: int) -> Chunk:
            getattr(self, verb)(**values | dict.fromkeys(columns, 0) | changes)
            return self.chunks.pop()

        template = encode()
        data = bytearray(template.data) * count
        for key, column in columns.items():
            if sys.byteorder == "big":
                column = array("Q", column)
                column.byteswap()
            source = column.tobytes()
            # Byte N of this number is N + 1, so the record shows where each byte of a value goes.
            marked = encode(**{key: 0x0807060504030201}).data
            for offset, (plain, mark) in enumerate(zip(template.data, marked)):
                if plain != mark:
                    data[offset::len(marked)] = source[mark - 1::8]
        cpu = 0 if "cpu" in columns else number(values.get("cpu", 0))
        self.chunks.append(Chunk(data, cpu))
        self.time = columns["time"][-1] if "time" in columns else number(values["time"])
        self.last_cpu = max(last_cpu, max(columns.get("cpu", [cpu])))

    # Output

    def write(self, path: str | Path, container: str = "v2", compress: int = 0,
              **options: Any) -> Path:
        """`container` is v1, v2, v3, pipe, directory or killed. `compress` is 1 or 2."""
        containers.write(Path(path), self._contents(container), container, compress, **options)
        return Path(path)

    def to_bytes(self, container: str = "v2", compress: int = 0, **options: Any) -> bytes:
        return b"".join(containers.pieces(self._contents(container), container, compress,
                                          **options))

    def _contents(self, container: str) -> Contents:
        self._event(0)
        size = min(self.attr_size, 104) if container == "v1" else self.attr_size
        attrs = [(event.attr(self.pack, size), event.ids) for event in self.events]
        features = self._default_features(attrs) | self.features
        return Contents(self.pack, self.long_size, attrs, self.chunks,
                        {key: body for key, body in features.items() if body is not None})

    def _default_features(self, attrs: list[tuple[bytes, list[int]]]) -> dict[int, bytes | None]:
        pack = self.pack
        cpus = max(self.last_cpu + 1, 2)
        features = {
            "hostname": pack.string("testhost"), "osrelease": pack.string("6.1.0"),
            "version": pack.string("6.1.0"), "nrcpus": pack.u32(cpus, cpus),
            "arch": pack.string("s390x" if pack.big_endian else "x86_64"),
            "cpudesc": pack.string("Test CPU"), "cpuid": pack.string("GenuineIntel,6,85,4"),
            "cmdline": pack.u32(2) + pack.string("perf") + pack.string("record"),
            "event_desc": pack.u32(len(attrs), len(attrs[0][0])) + b"".join(
                attr + pack.u32(len(ids)) + pack.string(event.name) + pack.u64(*ids)
                for event, (attr, ids) in zip(self.events, attrs)),
        }
        if tracepoints := [event.tracepoint for event in self.events if event.tracepoint]:
            features["tracing_data"] = tracing_data(pack, self.long_size, tracepoints)
        if groups := [pack.string("{anon_group}") + pack.u32(index, len(event.group))
                      for index, event in enumerate(self.events)
                      if len(event.group) > 1 and event.group[0] is event]:
            features["group_desc"] = pack.u32(len(groups)) + b"".join(groups)
        return {FEATURE[name]: body for name, body in features.items()}

    def _body(self, u32: Iterable[Any], u64: Iterable[Any], hex: Any) -> bytes:
        return self.pack.u32(*items(u32)) + self.pack.u64(*items(u64)) + hex_bytes(hex)

    def _fill_defaults(self, values: dict[str, Any]) -> None:
        self.time = values["time"] = number(values.get("time", self.time + TIME_STEP))
        values["cpu"] = number(values.get("cpu", 0))
        values.setdefault("tid", values.setdefault("pid", DEFAULT_PID))

    def _task(self, common: dict[str, Any]) -> bytes:
        self._fill_defaults(common)
        return self.pack.u32(common["pid"], common["tid"])

    def _task_change(self, kind: str, ppid: Any, ptid: Any, common: dict[str, Any]) -> None:
        self._fill_defaults(common)
        ids = self.pack.u32(common["pid"], ppid, common["tid"], ppid if ptid is None else ptid)
        self._sideband(kind, ids + self.pack.u64(common["time"]), 0, **common)

    def _sideband(self, kind: Any, body: bytes, bits: int, *, event: Any = 0, mode: Any = 0,
                  misc: Any = 0, **values: Any) -> None:
        if unknown := set(values) - {"time", "cpu", "pid", "tid", "id", "stream_id"}:
            raise KeyError(f"{kind} has no field {unknown}")
        self._fill_defaults(values)
        trailer = self._event(event).trailer(self.pack, values)
        self._emit(kind, body + trailer, bits | number(mode, CPUMODE) | number(misc), values)

    def _emit(self, kind: Any, body: bytes, misc: int, values: dict[str, Any]) -> None:
        self.last_cpu = max(self.last_cpu, values["cpu"])
        self.chunks.append(Chunk(self.pack.record(number(kind, RECORD), body, misc),
                                 values["cpu"] if values["time"] else None))


def _sized_build_id(value: Any, size_first: bool) -> bytes:
    data = hex_bytes(value)
    size = bytes([len(data), 0, 0, 0])
    return size + data.ljust(20, b"\0") if size_first else data.ljust(20, b"\0") + size
