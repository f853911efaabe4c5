"""Usage: embed.py PAGE.html OUT.c

Puts the page's style sheet and scripts inside it, and writes what comes before and after its data
as the two C arrays of flame_page.h.
"""

import re
import sys
from pathlib import Path

DATA_MARK = "PROFILE_JSON"


def inlined(page: Path) -> str:
    def element(match: re.Match[str]) -> str:
        tag, name = ("style", match[1]) if match[1] else ("script", match[2])
        return f"<{tag}>\n{(page.parent / name).read_text('utf-8')}</{tag}>"

    return re.sub(r'<link rel="stylesheet" href="(.+?)">|<script src="(.+?)"></script>', element,
                  page.read_text("utf-8"))


def definition(name: str, text: str) -> str:
    data = text.encode()
    rows = (",".join(map(str, data[start:start + 24])) for start in range(0, len(data), 24))
    body = ",\n".join(rows)
    return (f"static const uint8_t {name}[] = {{\n{body}}};\n"
            f"const struct pm_bytes pm_flame_page_{name} = {{{name}, sizeof({name})}};\n")


def main() -> None:
    head, tail = inlined(Path(sys.argv[1])).split(DATA_MARK)
    Path(sys.argv[2]).write_text('#include "sinks/profile/flame_page.h"\n'
                                 + definition("head", head) + definition("tail", tail))


if __name__ == "__main__":
    main()
