"""Time order of files that are large enough to be indexed in sections and read in slices."""

import random
import struct
from array import array
from subprocess import PIPE

import pytest

from support import Recording

EVENT = "event cycles sample=ip,tid,time,raw"
SCRIPT = ["script", "--ns", "-F", "time,ip"]


class Dumps:
    """A recording in which a sample's ip is its place in the file."""

    def __init__(self, **options):
        self.recording = Recording(EVENT, **options)
        self.times = []

    def add(self, times, raw=bytes(4), cpu=0):
        places = range(len(self.times), len(self.times) + len(times))
        self.recording.bulk("sample", len(times), time=array("Q", times), ip=places, raw=raw,
                            cpu=cpu)
        self.times += times

    def in_order(self):
        return sorted(range(len(self.times)), key=self.times.__getitem__)


def places(result):
    return [int(word, 16) for word in result.stdout.split()[1::2]]


def random_dumps(chance, cpus, big_endian):
    """Some 4 MB with many equal times, late records, and records that are not the kernel's."""
    dumps = Dumps(big_endian=big_endian)
    for window in range(10**4, 5 * 10**4, 10**4):
        for cpu in range(cpus):
            payload = chance.choice([4, 68, 68, 1004, 30004 if cpus < 10 else 4])
            count = max(1, chance.randint(0, 2 * 10**6 // cpus) // (payload + 40))
            times = sorted(chance.choices(range(window, window + 10**4), k=count),
                           reverse=chance.random() < 0.1)
            if chance.random() < 0.2:
                times[chance.randrange(count)] = chance.randrange(1, window)
            dumps.add(times, bytes(payload), cpu)
            if chance.random() < 0.3 / cpus:
                dumps.recording.record(120, u64=[1])
        dumps.recording.round()
    return dumps


@pytest.mark.parametrize("seed, cpus", enumerate([1, 2, 2, 7, 64, 600]))
def test_order_is_by_time_and_then_by_place(perfmill, build, seed, cpus):
    dumps = random_dumps(random.Random(seed), cpus, big_endian=seed % 2 == 1)
    path = build(dumps.recording)
    for jobs in (1, 2, 9):
        assert places(perfmill(*SCRIPT, "-j", jobs, "-i", path)) == dumps.in_order(), jobs


def test_a_directory_with_more_files_than_stay_open(perfmill, build):
    dumps = Dumps()
    for cpu in range(100):
        dumps.add(list(range(1 + cpu, 10**5, 100)), cpu=cpu)
    path = build(dumps.recording, container="directory")
    result = perfmill(*SCRIPT, "-j", 4, "-i", path, prefix=["prlimit", "--nofile=100"])
    assert places(result) == dumps.in_order()


def test_records_inside_a_payload_are_not_taken_for_real_ones(perfmill, build):
    decoys = Dumps()
    decoys.add([5] * 1000)
    stored = decoys.recording.chunks[-1].data
    dumps = Dumps()
    dumps.add(list(range(10, 110)), raw=bytes(4) + stored)
    assert places(perfmill(*SCRIPT, "-i", build(dumps.recording))) == list(range(100))


def test_megabytes_at_one_time_keep_file_order(perfmill, build):
    dumps = Dumps()
    dumps.add([9] * 50000 + [7] * 50000)
    assert places(perfmill(*SCRIPT, "-i", build(dumps.recording))) == dumps.in_order()


def test_a_crowd_of_buffers_in_the_middle_loses_nothing(perfmill, build):
    """Slices give way to the merge there."""
    dumps = Dumps()
    dumps.add(list(range(1, 40000)))
    for cpu in range(500):
        dumps.add(list(range(30000 + cpu, 80000, 500)))
    dumps.add(list(range(70000, 100000)))
    assert places(perfmill(*SCRIPT, "-j", 3, "-i", build(dumps.recording))) == dumps.in_order()


def test_damage_deep_in_a_file_is_found_at_its_offset(perfmill, build):
    dumps = Dumps()
    dumps.add(list(range(1, 70000)))
    dumps.recording.raw(struct.pack("<IHH", 9, 0, 3))
    dumps.add(list(range(70000, 140000)))
    path = build(dumps.recording)
    offset = path.read_bytes().index(struct.pack("<IHH", 9, 0, 3), 10**6)
    assert f"offset {offset} " in perfmill.fails(*SCRIPT, "-i", path)
    assert places(perfmill(*SCRIPT, "--salvage", "-i", path)) == dumps.in_order()


@pytest.mark.parametrize("overlap", [False, True])
def test_an_index_too_large_for_memory(peak_mib, perfmill, build, overlap):
    """Each dump of 15 samples is a piece. With `overlap`, every page of them starts early."""
    count = 15 * 150000
    times = array("Q")
    for group in range(10**6, 10**6 + count, 300):
        for start in reversed(range(group, group + 300, 15)):
            times.extend(range(start, start + 15))
    if overlap:
        times[::900] = array("Q", range(1, 1 + len(times[::900])))
    recording = Recording("event cycles sample=ip,tid,time,period")
    recording.bulk("sample", count, time=times)
    path = build(recording)
    assert peak_mib("report", "-i", path) <= 64
    printed = perfmill("script", "--ns", "-F", "time", "-i", path).stdout.split()
    assert printed == [f"0.{time:09}:" for time in sorted(times)]


@pytest.mark.parametrize("word", ["shrank", "changed"])
def test_a_file_that_changes_between_the_passes_is_an_error(perfmill, build, word):
    dumps = Dumps()
    dumps.add(list(range(1, 400000)))
    path = build(dumps.recording)
    process = perfmill.start(*SCRIPT, "-j", 3, "-i", path, stdout=PIPE, stderr=PIPE)
    with process, open(path, "r+b") as file:
        # The index is whole now, and the full pipe holds the second pass back.
        assert process.stdout.read(1)
        size = path.stat().st_size
        file.truncate(size - 10**6)
        file.truncate(size if word == "changed" else size - 10**6)
        _, message = process.communicate(timeout=60)
    assert process.returncode == 1 and f"the file {word} while it was read" in message.decode()
