"""A jitdump file with every kind of record, in both byte orders."""

from support.jitdump import JitDump


def seeds():
    for big_endian in (False, True):
        dump = JitDump(big_endian=big_endian)
        first = dump.load(10, 0x1000, 16, "first", lines=[(0, "a.js", 1), (8, "\xff", 2)])
        dump.load(20, 0x1008, 16, "second")
        dump.move(30, first, 0x2000)
        yield bytes(dump.data)
