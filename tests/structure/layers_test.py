"""Which folder may include which. docs/internals/architecture.md gives each layer's job."""

import graphlib
import re
import unittest
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]

# What each layer may include, besides itself and the public headers.
MAY_INCLUDE = {
    "include": "",
    "src/base": "",
    "src/simd": "src/base",
    "src/runtime": "src/base",
    "src/aicpu": "src/base src/runtime",
    "src/aicore": "src/base src/simd src/runtime src/aicpu",
    "src/observe": "src/base src/runtime src/aicore",
    "src/executor": "src/base src/runtime src/aicore src/aicpu",
    "src/absent": "src/base src/runtime",
    "src/collective": "src/base src/runtime",
    "src/tools": "src/base src/runtime",
    "op_kernel": "src/base src/simd src/runtime src/aicore src/aicpu src/executor",
    "op_host": "src/base src/simd src/runtime src/aicore src/executor op_kernel",
    "src/aclop": "src/base src/runtime src/executor op_host",
    "src/custom": "src/base src/runtime src/executor op_host",
}


def folder_of(path):
    """A layer, or one family of op_host or op_kernel."""
    return path.parts[0] if path.parts[0] == "include" else "/".join(path.parts[:2])


def layer_of(path):
    return folder_of(path) if path.parts[0] == "src" else path.parts[0]


def sources():
    for top in ("include", "src", "op_host", "op_kernel"):
        for path in sorted((ROOT / top).rglob("*")):
            if path.suffix in (".h", ".cpp"):
                yield path.relative_to(ROOT), path.read_text(encoding="utf-8")


def private_includes():
    for source, text in sources():
        for name in re.findall(r'^#include "([^"]+)"', text, re.MULTILINE):
            # The header of a catalogue file is generated, and belongs to that file's family.
            for header in (Path("src") / name, Path(re.sub(r"\.ops\.h$", ".ops", name))):
                if (ROOT / header).is_file():
                    yield source, header


class Layers(unittest.TestCase):
    def test_dependencies_point_one_way(self):
        wrong = [
            f"{source} includes {header}"
            for source, header in private_includes()
            if layer_of(header) not in (layer_of(source), *MAY_INCLUDE[layer_of(source)].split())
        ]
        self.assertEqual(wrong, [])

    def test_no_folders_include_each_other(self):
        needs = defaultdict(set)
        for source, header in private_includes():
            needs[folder_of(source)] |= {folder_of(header)} - {folder_of(source)}
        order = list(graphlib.TopologicalSorter(needs).static_order())  # It names a cycle, if there is one.
        self.assertEqual(order[0], "src/base")

    def test_only_simd_folders_know_the_instruction_set(self):
        users = [path for path, text in sources() if re.search(r"#include [<\"]hwy/", text)]
        self.assertTrue(users)
        self.assertEqual([path for path in users if "simd" not in path.parts], [])

    def test_a_family_has_one_name(self):
        families = {top: {path.name for path in (ROOT / top).iterdir()} for top in ("op_host", "op_kernel")}
        self.assertLessEqual(families["op_kernel"], families["op_host"])


if __name__ == "__main__":
    unittest.main()
