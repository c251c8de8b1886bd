"""opapi-cc from the command line: what it builds, and how it tells of mistakes."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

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
GDB_SCRIPT = Path(__file__).resolve().parents[2] / "src/tools/opapi-gdb.py"


class Command(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="a folder's ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_here(self, *command, **environment):
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, env=os.environ | environment)

    def compile(self, *arguments, **sources):
        for name, text in sources.items():
            (self.folder / f"{name}.asc").write_text(text)
        return self.run_here(os.environ["OPAPI_CC"], *arguments)

    def assert_refused(self, result, words):
        self.assertEqual(result.returncode, 1)
        self.assertIn(words, result.stderr)
        self.assertNotIn("Traceback", result.stderr)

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

    def test_mistakes_of_the_language(self):
        self.assert_refused(
            self.compile("-c", "k.asc", k="\n__global__ __mix__(2, 2) void k() {}"), "k.asc:2: __mix__ takes"
        )
        self.assert_refused(self.compile("-c", "k.asc", k="void f() { k<<<1>>(); }"), "k.asc:1: a launch is written")

    def test_mistakes_of_the_command_line(self):
        self.assert_refused(self.compile(), "no input files")
        self.assert_refused(self.compile("absent.asc"), "absent.asc")
        self.assert_refused(self.compile("--npu-arch=dav-1", "k.asc"), "must be one of dav-2002, dav-2201, dav-3510")
        self.assert_refused(self.compile("k.asc", "-o"), "-o needs a value")


if __name__ == "__main__":
    unittest.main()
