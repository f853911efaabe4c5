"""`make install` and `make deb` from a clone, and the use of both once the clone is gone."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from support import Recording
from support.programs import PERFMILL, ROOT, Program

pytestmark = pytest.mark.native

EXAMPLES = ("count_samples", "print_stacks", "convert_to_ctf")
RECORDING = """
    tracepoint sched:sched_wakeup fields="char comm[16]; int prio"
    comm   name=make
    mmap2  start=0x1000 len=0x1000 file=/absent/make
    sample mode=user ip=0x1010 .comm=cc1 .prio=-3
    sample mode=user ip=0x1020 .comm=ld .prio=120
"""


def clone(tool, target):
    """The files that git knows of, with the objects at hand so that nothing is compiled again."""
    names = tool("git")("-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    pairs = [(ROOT / name, target / name) for name in names.stdout.split("\0")[:-1]]
    build = PERFMILL.parent
    for folder in ("*.p", "src/**/*.p", "packaging/*.p"):
        pairs += [(path, target / "build" / path.relative_to(build))
                  for path in build.glob(f"{folder}/*.o")]
    pairs += [(build / name, target / "build" / name) for name in (".ninja_log", ".ninja_deps")]
    for source, copy in pairs:
        if source.is_file():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, copy)


def check_command(tool, prefix):
    def run(program, *arguments):
        return tool("env")("-i", prefix / program, *arguments)

    run("bin/perfmill", "data", "convert", "--all", "--force", "--to-ctf", "out.ctf")
    assert 'comm = "cc1", prio = -3' in tool("babeltrace2")("out.ctf").stdout
    assert os.listdir(prefix / "bin") == ["perfmill"]
    assert run("libexec/perfmill/perf", "script").stdout == run("bin/perfmill", "script").stdout
    run("libexec/perfmill/perf_to_profile", "-i", "perf.data", "-o", "profile", "-f")
    assert b"/absent/make" in Path("profile").read_bytes()


def check_manuals(tool, prefix):
    """Each option in a command's help is in its page, and each shell offers it."""
    perfmill = Program(prefix / "bin/perfmill")
    commands = re.findall(r"^  ([a-z-]+)  ", perfmill("--help").stdout, re.MULTILINE)
    commands = [name for name in commands if not name.startswith("-")]
    share = prefix / "share"
    zsh, = share.glob("zsh/*/_perfmill")

    def man(name):
        page = tool("man")("--warnings", "-M", share / "man", name, env={"MANWIDTH": 1000})
        assert not page.stderr
        return page.stdout

    def bash(*words):
        return tool("bash")("-c", """. "$0"; COMP_WORDS=(perfmill "$@"); COMP_CWORD=$#; _perfmill
                                     echo "${COMPREPLY[@]}" """,
                            share / "bash-completion/completions/perfmill", *words).stdout.split()

    assert {"convert", "inject"} < set(commands) < set(bash(""))
    assert bash("data", "convert", "--to-c") == ["--to-ctf"]
    tool("zsh")("-n", zsh)
    library = man("perfmill_reader_next")
    assert "PERFMILL_READ_STACKS" in library and "perfmill_writer_close(struct" in library
    overview = man("perfmill")
    for name in commands:
        options = re.findall(r"^ {2,6}(?:-., )?--([\w-]+)", perfmill(name, "--help").stdout, re.M)
        page, offered = man(f"perfmill-{name}"), bash(name, "--")
        fish = (share / "fish/vendor_completions.d/perfmill.fish").read_text()
        assert options and f"perfmill-{name}(1)" in overview
        for option in options:
            assert f"--{option}" in page and f"--{option}" in offered
            assert f"*--{option}" in zsh.read_text() and f"-l {option} " in fish


def check_examples(tool, prefix, compiler, link_options=(), root=""):
    settings, = prefix.glob("lib/**/pkgconfig/perfmill.pc")
    flags = shlex.split(tool("pkg-config")(
        "--cflags", "--libs", *link_options, "perfmill",
        env={"PKG_CONFIG_PATH": settings.parent, "PKG_CONFIG_SYSROOT_DIR": root}).stdout)
    if link_options:
        assert all(flag.startswith("-") for flag in flags), "a path of the building machine"
        flags[flags.index("-lperfmill")] = "-l:libperfmill.a"
    for name in EXAMPLES:
        source = prefix / f"share/doc/perfmill/examples/{name}.c"
        tool(compiler[0])(*compiler[1:], "-Wall", "-Werror", source, "-o", name, *flags)

    def run(name, *arguments):
        found_in = "" if link_options else settings.parent.parent
        return Program(Path(name).absolute())("perf.data", *arguments,
                                              env={"LD_LIBRARY_PATH": found_in})

    assert run("count_samples").stdout == "2\n"
    assert run("print_stacks", "comm", "prio").lines[:2] == [
        "make sched:sched_wakeup comm=cc1 prio=-3", "\t? in /absent/make"]
    shutil.rmtree("example.ctf", ignore_errors=True)
    run("convert_to_ctf", "example.ctf")
    assert tool("babeltrace2")("example.ctf").stdout == tool("babeltrace2")("out.ctf").stdout


def check_headers(tool, prefix):
    for compiler in (("gcc", "-xc", "-std=c99"), ("g++", "-xc++", "-std=c++11")):
        for header in prefix.glob("include/perfmill/*.h"):
            tool(compiler[0])(*compiler[1:], "-pedantic-errors", "-Wall", "-Wextra", "-Werror",
                              "-fsyntax-only", "-I", prefix / "include", "-",
                              input=f"#include <perfmill/{header.name}>".encode())


def check_package(tool, package, root):
    """It belongs to root, all can read it, and it depends on each library that it links."""
    for line in tool("dpkg-deb")("--contents", package).lines:
        assert re.match(r"(.rw.r-.r-.|lrwxrwxrwx) root/root ", line), line
    depends = tool("dpkg-deb")("--field", package, "Depends").stdout
    assert tool("dpkg-deb")("--field", package, "Maintainer").lines == ["Builder <b@example.org>"]
    assert "elfutils (= " in tool("dpkg-deb")("--field", package, "Built-Using").stdout
    notices = (root / "usr/share/doc/perfmill/copyright").read_text()
    assert all(f"The notice of lib{name}-dev" in notices for name in ("dw", "iberty", "deflate"))
    assert "libarchive" in depends and "libzydis" in depends
    dynamic = tool("readelf")("-d", root / "usr/bin/perfmill").stdout
    for library in re.findall(r"NEEDED.*\[(lib.*)\]", dynamic):
        assert tool("dpkg-query")("-S", f"*/{library}").stdout.split(":")[0] in depends


def test_prefix_and_package(tool, tmp_path):
    """One test, so that the clone is built once however the tests are spread over processes."""
    if re.search(rb"__[at]san_init", PERFMILL.read_bytes()):
        pytest.skip("the plain build's run covers it")
    source, prefix, root = tmp_path / "clone", tmp_path / "my prefix", tmp_path / "root"
    clone(tool, source)
    outer_make = dict.fromkeys(("MAKEFLAGS", "MAKELEVEL", "DESTDIR"), "") | {
        "BUILD": "build", "DEBFULLNAME": "Builder", "DEBEMAIL": "b@example.org"}
    tool("make")("-C", source, "deb", "install", f"PREFIX={prefix}", env=outer_make, timeout=1800)
    package, = source.glob("build/*.deb")
    package = package.rename(tmp_path / package.name)
    shutil.rmtree(source)
    tool("dpkg-deb")("--extract", package, root)
    Recording(RECORDING).write(Path("perf.data"))

    for installed in (prefix, root / "usr"):
        check_command(tool, installed)
        check_manuals(tool, installed)
    check_package(tool, package, root)
    check_headers(tool, prefix)
    check_examples(tool, prefix, ("gcc", "-std=c99"))
    check_examples(tool, prefix, ("gcc",), link_options=["--static"])
    check_examples(tool, root / "usr", ("g++", "-xc++", "-std=c++20"), root=root)
