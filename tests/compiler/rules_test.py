"""What the vendor's compiler refuses is refused, and what it takes is taken."""

import os
import re
import unittest
from pathlib import Path

from workshop import Workshop

TENSORS = """\
#include "kernel_operator.h"
using namespace AscendC;
__global__ __vector__ void k(__gm__ float* memory) {
  LocalTensor<float> f; LocalTensor<half> h; LocalTensor<bfloat16_t> bf; LocalTensor<int8_t> i8;
  LocalTensor<int32_t> i32; LocalTensor<int64_t> i64; LocalTensor<uint8_t> u8; GlobalTensor<float> gm;
"""
FLOATS, NUMBERS, NOTHING = "half, float$", "half, float, int16_t, int32_t$", "nothing: that chip lacks the call"
# Each call with what its chip takes instead, from the vendor's page.
REFUSED = {
    ("dav-2201", "910B"): [
        ("Add(bf, bf, bf, 8)", NUMBERS),
        ("Add(i8, i8, i8, 8)", NUMBERS),
        ("Add(i64, i64, i64, 8)", NUMBERS),
        ("Muls(bf, bf, bfloat16_t(2.0F), 8)", NUMBERS),
        ("Max(i64, i64, i64, 8)", NUMBERS),
        ("Exp(bf, bf, 8)", FLOATS),
        ("Relu(bf, bf, 8)", "half, float, int32_t$"),
        ("Div(i32, i32, i32, 8)", FLOATS),
        ("Abs(i32, i32, 8)", FLOATS),
        ("ShiftRight(i64, i64, 1, 8)", "int16_t, uint16_t, int32_t, uint32_t$"),
        ("And(i32, i32, i32, 64, 1, {})", "int16_t, uint16_t; with a count also"),
        ("Duplicate(i8, 1, 8)", "half, bfloat16_t, float, int16_t"),
        ("ReduceSum(i32, i32, i32, 8)", FLOATS),
        ("ReduceMax(i32, i32, i32, 8)", FLOATS),
        ("Select(i32, u8, i32, i32, SELMODE::VSEL_CMPMASK_SPR, 8)", FLOATS),
        ("Compare(u8, bf, bf, CMPMODE::EQ, 128)", r"half, float, int32_t \(EQ\)$"),
        ("Cast(i8, f, RoundMode::CAST_RINT, 8)", "float to half, float to bfloat16_t"),
        ("Cast(f, i8, RoundMode::CAST_NONE, 8)", ".* int8_t to half"),
        ("Cast(bf, h, RoundMode::CAST_RINT, 8)", ".* half to float"),
        ("Subs(f, f, 2.0F, 64)", NOTHING),
        ("Divs(f, f, 2.0F, 64)", NOTHING),
        ("Neg(f, f, 64)", NOTHING),
        ("AbsSub(f, f, f, 64)", NOTHING),
        ("ExpSub(f, f, f, 64)", NOTHING),
        ("Prelu(f, f, f, 64)", NOTHING),
        ("DataCopyPad<float, PaddingMode::Compact>(gm, f, DataCopyExtParams{})", NOTHING),
        ("Sigmoid(bf, bf, 8)", FLOATS),
        ("Xor(i32, i32, i32)", "int16_t, uint16_t$"),
    ],
    ("dav-3510", "950"): [
        ("Exp(bf, bf, 8)", FLOATS),
        ("Add(i64, i64, i64, 32, 1, {})", ".*; with a count also int8_t, uint8_t, int64_t, uint64_t$"),
    ],
    ("dav-2002", "310P"): [("Compare(u8, i32, i32, CMPMODE::EQ, 64)", FLOATS)],
}
# The vendor's compiler takes these, so real kernels have them in branches that never run.
COMPILED = """\
  if (memory == nullptr) {
    Brcb(i8, i8, 1, {}), Scatter(f, f, i32.ReinterpretCast<uint32_t>(), 0, 8), Cast(f, h, RoundMode::CAST_RINT, 8);
    Cast(i8, h.ReinterpretCast<int16_t>(), RoundMode::CAST_NONE, 8), Compare(u8, i32, i32, CMPMODE::LT, 64);
  }
}
"""
LANGUAGE = """\
#include "tikicpulib.h"
#include "lib/matmul_intf.h"
#undef __aicore__
#define __aicore__ [aicore]
int Twice(int x) { return 2 * x; }
int early() { return Twice(1); }
__aicore__ int Twice(int y) { return 20 * y; }
template <typename U> __aicore__ inline U Thrice(const U& x) { return 30 * x; }
template <class T> inline T Thrice(const T& x) { return 3 * x; }
constexpr int one() { return 1; }
struct S {
  __aicore__ S() {}
  __aicore__ int declared();
  void (*callback)(const void*){nullptr};
  S* (*make)(int){};
 public:
  __aicore__ S(int) {}
};
int S::declared() { return one(); }
namespace AscendC {
__aicore__ inline int rounded(int n) { return CeilDiv(n, 2) + CeilAlign(n, 16u); }
}
__global__ __vector__ void k(__gm__ int* out) {
  AscendC::LocalTensor<float> t(AscendC::TPosition::VECCALC, 0, 8);
  Duplicate<float>(t, 1, 8);
  ReduceSum<float>(t, t, t, 8);
  __gm__ int* same = out + 1;
  __ubuf__ float* local = (__ubuf__ float*)t.GetPhyAddr();
  out[0] = Twice(1) + Thrice(10), same[0] = *local + S().declared(), out[2] = AscendC::rounded(5);
}
int main() {
  auto* out = static_cast<int*>(AscendC::GmAlloc(12));
  ICPU_RUN_KF(k, 1, out);
  printf("%d %d %d %d", early() + Thrice(10), out[0], out[1], out[2]);
}
"""
HALVES = """\
#include "ascendc/half_scalars.h"
half on_host(half a) { return a * a; }
constexpr float kSum = half(1) + half(2);
__global__ __vector__ void k(__gm__ half* h) {
  STATEMENT;
}
int main(int count, char**) { return on_host(count); }
"""
FOR_GXX = """\
#define GET_TILING_DATA(name, tiling) int name = 0
#include "kernel_operator.h"
float root(float value) {
  GET_TILING_DATA(zero, nullptr);
  return sqrt(value) + zero;
}
"""


class Rules(Workshop):
    def test_a_type_that_the_chip_lacks_is_an_error_on_its_line(self):
        for (arch, chip), rows in REFUSED.items():
            source = TENSORS + "".join(f"  {call};\n" for call, _ in rows) + "}\n"
            errors = self.compile("-c", f"--npu-arch={arch}", "k.asc", k=source).stderr
            found = dict(re.findall(r"k\.asc:(\d+):\d+: +required from here(?s:.*?)assertion failed: (.*)", errors))
            for line, (call, takes) in enumerate(rows, TENSORS.count("\n") + 1):
                name = re.match(r"\w+", call)[0]
                self.assertRegex(found.get(str(line), "no error"), f"^On the {chip}, {name}.* takes {takes}", call)

    def test_what_only_the_chip_refuses_compiles(self):
        source = TENSORS + COMPILED
        self.assertEqual(self.compile("-c", "-O0", "--npu-arch=dav-2201", "k.asc", k=source).stderr, "")

    def test_what_a_core_cannot_do(self):
        for source, message in (
            (
                "\ninline int helper() { return 1; }\n__aicore__ int step() { return helper(); }\n"
                "__global__ __vector__ void k(int* out) { *out = step(); }",
                "k.asc:2: the kernel k calls the host function helper",
            ),
            (
                "struct S { int size() const { return 1; } };\n"
                "__global__ __vector__ void k(int* out) { *out = S().size(); }",
                "k.asc:1: the kernel k calls the host function size",
            ),
            ("int far();\n__global__ __vector__ void k(int* out) { *out = far(); }", "calls the host function far"),
            (
                "#include <vector>\n__global__ __vector__ void k(int* out) { *out = std::vector<int>(4, 1)[2]; }",
                "the kernel k allocates memory",
            ),
            (
                "__global__ __vector__ void k(__gm__ float* x) {\n  __ubuf__ float* p = x + 1;\n}",
                "k.asc:2: the __ubuf__ pointer p cannot take a __gm__ address",
            ),
            (
                "__aicore__ void f(__ubuf__ uint8_t* p, GM_ADDR x) {\n\n  p = x;\n}\n__global__ __vector__ void k() {}",
                "k.asc:3: the __ubuf__ pointer p cannot take a __gm__ address",
            ),
        ):
            self.assert_refused(self.compile("-c", "k.asc", k=source), message)

    def test_the_910b_has_no_scalar_arithmetic_in_half(self):
        def build(arch, statement):
            return self.compile("-c", "-O0", f"--npu-arch={arch}", "k.asc", k=HALVES.replace("STATEMENT", statement))

        for statement in ("h[2] = h[0] + h[1]", "h[2] /= h[0]"):
            self.assert_refused(
                build("dav-2201", statement), "the kernel k computes with two half scalars, near k.asc:5"
            )
        self.assertEqual(build("dav-2201", "h[2] = float(h[0]) * float(h[1]) + kSum").stderr, "")
        self.assertEqual(build("dav-3510", "h[2] = h[0] + h[1]").stderr, "")

    def test_what_the_vendors_language_has(self):
        self.assertEqual(self.output_of_program("-O0", "k.asc", k=LANGUAGE), "32 320 9 19")

    def test_a_source_of_kernels_alone_is_always_read_with_the_chips_macros(self):
        source = '#if __CCE_AICORE__ != 220\n#include "for_950.h"\n#endif\n__global__ __vector__ void k() {}'
        self.assertEqual(self.compile("-c", "--cce-aicore-only", "k.asc", k=source).stderr, "")

    def test_a_unit_test_of_a_kernel_builds_with_gxx(self):
        self.write({"k.cpp": FOR_GXX.encode()})
        include = Path(os.environ["OPAPI_CC"]).parents[1] / "include"
        self.assertEqual(self.run_here("g++", "-std=c++17", "-fsyntax-only", "-isystem", include, "k.cpp").stderr, "")


if __name__ == "__main__":
    unittest.main()
