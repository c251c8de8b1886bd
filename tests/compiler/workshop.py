"""A folder in which a test runs opapi-cc and what it builds."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path


class Workshop(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="a folder's ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_here(self, *command, **environment):
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, errors="surrogateescape", env=os.environ | environment
        )

    def write(self, files):
        for name, content in files.items():
            (self.folder / name).write_bytes(content)

    def output_of_program(self, *arguments, **sources):
        result = self.compile(*arguments, **sources)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return self.run_here("./a.out").stdout

    def compile(self, *arguments, **sources):
        for name, text in sources.items():
            (self.folder / f"{name}.asc").write_text(text)
        return self.run_here(os.environ["OPAPI_CC"], *arguments)

    def assert_refused(self, result, words):
        self.assertEqual(result.returncode, 1)
        self.assertIn(words, result.stderr)
        self.assertNotIn("Traceback", result.stderr)
