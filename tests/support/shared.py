"""The optional real recordings: PERFMILL_RECORDINGS names a folder with corpus/ and recordings/."""

import csv
import fcntl
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .programs import ROOT
from .reader import read

_SOURCE = os.environ.get("PERFMILL_RECORDINGS")
_UNPACKED = ROOT / "build/recordings"


def unpacked(name: str) -> Path | None:
    """The path of a file such as "recordings/s390x.kallsyms", or None if there is none."""
    target = _UNPACKED / name
    archive = Path(f"{_SOURCE}/{name}.tar.zst")
    packed = Path(f"{_SOURCE}/{name}.zst")
    if not _SOURCE or not (archive.exists() or packed.exists()):
        return None
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(_UNPACKED / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not target.exists():
            partial = Path(f"{target}.partial")
            if archive.exists():
                partial.mkdir(exist_ok=True)
                subprocess.run(["tar", "-xf", archive, "-C", partial, "--strip-components=1",
                                "--no-same-owner"], check=True)
            else:
                subprocess.run(["zstd", "-qdf", packed, "-o", partial], check=True)
            partial.rename(target)
    return target


@dataclass(frozen=True)
class SharedRecording:
    folder: str  # "corpus" or "recordings"
    name: str
    listed_samples: int | None  # None where every perf refuses the file
    is_directory: bool = False
    perf_converts: bool = False  # to CTF, with perf 6.1; listed for the corpus only

    @property
    def path(self) -> Path:
        path = unpacked(f"{self.folder}/{self.name}{'' if self.is_directory else '.data'}")
        assert path
        return path

    @property
    def samples(self) -> int:
        """The number of sample records."""
        if self.listed_samples is None:
            return len(read(self.path).of_type("sample"))
        return self.listed_samples

    def truth(self, kind: str) -> str | None:
        """What the recording perf printed: `kind` is script, tasks, stats or header."""
        path = unpacked(f"{self.folder}/{self.name}.{kind}.txt")
        return path.read_bytes().decode(errors="surrogateescape") if path else None


def recordings() -> dict[str, SharedRecording]:
    """By name, without the extension. Empty if the variable is not set."""
    if not _SOURCE:
        return {}
    found = []
    with open(f"{_SOURCE}/corpus/MANIFEST.tsv") as manifest:
        for row in csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE):
            counts = [row["samples perf 7.2"], row["samples perf 6.1"]]
            found.append(SharedRecording(
                "corpus", next(iter(row.values())).removesuffix(".zst").removesuffix(".data"),
                next((int(count) for count in counts if count.isdigit()), None),
                perf_converts=row["CTF ok with perf 6.1"].startswith("yes")))
    table = Path(_SOURCE, "recordings/README.md").read_text()
    for name, kind, count in re.findall(r"^\| (\S+)\.(data|tar)\.zst .*` \| (\d+) \|", table, re.M):
        found.append(SharedRecording("recordings", name, int(count), kind == "tar"))
    return {recording.name: recording for recording in found}
