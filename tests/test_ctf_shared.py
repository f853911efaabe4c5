"""Every real recording converts, and reads back with its samples."""

import re
from collections import Counter

import pytest

from support import read

SCRIPT_LINE = re.compile(r" (-?\d+) +(?:\[(\d+)\] +)?(\d+)\.(\d{6})\d*: +(?:(\d+) +)?(\S+):(?: |$)")
READ_BIT = 1 << 4


def test_converts_with_its_samples(to_ctf, shared_recording, babeltrace):
    events = to_ctf(shared_recording.path, "--all", "-f")
    assert babeltrace("-o", "dummy", "out.ctf").returncode == 0
    samples = [event for event in events if not event.name.startswith("perf_")]
    assert f"({len(samples)} samples" in to_ctf.stderr

    file = read(shared_recording.path)
    listed = shared_recording.samples
    if any(attr.sample_type & READ_BIT for attr in file.attrs):
        assert listed <= len(samples) <= listed * len(file.attrs)
    else:
        assert len(samples) == listed

    if script := shared_recording.truth("script"):
        assert_matches_script(samples, script)


def assert_matches_script(samples, script):
    """Compares each sample's thread, time, event and period with what perf printed."""
    matches = [match for line in script.split("\n") if (match := SCRIPT_LINE.search(line))]
    with_period = {match[6] for match in matches if match[5]}
    with_period &= {event.name for event in samples if "perf_period" in event.fields}
    assert Counter(
        (event.number("perf_tid"), event.time // 1000, event.name,
         event.name in with_period and event.number("perf_period")) for event in samples
    ) == Counter(
        (int(match[1]), int(match[3] + match[4]), match[6],
         match[6] in with_period and int(match[5])) for match in matches)


@pytest.mark.parametrize("name", ["s390x-pipe-tracepoints", "x86_64-v7.2-pipe-zstd",
                                  "x86_64-v7.2-sys-pipe-tracepoints", "pipe-event-type-3.4"])
def test_a_pipe_gives_what_its_file_gives(to_ctf, shared, name):
    path = shared(name).path
    assert sorted(to_ctf(path, "--all", piped=True)) == sorted(to_ctf(path, "--all", "-f"))
