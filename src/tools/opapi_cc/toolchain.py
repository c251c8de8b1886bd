"""Runs g++ and binutils. No shell is involved, so every argument stays text."""

import os
import re
import shlex
import subprocess
import sys
import threading
from pathlib import Path

# A diagnostic starts with its context (`In function`, `In file included from`) or with its own line.
NEXT_DIAGNOSTIC = re.compile(r"^(?=In file included|\S.*: (?:In |At |warning: ))", re.MULTILINE)


class ToolFailed(Exception):
    """A tool ended with an error, whose text it carries."""


class Toolchain:
    def __init__(self, prefix: Path, verbose: bool) -> None:
        self.include = (prefix / "include").resolve()
        self.lib = prefix / "lib64"
        self.cxx = os.environ.get("OPAPI_CXX", "g++")
        # A build tree keeps its generated headers apart.
        roots = [root for root in (self.include, prefix / "generated" / "include") if root.is_dir()]
        folders = [root / below for root in roots for below in ("", "aclnn", "aclnnop", "op_common")]
        folders.append(self.include / "opapi" / "compiler")
        self.include_flags = [word for folder in folders for word in ("-isystem", str(folder))]
        self._verbose = verbose
        self._shown: set[str] = set()
        self._lock = threading.Lock()

    def library_flags(self) -> list[str]:
        names = [name for name in ("opapi", "nnopbase", "ascendcl") if (self.lib / f"lib{name}.so").exists()]
        search = ["-L", str(self.lib), "-Xlinker", "-rpath", "-Xlinker", str(self.lib)]
        return [*search, "-Wl,--as-needed", *(f"-l{name}" for name in names)]

    def run(self, *command: str | Path) -> None:
        if self._verbose:
            print(shlex.join(map(str, command)), file=sys.stderr)
        result = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace", check=False)
        if result.returncode != 0:
            raise ToolFailed(result.stderr or f"opapi-cc: error: {command[0]} ended with {result.returncode}\n")
        self._show_once(result.stderr)

    def _show_once(self, warnings: str) -> None:
        """A source is compiled up to three times, which would repeat each warning."""
        with self._lock:
            for warning in NEXT_DIAGNOSTIC.split(warnings):
                if warning not in self._shown:
                    self._shown.add(warning)
                    sys.stderr.write(warning)
