"""Finding the binaries of user code, and their symbols, lines and inlined frames."""

import functools
import http.server
import os
import re
import shutil
import socket
import threading
from pathlib import Path

import pytest

from support.binaries import Binary, names, output_of, sample_each, stacks, with_chains

SOURCE = """\
#include <stdio.h>
__attribute__((noinline)) static void hidden(void) { puts("a"); puts("b"); }
static inline __attribute__((always_inline)) void inner(void)
{
    hidden();
}
static inline __attribute__((always_inline)) void outer(void) { inner(); }
void (*volatile pointer)(const char *);
int main(void)
{
    outer();
    return 0;
}
"""
UNKNOWN = "[unknown]"


@pytest.fixture
def compile_c(tool):
    def run(*flags, source=SOURCE, name="program", compiler="gcc"):
        for linker in re.findall(r"-fuse-ld=(\w+)", " ".join(flags)):
            tool(f"ld.{linker}")
        Path("source.c").write_text(source)
        tool(compiler)("-O2", "-g", "-rdynamic", "-Wl,--build-id", *flags, "source.c", "-o", name)
        return Binary(name)
    return run


@pytest.fixture
def script(perfmill, build):
    """Runs `script` on a sample at the start of each function; `script.note` is what it said."""
    def run(binary, *functions, options=(), env={}, **mapping):
        recording = binary.map_into(with_chains(), **mapping)
        path = build(sample_each(recording, *map(binary.start, functions)))
        result = perfmill("script", "-i", path, *options, env=env)
        run.note = result.stderr
        return [stack[-1] for stack in names(result.stdout)]
    return run


def place(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)


def id_path(binary):
    return f".build-id/{binary.build_id[:2]}/{binary.build_id[2:]}"


def split_off_debug(tool):
    tool("objcopy")("--only-keep-debug", "program", "program.debug")
    tool("objcopy")("--strip-all", "--add-gnu-debuglink=program.debug", "program")


def return_address(binary, callee="hidden"):
    listing = output_of("objdump", "--disassemble=main", binary.path)
    return binary.base + int(re.search(rf"call .*<{callee}>\n +(\w+):", listing)[1], 16)


@pytest.mark.parametrize("flags", ["", "-no-pie", "-fuse-ld=lld", "-fuse-ld=mold",
                                   "-Wl,-z,noseparate-code", "-fcf-protection -Wl,-z,ibtplt"])
def test_functions_and_stubs(compile_c, script, flags):
    binary = compile_c(*flags.split())
    binary.symbols.setdefault("puts@plt", binary.symbols.get("puts$plt"))
    assert script(binary, "hidden", "main", "puts@plt") == ["hidden", "main", "puts@plt"]
    assert script.note == ""


def test_segments_that_share_a_page(compile_c, perfmill, build):
    binary = compile_c("-fuse-ld=lld")
    (offset, address, _), = binary.segments
    assert offset < 4096 < address, "the code should start in the file's first page"
    path = build(sample_each(binary.map_into(with_chains()), binary.start("main") + 1))
    frame = stacks(perfmill("script", "-i", path, "--no-inline").stdout)[0][0]
    assert (frame.symbol, frame.offset) == ("main", 1)


def test_stripped_file_is_noted(compile_c, script, tool):
    binary = compile_c()
    tool("strip")("program")
    assert script(binary, "hidden", "main", "main", "main") == [UNKNOWN, "main", "main", "main"]
    assert re.search(r"25.0% /.*/program: stripped", script.note)
    script(binary, "hidden", options=["-q"])
    assert script.note == ""


@pytest.mark.parametrize("where", ["path", "symfs", "cache"])
def test_another_build_is_never_used(compile_c, script, home, where):
    binary = compile_c()
    compile_c("-O1")
    Path("root").mkdir()
    place("program", {"path": "program", "symfs": f"root{binary.path}",
                      "cache": home / ".debug" / id_path(binary) / "elf"}[where])
    options = ["--symfs=root"] if where == "symfs" else []
    assert script(binary, "main", options=options) == [UNKNOWN]
    assert re.search(r"100.0% /.*/program: the file is another build", script.note)


def test_replaced_file_is_not_used_without_a_build_id(compile_c, record, perfmill):
    compile_c(source="int main(void) { for (volatile int i = 0; i < 30000000; i++); }")
    path = record("-B", "-e", "cpu-clock:u", "--", "./program")
    assert " main+" in perfmill("script", "-i", path).stdout
    device = re.search(r" (\w+):(\w+) \d+ \d+\]: r-xp .*/program",
                       perfmill("script", "--show-mmap-events", "-i", path).stdout)
    if os.makedev(int(device[1], 16), int(device[2], 16)) != os.stat("program").st_dev:
        pytest.skip("this file system gives maps and files different devices")
    os.replace(compile_c(name="other").path, "program")
    result = perfmill("script", "-i", path)
    assert not re.search(r"\+0x.*/program\)", result.stdout)
    assert "another build" in result.stderr


def test_file_for_another_processor_is_not_used_without_a_build_id(compile_c, perfmill, build):
    binary = compile_c()
    recording = sample_each(binary.map_into(with_chains(), build_id=None), binary.start("main"))
    recording.feature("arch", text="riscv64")
    assert names(perfmill("script", "-i", build(recording)).stdout) == [[UNKNOWN]]


@pytest.mark.parametrize("kind", ["missing", "fifo", "directory", "empty", "text", "cut"])
def test_path_that_is_no_elf_file(compile_c, script, kind):
    binary = compile_c()
    contents = {"empty": b"", "text": b"#!/bin/sh\n", "cut": binary.path.read_bytes()[:100]}
    binary.path.unlink()
    if kind in contents:
        binary.path.write_bytes(contents[kind])
    elif kind != "missing":
        {"fifo": os.mkfifo, "directory": os.mkdir}[kind](binary.path)
    assert script(binary, "main") == [UNKNOWN]
    assert "100.0% of the samples have no symbol" in script.note


def test_symfs(compile_c, script):
    binary = compile_c()
    place("program", "my root/usr/bin/a b")
    assert script(binary, "hidden", file="/usr/bin/a b", options=["--symfs=my root"]) == ["hidden"]
    assert script(binary, "hidden", file="/usr/bin/a b") == [UNKNOWN]
    assert "/usr/bin/a b: not found" in script.note


def test_symfs_inside_the_input(compile_c, perfmill, build):
    binary = compile_c()
    place("program", f"folder/symfs{binary.path}")
    build(sample_each(binary.map_into(with_chains()), binary.start("hidden")), name="folder/data")
    assert names(perfmill("script", "-i", "folder").stdout)[0][-1] == "hidden"


@pytest.mark.parametrize("option, message", [
    ("--symfs=absent", "--symfs: absent"), ("--symfs=source.c", "not a directory"),
    ("--vmlinux=source.c", "not an ELF file"), ("--kallsyms=absent", "absent"),
    ("--kallsyms=source.c", "no line of ADDRESS TYPE NAME"), ("--max-stack=0", "--max-stack")])
def test_bad_option(perfmill, build, option, message):
    Path("source.c").write_text(SOURCE)
    assert message in perfmill.fails("script", "-i", build("sample ip=1"), option)


@pytest.mark.parametrize("style", ["sha1", "md5", "0x0123456789abcdef"])
@pytest.mark.parametrize("is_padded", [False, True])
def test_build_id_cache(compile_c, script, home, style, is_padded):
    binary = compile_c(f"-Wl,--build-id={style}")
    place("program", home / ".debug" / id_path(binary) / "elf")
    compile_c("-O1")
    build_id = binary.build_id.ljust(40 if is_padded else 0, "0")
    assert script(binary, "hidden", build_id=build_id) == ["hidden"]


def test_build_id_cache_named_in_the_configuration(compile_c, script, home, tmp_path):
    binary = compile_c()
    place("program", f"cache/{id_path(binary)}/elf")
    (home / ".perfconfig").write_text(f"[buildid]\ndir = {tmp_path}/cache\n")
    assert script(binary, "hidden") == ["hidden"]


def test_build_id_longer_than_a_recording_holds(compile_c, script):
    binary = compile_c(f"-Wl,--build-id=0x{'ab' * 32}")
    assert script(binary, "hidden", build_id="ab" * 20) == ["hidden"]


@pytest.mark.parametrize("where", ["{directory}/program.debug", "{directory}/.debug/program.debug",
                                   "/usr/lib/debug{directory}/program.debug",
                                   "/usr/lib/debug/{id}.debug"])
def test_separate_debug_file(compile_c, script, tool, tmp_path, where):
    binary = compile_c()
    split_off_debug(tool)
    place("program", f"root{binary.path}")
    place("program.debug", "root" + where.format(directory=tmp_path, id=id_path(binary)))
    assert script(binary, "hidden", "puts@plt", options=["--symfs=root"]) == ["hidden", "puts@plt"]


@pytest.mark.parametrize("flags", ["", "-no-pie", "-fuse-ld=lld", "-fuse-ld=mold"])
def test_debug_file_without_its_binary(compile_c, script, tool, flags):
    binary = compile_c(*flags.split())
    split_off_debug(tool)
    place("program.debug", f"root/usr/lib/debug/{id_path(binary)}.debug")
    assert script(binary, "hidden", "main", options=["--symfs=root"]) == ["hidden", "main"]


def test_debug_link_without_a_build_id_needs_the_right_checksum(compile_c, script, tool):
    binary = compile_c("-Wl,--build-id=none")
    split_off_debug(tool)
    assert script(binary, "hidden") == ["hidden"]
    with open("program.debug", "ab") as debug:
        debug.write(b"changed")
    assert script(binary, "hidden") == [UNKNOWN]


def test_mini_debug_info(compile_c, script, tool):
    binary = compile_c()
    tool("objcopy")("--only-keep-debug", "program", "mini")
    tool("objcopy")("--strip-all", "--keep-symbol=hidden", "mini")
    tool("xz")("mini")
    tool("objcopy")("--strip-all", "--add-section", ".gnu_debugdata=mini.xz", "program")
    assert script(binary, "hidden", "main") == ["hidden", "main"]


@pytest.fixture
def debuginfod(tmp_path):
    """Serves served/ on the loopback interface. Gives the environment and the paths asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    if not any(Path("/usr/lib").glob("**/libdebuginfod.so.1")):
        pytest.skip("libdebuginfod is not installed")
    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
               "no_proxy": "127.0.0.1"}, asked
        server.shutdown()


@pytest.mark.native
def test_debuginfod(compile_c, script, tool, debuginfod):
    environment, asked = debuginfod
    binary = compile_c()
    assert script(binary, "hidden", env=environment) == ["hidden"] and not asked
    split_off_debug(tool)
    place("program", f"served/buildid/{binary.build_id}/executable")
    place("program.debug", f"served/buildid/{binary.build_id}/debuginfo")
    assert script(binary, "hidden") == [UNKNOWN] and not asked
    assert script(binary, "hidden", "puts@plt", env=environment) == ["hidden", "puts@plt"]


@pytest.mark.native
def test_debuginfod_that_serves_another_build(compile_c, script, debuginfod):
    binary = compile_c()
    place(compile_c("-O1").path, f"served/buildid/{binary.build_id}/executable")
    assert script(binary, "main", env=debuginfod[0]) == [UNKNOWN]
    assert debuginfod[1]


MANGLED = {
    "_ZN5space5ClassIiE6methodEPKcm": "space::Class<int>::method",
    "_ZN12_GLOBAL__N_14workEi.cold": "(anonymous namespace)::work",
    "_ZN4core3ptr28drop_in_place$LT$$RF$str$GT$17h0123456789abcdefE":
        "core::ptr::drop_in_place<&str>",
    "_ZN3std2rt10lang_start17h0123456789abcdefE.llvm.123": "std::rt::lang_start",
    "_RNvCs15kBYyAo9fc_7mycrate7example": "mycrate::example",
    "_Znot_mangled": "_Znot_mangled",
    f"_ZN{'4long' * 400}1fEv": "long::" * 400 + "f",
}


def test_demangling(compile_c, script):
    binary = compile_c(source=SOURCE + "".join(
        f'int f{index}(void) __asm__("{name}"); int f{index}(void) {{ return {index}; }}\n'
        for index, name in enumerate(MANGLED)))
    assert script(binary, *MANGLED) == list(MANGLED.values())
    assert script(binary, *MANGLED, options=["--no-demangle"]) == list(MANGLED)


@pytest.mark.parametrize("command", ["script", "report"])
@pytest.mark.parametrize("name", ["space::work", "_ZN5space4workEv"])
def test_symbols_filter_takes_either_name(compile_c, perfmill, build, command, name):
    binary = compile_c(source='void work(void) __asm__("_ZN5space4workEv");\n'
                              'void work(void) {}\nint main(void) {}')
    starts = map(binary.start, ["main", "_ZN5space4workEv"])
    path = build(sample_each(binary.map_into(with_chains()), *starts))
    text = perfmill(command, "-i", path, "-q", "-S", f"other\r\n{name} ").stdout
    assert "space::work" in text and "main" not in text


def test_choice_between_aliases(compile_c, script):
    binary = compile_c(source=SOURCE + """
        static int a_local_one(void) { return 1; }
        int a_weak_one(void) __attribute__((weak, alias("a_local_one")));
        int __reserved_one(void) __attribute__((alias("a_local_one")));
        int chosen(void) __attribute__((alias("a_local_one")));
        int tiny(void) __attribute__((alias("a_local_one")));""")
    assert script(binary, "tiny") == ["chosen"]


def frames_and_lines(perfmill, build, binary, *options):
    recording = binary.map_into(with_chains())
    recording.sample(callchain=["user", binary.start("_start"), return_address(binary)])
    text = perfmill("script", "-i", build(recording), "-F", "ip,sym,srcline", *options).stdout
    return re.findall(r"^\s+\w+ (\w+).*\n +(source.c:\d+)", text, re.M)


@pytest.mark.parametrize("flags", ["-no-pie", "-fuse-ld=lld"])
def test_srcline_without_a_line_is_the_address_that_objdump_shows(compile_c, perfmill, build,
                                                                  flags):
    binary = compile_c("-g0", flags)
    path = build(sample_each(binary.map_into(with_chains()), binary.start("main")))
    text = perfmill("script", "-i", path, "-F", "ip,srcline").stdout
    assert f"program[{binary.symbols['main'][0]:x}]" in text


INLINED_CALL = [("inner", "source.c:5"), ("outer", "source.c:7"), ("main", "source.c:11")]


@pytest.mark.parametrize("build_line", ["gcc", "gcc -gdwarf-4", "gcc -gz", "gcc -gz=zlib-gnu",
                                        "gcc -flto", "gcc -gsplit-dwarf", "clang"])
def test_return_address_just_after_an_inlined_call(compile_c, perfmill, build, build_line):
    compiler, *flags = build_line.split()
    binary = compile_c(*flags, compiler=compiler)
    assert frames_and_lines(perfmill, build, binary) == INLINED_CALL
    assert frames_and_lines(perfmill, build, binary, "--no-inline") == [("main", "source.c:5")]


def test_sections_compressed_with_zstd(compile_c, perfmill, build, tool):
    binary = compile_c()
    tool("objcopy")("--compress-debug-sections=zstd", "program")
    assert frames_and_lines(perfmill, build, binary) == INLINED_CALL


def test_dwarf_shared_by_dwz(compile_c, perfmill, build, tool):
    binary = compile_c()
    shutil.copy("program", "twin")
    tool("dwz")("-m", "common", "-r", "program", "twin")
    assert frames_and_lines(perfmill, build, binary) == INLINED_CALL


def test_inlined_frames_equal_those_of_llvm(compile_c, perfmill, build, tool):
    symbolizer = tool("llvm-symbolizer-14")
    binary = compile_c("-xc++", compiler="g++", source="""
        #include <algorithm>
        int sorted(int *first, int *last) {
            struct Local { [[gnu::noinline]] static int f(int a) { return std::min(a, 3); } };
            std::sort(first, last, [](int a, int b) { return a > b; });
            return Local::f(*first);
        }
        int main() {}""")
    addresses = [address for name in binary.symbols if name.startswith("_Z")
                 for address in range(binary.start(name), binary.end(name), 3)]
    listing = symbolizer("--obj=program", "--no-demangle",
                         *(hex(address - binary.base) for address in addresses)).stdout
    expected = [entry.split("\n")[::2][:-1] for entry in listing.strip().split("\n\n")]
    path = build(sample_each(binary.map_into(with_chains()), *addresses))
    found = names(perfmill("script", "-i", path, "--no-demangle").stdout)
    assert [stack[:-1] for stack in found] == expected
    assert max(map(len, expected)) > 3


def test_call_at_the_end_of_a_function(compile_c, perfmill, build):
    binary = compile_c("-falign-functions=1", "-fno-toplevel-reorder", "-fno-reorder-functions",
                       source="void first(void) { __builtin_abort(); } int main(void) {}")
    assert binary.end("first") == binary.start("main")
    recording = binary.map_into(with_chains())
    recording.sample(callchain=["user", binary.start("main"), binary.end("first")])
    assert names(perfmill("script", "-i", build(recording)).stdout) == [["main", "first"]]


@pytest.mark.native
@pytest.mark.parametrize("is_from_here", [True, False])
def test_vdso(perfmill, build, is_from_here):
    line = re.search(r"(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text())
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(int(line[1], 16))
        Path("vdso").write_bytes(memory.read(int(line[2], 16) - int(line[1], 16)))
    offset = int(re.search(r"(\w+) T __\w+_getcpu", output_of("nm", "-D", "vdso"))[1], 16)
    recording = with_chains()
    if is_from_here:
        recording.feature("hostname", text=socket.gethostname())
        recording.feature("osrelease", text=os.uname().release)
    recording.mmap2(start=2**40, len=0x4000, file="[vdso]")
    text = perfmill("script", "-i", build(sample_each(recording, 2**40 + offset))).stdout
    assert names(text)[0][0].endswith("getcpu" if is_from_here else UNKNOWN)
