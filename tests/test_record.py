"""record, with the system's perf and with a stand-in whose end the tests choose."""

import os
import pty
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import Recording, read

pytestmark = pytest.mark.native
RECORD = ["record", "--no-bpf-event", "-e", "cpu-clock", "-F", "10000"]
BUSY = ["dd", "if=/dev/zero", "of=/dev/null", "count=50000", "status=none"]


@pytest.fixture
def stand_in(tmp_path):
    """Gives an environment whose perf notes its arguments, streams 50 samples and runs `then`."""
    def make(then="", streams=True):
        recording = Recording()
        recording.bulk("sample", 50)
        recording.write("stream", "pipe")
        Path("bin").mkdir()
        Path("bin/perf").write_text('#!/bin/sh\nprintf "%s\\n" "$@" >arguments\n'
                                    + "cat stream\n" * streams + then)
        Path("bin/perf").chmod(0o755)
        return os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    return make


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_it_stores_version_3_and_says_how_to_convert(perfmill, perf, can_record):
    result = perfmill(*RECORD, "-N", "-o", "it's.data", *BUSY)
    file = read("it's.data")
    assert file.container == "v3" and file.samples()
    assert f"({len(file.samples())} samples)" in result.stderr
    command = shlex.split(result.stderr.splitlines()[-1].split("tools: ")[1].removesuffix("]"))
    perfmill(*command[1:])
    assert len(perf("script", "-i", command[-1]).lines) == len(file.samples())
    assert sorted(os.listdir()) == ["it's.data", "it's.data.v2"]


@pytest.mark.parametrize("options, listed, cached", [
    ([], True, True), (["-N"], True, False), (["-B"], False, False)])
def test_build_ids_and_their_cache(perfmill, can_record, home, options, listed, cached):
    perfmill(*RECORD, *options, "--all-user", *BUSY)
    ids = read("perf.data").feature("build_id") or b""
    assert (b"/dd\0" in ids) == listed
    assert bool(list(home.glob(".debug/**/dd/*/elf"))) == cached
    assert not read("perf.data").of_type("build_id")


def test_compressed_version_2(perfmill, perf, can_record):
    result = perfmill(*RECORD, "-Nz", "--format", "v2", *BUSY)
    assert read("perf.data").compressed_records and perf("script", "-i", "perf.data").lines
    assert "inject" not in result.stderr


def test_the_workload_has_our_streams_and_gives_its_status(perfmill, can_record):
    script = "cat; echo error >&2; ls /proc/self/fd; exit 7"
    result = perfmill(*RECORD, "-qN", "sh", "-c", script, input=b"input\n", check=False)
    assert (result.returncode, result.stderr) == (7, "error\n")
    assert result.lines[:4] == ["input", "0", "1", "2"]


def test_the_launcher_leaves_no_trace(perfmill, record):
    events = ["-e", "raw_syscalls:sys_enter"]
    expected = read(record(*events, "--", "true"))
    perfmill("record", "--no-bpf-event", "-N", *events, "--", "true")
    file = read("perf.data")
    assert len(file.samples()) == len(expected.samples())
    assert not any(b"perfmill" in record.body for record in file.records)
    assert b"launch" not in file.feature("cmdline") and b"true" in file.feature("cmdline")


def test_a_stream_on_standard_output(perfmill, can_record):
    result = perfmill(*RECORD, "-N", "-o", "-", "sh", "-c", f"echo hello; {shlex.join(BUSY)}")
    file = read(result.output)
    assert file.container == "pipe" and file.samples() and file.of_type("build_id")
    assert "hello" in result.stderr and not os.listdir()


@pytest.mark.parametrize("option", ["--overwrite", "--tail-synthesize"])
def test_options_that_describe_the_events_last(perfmill, can_record, option):
    result = perfmill(*RECORD, "-N", option, "sh", "-c", f"echo hello; exec {shlex.join(BUSY)}")
    assert result.stdout == "hello\n" and os.listdir() == ["perf.data"]
    assert read("perf.data").container == "v3"
    assert len(perfmill("script", "-i", "perf.data").lines) == len(read("perf.data").samples()) > 0


def test_a_killed_workload_ends_it_alike(perfmill, can_record):
    result = perfmill(*RECORD, "-N", "sh", "-c", "kill -KILL $$", check=False)
    assert (result.returncode, os.listdir()) == (-signal.SIGKILL, ["perf.data"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_as_it_ends_perf(perfmill, perf, can_record, number):
    statuses = []
    for program in (perf, perfmill):
        with program.start(*RECORD, "-qN", "sh", "-c", "touch started; exec sleep 60") as process:
            wait_for(Path("started").exists)
            process.send_signal(number)
        statuses.append(process.returncode)
        os.remove("started")
    assert statuses[0] == statuses[1]
    assert sorted(os.listdir()) == ["perf.data", "perf.data.old"]
    assert read("perf.data").container == "v3"


def test_arguments_go_to_perf(perfmill, stand_in):
    perfmill("record", "-gF", "99", "--format=v2", "--call-g", "fp", "-Nqoout", "--timestamp",
             "-f", "--force", "ls", "--format=x", "-o", env=stand_in(),
             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert Path("arguments").read_text().split() == (
        "record -gF 99 --call-g fp -Nqoout --timestamp -o - -- ls --format=x -o".split())
    assert read("out").container == "v2"


def test_the_config_picks_the_container(perfmill, stand_in, home):
    (home / ".perfconfig").write_text("[data]\nformat = v2\n")
    perfmill("record", "true", env=stand_in())
    assert read("perf.data").container == "v2"


def test_the_file_is_finished_when_perf_dies(perfmill, stand_in):
    environment = stand_in("printf '\\11\\0\\0\\0\\0\\0\\70\\0cut'; kill -KILL $$")
    result = perfmill("record", "true", env=environment, check=False)
    assert result.returncode == -signal.SIGKILL
    assert len(read("perf.data").samples()) == 50 and not Path("perf.data.partial").exists()


def test_a_killed_recorder_leaves_a_partial_file(perfmill, stand_in):
    environment = stand_in("echo $$ >pid.new; mv pid.new pid; exec sleep 60")
    Path("perf.data").write_text("before")
    with perfmill.start("record", "true", env=environment) as process:
        wait_for(Path("pid").exists)
        process.kill()
    command_line = Path(f"/proc/{int(Path('pid').read_text())}/cmdline")
    wait_for(lambda: not subprocess.run(["cat", command_line], capture_output=True).stdout)
    assert len(perfmill("script", "-i", "perf.data.partial").lines) == 50
    assert Path("perf.data").read_text() == "before"

    Path("bin/perf").write_text("#!/bin/sh\ncat stream")
    perfmill("record", "true", env=environment)
    assert len(read("perf.data.partial.old").samples()) == 50


def test_a_full_disk_leaves_a_partial_file(perfmill, stand_in):
    environment = stand_in("exec cat stream", streams=False)
    message = perfmill.fails("record", "true", env=environment, prefix=["prlimit", "--fsize=3000"])
    assert "stays in 'perf.data.partial'" in message and not Path("perf.data").exists()
    assert perfmill("script", "-i", "perf.data.partial").lines


def test_without_permission(perfmill, stand_in):
    Path("perf.data").write_text("before")
    result = perfmill("record", "true", env=stand_in("exit 255", streams=False), check=False)
    assert result.returncode == 255 and "perf_event_paranoid" in result.stderr
    assert list(Path().glob("perf.data*")) == [Path("perf.data")]


def test_a_bad_option_is_not_blamed_on_permission(perfmill, can_record):
    result = perfmill(*RECORD, "--no-such-option", "true", check=False)
    assert result.returncode == 129 and not os.listdir()
    assert "refuses the arguments" in result.stderr and "paranoid" not in result.stderr


def test_without_perf(perfmill):
    message = perfmill.fails("record", shutil.which("true"), env={"PATH": "/nonexistent"})
    assert "install linux-perf" in message and not os.listdir()


@pytest.mark.parametrize("options, message", [
    (["--threads"], "perfmill inject"), (["--kcore"], "perfmill inject"),
    (["--overwrite", "-o", "/dev/null"], "regular file"),
    (["--format=v1"], "v2, v3 or pipe"), (["-o", "missing/out"], "missing/out")])
def test_refusals_come_before_the_workload(perfmill, stand_in, options, message):
    assert message in perfmill.fails("record", *options, "true", env=stand_in())
    assert not Path("arguments").exists()


def test_ctrl_c_on_a_terminal(perfmill, can_record):
    ours, theirs = pty.openpty()
    command = perfmill.argv(*RECORD, "-N", "sh", "-c", "touch started; exec sleep 60")
    with subprocess.Popen(["setsid", "--ctty", *command], stdin=theirs, stdout=theirs,
                          stderr=theirs) as process:
        wait_for(Path("started").exists)
        os.write(ours, b"\3")
    os.close(ours)
    os.close(theirs)
    # perf ends as its workload does, and sends that a SIGTERM of its own.
    assert process.returncode in (-signal.SIGINT, -signal.SIGTERM)
    assert read("perf.data").container == "v3" and not Path("perf.data.partial").exists()
