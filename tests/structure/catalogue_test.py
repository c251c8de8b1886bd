"""The catalogue's syntax, what the generator makes of it, and its messages."""

import tempfile
import unittest
from pathlib import Path

from codegen import catalogue, generate
from codegen.catalogue import Accepted

BASE = """header aclnn_f.h
F(const aclTensor* x: f32 f16, const aclTensor* biasOptional: optional f32, bool fast, aclTensor* out: out f32 f16)
"""
NAMED = BASE.rstrip() + " -> Body\n"


def parse(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "family", "group.ops")
        path.parent.mkdir()
        path.write_text(text)
        return catalogue.parse_file(path, {})


def generated(text):
    files = generate.generate(parse(text))
    return files["op_host/family/group.ops.h"], files["wrappers/family.cpp"]


class Differences(unittest.TestCase):
    def test_a_difference_gives_what_the_whole_row_gives(self):
        rows = {
            "": "const aclTensor* x: f32 f16, const aclTensor* biasOptional: optional f32, bool fast, OUT",
            ", -biasOptional, -fast": "const aclTensor* x: f32 f16, OUT",
            ", -biasOptional, aclTensor* x: i8 rank<=2": "aclTensor* x: i8 rank<=2, bool fast, OUT",
            ", -biasOptional, +int a before x, +int b before x, +const aclScalar* c: optional f32": (
                "int a, int b, const aclTensor* x: f32 f16, bool fast, OUT, const aclScalar* c: optional f32"
            ),
        }
        for changes, whole in rows.items():
            with self.subTest(changes):
                whole = whole.replace("OUT", "aclTensor* out: out f32 f16")
                short, long = (generate.generate(parse(f"{BASE}G({it})")) for it in (f"like F{changes}", whole))
                self.assertEqual(short, long)

    def test_chips_and_the_body_are_inherited_but_a_call_is_not(self):
        rows = parse("A(int a) @950 -> Body\nB(like A)\nC(like B) @310p = D(a)\nD(like C)")
        self.assertEqual(
            [(op.chips, op.body, op.forward) for op in rows[1:]],
            [(("950",), "Body", None), (("310p",), "", "D(a)"), (("310p",), "", None)],
        )

    def test_the_status_on_other_chips_goes_with_the_chips(self):
        rows = parse("A(int a) @950 else ACLNN_ERR_INNER -> Body\nB(like A)\nC(like B) @910b")
        self.assertEqual([op.status_elsewhere for op in rows], ["ACLNN_ERR_INNER", "ACLNN_ERR_INNER", ""])


class Formats(unittest.TestCase):
    def test_a_statement_sets_the_tensors_below_it_and_a_parameter_may_differ(self):
        first, second = parse(
            "tensors anyformat rank<=16\nF(aclTensor* a, aclTensor* b: plain rank<=2, aclScalar* c)\n"
            "tensors plain\nG(aclTensor* a, aclTensor* b: anyformat)"
        )
        self.assertEqual(
            [(p.any_format, p.max_rank) for p in (*first.parameters, *second.parameters)],
            [(True, 16), (False, 2), (False, 8), (False, 8), (True, 8)],
        )

    def test_a_rule_must_name_formats_or_a_parameter(self):
        for rule, words in {"formats=nd|xy": "got 'nd|xy'", "format=b": "'b', which F lacks"}.items():
            with self.subTest(rule), self.assertRaises(catalogue.CatalogueError) as raised:
                parse(f"F(aclTensor* a: {rule})")
            self.assertIn(words, str(raised.exception))


class NamedArguments(unittest.TestCase):
    def test_versions_share_one_struct_and_one_function(self):
        header, wrappers = generated(
            NAMED + "FV3(like F, -x, +const aclTensor* input: f32 as=x, +const aclTensor* kvCacheRef: inout,\n"
            '    +int64_t blockSize: default=128, +char* layout: default="BSH", +const aclIntArray* sizes: omissible)'
        )
        for line in (
            "  Tensor x{};",
            "  std::optional<Tensor> bias{};",
            "  bool fast{};",
            "  std::optional<Tensor> kv_cache{};",
            "  int64_t block_size = 128;",
            '  std::string_view layout = "BSH";',
            "  std::optional<IntArray> sizes{};",
        ):
            self.assertIn(line, header.splitlines())
        functions = [line for line in header.splitlines() if line.startswith("void")]
        self.assertEqual(functions, ["void Body(Plan& plan, const BodyArguments& given);"])
        first, third = wrappers.split("kFV3Info{")
        self.assertIn("{.api_version = 1}", first)
        self.assertNotIn("block_size", first)
        self.assertIn("{.api_version = 3}", third)
        self.assertIn("named.x = read(plan, input_given, k_input);", third)
        self.assertIn("named.sizes->empty()) named.sizes.reset();", third)

    def test_the_public_header_does_not_show_them(self):
        plain, named = (generate.generate(parse(text))["include/aclnnop/aclnn_f.h"] for text in (BASE, NAMED))
        self.assertEqual(plain, named)


class Combinations(unittest.TestCase):
    TEXT = (
        NAMED + "takes plain(x: f32 f16@950, bias: optional f32, out: f32)\n"
        "takes biased(x: f16 rank>=2 rank<=3, bias: f32, out: f16) @910b\n"
        "FV2(like F, -biasOptional, const aclTensor* x: f16 i8) @950\n"
    )

    def test_each_version_keeps_what_its_parameters_allow(self):
        first, second = parse(self.TEXT)
        self.assertEqual(
            [(it.name, it.chips, it.tensors["x"]) for it in first.combinations],
            [
                ("plain", ("310p", "910b"), Accepted(("f32",), False)),
                ("plain", ("950",), Accepted(("f32", "f16"), False)),
                ("biased", ("910b",), Accepted(("f16",), False, 2, 3)),
            ],
        )
        [only] = second.combinations
        self.assertEqual(only.tensors, {"x": Accepted(("f16",), False), "out": Accepted(("f32",), False)})

    def test_a_tensor_that_only_others_name_must_be_null(self):
        [op] = parse(NAMED + "takes a(x: f32)\ntakes b(x: f16, bias: f32)")
        self.assertEqual(op.combinations[0].tensors, {"x": Accepted(("f32",), False), "biasOptional": Accepted()})

    def test_the_wrapper_checks_them_before_the_body(self):
        header, wrappers = generated(self.TEXT)
        self.assertIn("enum class Combination : uint8_t {kPlain, kBiased};", header)
        self.assertIn("{{false, true, false}, kTensors2}", wrappers)
        self.assertLess(wrappers.index('{"biasOptional", named.bias}'), wrappers.index("ops::Body("))


class Messages(unittest.TestCase):
    def test_a_fault_is_named_with_its_line(self):
        for start, text, message in (
            (BASE, "G(like H)", "'like' needs a row above it in the same file, got 'H'"),
            (BASE, "G(like F, -slow)", "F has no parameter 'slow'"),
            (BASE, "G(like F, int slow)", "F has no parameter 'slow'"),
            (BASE, "G(like F, +int a before y)", "F has no parameter 'y'"),
            (BASE, "G(like F, +int fast)", "G has two parameters for 'fast'"),
            (BASE, "G(like F, +slow)", "a parameter needs a type and a name, got 'slow'"),
            (BASE, "G(int a: default=1)", "which need a row with '->'"),
            (BASE, "G(aclTensor* a: rank<=n)", "'rank<=' needs a number, got 'n'"),
            (BASE, "G(aclTensor* a: f33)", "'f33' is neither a dtype nor a set"),
            (BASE, "G(int a) @910", "chips must be among"),
            (BASE, "G(int a) => Body", "expected 'dtypes'"),
            (BASE, "takes a(x: f32)", "'takes' must follow a row with '->'"),
            (NAMED, "G(like F, +int a: as=b as=c)", "'as=' may be given once"),
            (NAMED, "G(like F, +int a: as=fast)", "G has two parameters for 'a'"),
            (NAMED, "G(like F, +int slow)", "'slow' needs 'default=', because F lacks it"),
            (NAMED, "G(like F, int fast)", "'fast' is bool in F, but int here"),
            ("\nF(int a: default=1) -> Body\n", "G(int a: default=2) -> Body", "'a' has two defaults, 1 and 2"),
            (NAMED, "takes a(fast: bool)", "Body has no tensor 'fast'; it has bias, out, x"),
            (NAMED, "takes a(x: optional)", "a combination needs the dtypes of 'x'"),
            (NAMED, "takes a(x: i8)", "no version of Body has parameters that allow this combination"),
            ("\n\n", "F(aclTensor* x) -> Body\ntakes a(x: f32) @950", "F takes no combination on 310p"),
        ):
            with self.subTest(text), self.assertRaises(catalogue.CatalogueError) as caught:
                generated(start + text)
            self.assertIn("group.ops:3: ", str(caught.exception))
            self.assertIn(message, str(caught.exception))


if __name__ == "__main__":
    unittest.main()
