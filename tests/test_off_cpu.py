"""--weight=off-cpu."""

import pytest

from support.profiles import NamedStacks, compile_program, parse_folded

SWITCH = ('tracepoint sched:sched_switch sample=+raw,callchain period=1 '
          'fields="pid_t prev_pid; long prev_state; pid_t next_pid"')
WITH_RECORDS = SWITCH + " flags=context_switch"
RECIPE = "perf record -e sched:sched_switch --switch-events -g"
SLEEPING, DEAD = 1, 0x10


def switch(stacks, time, stack, tid, to=0, state=SLEEPING, **values):
    fields = {".prev_pid": tid, ".prev_state": state, ".next_pid": to}
    stacks.sample(stack, time=time, tid=tid, **fields | values)


@pytest.fixture
def convert(tmp_path):
    return lambda stacks, *container: ("convert", "-i", stacks.write("perf.data", *container),
                                       "--symfs", tmp_path, "--weight=off-cpu", "--to-folded=-")


@pytest.mark.parametrize("container", ["v2", "pipe"])
@pytest.mark.parametrize("big_endian", [False, True])
def test_switch_records_end_waits(perfmill, convert, tmp_path, container, big_endian):
    stacks = NamedStacks(tmp_path, WITH_RECORDS + "\nevent cpu-clock sample=+callchain",
                         big_endian=big_endian)
    # In a pid namespace, the tracepoint has other numbers for the threads.
    switch(stacks, 10000, "main lock", 100, **{".prev_pid": 9100})
    stacks.recording.switch(time=10001, out=1)
    stacks.recording.switch(time=90000, cpu=1)
    stacks.sample("main busy", 10**6, time=90500, event="cpu-clock")
    for time in (91000, 93000):
        switch(stacks, time, "main read", 100)
        stacks.recording.switch(time=time + 500)
    assert parse_folded(perfmill(*convert(stacks, container)).stdout) == {
        "app;main;lock": 80000, "app;main;read": 1000}


def test_later_switches_end_waits_on_whole_cpus(perfmill, convert, tmp_path):
    stacks = NamedStacks(tmp_path, SWITCH)
    stacks.recording.record("thread_map", u64=[1, 2**64 - 1, 0, 0])
    stacks.recording.fork(tid=101, ppid=100)
    switch(stacks, 10000, "main join", 100, to=101)
    switch(stacks, 11000, "worker read", 101)
    switch(stacks, 15000, "idle", 0, to=101, pid=0)
    switch(stacks, 16000, "worker exit", 101, to=100, state=DEAD)
    switch(stacks, 99000, "idle", 0, to=7, pid=0, cpu=1)
    assert parse_folded(perfmill(*convert(stacks)).stdout) == {
        "app;main;join": 6000, "app;worker;read": 4000}


def test_a_wait_outlasts_batches_and_the_recording(perfmill, convert, tmp_path):
    stacks = NamedStacks(tmp_path, WITH_RECORDS + "\nevent cpu-clock")
    stacks.recording.fork(tid=101, ppid=100)
    switch(stacks, 10000, "main sleep", 100)
    switch(stacks, 20000, "worker deadlock", 101)
    stacks.recording.bulk("sample", 50000, event=1, pid=7)
    stacks.recording.switch(time=10**9)
    stacks.recording.exit(time=2 * 10**9)
    assert parse_folded(perfmill(*convert(stacks)).stdout) == {
        "app;main;sleep": 10**9 - 10000, "app;worker;deadlock": 2 * 10**9 - 20000}


@pytest.mark.parametrize("all_wait", [True, False])
def test_a_recording_that_falls_silent_is_pointed_out(perfmill, convert, tmp_path, all_wait):
    stacks = NamedStacks(tmp_path, WITH_RECORDS)
    stacks.recording.record("thread_map", u64=[1, 100, 0, 0])
    stacks.recording.fork(tid=101, ppid=100)
    switch(stacks, 10000, "worker deadlock", 101)
    switch(stacks, 20000, "main join", 100)
    if not all_wait:
        stacks.recording.switch(time=30000)
    assert ("may have been much longer" in perfmill(*convert(stacks)).stderr) == all_wait


def test_a_deferred_chain_joins_its_wait(perfmill, convert, tmp_path):
    stacks = NamedStacks(tmp_path, SWITCH + " flags=context_switch,defer_callchain,defer_output")
    switch(stacks, 10000, "leaf", 100, callchain=["deferred", 77])
    stacks.recording.switch(time=15000)
    stacks.recording.deferred(time=16000, cookie=77,
                              callchain=[stacks.address("leaf"), stacks.address("main")])
    stacks.recording.exit(time=90000)
    assert parse_folded(perfmill(*convert(stacks)).stdout) == {"app;main;leaf": 5000}


def test_filters_choose_waits_by_their_start(perfmill, convert, tmp_path):
    stacks = NamedStacks(tmp_path, WITH_RECORDS)
    for second, name in ((1, "early"), (3, "late")):
        switch(stacks, second * 10**9, name, 100, cpu=second)
        stacks.recording.switch(time=(second + 1) * 10**9)
    assert perfmill(*convert(stacks), "--time", "2.5,3.5").lines == ["app;late 1000000000"]
    assert perfmill(*convert(stacks), "--cpu", 1).lines == ["app;early 1000000000"]


def test_a_wait_whose_end_was_lost_is_left_out(perfmill, convert, tmp_path):
    stacks = NamedStacks(tmp_path, WITH_RECORDS)
    switch(stacks, 10000, "unknown_length", 100)
    stacks.recording.lost(count=1)
    switch(stacks, 50000, "known_length", 100)
    stacks.recording.switch(time=51000)
    result = perfmill(*convert(stacks))
    assert result.lines == ["app;known_length 1000"]
    assert "1 of 2 waits are left out" in result.stderr


@pytest.mark.parametrize("events", ["event cpu-clock", "event sched:sched_switch",
                                    WITH_RECORDS + ",freq",
                                    WITH_RECORDS.replace("period=1", "period=100"), SWITCH])
def test_the_error_gives_the_record_command(perfmill, convert, tmp_path, events):
    stacks = NamedStacks(tmp_path, events)
    for time in (10000, 20000, 30000):
        stacks.recording.sample(time=time, **{".prev_pid": 100} if "prev_pid" in events else {})
    assert RECIPE in perfmill.fails(*convert(stacks))


def test_known_sleeps(perfmill, record, tool, perf):
    program = compile_program(tool("gcc"), "waits", "-O0", "-pthread").path
    path = record("-e", "sched:sched_switch", "--switch-events", "--call-graph", "dwarf", "--",
                  "sh", "-c", f"exec {program} >slept")
    stacks = parse_folded(
        perfmill("convert", "-i", path, "--weight=off-cpu", "--to-folded=-").stdout)
    with open("slept") as lines:
        slept = {name: int(time) for name, time in map(str.split, lines)}
    for name, asked in (("one_long_wait", 300e6), ("many_short_waits", 40e6)):
        waited = sum(time for stack, time in stacks.items()
                     if name in stack and "nanosleep" in stack)
        assert 0.9 * asked < waited <= slept[name]

    without_returns = record("-e", "sched:sched_switch", "-g", "true", name="without.data")
    assert RECIPE in perfmill.fails("flamegraph", "-i", without_returns, "--weight=off-cpu")
