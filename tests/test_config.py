"""perf's config files, seen through the keys data.format and convert.queue-size."""

import os
from pathlib import Path

import pytest

from support import read


@pytest.fixture
def container(perfmill, build):
    def run(**env):
        perfmill("inject", "-i", build("sample"), "-o", "out", env=env)
        return read("out").container
    return run


@pytest.mark.parametrize("text", [
    b"[data]\nformat = v3\n",
    b"[data]\r\n\tformat=v3\r\n",
    b"[data]\rformat = v3\r",
    b"\xef\xbb\xbf[data]\nformat = v3",
    b"\n\n  # comment\n; [other]\n[DATA] ; comment\n\n  Format  =  V3  # comment\n\n",
    b'[ data ] format = "v3"',
    b"[data]\nformat = v\\\r\n3\n",
    b"[data]\nformat = pipe\n[data]\nformat = v3\n",
    b'[data]\nformat = v3\n[data "sub"]\nformat = pipe\n[report]\nformat = pipe\nchildren\n',
    b'[alias]\nx = "caf\xe9 ; \\"a\\" \\\\"\n[data]\nformat = v3\n',
    b"data.format=v3\n",
])
def test_reads_a_file_as_it_was_saved(container, home, text):
    (home / ".perfconfig").write_bytes(text)
    assert container() == "v3"


@pytest.mark.parametrize("text, cause", [
    (b"\r\n[data\r\nformat = v3", "line 2: expected ']'"),
    (b"[data]\nformat v3", "line 2: expected '='"),
    (b"[data]\nformat: v3", "line 2: expected '='"),
    (b"format = v3", "line 1: the key is in no [section]"),
    (b'[data]\nformat = "v3\n', "line 2: a quote is not closed"),
    (b"[buildid]\ndir = C:\\cache", "line 2: unknown escape"),
    ("[data]\nformat = v3".encode("utf-16"), "UTF-16"),
    (b"#" * (2**20 + 1), "limit of 1 MiB"),
], ids=range(8))
def test_names_what_is_wrong(perfmill, build, home, text, cause):
    (home / ".perfconfig").write_bytes(text)
    message = perfmill.fails("inject", "-i", build("sample"), "-o", "out")
    assert cause in message and ".perfconfig" in message


def test_the_environment_picks_the_files(container, home):
    (home / ".perfconfig").write_text("[data]\nformat = v3")
    Path("other").write_text("[data]\nformat = pipe")
    assert container(PERF_CONFIG="other") == "pipe"
    assert container(PERF_CONFIG="/dev/null") == "v2"
    assert container(PERF_CONFIG="absent") == "v2"
    assert container(PERF_CONFIG_NOGLOBAL="1") == "v2"
    assert container(PERF_CONFIG_NOGLOBAL="False") == "v3"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_ignores_the_file_of_another_user(container, home):
    (home / ".perfconfig").write_text("[data]\nformat = v3")
    os.chown(home / ".perfconfig", 12345, -1)
    assert container() == "v2"


@pytest.mark.parametrize("size", ["", "-1", "1.5M", "10 apples", "17179869184G"])
def test_names_a_bad_size(perfmill, build, home, size):
    (home / ".perfconfig").write_text(f"[convert]\nqueue-size = {size}")
    message = perfmill.fails("convert", "-i", build("sample"), "--to-ctf", "out")
    assert f"line 2: convert.queue-size: '{size}' is not a size" in message
