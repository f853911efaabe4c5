"""The symbols of the kernel, its modules and BPF programs."""

import os
import re
import shutil
import socket
from pathlib import Path

import pytest

from support.binaries import Binary, sample_each, stacks, with_chains
from support.programs import EMULATOR

TEXT = 0xFFFFFFFF81000000
MODULE = 0xFFFFFFFFC0001000
BUILD_ID = "12" * 20
KALLSYMS = """\
ffffffff81000000 T _text
ffffffff81000100 t alias
ffffffff81000100 T first
ffffffff81000180 r constant
ffffffff81000200 t __pfx_second
ffffffff81000210 W second
ffffffff81000300 t third
ffffffff82000000 T start_kernel
ffffffffc0001040 t fs_write\t[my_fs]
ffffffffc0001000 t fs_read\t[my_fs]
"""


def with_kernel(text=TEXT, build_id=BUILD_ID, size=0x1000):
    recording = with_chains()
    recording.mmap(pid=-1, mode="kernel", start=text, len=size, pgoff=text,
                   file="[kernel.kallsyms]_text")
    if build_id:
        recording.build_id(file="[kernel.kallsyms]", id=build_id, mode="kernel")
    return recording


def with_module(file, start=MODULE):
    recording = with_kernel()
    recording.mmap(pid=-1, mode="kernel", start=start, len=0x1000, file=file)
    return recording


@pytest.fixture
def symbols_at(perfmill, build):
    """Gives NAME+OFFSET for each address; `symbols_at.note` is what perfmill said."""
    def run(recording, addresses, *options):
        path = build(sample_each(recording, *addresses, mode="kernel"))
        result = perfmill("script", "-i", path, *options)
        run.note = result.stderr
        return [f"{stack[0].symbol}+{stack[0].offset}" if stack[0].offset is not None else None
                for stack in stacks(result.stdout)]
    Path("kallsyms").write_text(KALLSYMS)
    return run


@pytest.mark.parametrize("slide", [0, 0x4000000])
def test_kallsyms(symbols_at, slide):
    addresses = [TEXT + slide + offset for offset in (0x100, 0x190, 0x211, 0x1000005, 0x2000000)]
    assert symbols_at(with_kernel(TEXT + slide), addresses, "--kallsyms=kallsyms") == [
        "first+0", "first+144", "second+1", "start_kernel+5", None]


@pytest.mark.parametrize("text", [
    KALLSYMS.replace("\n", "\r\n"), "\ufeff" + KALLSYMS, KALLSYMS.replace("\n", " \n\n  "),
    KALLSYMS.rstrip(), KALLSYMS.replace("ffffffff", "FFFFFFFF"), KALLSYMS.expandtabs(),
    KALLSYMS.replace("\n", "\r"), KALLSYMS.replace("\n", "\r", 7),
    "$ sudo cat /proc/kallsyms\n" + KALLSYMS])
def test_kallsyms_as_users_save_it(symbols_at, text):
    Path("kallsyms").write_bytes(text.encode())
    assert symbols_at(with_module("[my_fs]"), [TEXT + 1, TEXT + 0x300, MODULE],
                      "--kallsyms=kallsyms") == ["_text+1", "third+0", "fs_read+0"]


def test_kallsyms_in_utf_16(perfmill, build):
    Path("kallsyms").write_text(KALLSYMS, "utf-16")
    assert "UTF-16" in perfmill.fails("script", "-i", build(with_kernel()), "--kallsyms=kallsyms")


def test_kallsyms_past_the_size_limit(perfmill, build):
    Path("kallsyms").write_text(KALLSYMS)
    os.truncate("kallsyms", 257 * 2**20)
    assert "256 MiB" in perfmill.fails("script", "-i", build(with_kernel()), "--kallsyms=kallsyms")


def test_kallsyms_with_hidden_addresses(perfmill, build):
    Path("kallsyms").write_text(re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS))
    assert "as root" in perfmill.fails("script", "-i", build(with_kernel()), "--kallsyms=kallsyms")


def test_kallsyms_in_the_build_id_cache(symbols_at, home):
    entry = home / ".debug/.build-id" / BUILD_ID[:2] / BUILD_ID[2:]
    entry.mkdir(parents=True)
    shutil.copy("kallsyms", entry)
    assert symbols_at(with_module("[my_fs]"), [TEXT + 0x100, MODULE]) == ["first+0", "fs_read+0"]


def test_return_addresses(perfmill, build):
    Path("kallsyms").write_text(KALLSYMS)
    recording = with_kernel()
    recording.sample(mode="kernel", callchain=["kernel", TEXT, TEXT + 0x200, TEXT + 0x300])
    text = perfmill("script", "-i", build(recording), "--kallsyms=kallsyms").stdout
    assert [(frame.symbol, frame.offset) for frame in stacks(text)[0]] == [
        ("_text", 0), ("first", 0x100), ("third", 0)]


def test_module_that_was_loaded_elsewhere_has_no_symbols(symbols_at):
    file, option = "/lib/modules/6.1.0/my-fs.ko.xz", "--kallsyms=kallsyms"
    assert symbols_at(with_module(file), [MODULE + 0x41], option) == ["fs_write+1"]
    assert symbols_at(with_module(file, MODULE + 0x1000), [MODULE + 0x1041], option) == [None]


@pytest.mark.parametrize("packer, suffix", [("touch", ""), ("xz", ".xz"), ("zstd", ".zst"),
                                            ("gzip", ".gz")])
def test_module_file(symbols_at, tool, packer, suffix):
    tool("as")("-o", "my_fs.ko", input=b"""
        .text; .zero 16; fs_read: .zero 9
        .section .init.text, "ax"; fs_init: .zero 64
        .section .text.unlikely, "ax"; .balign 16; fs_fail: .zero 16
    """)
    tool(packer)("my_fs.ko")
    recording = with_module(f"{Path.cwd()}/my_fs.ko{suffix}")
    assert symbols_at(recording, [MODULE + 17, MODULE + 34]) == ["fs_read+1", "fs_fail+2"]


@pytest.fixture
def vmlinux(tool):
    tool("gcc")("-nostdlib", "-static", f"-Wl,--build-id,-e0,-Ttext={TEXT:#x}", "-xassembler", "-",
                "-o", "kernel", input=b".globl _text; _text: .zero 32; schedule: .zero 32\n")
    return Binary("kernel")


def test_vmlinux(symbols_at, vmlinux):
    moved = TEXT + 0x200000
    assert symbols_at(with_kernel(moved, vmlinux.build_id), [moved + 33],
                      "--vmlinux=kernel") == ["schedule+1"]
    assert symbols_at(with_kernel(), [TEXT + 33], "--vmlinux=kernel") == [None]
    assert "another build" in symbols_at.note


def test_vmlinux_is_found_by_release(symbols_at, vmlinux):
    Path("root/boot").mkdir(parents=True)
    shutil.move("kernel", "root/boot/vmlinux-6.1.0")
    assert symbols_at(with_kernel(TEXT, vmlinux.build_id), [TEXT + 32],
                      "--symfs=root") == ["schedule+0"]


def test_bpf_program(symbols_at):
    recording = with_kernel()
    recording.record("ksymbol", hex=recording.pack.u64(MODULE) + recording.pack.u32(64, 1),
                     text="bpf_prog_0123_filter")
    assert symbols_at(recording, [MODULE + 5, MODULE + 64]) == ["bpf_prog_0123_filter+5", None]


@pytest.mark.parametrize("host, release, build_id, is_used", [
    (socket.gethostname(), os.uname().release, None, True),
    ("elsewhere", os.uname().release, None, False),
    (socket.gethostname(), "2.6.32", None, False),
    (socket.gethostname(), os.uname().release, BUILD_ID, False)])
def test_running_kernel_serves_only_its_own_recordings(symbols_at, host, release, build_id,
                                                       is_used):
    found = dict(map(reversed, re.findall(r"(?m)^(\w+) T (_text|schedule)$",
                                          Path("/proc/kallsyms").read_text())))
    if len(found) < 2 or not int(found["_text"], 16):
        pytest.skip("the kernel's addresses are hidden")
    recording = with_kernel(int(found["_text"], 16), build_id, size=2**26)
    recording.feature("hostname", text=host)
    recording.feature("osrelease", text=release)
    assert symbols_at(recording, [int(found["schedule"], 16)]) == [
        "schedule+0" if is_used else None]
    assert ("--kallsyms" in symbols_at.note) != is_used


def test_guest_kernel_does_not_take_the_symbols_of_the_host(perfmill, build):
    Path("kallsyms").write_text(KALLSYMS)
    recording = with_kernel()
    recording.mmap(mode="guest_kernel", start=TEXT, len=0x1000, pgoff=TEXT,
                   file="[guest.kernel.kallsyms]_text")
    for mode in ("kernel", "guest_kernel"):
        sample_each(recording, TEXT + 0x100, mode=mode)
    perfmill("convert", "-i", build(recording), "--kallsyms=kallsyms", "--to-jsonl", "out")
    assert ["first" in line for line in Path("out").read_text().splitlines()] == [True, False]


@pytest.mark.parametrize("host, expected", [(socket.gethostname(), "first+0"), ("elsewhere", None)])
def test_cached_kallsyms_serves_the_running_kernel_without_an_id(symbols_at, home, host, expected):
    notes = Path("/sys/kernel/notes")
    found = notes.exists() and re.search(rb"(?s)\x03\0\0\0GNU\0(.{20})", notes.read_bytes())
    if not found or EMULATOR:
        pytest.skip("the running kernel's build id cannot be read")
    entry = home / ".debug/.build-id" / found[1][:1].hex() / found[1][1:].hex()
    entry.mkdir(parents=True)
    shutil.copy("kallsyms", entry)
    recording = with_kernel(TEXT + 0x4000000, None)
    recording.feature("hostname", text=host)
    recording.feature("osrelease", text=os.uname().release)
    assert symbols_at(recording, [TEXT + 0x4000100]) == [expected]
