"""Intel PT recordings from text: a tiny x86 assembler, a packet encoder and the records around."""

import struct
from collections.abc import Mapping

from .recording import Recording

PMU = 8
PID = 4200000  # above Linux's highest, so that perf never consults a live process
TSC_PER_CRYSTAL = 100
CONFIG = {"pt": 1, "cyc": 1 << 1, "power": 1 << 4, "mtc": 1 << 9, "tsc": 1 << 10,
          "noretcomp": 1 << 11, "branch": 1 << 13}
CODE_OFFSET = 0x100

# Those that name a label end in its distance.
_INSTRUCTIONS = {
    "nop": "90", "jz": "0f84", "jmp": "e9", "call": "e8", "ret": "c3", "jmp_rax": "ffe0",
    "call_rax": "ffd0", "syscall": "0f05", "sysret": "480f07", "iret": "48cf", "far_ret": "cb",
    "int80": "cd80", "xbegin": "c7f8", "xend": "0f01d5", "ptwrite": "f30faee0", "mwait": "0f01c9",
    "inc32": "40", "invalid": "06"}
# The header and the number of bytes of the value.
_PACKETS = {
    "pad": ("00", 0), "psb": ("0282" * 8, 0), "psbend": ("0223", 0), "ovf": ("02f3", 0),
    "stop": ("0283", 0), "tsc": ("19", 7), "mtc": ("59", 1), "tma": ("0273", 5),
    "cbr": ("0203", 2), "pip": ("0243", 6), "vmcs": ("02c8", 5), "mnt": ("02c388", 8),
    "mode16": ("9900", 0), "mode64": ("9901", 0), "mode32": ("9902", 0),
    "tx_begin": ("9921", 0), "tx_commit": ("9920", 0), "tx_abort": ("9922", 0),
    "ptw4": ("0212", 4), "ptw4_ip": ("0292", 4), "ptw8": ("0232", 8), "ptw8_ip": ("02b2", 8),
    "exstop": ("0262", 0), "exstop_ip": ("02e2", 0), "mwait": ("02c2", 8), "pwre": ("0222", 2),
    "pwrx": ("02a2", 5), "bbp8": ("026301", 0), "bbp4": ("026381", 0), "bip8": ("0c", 8),
    "bip4": ("0c", 4), "bep": ("0233", 0), "bep_ip": ("02b3", 0), "cfe": ("021301", 1),
    "cfe_ip": ("021381", 1), "evd": ("025300", 8), "trig": ("d900", 1), "bad": ("02ff", 0)}
_IP_HEADERS = {"tip": 0x0d, "pge": 0x11, "pgd": 0x01, "fup": 0x1d}
_IP_SIZES = {1: 2, 2: 4, 3: 6, 4: 6, 6: 8}


class Code:
    """Words such as `start: nop jz=start ret`, assembled at an address."""

    def __init__(self, address: int, text: str) -> None:
        self.address = address
        self.labels: dict[str, int] = {}
        self.bytes = b""
        self._assemble(text)
        self._assemble(text)  # again, now that later labels are known

    def _assemble(self, text: str) -> None:
        self.bytes = b""
        for word in text.split():
            name, _, label = word.partition("=")
            if word.endswith(":"):
                self.labels[word[:-1]] = self.address + len(self.bytes)
                continue
            self.bytes += bytes.fromhex(_INSTRUCTIONS[name])
            if label:
                after = self.address + len(self.bytes) + 4
                self.bytes += struct.pack("<i", self.labels.get(label, after) - after)

    def elf(self, build_id: bytes = b"", kind: int = 2) -> bytes:
        """An x86-64 file with the code at CODE_OFFSET. `kind` 4 is a core, as kcore is."""
        note = struct.pack("<3I4s", 4, len(build_id), 3, b"GNU") + build_id
        segments = [struct.pack("<2I6Q", 1, 5, CODE_OFFSET, self.address, self.address,
                                len(self.bytes), len(self.bytes), 1)]
        if build_id:
            segments.append(struct.pack("<2I6Q", 4, 4, 176, 0, 0, len(note), len(note), 4))
        header = struct.pack("<16s2HI3QI6H", b"\x7fELF\2\1\1", kind, 62, 1, self.address, 64, 0, 0,
                             64, 56, len(segments), 64, 0, 0)
        return (header + b"".join(segments) + note).ljust(CODE_OFFSET, b"\0") + self.bytes


def _cycles(count: int) -> bytes:
    data, count = [(count & 31) << 3 | (count > 31) << 2 | 3], count >> 5
    while count:
        data.append((count & 127) << 1 | (count > 127))
        count >>= 7
    return bytes(data)


def _bits(letters: str) -> bytes:
    value = int("1" + letters.replace("T", "1").replace("N", "0"), 2)
    return bytes([value << 1]) if len(letters) <= 6 else b"\2\xa3" + value.to_bytes(6, "little")


def encode(text: str, labels: Mapping[str, int]) -> bytes:
    """
    Words such as `psb tsc=5 psbend pge=start tnt=TNT cyc=3 tip=start/6 pgd`. After a slash stands
    the compression of an address; without one it is the shortest.
    """
    data = bytearray()
    last_ip: int | None = None
    for word in text.split():
        name, _, value = word.partition("=")
        if name in _IP_HEADERS and value:
            label, _, forced = value.partition("/")
            ip = labels[label] if label in labels else int(label, 0)
            changed = 1 << 32 if last_ip is None else ip ^ last_ip
            compression = int(forced or (3 if changed >> 32 else 2 if changed >> 16 else 1))
            data.append(compression << 5 | _IP_HEADERS[name])
            data += ip.to_bytes(8, "little")[:_IP_SIZES[compression]]
            last_ip = ip
        elif name in _IP_HEADERS:
            data.append(_IP_HEADERS[name])
        elif name in ("tnt", "cyc"):
            data += _bits(value) if name == "tnt" else _cycles(int(value))
        else:
            header, size = _PACKETS[name]
            data += bytes.fromhex(header) + int(value or "0", 0).to_bytes(size, "little")
            last_ip = None if name in ("psb", "ovf") else last_ip
    return bytes(data)


def start_recording(terms: str = "", *, per_cpu: bool = False, switches: int = 0,
                    snapshot: bool = False, mtc_period: int = 0, kind: int = 1) -> Recording:
    """
    The events and the AUXTRACE_INFO record. `terms` adds to or, after a minus, takes from the
    config's `pt branch`. With `tsc` it has times, and a tick is a nanosecond.
    """
    config = CONFIG["pt"] | CONFIG["branch"] | mtc_period << 14
    for term in terms.split():
        config = config & ~CONFIG[term[1:]] if term[0] == "-" else config | CONFIG[term]
    fields = "identifier,ip,tid" + ",time" * ("tsc" in terms) + ",cpu" * per_cpu
    recording = Recording()
    recording.event("intel_pt//", type=PMU, config=config, sample=fields, period=1)
    recording.event("dummy", type=1, config=9, sample=fields,
                    flags="mmap,comm,task,context_switch")
    if switches == 1:
        recording.tracepoint("sched:sched_switch", fields="pid_t prev_pid; pid_t next_pid")
    recording.record("auxtrace_info", u32=[kind, 0], u64=[
        PMU, 0, 1, 0, 1, CONFIG["tsc"], CONFIG["noretcomp"], switches, snapshot, per_cpu,
        CONFIG["mtc"], 15 << 14, TSC_PER_CRYSTAL, 1, CONFIG["cyc"], 10, 0])
    return recording


def add_process(recording: Recording, code: Code, path: object, pid: int = PID, time: int = 1,
                **more: object) -> None:
    recording.comm(pid=pid, name="traced", exec=1, time=time)
    recording.mmap2(pid=pid, start=code.address, len=len(code.bytes), pgoff=CODE_OFFSET,
                    file=str(path), time=time, **more)
