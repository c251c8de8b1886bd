"""The installed tree that this package lies in."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

# Not resolved: in a build tree this package is a link to its sources.
PREFIX = Path(os.path.abspath(__file__)).parents[2]


def variables() -> dict[str, str]:
    """What sourcing set_env.sh would set."""
    script = PREFIX / "set_env.sh"
    names = re.findall(r"^export (\w+)=", script.read_text(encoding="utf-8"), re.MULTILINE)
    show = 'source "$0" && for name; do printf "%s\\0" "${!name}"; done'
    values = subprocess.check_output(["/bin/bash", "-p", "-c", show, script, *names], stdin=subprocess.DEVNULL)
    return dict(zip(names, os.fsdecode(values).split("\0")))
