"""Time order, whatever the shape of the recording, the memory budget and the number of threads."""

import random
from array import array
from pathlib import Path

import pytest

from support import Recording
from support.ctf import read_trace

NO_CPU = "event cycles sample=ip,tid,time"
SHAPES = ["rounds", "no rounds", "late records", "overwrite"]
FEW_FILES = ["prlimit", "--nofile=256"]


def set_budget(home, size):
    (home / ".perfconfig").write_text(f"[convert]\n\tqueue-size = {size}\n")


def random_recording(seed, shape):
    """Ring-buffer dumps with many equal times. A sample's ip is its place in the file."""
    chance = random.Random(seed)
    flags = " flags=write_backward" if shape == "overwrite" else ""
    recording = Recording(NO_CPU + flags, big_endian=seed % 3 == 0)
    times = []
    for window in range(1000, 1000 * chance.randint(4, 12), 1000):
        for _ in range(chance.choice([1, 3, 40])):
            dump = sorted((chance.randrange(window, window + 1000)
                           for _ in range(chance.randint(0, 60))), reverse=shape == "overwrite")
            if shape == "late records" and dump and chance.random() < 0.3:
                dump[chance.randrange(len(dump))] = chance.randrange(1, window)
            for time in dump:
                recording.sample(time=time, ip=len(times))
                times.append(time)
        if shape != "no rounds":
            recording.round()
    return recording, sorted((time, place) for place, time in enumerate(times))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(3))
def test_order_is_by_time_and_then_by_place(to_ctf, build, home, seed, shape):
    recording, expected = random_recording(seed * len(SHAPES) + SHAPES.index(shape), shape)
    for container, compress, budget, jobs in [("v2", 0, 1 << 26, 1), ("v2", 0, 1, 3),
                                              ("pipe", 0, 1 << 26, 8), ("pipe", 0, 4096, 1),
                                              ("v2", 2, 65536, 2)]:
        set_budget(home, budget)
        events = to_ctf(build(recording, container=container, compress=compress), "-j", jobs,
                        piped=container == "pipe")
        actual = [(event.time, event.number("perf_ip")) for event in events]
        if shape == "late records":
            # A late record may be in a stream of its own, which leaves equal times unordered.
            actual.sort()
        assert actual == expected, (container, compress, budget, jobs)


@pytest.mark.parametrize("container, compress", [("pipe", 0), ("v2", 1)])
def test_spilling_only_the_newest_runs_keeps_equal_times_in_place(perfmill, build, home, container,
                                                                  compress):
    recording = Recording(NO_CPU)
    for step in range(12):
        for cpu in range(2):
            times = array("Q", (1 + 20 * step + index // 1000 for index in range(20000)))
            recording.bulk("sample", 20000, time=times, ip=range(cpu << 20, 1 << 30))
        recording.round()
    data = build(recording, container=container, compress=compress).read_bytes()
    if compress:  # One compressed record then expands to several runs.
        data = perfmill("inject", "-z", "--format=v2", input=data).output
    outputs = set()
    for budget in (1 << 30, 1 << 24, 1 << 22, 1 << 20):
        set_budget(home, budget)
        outputs.add(perfmill("inject", "-b", input=data).output)
    assert len(outputs) == 1


@pytest.mark.parametrize("container", ["v2", "pipe"])
def test_a_late_record_keeps_its_time_and_its_cpu(to_ctf, build, container):
    recording = Recording()
    for time in (100, 200, 300, 400, 50, 500, 600, 700, 40):
        recording.add(f"sample cpu=3 time={time}\nround")
    events = to_ctf(build(recording, container=container), piped=container == "pipe")
    assert [(event.time, event.cpu) for event in events] == [
        (time, 3) for time in (40, 50, 100, 200, 300, 400, 500, 600, 700)]


def test_time_that_only_falls_needs_few_files(to_ctf, build):
    recording = Recording()
    for time in range(2000, 0, -1):
        recording.sample(time=time)
        recording.round()
    events = to_ctf(build(recording, container="pipe"), piped=True, prefix=FEW_FILES)
    assert [event.time for event in events] == list(range(1, 2001))


def busy_cpus(cpus, per_buffer, buffers, *, rounds=True, backward=False):
    """Sample N, in time order, is on CPU N mod `cpus`."""
    recording = Recording("event cycles" + " flags=write_backward" * backward)
    for start in range(1, 1 + cpus * per_buffer * buffers, cpus * per_buffer):
        for cpu in range(cpus):
            times = range(start + cpu, start + cpus * per_buffer, cpus)
            recording.bulk("sample", per_buffer, cpu=cpu, time=times[::-1] if backward else times)
        if rounds:
            recording.round()
    return recording


@pytest.mark.parametrize("cpus, container, compress", [
    (256, "v2", 0), (1024, "v2", 0), (1024, "pipe", 0), (1024, "directory", 0),
    (1024, "directory", 1)])
def test_many_cpus_with_few_descriptors(to_ctf, build, cpus, container, compress):
    path = build(busy_cpus(cpus, 3, 2), container=container, compress=compress)
    events = to_ctf(path, piped=container == "pipe", prefix=FEW_FILES)
    assert [(event.time, event.cpu) for event in events] == [
        (index + 1, index % cpus) for index in range(6 * cpus)]
    assert len(list(Path("out.ctf").glob("perf_stream_*"))) == cpus


def trace_bytes():
    return {path.name: path.read_bytes() for path in Path("out.ctf").iterdir()}


@pytest.mark.parametrize("container", ["v2", "pipe"])
def test_threads_and_budget_do_not_change_a_large_trace(perfmill, build, home, container):
    path = build(busy_cpus(7, 5000, 4), container=container)
    traces = []
    for jobs, budget in ((1, 1 << 26), (2, 1 << 26), (16, 65536)):
        set_budget(home, budget)
        perfmill("convert", "-f", "-j", jobs, "-i", "-" if container == "pipe" else path,
                 "--to-ctf", "out.ctf", input=path if container == "pipe" else None)
        files = trace_bytes()
        del files["metadata"]
        # Bytes 4 to 20 of each packet are the trace's UUID.
        traces.append({name: data.replace(data[4:20], b"") for name, data in files.items()})
    assert len(traces[0]) == 7
    assert traces[0] == traces[1] == traces[2]


def test_records_later_than_a_stream_waits_keep_their_times(perfmill, babeltrace2, build):
    recording = Recording("event cycles sample=time,cpu,raw")
    for start in range(1000, 3000, 100):
        recording.bulk("sample", 20, cpu=3, time=range(start, start + 100), raw=bytes(50000))
        recording.round()
    recording.add("sample cpu=3 time=900\nsample cpu=3 time=1050\nsample cpu=3 time=5000")
    perfmill("convert", "-i", "-", "--to-ctf", "out.ctf", input=recording.to_bytes("pipe"))
    times = [time for time in range(1000, 3000) if time % 100 < 20] + [900, 1050, 5000]
    assert [(event.time, event.cpu) for event in read_trace("out.ctf")] == [
        (time, 3) for time in sorted(times)]


NO_ROUNDS = dict(cpus=1024, per_buffer=256, buffers=8, rounds=False)
HUGE_ROUND = dict(cpus=4, per_buffer=2**19, buffers=1)
SHAPES_OF_117_MB = {"no rounds": NO_ROUNDS, "huge round": HUGE_ROUND,
                    "overwrite": HUGE_ROUND | dict(backward=True),
                    "large rounds": dict(cpus=256, per_buffer=1024, buffers=8)}


@pytest.mark.parametrize("name, container, compress", [
    *((name, container, 0) for name in SHAPES_OF_117_MB for container in ("v2", "pipe")),
    ("no rounds", "directory", 1), ("huge round", "v2", 1)])
def test_memory_is_bounded(peak_mib, build, name, container, compress):
    shape = SHAPES_OF_117_MB[name]
    path = build(busy_cpus(**shape), container=container, compress=compress)
    piped = container == "pipe"
    # That many threads are the default on a large machine.
    peak = peak_mib("convert", "-j", 64, "-i", "-" if piped else path, "--to-ctf", "out.ctf",
                    input=path if piped else None, prefix=FEW_FILES)
    assert peak <= 64
    streams = list(Path("out.ctf").glob("perf_stream_*"))
    assert len(streams) == shape["cpus"]
    assert sum(stream.stat().st_size for stream in streams) >= 2**21 * 44
