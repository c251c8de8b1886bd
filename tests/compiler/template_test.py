"""Projects that start from CANN's templates, built against the build tree as their own scripts would build them."""

import json
import os
import unittest
from pathlib import Path

from workshop import Workshop

HERE = Path(__file__).parent
TOOLKIT = Path(os.environ["OPAPI_CC"]).parents[1]
MIB = 1 << 20
OLD_STYLE = """\
#include "acl/acl.h"
__global__ __aicore__ void show() { AscendC::printf("%d\\n", __CCE_AICORE__); }
int main() {
  aclInit(nullptr);
  aclrtSetDevice(0);
  puts(aclrtGetSocName());
  show<<<1, nullptr, nullptr>>>();
  return aclrtSynchronizeDevice();
}
"""


class Templates(Workshop):
    def shell(self, script, **environment):
        """With no more than the toolkit's path."""
        prologue = 'set -eu; source "$0/bin/setenv.bash"; '
        return self.run_here("bash", "-c", prologue + script, TOOLKIT, HERE, **{"OPAPI_SOC": ""} | environment)

    def output_of(self, script, **environment):
        result = self.shell(script, **environment)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def configure(self, mode, chip):
        settings = f'-DRUN_MODE={mode} -DSOC_VERSION={chip} -DASCEND_CANN_PACKAGE_PATH="$0"'
        return f'cmake -GNinja -S "$1/template" -B . {settings}'

    def test_npu_mode(self):
        self.output_of(f"{self.configure('npu', 'ascend310p1')}; ninja")
        self.assertEqual(self.output_of("./main"), f"Ascend310P1\n16 3 {2 * MIB}\n22 1 {2 * MIB}\n")
        self.assertIn("Ascend310P3\n16 3", self.output_of("msprof op --output=x ./main", OPAPI_SOC="Ascend310P3"))
        self.assertIn("rebuild it or set OPAPI_SOC", self.shell("./main", OPAPI_SOC="Ascend910B1").stderr)

    def test_cpu_mode_has_mixed_blocks_until_it_is_told_otherwise(self):
        self.output_of(f"{self.configure('cpu', 'Ascend910_9391')}; ninja")
        self.assertEqual(self.output_of("./main"), "Ascend910_9391\n16 6 0\n22 3 0\n")
        self.assertEqual(self.output_of("./main", OPAPI_SOC="Ascend310B4"), "Ascend310B4\n16 3 0\n22 3 0\n")

    def test_an_unknown_chip_is_refused(self):
        self.assert_refused(self.shell(self.configure("npu", "Ascend910A")), "SOC_VERSION must be one of")

    def test_ccec(self):
        self.write({"old.cpp": OLD_STYLE.encode()})
        self.output_of(
            "ccec -xcce --cce-aicore-arch=dav-m300 --cce-auto-sync -mllvm -cce-aicore-addr-transform -c old.cpp;"
            '"$0/compiler/ccec_compiler/bin/ccec" --cce-fatobj-link --cce-build-static-lib old.o -o libold.a;'
            'ccec --cce-fatobj-link libold.a -L"$0/runtime/lib64" -lruntime_camodel'
        )
        self.assertEqual(self.output_of("./a.out"), "Ascend310B1\n300\n")

    def test_an_msopgen_project_is_told_how_to_build_and_runs_on_its_chip(self):
        for name in ("op_host", "op_kernel"):
            (self.folder / name).mkdir()
        host = (HERE / "package/host.cpp").read_text().replace("ascend910b", "ascend310b").replace("BLOCKS", "1")
        variables = {"ASCEND_COMPUTE_UNIT": {"value": "ascend910;ascend310b"}, "vendor_name": {"value": "acme"}}
        self.write(
            {
                "op_host/answer.cpp": host.encode(),
                "op_kernel/answer.cpp": (HERE / "package/kernel.cpp").read_bytes(),
                "op_kernel/CMakeLists.txt": b"add_ops_compile_options(ALL OPTIONS -DFOR_ALL=6 -include cfloat)\n"
                b"add_ops_compile_options(Answer OPTIONS -DFOR_ONE=7)\n",
                "CMakePresets.json": json.dumps({"configurePresets": [{"cacheVariables": variables}]}).encode(),
            }
        )
        advice = 'cmake -P "$ASCEND_HOME_PATH/share/opapi/msopgen/build.cmake"'
        own_build = self.shell('c++ -std=c++11 -fsyntax-only -I"$0/include" op_host/answer.cpp')
        self.assert_refused(own_build, advice)
        self.assertEqual(own_build.stderr.count("error:"), 1)
        self.assert_refused(self.shell('"$0/toolkit/tools/opbuild/op_build" a b'), advice)

        self.output_of(f"{advice}; build_out/custom_opp_*.run --install-path=.", CMAKE_GENERATOR="Ninja")
        script = (
            "source vendors/acme/bin/set_env.bash; api=vendors/acme/op_api;"
            'c++ "$1/package/main.cpp" -I"$0/include" -I$api/include -L$api/lib -L"$0/acllib/lib64/stub"'
            " -lcust_opapi -lnnopbase -lascendcl; ./a.out"
        )
        self.assertEqual(self.output_of(script), "42\n")


if __name__ == "__main__":
    unittest.main()
