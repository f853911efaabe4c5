"""babeltrace2 must print for perfmill's trace what it prints for perf's."""

import re

import pytest

from support import examples, read
from support.ctf import read_trace

TASK_EVENTS = {"perf_comm", "perf_fork", "perf_exit", "perf_mmap", "perf_mmap2"}
# It gets the byte order of s390x-bpf-output wrong, and fails on the others.
PERF_FAILS = "v7.2|pipe|s390x-(bpf-output|sched|sideband|stat)|i386-mix|armhf-ipi"


def comparable(events, with_time, binary_fields):
    """Without what perfmill does better: task events' CPUs and times, and binary arrays."""
    rows = []
    for event in events:
        fields = event.fields
        for name in binary_fields.get(event.name, ()):
            fields = re.sub(rf'\b{name} = ("(\\.|[^"\\])*"|\[ (\[\d+\] = \w+,? )*\])', name, fields)
        if event.name in TASK_EVENTS:
            rows.append((event.name, 0, 0, fields))
        elif "switch" not in event.name or not event.name.startswith("perf_"):
            rows.append((event.name, event.time if with_time else 0, event.cpu, fields))
    return sorted(rows)


def byte_arrays(path):
    """The tracepoints' arrays of u8, which perf turns into strings, by event name."""
    file = read(path)
    formats = (file.feature("tracing_data") or b"").decode(errors="replace").split("\nID: ")[1:]
    fields = {int(text.split()[0]): re.findall(r"field:\w*(?:u8|unsigned char) (\w+)\[", text)
              for text in formats}
    return {attr.name: fields.get(attr.config, []) for attr in file.attrs if attr.type == 2}


@pytest.fixture
def assert_same_as_perf(perf, to_ctf):
    def compare(path, *options):
        done = perf("data", "convert", "--all", "-f", "-i", path, "--to-ctf", "perf.ctf", *options)
        # perf gives a late record the time of the one before it.
        settings = "out of order" not in done.stderr, byte_arrays(path)
        expected = comparable(read_trace("perf.ctf"), *settings)
        actual = comparable(to_ctf(path, "--all", "-f", *options), *settings)
        assert len(actual) == len(expected) > 0
        for own, perfs in zip(actual, expected):
            assert own[:3] == perfs[:3]
            # The fields that perf drops follow its own.
            assert re.fullmatch(r"(, perf_.*)?", own[3].removeprefix(perfs[3])), (own, perfs)
    return compare


@pytest.mark.parametrize("name", ["sample-fields", "group", "tracepoints"])
def test_built(assert_same_as_perf, build, name):
    assert_same_as_perf(build(examples.ALL[name]))


@pytest.mark.parametrize("options", [
    "-e cpu-clock -c 100000 -g",
    "-e cpu-clock -c 100000 -z --sample-cpu --switch-events",
    "-e page-faults -c 5 -d -W --user-regs=ip,sp --data-page-size",
    "-e {cpu-clock,page-faults}:S -c 100000",
    "-e raw_syscalls:sys_enter -e raw_syscalls:sys_exit",
    "-e sched:* -g",
    "-e kmem:kmalloc -e task:* -e signal:*",
])
def test_recorded(assert_same_as_perf, record, options):
    assert_same_as_perf(record(*options.split(), "sh", "-c", "ls / | sort | wc -l"))


def test_time_of_day(assert_same_as_perf, record):
    assert_same_as_perf(record("-k", "mono", "-e", "page-faults", "-c", "1", "true"), "--tod")


def test_shared(assert_same_as_perf, shared_recording):
    name = shared_recording.name
    if shared_recording.folder == "recordings":
        perf_converts = not re.search(PERF_FAILS, name)
    else:
        perf_converts = shared_recording.perf_converts
    if not perf_converts:
        pytest.skip("perf cannot convert it")
    assert_same_as_perf(shared_recording.path)
