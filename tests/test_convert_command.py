"""The convert command as a user meets it: messages, options, and outputs that are never partial."""

import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import Recording
from support.ctf import read_trace

CONVERT = ("convert", "-i", "built.data", "--to-ctf", "out.ctf")


def contents():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def large_recording():
    recording = Recording()
    recording.bulk("sample", 100000)
    return recording


def test_the_summary(perfmill, build):
    recording = Recording("comm name=a")
    recording.bulk("sample", 20000)
    build(recording, name="perf.data")
    result = perfmill("data", "convert", "--all", "--to-ctf", "./out.ctf")
    assert result.stdout == ""
    assert result.stderr == (
        "[ perfmill data convert: Converted 'perf.data' into CTF data './out.ctf' ]\n"
        "[ perfmill data convert: Converted and wrote 1.068 MB (20000 samples, 1 non-samples) ]\n")


def test_quiet_and_verbose(perfmill, build):
    build("sample")
    assert perfmill(*CONVERT, "-q").stderr == ""
    assert len(perfmill(*CONVERT, "-f", "-v").stderr.splitlines()) > 2


@pytest.mark.parametrize("command", ["convert", "script", "report", "flamegraph", "diff", "inject",
                                     "archive", "evlist", "buildid-list"])
def test_help_has_examples(perfmill, command):
    assert re.search(f"Examples:\n  perfmill (data )?{command}", perfmill(command, "--help").stdout)


def test_help_and_version(perfmill):
    assert re.fullmatch(r"perfmill (version )?\d+\.\d+\.\d+\n", perfmill("--version").stdout)
    assert "convert" in perfmill("--help").stdout
    assert re.search("perfmill .*convert .*--to-ctf", perfmill("convert", "--help").stdout)


@pytest.mark.parametrize("args, named", [
    (("frobnicate",), "frobnicate"), (("convert", "-i", "built.data"), "--to-"),
    ((*CONVERT, "--nonsense"), "--nonsense"), ((*CONVERT, "-j", "many"), "many"),
    ((*CONVERT, "--time", "soon"), "soon"), ((*CONVERT, "stray"), "stray|argument"),
    (("convert", "-i", "built.data", "--to-ctf", "no/such/folder"), "no/such"),
])
def test_a_mistake_is_named(perfmill, build, args, named):
    build("sample")
    assert re.search(named, perfmill.fails(*args))
    assert os.listdir() == ["built.data"]


def test_an_existing_trace_needs_force_and_is_replaced_as_a_whole(perfmill, babeltrace2, build):
    build("sample cpu=0\nsample cpu=1\nsample cpu=2")
    perfmill(*CONVERT)
    build("sample cpu=5")
    before = contents()
    assert "--force" in perfmill.fails(*CONVERT)
    assert contents() == before
    perfmill(*CONVERT[:-1], "out.ctf/", "--force")
    assert [event.cpu for event in read_trace("out.ctf")] == [5]
    assert len(contents()) == 4


@pytest.mark.parametrize("stranger", ["notes.txt", ".hidden", "perf_stream_0.bak", "sub/metadata",
                                      "perf_stream_9/file"])
def test_force_spares_a_directory_with_other_files(perfmill, build, stranger):
    build("sample")
    perfmill(*CONVERT)
    path = Path("out.ctf", stranger)
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    before = contents()
    assert stranger.split("/")[0] in perfmill.fails(*CONVERT, "--force")
    assert contents() == before


@pytest.mark.parametrize("container", ["v2", "directory"])
@pytest.mark.parametrize("output", ["built.data", "."])
def test_force_spares_the_input(perfmill, build, container, output):
    build("sample", container=container)
    before = contents()
    perfmill.fails(*CONVERT[:-1], output, "--force")
    assert contents() == before


@pytest.fixture
def old_trace(perfmill, build):
    """Checks at the end that the trace is as it was, and that nothing was left beside it."""
    build("sample")
    perfmill(*CONVERT)
    os.remove("built.data")
    before = contents()
    yield
    Path("built.data").unlink(missing_ok=True)
    assert contents() == before


def test_bad_input_leaves_the_old_trace(perfmill, build, old_trace):
    recording = large_recording()
    recording.raw(bytes(64))
    recording.bulk("sample", 100)
    build(recording)
    assert "Converted" not in perfmill.fails(*CONVERT, "--force")


def test_a_write_that_fails_leaves_the_old_trace(perfmill, build, old_trace):
    """A limit on the size of files stands in for a full disk."""
    build(large_recording())
    message = perfmill.fails(*CONVERT, "--force", prefix=["prlimit", "--fsize=1000000"])
    assert "out.ctf" in message and "File too large" in message and "Converted" not in message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_the_old_trace(perfmill, old_trace, number):
    with perfmill.start("convert", "-f", "-i", "-", "--to-ctf", "out.ctf", stdin=subprocess.PIPE,
                        stderr=subprocess.PIPE,
                        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        # This is more than a pipe holds, so the conversion is under way when the write returns.
        process.stdin.write(large_recording().to_bytes("pipe"))
        process.stdin.flush()
        process.send_signal(number)
        assert process.wait(timeout=20) in (-number, 128 + number)
        assert b"Converted" not in process.stderr.read()


def test_a_trace_is_private_whatever_the_umask(perfmill, build):
    build("sample").chmod(0o600)
    perfmill(*CONVERT, umask=0)
    for path in [Path("out.ctf"), *Path("out.ctf").iterdir()]:
        assert path.stat().st_mode & 0o077 == 0, path


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_file_needs_force(perfmill, build):
    os.chown(build("sample"), 54321, 54321)
    assert "-f" in perfmill.fails(*CONVERT)
    perfmill(*CONVERT, "-f")


@pytest.mark.parametrize("on_terminal", [True, False])
def test_long_work_shows_progress_on_a_terminal_only(perfmill, on_terminal):
    reading, writing = pty.openpty() if on_terminal else os.pipe()
    recording = Recording()
    for _ in range(8):
        recording.bulk("sample", 20000)
        recording.round()
    data = recording.to_bytes("pipe")
    with perfmill.start("convert", "-i", "-", "--to-ctf", "out.ctf", stdin=subprocess.PIPE,
                        stderr=writing, env=os.environ | {"TERM": "xterm"}) as process:
        process.stdin.write(data[:len(data) // 4])
        time.sleep(1.2)
        process.communicate(data[len(data) // 4:])
    shown = os.read(reading, 65536)
    os.close(reading)
    os.close(writing)
    assert process.returncode == 0
    assert shown.startswith(b"[ perfmill") != on_terminal


def test_without_an_input_a_piped_recording_wins_over_a_stale_perf_data(perfmill, tmp_path):
    Recording("sample").write(tmp_path / "perf.data")
    piped = Recording("sample\nsample\nsample").to_bytes("pipe")
    assert "(3 samples)" in perfmill("convert", "--to-ctf", "a", input=piped).stderr
    assert "(1 samples)" in perfmill("convert", "--to-ctf", "b", input=b"").stderr


def test_a_hardware_trace_is_not_left_out_in_silence(perfmill, build):
    build("sample\nauxtrace hex=00")
    assert "--itrace" in perfmill(*CONVERT).stderr
    assert "--itrace" not in perfmill(*CONVERT, "--force", "--no-itrace").stderr
