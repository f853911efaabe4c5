"""perfmill script beside perf: on made-up, fresh and real recordings."""

import random
import re
import struct

import pytest

from support import Recording, examples
from support.profiles import compile_program

SHOW_ALL = [f"--show-{kind}-events" for kind in
            ("task", "mmap", "switch", "namespace", "cgroup", "lost", "bpf", "text-poke")]


@pytest.fixture
def agree(perfmill, newest_perf):
    def check(path, *options):
        ours = perfmill("script", "-i", path, *options).lines
        assert ours and ours == newest_perf("script", "-i", path, *options).lines
        return ours
    return check


@pytest.mark.parametrize("options", [
    "", "-G --ns", "-F +addr,+data_src,+weight,+phys_addr,+data_page_size,+code_page_size,+misc",
    "-F pid,tid,iregs,uregs,cgroup,flags", "-F ip,brstack -G", "-F brstack,dso", "-F brstacksym",
    "-F brstackoff --deltatime -F +time"])
def test_fields(agree, build, options):
    agree(build(examples.SAMPLE_FIELDS.replace("stack_user,", "")), *options.split())


def test_groups_and_bpf_output(agree, build):
    agree(build(examples.GROUP + "sample event=bpf-output raw=686900000000000000000000"))


def test_other_records(agree, build):
    recording = Recording("""
        comm name=sh
        record namespaces u32=100,100 u64=5,1,2,3,4,5,6,7,8,9,0
        record cgroup u64=9 text=/one
        record ksymbol u64=0xffffffffc0000000 hex=1000000001000000 text=bpf_prog
        record bpf_event hex=01000000070000000102030405060708
        switch out=1 other_pid=123456
        mmap start=0x1000 len=0x1000 file=/data data=1
        mmap2 start=0x2000 len=0x1000 pgoff=0x1000 file=/shared prot=3 flags=1 inode=77
    """)
    recording.record("text_poke", u64=0x10, hex=struct.pack("<HH", 2, 18) + bytes(range(20)))
    agree(build(recording), *SHOW_ALL, "-F", "+misc")


def test_data_sources(perfmill, newest_perf, build):
    chance = random.Random(2)
    recording = Recording("event cycles sample=+data_src")
    for _ in range(500):
        # What hardware reports has few bits set, and perf cuts the text at 99 bytes.
        parts = {0: 5, 8: 11, 19: 5, 24: 2, 29: 4, 38: 2, 40: 3}
        source = sum(1 << start + chance.randrange(width) for start, width in parts.items())
        source |= chance.choice([2, 4]) << 5 | chance.choice([0, 2, 4]) << 26
        source |= chance.choice([0, 1, 3, 8, 9, 12, 13, 14, 15]) << 33 | chance.randrange(2) << 37
        recording.sample(data_src=source)
    for ours, theirs in zip(*(program("script", "-i", build(recording), "-F", "data_src").lines
                              for program in (perfmill, newest_perf)), strict=True):
        assert ours[:99].rstrip() == theirs.rstrip()


def test_branch_flags(agree, build):
    recording = Recording("event cycles sample=+branch_stack")
    recording.sample(branch_stack=[f"{kind}/{2**63}/{kind % 2}/{kind * 999}/{kind}"
                                   for kind in range(16)])
    agree(build(recording), "-F", "brstack")


def test_single_branches(agree, build):
    path = build("event branches sample=+addr period=1\nsample ip=0x10 addr=0x20")
    assert " => " in agree(path)[0]
    agree(path, "-F", "ip,addr,flags")
    agree(path, "-F", "+pid")


@pytest.fixture
def program(tool):
    return compile_program(tool("gcc"), "collatz", "-O1", "-fno-omit-frame-pointer").path


def without_exits(lines):
    """Drops the name of a task: the newest perf forgets it as soon as the task starts to exit."""
    return [re.sub(r"^ *\S+ +(?=\d)", "", line) for line in lines]


@pytest.mark.parametrize("recording_options, options", [
    ("-e cpu-clock:u -c 20000", "-F +pid,+dsoff --show-task-events --show-mmap-events"),
    ("-e cpu-clock:u -c 20000 -g", "--no-inline"),
    ("-e sched:sched_process_exec -e raw_syscalls:sys_enter -e kmem:kmalloc", "--ns"),
])
def test_fresh_recordings(perfmill, newest_perf, record, program, recording_options, options):
    path = record(*recording_options.split(), "--", program)
    ours, theirs = (without_exits(each("script", "-i", path, *options.split()).lines)
                    for each in (perfmill, newest_perf))
    assert len(ours) > 3 and ours == theirs


def test_inlined_frames_and_source_lines(perfmill, record, program):
    path = record("-e", "cpu-clock:u", "-c", "10000", "--call-graph=dwarf,1024", "--", "sh", "-c",
                  f"for i in 1 2 3 4 5 6 7 8; do {program}; done")
    text = perfmill("script", "-i", path).stdout
    assert re.search(rf"\t +(\w+) next_number\+(\w+) \(inlined\)\n\t +\1 count_steps\+\2"
                     rf" \({re.escape(str(program))}\)\n\t +\w+ main\+", text)
    text = perfmill("script", "-i", path, "-F", "ip,sym,srcline").stdout
    assert re.search(r" next_number\n  collatz.c:\d+ \(inlined\)\n\t +\w+ count_steps\n"
                     r"  collatz.c:20\n", text)
    assert "programs/collatz.c:" in perfmill("script", "-i", path, "-F", "ip,srcline",
                                             "--full-source-path").stdout


def comparable(text):
    """The first line of each sample, without symbols and the differences in docs/script.md."""
    def unescape(match):
        return bytes.fromhex(match[1]).decode(errors="surrogateescape")
    lines = []
    for line in re.sub(r"\\x(\w\w)", unescape, text).split("\n"):
        if line and line[0] != "\t":
            line = re.sub(r"^.*? (?=\s*-?\d+ +(\[\d+\] +)?\d+\.\d+:)", "", line, count=1)
            line = re.sub(r"(function[= ]|call_?site=|callback=|location=)\S+", r"\1", line)
            line = re.sub(r"(timer_start: timer.* flags=).*", r"\1", line)
            lines.append(re.sub(r"(:  +[0-9a-f]+) \S+ \(.*\)$", r"\1", line).split())
    return sorted(lines)


def test_ground_truth(perfmill, shared_recording):
    truth = shared_recording.truth("script") or pytest.skip("perf's text was not kept")
    options = [] if shared_recording.name.startswith(("i386", "armhf")) else ["--ns"]
    ours = perfmill("script", "-f", "-i", shared_recording.path, "--symfs=.", *options).stdout
    assert comparable(ours) == comparable(truth)
