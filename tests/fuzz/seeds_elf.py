"""Small libraries with stubs, inlined calls and call-frame expressions."""

import subprocess
import tempfile
from pathlib import Path

SOURCE = """
extern int other(char *);
static inline int inlined(int n) { _Alignas(64) char a[64]; char b[n]; return other(a) + other(b); }
int function(int n) { return inlined(n) + 1; }
"""
COMMON = ["-O2", "-g", "-shared", "-fPIC", "-nostdlib",
          "-Wl,--build-id,-z,noseparate-code,-z,norelro"]


def seeds():
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory, "seed.so")
        for flags in ([], ["-m32"], ["-gz"], ["-fno-asynchronous-unwind-tables", "-gdwarf-4"],
                      ["-fcf-protection", "-Wl,-z,ibtplt"]):
            subprocess.run(["gcc", *COMMON, *flags, "-xc", "-", "-o", output],
                           input=SOURCE.encode(), check=True)
            yield output.read_bytes()
