"""The examples in the manual."""

import os
import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    """Those on the sample data. The others are about clusters and buckets that only a reader has."""
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(kind, code) for kind, code in blocks if re.search(r"""[\s"']demo/|\bjobs/\S+\.toml""", code)]


def commands(code):
    """The arguments of each call of daskeval, with the exit status that its comment gives, or else 0."""
    for line in code.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if os.path.basename(program) == "daskeval":
            status = re.search(r"# exits (\d)", line)
            yield arguments, int(status[1]) if status else 0
