"""--time, --pid, --tid, --comm, --cpu and --event, on text output and on rewritten slices."""

import random
from pathlib import Path

import pytest

from support import Recording, read

SECOND = 10**9

# Sample N is at N seconds and has the period N.
TASKS = f"""
    event cpu-clock:pppH
    event page-faults
    comm   pid=10 name=make time=1
    comm   pid=20 name=a-very-long-pro time=2
    comm   pid=20 tid=21 name="Web Content" time=3
    sample pid=10 cpu=0 time={1 * SECOND} period=1
    sample pid=20 cpu=1 time={2 * SECOND} period=2 event=1
    sample pid=20 tid=21 cpu=2 time={3 * SECOND} period=3
    comm   pid=10 name=cc exec=1 time={3 * SECOND + 1}
    sample pid=10 cpu=5 time={4 * SECOND} period=4 event=1
    sample pid=20 cpu=0 time={5 * SECOND} period=5
"""


@pytest.fixture
def periods(perfmill):
    def run(path, *options, **arguments):
        lines = perfmill("script", "-F", "period", "-i", path, *options, **arguments).lines
        return [int(line) for line in lines]
    return run


@pytest.mark.parametrize("options, expected", [
    (["--time", "2,4"], [2, 3, 4]),
    (["--time", "2.000000001,3.999999999"], [3]),
    (["--time", "3,"], [3, 4, 5]),
    (["--time", "3,0"], [3, 4, 5]),
    (["--time", ",2.5"], [1, 2]),
    (["--time", ","], [1, 2, 3, 4, 5]),
    (["--time", " .5, 1. "], [1]),
    (["--time", "1,1.5 4,"], [1, 4, 5]),
    (["--time", "4,5 1,1.5 4.5,6"], [1, 4, 5]),
    (["--time", "1,1", "--time", "75%-100%"], [1, 4, 5]),
    (["--time", "25%"], [1]),
    (["--time", "25%/2"], [2]),
    (["--time", "25%/4"], [4, 5]),
    (["--time", "25%/1,25%/3"], [1, 3]),
    (["--time", "0%-10%,50%-75%"], [1, 3]),
    (["--time", "12.5%/3"], [2]),
    (["--pid", "20"], [2, 3, 5]),
    (["--pid", "99,10"], [1, 4]),
    (["--pid", "10\n20\n"], [1, 2, 3, 4, 5]),
    (["--tid", "21, 10"], [1, 3, 4]),
    (["--cpu", "0"], [1, 5]),
    (["-C", "1-2,5"], [2, 3, 4]),
    (["--comm", "make"], [1]),
    (["--comms", "cc, Web Content"], [3, 4]),
    (["-c", "a-very-long-program"], [2, 5]),
    (["--comm", "mak"], []),
    (["--event", "page-faults"], [2, 4]),
    (["--event", "CPU-CLOCK"], [1, 3, 5]),
    (["--event", "*-faults,cpu-clock:pppH"], [1, 2, 3, 4, 5]),
    (["--pid", "20", "--cpu", "0,1", "--time", "3,"], [5]),
])
def test_selects(periods, build, options, expected):
    assert periods(build(TASKS), *options) == expected


@pytest.mark.parametrize("option, value, cause", [
    ("--time", "5", "START,STOP"),
    ("--time", "", "START,STOP"),
    ("--time", "1,2,3", "START,STOP"),
    ("--time", "1,5s", "START,STOP"),
    ("--time", "1.0000000001,", "9 decimals"),
    ("--time", "99999999999,", "START,STOP"),
    ("--time", "3,2", "stops before it starts"),
    ("--time", "10%/11", "past 100%"),
    ("--time", "10%/0", "10%/2"),
    ("--time", "50%-10%", "stops before it starts"),
    ("--time", "10-20%", "30%-40%"),
    ("--pid", "make", "numbers"),
    ("--pid", "1-5", "numbers"),
    ("--tid", "4294967306", "numbers"),
    ("--cpu", "3-1", "0,2,4-7"),
    ("--comm", ",", "names no task"),
    ("--comm", "file://absent", "absent"),
    ("--event", "cycles", "the events are: cpu-clock:pppH, page-faults"),
])
def test_refuses(perfmill, build, option, value, cause):
    assert cause in perfmill.fails("script", "-i", build(TASKS), option, value)


@pytest.mark.parametrize("option, field", [("--time=1,", "time"), ("--cpu=0", "CPU"),
                                           ("--pid=1", "task")])
def test_refuses_a_field_that_was_not_recorded(perfmill, build, option, field):
    path = build("event cpu-clock sample=ip\nsample ip=1")
    assert f"have no {field}" in perfmill.fails("inject", "-i", path, "-o", "out", option)
    assert not Path("out").exists()


def test_event_names_with_a_pmu(periods, build):
    path = build("""
        event cpu_core/cycles/P
        event cpu/event=0x3c,umask=0/u
        event cycles-t
        sample event=0 period=1
        sample event=1 period=2
        sample event=2 period=3
    """)
    assert periods(path, "--event", "cycles") == [1]
    assert periods(path, "--event", "cpu/event=0x3c,umask=0/,cycles-t") == [2, 3]


def test_names_from_a_file(periods, build):
    Path("names").write_bytes(b"\xef\xbb\xbfmake\r\n\r\nWeb Content \r\n")
    assert periods(build(TASKS), "--comm", "file://names") == [1, 3]


@pytest.mark.parametrize("feature, expected", [
    ("absent=1", [3, 4, 5]), ("u64=0,0", [3, 4, 5]), (f"u64={3 * SECOND},{5 * SECOND}", [4, 5])])
@pytest.mark.parametrize("container, compress", [("v2", 0), ("v2", 1), ("pipe", 0)])
def test_percent_slices_find_the_span(periods, build, feature, expected, container, compress):
    path = build(f"{TASKS}\nfeature sample_time {feature}", container=container, compress=compress)
    assert periods(path, "--time", "50%/2") == expected


def test_a_stream_has_no_percent_slices(perfmill, periods, build):
    path = build(f"{TASKS}\nfeature sample_time absent=1", container="pipe")
    assert "save it to a file" in perfmill.fails("script", "-i-", "--time", "10%", input=path)
    assert periods("-", "--time", "4,", input=path) == [4, 5]


def test_reads_on_after_batches_that_are_dropped_whole(periods, build):
    recording = Recording()
    recording.bulk("sample", 30000, pid=1, time=range(1, 10**6))
    recording.sample(pid=2, period=7, time=10**6)
    assert periods(build(recording), "--pid", "2") == [7]


def test_a_slice_keeps_the_state_that_it_needs(perfmill, build):
    path = build(f"""
        comm   pid=1 name=early time=1
        mmap2  pid=1 start=0x1000 len=0x1000 file=/early time=2
        switch pid=1 out=1 time=3
        lost   count=1 time=4
        fork   pid=2 ppid=1 time=5
        sample pid=2 ip=0x1010 time=6
        switch pid=1 time={SECOND}
        switch pid=2 time={SECOND + 1}
        sample pid=2 ip=0x1020 time={SECOND + 2}
        mmap2  pid=2 start=0x1000 len=0x1000 file=/late time={3 * SECOND}
        exit   pid=2 time={4 * SECOND}
    """)
    perfmill("inject", "-i", path, "-o", "slice", "--time", "1,2", "--pid", "2")
    counts = {kind: len(read("slice").of_type(kind))
              for kind in ("comm", "mmap2", "fork", "switch", "lost", "sample", "exit")}
    assert counts == dict(comm=1, mmap2=1, fork=1, switch=1, lost=0, sample=1, exit=0)
    assert perfmill("script", "-i", "slice", "-F", "comm,ip,dso").stdout.split() == [
        "early", "1020", "(/early)"]


def group_recording(seed, inherit, big_endian=False):
    """Readings of a group by three threads, of which one exits and has its tid used again."""
    generator = random.Random(seed)
    layout = f"sample=+read read_format=id,group{' flags=inherit' if inherit else ''}"
    recording = Recording(f"event cpu-clock {layout}\nevent page-faults {layout} leader=0",
                          big_endian=big_endian)
    totals = {}
    for step in range(1, 60):
        tid = generator.choice([1, 2, 3])
        values = totals.setdefault(tid if inherit else 0, [0, 0])
        values[0] += generator.randint(1, 1000)
        values[1] += generator.randint(0, 2)
        recording.sample(pid=tid, cpu=generator.randint(0, 1), time=step * SECOND, read=values[:])
        if step == 30:
            recording.exit(pid=tid, time=step * SECOND + 1)
            totals.pop(tid, None)
    return recording


SLICES = ["--time=10,20 35,50", "--tid=1,3", "--cpu=1", "--event=page-faults"]


@pytest.mark.parametrize("option", SLICES)
@pytest.mark.parametrize("inherit", [False, True])
def test_a_slice_keeps_the_periods_of_a_group(perfmill, build, option, inherit):
    path = build(group_recording(option, inherit, big_endian=inherit))
    show = ("script", "-F", "tid,time,period,event", "-i")
    perfmill("inject", "-i", path, "-o", "slice", option)
    whole, sliced = perfmill(*show, path).lines, perfmill(*show, "slice").lines
    assert sliced == perfmill(*show, path, option).lines
    assert 0 < len(sliced) < len(whole) and set(sliced) < set(whole)


def test_perf_reads_the_same_periods_from_a_slice(perfmill, perf, build):
    path = build(group_recording(1, inherit=False))
    show = ("script", "-F", "tid,time,period,event", "-i")
    perfmill("inject", "-i", path, "-o", "slice", "--time", "20,40")
    assert perf(*show, "slice").lines == perf(*show, path, "--time", "20,40").lines != []


def test_deferred_chains_stay_with_their_samples(perfmill, build):
    # The second chain is stored before its sample, and comes after the slice's end.
    path = build(f"""
        event cpu-clock sample=+callchain flags=defer_callchain
        deferred pid=1 cpu=0 time={3 * SECOND} cookie=2 callchain=0x2000
        sample   pid=1 cpu=1 time=10 callchain=deferred,1
        deferred pid=1 cpu=1 time=20 cookie=1 callchain=0x1000
        sample   pid=1 cpu=1 time={SECOND} callchain=deferred,2
        sample   pid=2 cpu=1 time={4 * SECOND} callchain=deferred,3
        deferred pid=2 cpu=1 time={5 * SECOND} cookie=3 callchain=0x3000
    """)
    perfmill("inject", "-i", path, "-o", "slice", "--time", "1,2")
    assert len(read("slice").of_type("callchain_deferred")) == 1
    assert perfmill("script", "-F", "ip", "-i", "slice").stdout.split() == ["2000"]
    assert perfmill("script", "-F", "ip", "-i", path, "--time", "1,2").stdout.split() == ["2000"]


@pytest.mark.parametrize("option", [
    "--time=10%", "--time=10%/10", "--time=33.3%/2", "--time=0%-12.5%,70%-71%",
    "--time=0.000001,0.000002 0.000004,", "--pid=3,5", "--tid=4", "--cpu=0,2-3", "--comms=:3"])
def test_agrees_with_perf(perfmill, perf, build, option):
    recording = Recording("feature sample_time u64=100,5099\nfeature nrcpus u32=4,4")
    for time in range(100, 5100):
        recording.sample(time=time, pid=time % 7, cpu=time % 4)
    command = ("script", "-F", "tid,cpu,time", "--ns", "-i", build(recording), option)
    assert perfmill(*command).stdout.split() == perf(*command).stdout.split() != []
