"""opapi-cc from the command line: what it builds, and how it tells of mistakes."""

import os
import signal
import subprocess
import unittest
from pathlib import Path

from workshop import Workshop

KERNEL = """\
#include <cassert>
__global__ __vector__ void greet(int limit) {
  assert(block_idx < limit, "limit is %d", limit);
  AscendC::printf("block %d of %d has %f\\n", int(block_idx), __LINE__, half(1.5f));
}
void run(int limit) { greet<<<1, 0, nullptr>>>(limit); }
"""
MAIN = """\
#include "acl/acl.h"
void run(int limit);
int main(int count, char**) {
  aclInit(nullptr);
  aclrtSetDevice(0);
  run(2 - count);
  return aclrtSynchronizeDevice() != ACL_SUCCESS && fputs(aclGetRecentErrMsg(), stdout) >= 0;
}
"""
DEBUGGED = """\
#include "tikicpulib.h"
__global__ __vector__ void fill(bfloat16_t* out) {
  AscendC::LocalTensor<half> local(AscendC::TPosition::VECCALC, 64, 2);
  AscendC::GlobalTensor<bfloat16_t> global;
  global.SetGlobalBuffer(out);
  local.SetValue(0, 1.5), local.SetValue(1, -2), global.SetValue(0, 7);
}
int main() { return ICPU_RUN_KF(fill, 1, static_cast<bfloat16_t*>(AscendC::GmAlloc(2))); }
"""
GLOBALS = """\
#include <iostream>
#include <vector>
#include "tikicpulib.h"
struct Answer {
  __aicore__ Answer() { value = 42; }
  int value;
};
static const Answer direct, pointed_at;
const Answer* pointers[] = {&pointed_at, &direct};
template <int N> struct Holder { static inline const Answer member; };
static int table[2];
__attribute__((noinline)) static bool fill() { return table[1] = direct.value + 1; }
static const bool is_filled = fill();
std::vector<int> of_the_host{1, 2, 3};
#ifdef NOISY
static const int printed = std::puts("once");
#endif
__global__ __vector__ void k(int* out, int zero) {
  static const Answer local;
  out[0] = local.value;
#ifndef ONLY_LOCAL
  out[1] = direct.value, out[2] = pointers[zero]->value, out[3] = Holder<0>::member.value, out[4] = table[1];
#endif
}
int main() {
  auto* out = static_cast<int*>(AscendC::GmAlloc(20));
  ICPU_RUN_KF(k, 1, out, 0);
  for (int at = 0; at < 5; ++at) std::cout << out[at] << ' ';
}
"""
SIDES = """\
#include "tikicpulib.h"
#ifdef __NPU_HOST__
#include "of host.h"
#else
#include "of core.h"
#endif
__global__ __aicore__ void k(int* out) {
#ifdef __DAV_C220_CUBE__
  AscendC::LocalTensor<half> a(AscendC::TPosition::A2, 0, 256), b(AscendC::TPosition::B2, 0, 256);
  AscendC::LocalTensor<float> c(AscendC::TPosition::CO1, 0, 256);
  AscendC::Mmad(c, a, b, {16, 16, 16, 0, false, true});
  out[0] = SIDE;
#endif
}
int main() {
  auto* out = static_cast<int*>(AscendC::GmAlloc(4));
  ICPU_RUN_KF(k, 1, out);
  printf("%d %d", SIDE, out[0]);
}
"""
COUNTER = """\
struct Counter {
  __aicore__ Counter(int* out);
  __aicore__ void add() const;
  int* slot;
};
extern "C" __aicore__ int chip();
"""
CALLED = """
__aicore__ Counter::Counter(int* out) : slot(out + (g_coreType == AscendC::AIC ? 0 : 1)) {}
__aicore__ void Counter::add() const { *slot += g_coreType + chip(); }
#ifdef __NPU_ARCH__
__aicore__ int chip() { return __NPU_ARCH__; }
#else
__aicore__ int chip() { return 0; }
#endif
"""
CALLING = """
#include "tikicpulib.h"
__global__ __mix__(1, 1) void k(int* out) { Counter(out).add(); }
int main() {
  auto* out = static_cast<int*>(AscendC::GmAlloc(8));
  ICPU_RUN_KF(k, 1, out);
  printf("%d %d", out[0], out[1]);
}
"""
GDB_SCRIPT = Path(__file__).resolve().parents[2] / "src/tools/opapi-gdb.py"


class Command(Workshop):
    def test_a_library_for_one_chip(self):
        self.assertEqual(
            self.compile("-lib", "-g", "--npu-arch=dav-2201", "k.asc", "-o", "libk.a", k=KERNEL).stderr, ""
        )
        self.assertEqual(self.compile("m.asc", "-L.", "-lk", m=MAIN).stderr, "")
        self.assertEqual(self.run_here("./a.out").stdout, "block 0 of 4 has 1.500000\n")

        failed = self.run_here("./a.out", "with a limit of 0")
        self.assertEqual(failed.returncode, 1)
        self.assertRegex(failed.stdout, r"kernel greet: .*k\.asc:3.*limit is 0")
        self.assertIn("built with --npu-arch=dav-2201", self.run_here("./a.out", OPAPI_SOC="Ascend950").stdout)
        self.assertRegex(self.run_here("objdump", "--dwarf=decodedline", "a.out").stdout, r"k\.asc +4 +0x")

    def test_gdb_stops_on_the_users_line_and_shows_tensors(self):
        self.assertEqual(self.compile("-g", "k.asc", k=DEBUGGED).stderr, "")
        commands = ["break k.asc:7", "run", "print $values(local)", "print $values(global, 1)", "backtrace"]
        shown = self.run_here("gdb", "-batch", "-nx", "-x", GDB_SCRIPT, *(f"-ex={each}" for each in commands), "a.out")
        self.assertIn("$1 = {1.5, -2}\n$2 = {7}\n", shown.stdout, shown.stderr)
        self.assertNotIn("??", shown.stdout)

    def test_a_package_of_operators_installs_and_runs(self):
        toolkit = Path(os.environ["OPAPI_CC"]).parents[1]
        for command in (
            ("cmake", "-GNinja", Path(__file__).parent / "package", f"-DCMAKE_PREFIX_PATH={toolkit}"),
            ("ninja", "binary", "package"),
            ("sh", "-c", "./custom_opp_*.run --install-path='to here'"),
        ):
            result = self.run_here(*command)
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        installed = "to here/vendors/acme/op_api"
        flags = f"-I{installed}/include", f"-L{installed}/lib", "-lcust_opapi"
        self.assertEqual(self.compile(Path(__file__).parent / "package/main.cpp", *flags).stderr, "")
        ran = self.run_here("bash", "-c", "source 'to here/vendors/acme/bin/set_env.bash' && ./a.out")
        self.assertEqual(ran.stdout, "42\n", ran.stderr)

    def test_what_is_missing_fails_on_the_users_line(self):
        source = "__global__ __aicore__ void k() {\n\n  AscendC::MicroAPI::RegTensor<float> r;\n}\n"
        self.assert_refused(self.compile("-c", "k.asc", k=source), "k.asc:3:")
        self.assertFalse((self.folder / "k.o").exists())

    def test_the_host_overlooks_another_chips_branch(self):
        source = """\
#if __NPU_ARCH__ == 2201
__aicore__ inline void work() {}
#else
__simd_vf__ inline void work() { AscendC::Reg::MaskReg mask; }
#endif
__global__ __vector__ void k() { work(); }
"""
        self.assertEqual(self.compile("-c", "k.asc", k=source).stderr, "")
        self.assert_refused(self.compile("-c", "--npu-arch=dav-3510", "k.asc"), "k.asc:4:")

    def test_a_kernel_sees_globals_constructed(self):
        for level in ("-O2", "-O0"):
            self.assertEqual(self.output_of_program(level, "k.asc", k=GLOBALS), "42 42 42 42 43 ")

    def test_the_hosts_initialisers_never_run_twice(self):
        self.assertEqual(self.output_of_program("-DNOISY", "-DONLY_LOCAL", "k.asc", k=GLOBALS), "once\n42 0 0 0 0 ")
        self.assert_refused(self.compile("-c", "-DNOISY", "k.asc"), "k.asc: k uses 'pointed_at'")

    def test_each_side_has_its_own_branches_options_and_headers(self):
        self.write({"of host.h": b"", "of core.h": b""})
        flags = "-Xhost-start", "-DSIDE=1", "-Xhost-end", "-Xaicore-start", "-DSIDE=2", "-Xaicore-end", "-MMD"
        self.assertEqual(self.output_of_program(*flags, "k.asc", k=SIDES), "1 2")
        self.assertRegex((self.folder / "k.d").read_text(), r"(?s)^k\.o: k\.asc of\\ core\.h.*of\\ host\.h")

    def test_a_function_of_another_source_is_compiled_for_the_calling_core(self):
        self.assertEqual(self.compile("-dc", "a.asc", "b.asc", a=COUNTER + CALLED, b=COUNTER + CALLING).stderr, "")
        self.assertEqual(self.output_of_program("a.o", "b.o"), "2202 2203")
        self.assert_refused(self.compile("-c", "b.asc"), "which this source does not define; compile it and the source")

    def test_encodings_response_files_and_options_with_values(self):
        source = '\ufeff#include "tikicpulib.h"\r\n__glo\\\r\nbal__ void k() { AscendC::printf(WORDS); }\r\n'.encode()
        source += '// 中文\r\nint seven();\r\nint main() { ICPU_RUN_KF(k, 1); printf("%d", seven()); }'.encode("gbk")
        self.write({'a "quoted" name.asc': source, "seven.c": b"int seven() { return SEVEN; }"})
        self.write({"outer": b"@inner -z now -u main -Xassembler --noexecstack -Xpreprocessor -DSEVEN=7 -P -C"})
        self.write({"inner": """--define-macro 'WORDS="它\\'s "'\r\n-isystem 目录""".encode("gbk")})
        printed = self.output_of_program("@outer", 'a "quoted" name.asc', "seven.c")
        self.assertEqual(os.fsencode(printed), "它's 7".encode("gbk"))

    def test_a_library_takes_only_the_objects_of_its_command_line(self):
        self.write({"one.c": b"int one() { return 1; }"})
        self.assertEqual(self.compile("-lib", "-L", ".", "one.c", "-o", "-lib.a").stderr, "")
        self.assertRegex(self.run_here("ar", "t", "./-lib.a").stdout, r"^one\.\d\.o\n$")

    def test_an_output_that_is_a_link_stays_one(self):
        (self.folder / "link").symlink_to("k.d")
        self.write({"k.d": b"", "k.c": b""})
        self.assertEqual(self.compile("-c", "-MMD", "-MF", "link", "k.c").stderr, "")
        self.assertEqual((self.folder / "k.d").read_text(), "k.o: k.c\n")

    def test_preprocessing_to_standard_output(self):
        self.assertIn("#define ONE 1", self.compile("-E", "-dM", "k.asc", "-o", "-", k="#define ONE 1").stdout)

    def test_a_signal_ends_the_tools_and_leaves_nothing_behind(self):
        self.write({"k.asc": b"", "slow": b"#!/bin/sh\necho started\nexec sleep 90"})
        (self.folder / "slow").chmod(0o755)
        (self.folder / "tmp").mkdir()
        for number in (signal.SIGINT, signal.SIGTERM):
            process = subprocess.Popen(
                [os.environ["OPAPI_CC"], "-c", "k.asc"],
                cwd=self.folder,
                env=os.environ | {"OPAPI_CXX": "./slow", "TMPDIR": str(self.folder / "tmp")},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            process.stdout.readline()
            process.send_signal(number)
            self.assertEqual((*process.communicate(timeout=60), process.returncode), (b"", b"", -number))
            self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_mistakes_of_the_language(self):
        self.assert_refused(
            self.compile("-c", "k.asc", k="\n__global__ __mix__(2, 2) void k() {}"), "k.asc:2: __mix__ takes"
        )
        self.assert_refused(self.compile("-c", "k.asc", k="void f() { k<<<1>>(); }"), "k.asc:1: a launch is written")
        self.assert_refused(self.compile("-c", "k.asc", k="__global__ int x = f();"), "k.asc:1: __global__ must")

    def test_mistakes_of_the_command_line(self):
        self.assert_refused(self.compile(), "no input files")
        self.assert_refused(self.compile("absent.asc"), "absent.asc")
        self.assert_refused(
            self.compile("--npu-arch=dav-1", "k.asc"), "must be one of dav-2002, dav-2201, dav-3002, dav-3510"
        )
        self.assert_refused(self.compile("k.asc", "-o"), "-o needs a value")

    def test_a_bad_file_gets_one_line(self):
        self.write({"k.asc": b"", "quote": b"-O2\n-DNAME=it's", "loop": b"@./loop", "wide": "-O2".encode("utf-16")})
        for arguments, message in (
            (["@quote"], "quote:2: this ' is not closed"),
            (["@loop"], "loop: this response file names itself"),
            (["@wide"], "wide: a response file cannot hold a null byte; is it in UTF-16?"),
            (["@."], ".: Is a directory"),
            (["@absent"], "@absent: No such file or directory"),
            (["-o", "./k.asc"], "k.asc is both an input and an output"),
            (["-o", "-"], "-o needs the name of a file, got '-'"),
            (["-o", "absent/k.o"], "cannot write absent/k.o: No such file or directory"),
        ):
            result = self.compile("-c", "k.asc", *arguments)
            self.assertEqual((result.returncode, result.stderr), (1, f"opapi-cc: error: {message}\n"))
        self.assert_refused(self.run_here(os.environ["OPAPI_CC"], "k.asc", OPAPI_CXX="./none"), "cannot run ./none")


if __name__ == "__main__":
    unittest.main()
