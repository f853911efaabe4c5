"""inject --unwind and --scrub, and archive."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from support import examples, read
from support.constants import CONTEXT, SAMPLE_BIT
from support.jitdump import JitDump

SECRET = b"hunter2-hunter2"
CONSTANT = b"a constant of the program's"
PROGRAM = r"""
volatile unsigned sum;
const char *volatile constant = "%s";
__attribute__((noinline)) void leaf(void) { for (int i = 0; i < 30000000; i++) sum += i; }
__attribute__((noinline)) void middle(void) { leaf(); sum++; }
int main(void) { middle(); return 0; }
""" % CONSTANT.decode()


@pytest.fixture
def dwarf(tool, record):
    """A recording of ./bin/program, which has no frame pointers and was given the secret twice."""
    Path("bin").mkdir()
    tool("gcc")("-O1", "-g", "-fomit-frame-pointer", "-xc", "-", "-o", "bin/program",
                input=PROGRAM.encode())
    secret = SECRET.decode()
    return record("-e", "cpu-clock", "-F", "2000", "--call-graph", "dwarf,16384", "--",
                  "env", "-i", f"TOKEN={secret}", "bin/program", f"--password={secret}")


def unpack(archive):
    subprocess.run(["tar", "-xf", archive], check=True)
    return Path(archive.removesuffix(".tar.zst"))


def members(folder):
    return sorted(str(Path(root, name).relative_to(folder))
                  for root, _, names in os.walk(folder) for name in names
                  if not Path(root, name).is_symlink())


def test_unwinding_gives_perf_the_same_stacks(perfmill, perf, dwarf):
    perfmill("inject", "--unwind", "-i", dwarf, "-o", "out")
    assert os.path.getsize("out") < dwarf.stat().st_size / 10
    fields = ["script", "--no-inline", "-F", "comm,time,ip,sym"]
    before, after = (
        [stack.split() for stack in perf(*fields, "-i", path).stdout.split("\n\n")
         if " leaf\n" in stack] for path in (dwarf, "out"))
    # perf's own unwinder sometimes stops inside the C library.
    assert [ours[:len(theirs)] for ours, theirs in zip(after, before, strict=True)] == before
    # So the rest is checked on its own: one known path, to its end and no further.
    (callers,) = {tuple(stack[stack.index("leaf")::2]) for stack in after}
    assert callers[:3] == ("leaf", "middle", "main") and callers[-1] == "_start"
    assert len(callers) <= 6 and any("main" in stack for stack in before)
    assert perfmill("script", "-i", "out").stdout == perfmill("script", "-i", dwarf).stdout


def test_unwinding_leaves_other_events_alone(perfmill, build):
    path = build("event cycles sample=+regs_user regs_user=3\nsample regs_user=1,2")
    perfmill("inject", "--unwind", "-i", path, "-o", "out")
    assert read("out").samples() == read(path).samples()


def test_the_secret_is_in_no_byte_of_the_archive(perfmill, perf, tool, dwarf):
    assert b"TOKEN=" + SECRET in b"".join(record.body for record in read(dwarf).records)
    assert SECRET in read(dwarf).feature("cmdline")
    expected = perfmill("script", "-i", dwarf).stdout
    perfmill("archive", "-i", dwarf, "-o", "out.tar.zst")
    tar = tool("zstd")("-dc", "out.tar.zst").output
    assert SECRET not in tar and CONSTANT not in tar
    assert read(dwarf).feature("hostname") not in tar

    shutil.rmtree("bin")
    folder = unpack("out.tar.zst")
    assert perfmill("script", "-i", folder).stdout == expected
    text = perf("script", "-F", "ip,sym", "-i", folder / "data", "--symfs", folder).stdout
    assert " leaf\n" in text and " middle\n" in text
    kallsyms = folder / "symfs/proc/kallsyms"
    assert not kallsyms.exists() or kallsyms.stat().st_size < 100000


def test_a_raw_archive_has_everything(perfmill, dwarf):
    expected = perfmill("script", "-i", dwarf).stdout
    program = Path("bin/program").resolve()
    original = program.read_bytes()
    assert "NOT scrubbed" in perfmill("archive", "--raw", "-i", dwarf, "-o", "raw.tar.zst").stderr
    shutil.rmtree("bin")
    folder = unpack("raw.tar.zst")
    assert SECRET in (folder / "data").read_bytes()
    assert Path(f"{folder}/symfs{program}").read_bytes() == original
    assert perfmill("script", "-i", folder).stdout == expected


@pytest.mark.parametrize("container", ["v2", "pipe"])
@pytest.mark.parametrize("big_endian", [False, True])
def test_scrubbing_keeps_only_the_list(perfmill, build, container, big_endian):
    secret = SECRET.ljust(16, b"!")
    word = int.from_bytes(secret[:8], "big" if big_endian else "little")
    data = secret.hex()
    path = build(f"""
        event cycles sample=+callchain,regs_user,regs_intr,stack_user,aux,raw,phys_addr \
              regs_user=1 regs_intr=1
        event bpf-output sample=+raw
        tracepoint probe:open fields='char text[16]'
        tracepoint sched:disguised fields='unsigned long __probe_ip; char text[16]'
        tracepoint syscalls:sys_enter_write fields='__data_loc char[] text'
        tracepoint printk:console fields='char text[16]'
        tracepoint sched:sched_switch fields='char text[16]'
        feature hostname text={SECRET.decode()}
        feature cmdline u32=1 text={SECRET.decode()}
        feature bpf_btf hex={data}
        feature 99 hex={data}
        mmap2 start=0x1000 len=0x1000 file="/a\\x00{SECRET.decode()}"
        sample callchain=user,0x1010,{word} regs_user={word} regs_intr={word} stack_user={data} \
               aux={data} raw={data} phys_addr={word}
        deferred cookie=1 callchain=0x1020,{word}
        sample event=1 raw={data}
        sample event=2 .text={SECRET.decode()}
        sample event=3 .text={SECRET.decode()}
        sample event=4 .text={SECRET.decode()}
        sample event=5 .text={SECRET.decode()}
        sample event=6 .text=harmless
        sample id=9999 raw={data}
        auxtrace hex={data}
        record text_poke hex={data}
        record cgroup u64=1 text={SECRET.decode()}
        record 60 hex={data}
        record 120 hex={data}
    """, container=container, big_endian=big_endian)
    for output in ("v2", "pipe"):
        result = perfmill("inject", "--scrub", "-i", path, f"--format={output}")
        file = read(result.output)
        assert secret[:8] not in result.output and b"harmless" in result.output
        assert "'probe:open' lose their payload" in result.stderr
        assert "hardware trace is left out" in result.stderr
        assert [sample["event"] for sample in file.samples()] == list(range(7))
        assert file.samples()[0]["callchain"] == [CONTEXT["user"] % 2**64, 0x1010, 0]
        assert [attr.sample_type >> SAMPLE_BIT["raw"] & 1 for attr in file.attrs] == [0] * 6 + [1]
        assert file.feature("arch") and not file.feature("auxtrace")


@pytest.mark.parametrize("big_endian", [False, True])
def test_scrubbing_keeps_only_the_fields_of_a_payload(perfmill, build, big_endian):
    events = """
        tracepoint sched:gaps fields='char comm[16]; char flag; long wide; __data_loc char[] path'
        tracepoint raw_syscalls:sys_enter fields='long id; unsigned long args[6]'
    """
    clean = build(events + "sample .comm=a .flag=1 .wide=2 .path=b\nsample event=1 .id=7",
                  name="clean", big_endian=big_endian)
    gaps, call = (bytearray(sample["rest"][4:]) for sample in read(clean).samples())
    for start, end in ((10, 24), (25, 32), (46, len(gaps))):
        gaps[start:end] = b"!" * (end - start)
    call[16:] = b"!" * len(call[16:])
    stale = build(events + f"sample raw={gaps.hex()}\nsample event=1 raw={call.hex()}",
                  name="stale", big_endian=big_endian)
    assert read(stale).samples() != read(clean).samples()
    perfmill("inject", "--scrub", "-i", stale, "-o", "out")
    assert read("out").samples() == read(clean).samples()


@pytest.mark.parametrize("has_sections", [True, False])
def test_an_archive_wipes_all_of_a_binary_but_its_tables(perfmill, tool, build, has_sections):
    source = f"""const char constant[] = "{SECRET.decode()}"; void function(void) {{}}
                 __asm__(".section .payload; .ascii \\"{SECRET.decode()}\\"; .text");"""
    tool("gcc")("-shared", "-nostdlib", "-xc", "-", "-o", "library", input=source.encode())
    image = bytearray(Path("library").read_bytes() + SECRET)
    assert image.count(SECRET) == 3
    if not has_sections:
        image[0x28:0x30] = bytes(8)
        image[0x3c:0x40] = bytes(4)
    Path("library").write_bytes(image)
    library = Path("library").resolve()
    perfmill("archive", "-i", build(f"mmap start=0x1000 len=0x4000 file={library}\n"
                                    "sample ip=0x2000"))
    packed = Path(f"{unpack('recording.tar.zst')}/symfs{library}").read_bytes()
    assert SECRET not in packed and len(packed) == len(image)
    assert (b"function" in packed) == has_sections


def test_an_archive_wipes_the_code_in_a_jitdump_file(perfmill, build):
    dump = JitDump()
    for address, name in ((0x1000, "first"), (0x2000, "second")):
        dump.load(1, address, 0x100, name)
        dump.data[-len(SECRET):] = SECRET
    Path("jit-100.dump").write_bytes(dump.data)
    path = build(f"""
        mmap2 start=0x9000 len=0x1000 file={Path("jit-100.dump").resolve()}
        mmap2 start=0x1000 len=0x2000 file=//anon
        sample ip=0x2010
    """)
    perfmill("archive", "-i", path)
    os.remove("jit-100.dump")
    folder = unpack("recording.tar.zst")
    assert "second" in perfmill("script", "-i", folder).stdout
    assert not any(SECRET in (folder / name).read_bytes() for name in members(folder))


def test_scrubbing_drops_the_machines_task_names(perfmill, perf, build):
    tracing = read(build(examples.TRACEPOINTS)).feature("tracing_data")
    assert tracing.endswith(bytes(8))
    names = b"1 " + SECRET + b"\n"
    tracing = tracing[:-8] + struct.pack("<Q", len(names)) + names
    path = build(examples.TRACEPOINTS + f"feature tracing_data hex={tracing.hex()}")
    perfmill("inject", "--scrub", "-i", path, "-o", "out")
    assert SECRET not in Path("out").read_bytes()
    assert "b:strings" in perf("script", "-i", "out").stdout


def test_an_archive_has_only_what_was_hit(perfmill, tool, build, tmp_path):
    for name in ("hit", "missed"):
        tool("gcc")("-shared", "-nostdlib", "-xc", "/dev/null", "-o", name)
    Path("kallsyms").write_text("".join(
        f"ffffffff8100{index}000 T {name}\n"
        for index, name in enumerate("_text unused wanted next later _etext".split())))
    path = build(f"""
        mmap pid=-1 mode=kernel start=0xffffffff81000000 len=0x5000 pgoff=0xffffffff81000000 \
             file=[kernel.kallsyms]_text
        mmap start=0x1000 len=0x1000 file={tmp_path}/hit
        mmap start=0x2000 len=0x1000 file={tmp_path}/missed
        mmap start=0x3000 len=0x1000 file=/..{tmp_path}/hit
        sample ip=0x1010
        sample ip=0x3010
        sample ip=0xffffffff81002010
    """)
    perfmill("archive", "--kallsyms=kallsyms", input=perfmill("inject", "-i", path).output)
    assert ".." not in tool("tar")("-tf", "recording.tar.zst").stdout
    folder = unpack("recording.tar.zst")
    assert [name for name in members(folder) if ".build-id" not in name] == [
        "data", "symfs/proc/kallsyms", f"symfs{tmp_path}/hit"]
    assert (folder / "symfs/proc/kallsyms").read_text().split()[2::3] == [
        "_text", "unused", "wanted", "next", "_etext"]
    assert read(folder / "data").container == "v2"
    assert "wanted" in perfmill("script", "-i", folder).stdout


def test_archive_refusals(perfmill, build):
    path = build("sample", name="in.tar.zst")
    before = path.read_bytes()
    assert "exists" in perfmill.fails("archive", "-i", "missing", "-o", path)
    assert "input" in perfmill.fails("archive", "-f", "-i", path, "-o", path)
    assert ".tar.zst" in perfmill.fails("archive", "-i", path, "-o", "out.tar.gz")
    assert "No space" in perfmill.fails("archive", "-i", path, "-o", "/dev/full")
    assert (os.listdir(), path.read_bytes()) == (["in.tar.zst"], before)


@pytest.mark.native
def test_libarchive_is_not_loaded_at_the_start(perfmill, tool):
    assert "libarchive" not in tool("ldd")(perfmill.command[-1]).stdout


def test_jit_symbols_travel_and_an_archive_can_be_packed_again(perfmill, build):
    Path("root/tmp").mkdir(parents=True)
    Path("root/tmp/perf-100.map").write_text("1000 100 compiled_function\n")
    path = build("mmap2 start=0x1000 len=0x1000 file=//anon\nsample ip=0x1010")
    perfmill("archive", "--symfs=root", "-i", path, "-o", "first.tar.zst")
    perfmill("archive", "-i", unpack("first.tar.zst"), "-o", "second.tar.zst")
    assert "compiled_function" in perfmill("script", "-i", unpack("second.tar.zst")).stdout
