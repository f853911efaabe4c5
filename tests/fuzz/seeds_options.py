"""Config files and the values of filter options."""

from collections.abc import Iterator


def seeds() -> Iterator[bytes]:
    yield b'\xef\xbb\xbf# a\r\n[data]\r\n\tformat = "v3" ; note\r\n[a "b\\""]\nc = d\\\ne\\t\nf\n'
    yield b"[convert]\nqueue-size = 64 MiB\nother = 0x10k\n"
    yield from [b"1.5,2 3,", b",.5", b"10%/2,12.5%/8", b"0%-10%,30%-100%", b"0,2,4-7", b"-1 5\n6",
                b"make, Web Content", b"cpu/event=0x3c,umask=0/u,sched:*"]
