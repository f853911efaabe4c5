"""Fixtures for every test. support/README.md shows how to use them."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import Recording, shared as shared_files
from support.ctf import read_trace
from support.programs import EMULATOR, NEWEST_PERF, PERFMILL, SANITIZER_STATUS, Program

NATIVE_FIXTURES = {"perf", "newest_perf", "can_record", "peak_mib"}
NO_RECORDINGS = "PERFMILL_RECORDINGS is not set"


def pytest_configure(config):
    config.addinivalue_line("markers", "native: left out of the builds for other architectures")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if NATIVE_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.native)
        # Where a live recording's samples fall is chance, and a busy machine can lose some.
        if "can_record" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=1))


def pytest_generate_tests(metafunc):
    if "shared_recording" in metafunc.fixturenames:
        cases = [pytest.param(value, id=name) for name, value in shared_files.recordings().items()]
        skipped = pytest.param(None, marks=pytest.mark.skip(reason=NO_RECORDINGS))
        metafunc.parametrize("shared_recording", cases or [skipped])


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("PERF_", "XDG_", "DEBUGINFOD_")):
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("PERF_CONFIG_NOSYSTEM", "1")
        patch.setenv("LC_ALL", "C.UTF-8")
        patch.setenv("TZ", "UTC")
        for sanitizer in ("ASAN", "UBSAN", "TSAN"):
            patch.setenv(f"{sanitizer}_OPTIONS",
                         f"exitcode={SANITIZER_STATUS}:halt_on_error=1:print_stacktrace=1")
        yield


@pytest.fixture(autouse=True)
def home(request, tmp_path, tmp_path_factory, monkeypatch):
    """The test's own HOME. Its working directory is tmp_path, kept if the test fails."""
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(path))
    monkeypatch.chdir(tmp_path)
    failures = request.session.testsfailed
    yield path
    # Some tests write hundreds of megabytes, and pytest would keep those of three runs.
    if request.session.testsfailed == failures:
        shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture(scope="session")
def tool():
    def find(name):
        return Program(shutil.which(name) or pytest.skip(f"{name} is not installed"))
    return find


@pytest.fixture(scope="session")
def perfmill():
    assert PERFMILL.exists(), f"{PERFMILL} is not built"
    return Program(*EMULATOR, PERFMILL)


@pytest.fixture(scope="session")
def perf(tool):
    """The system's perf, where that is 6.1, whose behaviour the comparisons are written for."""
    program = tool("perf")
    if " 6.1." not in program("--version", check=False).stdout:
        pytest.skip("the system's perf is not 6.1")
    return program


@pytest.fixture(scope="session")
def newest_perf(tool):
    return tool(NEWEST_PERF)


@pytest.fixture(scope="session")
def babeltrace2(tool):
    return tool("babeltrace2")


@pytest.fixture(scope="session")
def babeltrace(tool):
    return tool("babeltrace")


@functools.cache
def may_record(event):
    command = ["perf", "record", "-N", "--no-bpf-event", "-e", event, "-o", "-", "true"]
    return subprocess.run(command, capture_output=True).returncode == 0


@pytest.fixture(scope="session")
def can_record(perf):
    """With less than this, perf refuses some options and quietly changes the events."""
    if not may_record("cpu-clock:k"):
        pytest.skip("no permission to record")


@pytest.fixture
def record(perf, can_record, tmp_path):
    def run(*args, name="recorded.data", perf=perf):
        events = [str(value) for option, value in zip(args, args[1:]) if option == "-e"]
        result = perf("record", "-N", "--no-bpf-event", "-o", tmp_path / name, *args, check=False)
        if result.returncode and not all(map(may_record, events)):
            pytest.skip(f"cannot record {events} here")
        assert result.returncode == 0, result.stderr
        return tmp_path / name
    return run


@pytest.fixture
def build(tmp_path):
    def write(source, name="built.data", container="v2", compress=0, **options) -> Path:
        recording = Recording(source, **options) if isinstance(source, str) else source
        return recording.write(tmp_path / name, container, compress)
    return write


@pytest.fixture
def to_ctf(perfmill, babeltrace2):
    """Converts a recording to out.ctf, and gives the events that babeltrace2 reads there."""
    def convert(source, *args, piped=False, **options):
        shutil.rmtree("out.ctf", ignore_errors=True)
        convert.stderr = perfmill("convert", "-i", "-" if piped else source, "--to-ctf", "out.ctf",
                                  *args, input=source if piped else None, **options).stderr
        return read_trace("out.ctf")
    return convert


@pytest.fixture(scope="session")
def peak_mib(perfmill):
    binary = PERFMILL.read_bytes()
    if EMULATOR or b"__asan_init" in binary or b"__tsan_init" in binary:
        pytest.skip("memory cannot be measured under a sanitizer or an emulator")
    return perfmill.peak_mib


@pytest.fixture(scope="session")
def shared():
    return (shared_files.recordings() or pytest.skip(NO_RECORDINGS)).__getitem__
