"""Builds the jit-PID.dump file of a JIT compiler."""

import struct
from collections.abc import Sequence


class JitDump:
    def __init__(self, *, big_endian: bool = False, cpu_ticks: bool = False) -> None:
        self.order = ">" if big_endian else "<"
        self.data = bytearray(self._pack("6I2Q", 0x4A695444, 1, 40, 62, 0, 100, 0, cpu_ticks))
        self.codes: list[tuple[int, int]] = []

    def load(self, time: int, address: int, size: int, name: str,
             lines: Sequence[tuple[int, str, int]] = ()) -> int:
        """Each line is an offset, a file and a number. Gives the id of the code."""
        if lines:
            self._record(2, time, self._pack("2Q", address, len(lines)) + b"".join(
                self._pack("Q2I", address + offset, line, 0) + file.encode("latin-1") + b"\0"
                for offset, file, line in lines))
        self._record(0, time, self._pack("2I4Q", 100, 100, address, address, size, len(self.codes))
                     + name.encode() + b"\0" + bytes(size))
        self.codes.append((address, size))
        return len(self.codes) - 1

    def move(self, time: int, code: int, address: int) -> None:
        old, size = self.codes[code]
        self._record(1, time, self._pack("2I5Q", 100, 100, address, old, address, size, code))

    def _record(self, kind: int, time: int, body: bytes) -> None:
        self.data += self._pack("2IQ", kind, 16 + len(body), time) + body

    def _pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(self.order + layout, *values)
