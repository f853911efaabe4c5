"""One recorded event: its attr, and the layout of its samples and trailers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .constants import BRANCH_BIT, CONTEXT, FLAG_BIT, READ_BIT, SAMPLE_BIT
from .tracepoints import Tracepoint
from .values import Packer, hex_bytes, items, number, padded

_SAMPLE_ORDER = """identifier ip tid time addr id stream_id cpu period read callchain raw
    branch_stack regs_user stack_user weight weight_struct data_src transaction regs_intr phys_addr
    cgroup data_page_size code_page_size aux""".split()
_TRAILER_ORDER = "tid time id stream_id cpu identifier".split()
_SAMPLE_KEYS = {*_SAMPLE_ORDER, "pid", "enabled", "running", "lost", "hw_index", "abi",
                "stack_used", "counters"}


@dataclass
class Event:
    name: str
    ids: list[int]
    type: int
    config: int
    sample_type: int
    flags: int
    period: int = 1
    read_format: int = 0
    branch_type: int = 0
    regs_user: int = 0
    regs_intr: int = 0
    stack_user: int = 0
    clockid: int = 0
    config1: int = 0
    config2: int = 0
    config3: int = 0
    tracepoint: Tracepoint | None = None
    group: list["Event"] = field(default_factory=list, repr=False, compare=False)

    def has(self, name: str) -> bool:
        return bool(self.sample_type >> SAMPLE_BIT[name] & 1)

    def attr(self, pack: Packer, size: int) -> bytes:
        precise = FLAG_BIT["precise_1"]
        flags = [(2 if bit == precise else 1, self.flags >> bit)
                 for bit in range(64) if bit != precise + 1]
        data = (pack.u32(self.type, size)
                + pack.u64(self.config, self.period, self.sample_type, self.read_format)
                + pack.bitfields(*flags) + pack.u32(0, 0)
                + pack.u64(self.config1, self.config2, self.branch_type, self.regs_user)
                + pack.u32(self.stack_user, self.clockid)
                + pack.u64(self.regs_intr, 0, 0, 0, self.config3))
        return data.ljust(size, b"\0")[:size]

    def trailer(self, pack: Packer, values: Mapping[str, Any]) -> bytes:
        if not self.flags >> FLAG_BIT["sample_id_all"] & 1:
            return b""
        return self._fields(pack, _TRAILER_ORDER, values)

    def sample(self, pack: Packer, values: Mapping[str, Any]) -> bytes:
        if unknown := [key for key in values if key not in _SAMPLE_KEYS and key[0] != "."]:
            raise KeyError(f"a sample has no field {unknown}")
        return self._fields(pack, _SAMPLE_ORDER, values)

    def _fields(self, pack: Packer, order: list[str], values: Mapping[str, Any]) -> bytes:
        return b"".join([self._field(pack, name, values) for name in order if self.has(name)])

    def _field(self, pack: Packer, name: str, values: Mapping[str, Any]) -> bytes:
        match name:
            case "identifier" | "id" | "stream_id":
                return pack.u64(values.get(name, values.get("id", (self.ids or [0])[0])))
            case "tid":
                return pack.u32(values["pid"], values["tid"])
            case "cpu":
                return pack.u32(values["cpu"], 0)
            case "period":
                return pack.u64(values.get(name, self.period))
            case "read":
                return self._counters(pack, values)
            case "callchain":
                return chain(pack, values.get(name, ()))
            case "raw":
                data = padded(bytes(4) + self._raw(pack, values))[4:]
                return pack.u32(len(data)) + data
            case "branch_stack":
                return self._branches(pack, values)
            case "regs_user" | "regs_intr":
                registers = items(values.get(name, ()))
                registers += [0] * (getattr(self, name).bit_count() - len(registers))
                return pack.u64(values.get("abi", 2), *registers) if name in values else bytes(8)
            case "stack_user":
                data = padded(hex_bytes(values.get(name, b"")))
                used = pack.u64(values.get("stack_used", len(data))) if data else b""
                return pack.u64(len(data)) + data + used
            case "aux":
                data = padded(hex_bytes(values.get(name, b"")))
                return pack.u64(len(data)) + data
        return pack.u64(values.get(name, 0))

    def _raw(self, pack: Packer, values: Mapping[str, Any]) -> bytes:
        if "raw" in values or not self.tracepoint:
            return hex_bytes(values.get("raw", b""))
        fields = {key[1:]: value for key, value in values.items() if key[0] == "."}
        return self.tracepoint.raw(pack, values["tid"], fields)

    def _counters(self, pack: Packer, values: Mapping[str, Any]) -> bytes:
        def optional(name: str, value: Any) -> bytes:
            return pack.u64(value) if self.read_format >> READ_BIT[name] & 1 else b""

        def tail(member: Event) -> bytes:
            return optional("id", member.ids[index]) + optional("lost", values.get("lost", 0))

        counts = items(values.get("read", 0))
        identifier = number(values.get("id", self.ids[0]))
        index = self.ids.index(identifier) if identifier in self.ids else 0
        times = b"".join(optional(name, values.get(name, 0)) for name in ("enabled", "running"))
        if not self.read_format >> READ_BIT["group"] & 1:
            return pack.u64(counts[0]) + times + tail(self)
        return pack.u64(len(counts)) + times + b"".join(
            pack.u64(count) + tail(member) for count, member in zip(counts, self.group or [self]))

    def _branches(self, pack: Packer, values: Mapping[str, Any]) -> bytes:
        branches = [items(branch, "/") for branch in items(values.get("branch_stack", ()))]
        data = pack.u64(len(branches))
        if self.branch_type >> BRANCH_BIT["hw_index"] & 1:
            data += pack.u64(values.get("hw_index", 0))
        for branch in branches:
            source, target, missed, cycles, kind = map(number, (branch + [0, 0, 0])[:5])
            data += pack.u64(source, target)
            data += pack.bitfields((1, missed), (1, 1 - missed), (2, 0), (16, cycles), (4, kind))
        if self.branch_type >> BRANCH_BIT["counters"] & 1:
            data += pack.u64(*items(values.get("counters", [0] * len(branches))))
        return data


def chain(pack: Packer, entries: Any) -> bytes:
    addresses = [number(entry, CONTEXT) for entry in items(entries)]
    return pack.u64(len(addresses), *addresses)
