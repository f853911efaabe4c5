"""report --tasks, and the tasks and address spaces behind it."""

import json
import random
import re
import signal
import subprocess

import pytest

from support import Recording

HEADING = "#      pid      tid     ppid  comm"
MADE_UP = "time=0 misc=0x2000"
FAMILY = """
    comm pid=10 name=sh exec=1 time=1000000
    mmap2 pid=10 start=0x1000 len=0x1000 file=/bin/sh inode=7
    fork pid=30 ppid=10 time=2000000
    comm pid=30 name=make exec=1
    mmap2 pid=30 start=0x8000 len=0x1000 file=/etc/data prot=1 flags=1 inode=8
    mmap2 pid=30 start=0x5000 len=0x1000 file=/bin/make pgoff=0x2000 inode=9
    fork pid=30 tid=31 ppid=30 time=3000000
    sample pid=30 tid=31
    sample pid=30 tid=31
    exit pid=30 tid=31 time=3500000
    fork pid=20 ppid=10 time=4000000
    sample pid=99 time=5000000
"""


@pytest.fixture
def tasks(perfmill, build):
    def run(recording, *options):
        output = perfmill("report", "--tasks", "--json", *options, "-i", build(recording)).stdout
        return json.loads(output)["tasks"][1:]
    return run


def outline(tasks):
    return [(task["depth"], task["tid"], task["comm"]) for task in tasks]


def maps_of(task):
    return [(int(m["start"], 16), int(m["end"], 16), int(m["offset"], 16), m["path"])
            for m in task["maps"]]


@pytest.mark.parametrize("container", ["v2", "v3", "pipe", "directory"])
@pytest.mark.parametrize("big_endian", [False, True])
def test_the_tree(perfmill, build, container, big_endian):
    path = build(FAMILY, container=container, big_endian=big_endian)
    assert perfmill("report", "--task", "-f", "-i", path).lines == [
        HEADING,
        "         0        0       -1 |swapper",
        "        10       10       -1 |sh",
        "        20       20       10 | sh",
        "        30       30       10 | make",
        "        30       31       30 |  make"]


def test_times(perfmill, build):
    assert perfmill("report", "--tasks", "--times", "-i", build(FAMILY)).lines == [
        "#      pid      tid     ppid           start     duration    samples  comm  executable",
        "         0        0       -1        0.001000     0.004000+         0 |swapper",
        "        10       10       -1        0.001000     0.004000+         0 |sh  /bin/sh",
        "        20       20       10        0.004000     0.001000+         0 | sh  /bin/sh",
        "        30       30       10        0.002000     0.003000+         0 | make  /bin/make",
        "        30       31       30        0.003000     0.000500          2 |  make  /bin/make",
        "        99       99       -1        0.001000     0.004000+         1 |:99"]


@pytest.mark.parametrize("text", ["event cycles sample=ip,tid\n{}",
                                  "{}\nsample pid=10 time=0xffffffff00000000"],
                         ids=["no time is sampled", "off-cpu"])
def test_times_span_the_real_ones(tasks, text):
    lives = "fork pid=11 ppid=10 time=2000\nexit pid=11 time=5000"
    assert [(task["tid"], task["start_ns"], task["duration_ns"])
            for task in tasks(text.format(lives), "--times")] == [(10, 2000, 3000),
                                                                  (11, 2000, 3000)]


def test_json(tasks):
    assert tasks(FAMILY, "--times")[3] == {
        "pid": 30, "tid": 31, "ppid": 30, "comm": "make", "depth": 2, "parent": 3, "forked": True,
        "exited": True, "start_ns": 3000000, "duration_ns": 500000, "samples": 2,
        "executable": "/bin/make"}


def test_mmaps(perfmill, build):
    assert perfmill("report", "--mmaps", "-i", build(FAMILY)).lines[6:10] == [
        "        30       30       10 | make",
        " " * 33 + "1000-2000 r-xp 00000000 7 /bin/sh",
        " " * 33 + "5000-6000 r-xp 00002000 9 /bin/make",
        " " * 33 + "8000-9000 r--s 00000000 8 /etc/data"]


def test_each_life_of_a_pid_keeps_its_children(tasks):
    assert outline(tasks("""
        comm pid=1 name=init
        fork pid=5 ppid=1
        comm pid=5 name=first
        fork pid=6 ppid=5
        exit pid=5
        fork pid=5 ppid=6
        comm pid=5 name=second
        fork pid=7 ppid=5
    """)) == [(0, 1, "init"), (1, 5, "first"), (2, 6, "first"), (3, 5, "second"), (4, 7, "second")]


def test_a_pid_is_reused_though_its_exit_was_lost(tasks):
    assert outline(tasks("fork pid=5 ppid=1\ncomm pid=5 name=a\nfork pid=5 ppid=1")) == [
        (0, 1, ":1"), (1, 5, "a"), (1, 5, ":5")]


@pytest.mark.parametrize("first", [MADE_UP, "time=10"])
def test_one_fork_that_is_reported_twice(tasks, first):
    assert outline(tasks(f"comm pid=1 name=init time=0\nfork pid=5 ppid=1 {first}\n"
                         "fork pid=5 ppid=1 time=20")) == [(0, 1, "init"), (1, 5, "init")]


def test_running_tasks_come_in_any_order_and_bring_their_own_maps(tasks):
    found = tasks(f"""
        fork pid=2 ppid=9 {MADE_UP}
        comm pid=2 name=child time=0
        fork pid=9 ppid=1 {MADE_UP}
        comm pid=9 name=parent time=0
        mmap2 pid=9 start=0x1000 len=0x1000 file=/parent time=0
        fork pid=12 ppid=9 {MADE_UP}
    """, "--mmaps")
    assert outline(found) == [(0, 1, ":1"), (1, 9, "parent"), (2, 2, "child"), (2, 12, "parent")]
    assert [len(task["maps"]) for task in found] == [0, 1, 0, 0]


def test_cycles(tasks):
    found = tasks("\n".join(f"fork pid={pid} ppid={parent} {MADE_UP}"
                            for pid, parent in [(1, 2), (2, 3), (3, 1), (4, 4), (5, 3)]))
    assert sorted(task["tid"] for task in found) == [1, 2, 3, 4, 5]
    assert sum(task["parent"] is None for task in found) == 2


def test_a_chain_100000_deep(perfmill, build):
    recording = Recording()
    recording.bulk("fork", 10**5, pid=range(2, 10**6), ppid=range(1, 10**6))
    last = perfmill("report", "--tasks", "--json", "-i", build(recording)).lines[-1]
    assert '"tid":100001' in last and '"depth":100000' in last


def test_a_signal_ends_a_long_list(perfmill, build):
    recording = Recording()
    recording.bulk("mmap2", 5000, pid=1, start=range(0x1000, 2**40, 0x1000), len=0x1000, file="/a")
    recording.bulk("fork", 5000, pid=range(2, 10**6), ppid=1)
    with perfmill.start("report", "--mmaps", "-i", build(recording), stdout=subprocess.PIPE) as run:
        run.stdout.read(1)
        run.terminate()
        assert len(run.stdout.read(10**7)) < 10**7
    assert run.returncode == -signal.SIGTERM


def test_indentation_has_a_limit(perfmill, build):
    recording = Recording()
    recording.bulk("fork", 1100, pid=range(2, 10**6), ppid=range(1, 10**6))
    lines = perfmill("report", "--tasks", "-i", build(recording)).lines[2:]
    assert [line.index(":") - 30 for line in lines] == [min(i, 1024) for i in range(1101)]


def test_names_stay_text(perfmill, build, tasks):
    text = r'comm pid=5 name="\x1b[2J\n\xff\xc3\xa9"'
    assert perfmill("report", "--tasks", "-i", build(text)).lines[2].endswith(r"|\x1b[2J\x0a\xffé")
    assert tasks(text)[0]["comm"] == "\x1b[2J\n\\xffé"


def test_guests_are_kept_apart(perfmill, build, tasks):
    text = """
        comm pid=5 name=qemu
        mmap2 pid=-1 tid=0 mode=kernel start=0x1000 len=0x1000 file=[kernel.kallsyms]_text
        mmap2 pid=5 tid=0 mode=guest_kernel start=0x1000 len=0x1000 file=/guest.ko
        comm pid=5 name=inside mode=guest_user
        mmap2 pid=5 mode=guest_user start=0x5000 len=0x1000 file=/bin/inside
        sample pid=5 mode=kernel ip=0x1010
    """
    assert [(task["comm"], task["maps"]) for task in tasks(text, "--mmaps")] == [("qemu", [])]
    assert perfmill("buildid-list", "-i", build(text)).stdout.split() == ["[kernel.kallsyms]"]


def test_maps_equal_a_model_through_forks(tasks):
    generator = random.Random(1)
    recording = Recording("comm pid=1 name=root")
    pages = {1: {}}
    for number in range(1500):
        pid = generator.choice(list(pages))
        if number % 100 == 99:
            pages[len(pages) + 1] = dict(pages[pid])
            recording.fork(pid=len(pages), ppid=pid)
            continue
        first, count = generator.randrange(500), generator.choice([1, 1, 2, 5, 40])
        recording.mmap2(pid=pid, start=first << 12, len=count << 12, file=f"/{number}")
        pages[pid].update({first + i: (f"/{number}", i) for i in range(count)})
    found = tasks(recording, "--mmaps")
    assert len(found) == len(pages)
    for task in found:
        assert pages[task["pid"]] == {page: (path, (offset - start >> 12) + page)
                                      for start, end, offset, path in maps_of(task)
                                      for page in range(start >> 12, end >> 12)}


def test_odd_maps(tasks):
    assert maps_of(tasks("""
        mmap2 start=0x1000 len=0x1000 file=//anon pgoff=0x1000
        mmap2 start=0x2000 len=0x1000 file=//anon prot=3
        mmap2 start=0x3000 len=0x1000 file=[vdso] pgoff=0x3000
        mmap2 start=0x1800 len=0 file=/empty
        mmap2 start=0xfffffffffffff000 len=0x2000 file=/wraps
    """, "--mmaps")[0]) == [
        (0x1000, 0x2000, 0x1000, "/tmp/perf-100.map"), (0x2000, 0x3000, 0, "//anon"),
        (0x3000, 0x4000, 0, "[vdso]"), (0xfffffffffffff000, 2**64 - 1, 0, "/wraps")]


def test_a_sample_sees_the_state_of_its_time(perfmill, build):
    result = perfmill("report", "-q", "-n", "-s", "comm,dso", "-i", build("""
        comm name=one
        mmap2 start=0x1000 len=0x1000 file=/old
        sample ip=0x1010 period=8
        mmap2 start=0x1000 len=0x1000 file=/new
        comm name=two
        sample ip=0x1010 period=4
        exit
        sample ip=0x1010 period=2
        mmap2 pid=-1 tid=0 mode=kernel start=0x9000 len=0x1000 file=/lib/my-fs.ko.xz
        sample mode=kernel ip=0x9010 period=3
        record ksymbol u32=0x7000,0,0x100,1 text=bpf_prog_1
        sample mode=kernel ip=0x7010 period=2
        record ksymbol u32=0x7000,0,0x100,0x10001 text=bpf_prog_1
        sample mode=kernel ip=0x7010 period=1
    """))
    assert [line.split()[1:] for line in result.lines if line] == [
        ["1", "one", "old"], ["2", "two", "new"], ["1", "two", "[my_fs]"],
        ["1", "two", "bpf_prog_1"], ["1", "two", "[unknown]"]]


def test_memory_follows_live_tasks(peak_mib, build):
    recording = Recording("mmap2 pid=1 start=0x1000 len=0x1000 file=/a")
    count = 400000
    for step, (verb, values) in enumerate([("fork", {"ppid": 1}), ("exit", {})]):
        for start in range(0, count, count // 4):
            recording.bulk(verb, count // 4, pid=range(2 + start, 10**7), **values,
                           time=range(10**6 + 10 * start + step, 10**9, 10))
    assert peak_mib("buildid-list", "-H", "-i", build(recording)) < 40


@pytest.mark.parametrize("options", [("--tasks", "--stats"), ("--stat", "--mmaps"),
                                     ("--times", "--header-only")])
def test_modes_exclude_each_other(perfmill, build, options):
    assert "cannot be combined" in perfmill.fails("report", *options, "-i", build(FAMILY))


@pytest.mark.parametrize("option", ["--sort=dso", "--pid=10", "--weight=samples"])
def test_options_of_the_tables_are_not_ignored(perfmill, build, option):
    assert "not apply" in perfmill.fails("report", "--tasks", option, "-i", build(FAMILY))


def test_real_recordings(perfmill, shared_recording):
    lines = perfmill("report", "--tasks", "-f", "-i", shared_recording.path).lines
    assert lines[0] == HEADING and lines[1].split()[:3] == ["0", "0", "-1"]
    if truth := shared_recording.truth("tasks"):
        # perf's versions indent and order differently, and escape nothing.
        truth = re.sub("[\t\udc80-\udcff]", lambda m: f"\\x{ord(m[0]) & 0xff:02x}", truth)
        assert sorted(map(str.split, without_levels(lines))) == sorted(
            map(str.split, without_levels(truth.splitlines())))


def without_levels(lines):
    return [re.sub(r"\| *", "|", line) for line in lines]
