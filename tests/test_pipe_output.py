"""Long outputs are spliced into a pipe, and no kind of reader may notice."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import Recording


@pytest.fixture
def rewrite(perfmill, build):
    """Gives a running `inject` with 10 MB for its pipe, and the bytes that it writes to a file."""
    recording = Recording("event cpu-clock")
    recording.bulk("sample", 220000, ip=range(1, 10**6))
    arguments = ["inject", "-i", build(recording), "--format=pipe", "-o"]
    perfmill(*arguments, "file")
    expected = Path("file").read_bytes()
    assert len(expected) > 9 << 20

    @contextmanager
    def start():
        with subprocess.Popen(perfmill.argv(*arguments, "-"),
                              stdout=subprocess.PIPE) as process:
            yield process, expected
    return start


def test_a_reader_that_keeps_the_pages_gets_the_same_bytes(rewrite):
    """It moves them to other pipes, and reads those only when the writer has gone."""
    with rewrite() as (process, expected):
        holders = list(iter(lambda: hold(process.stdout.fileno()), None))
    output = bytearray()
    for holder in holders:
        with open(holder, "rb") as pipe:
            output += pipe.read()
    assert process.returncode == 0
    assert output == expected


def hold(source):
    """Gives a new pipe with the source's next bytes, or None at the end."""
    reader, writer = os.pipe()
    size = os.splice(source, writer, 1 << 20)
    os.close(writer)
    if size:
        return reader
    os.close(reader)
    return None


def test_a_reader_that_leaves_ends_the_writer(rewrite):
    with rewrite() as (process, expected):
        assert process.stdout.read(6 << 20) == expected[:6 << 20]
        process.stdout.close()
        assert process.wait(timeout=30) != 0
