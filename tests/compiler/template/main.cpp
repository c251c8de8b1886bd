#include <cstdio>

#include "acl/acl.h"
#include "tiling.h"

void print(const Report& seen) { std::printf("%ld %ld %ld\n", seen.scaled, seen.vector_cores, seen.workspace_offset); }

#ifdef ASCENDC_CPU_DEBUG
#include "tikicpulib.h"

extern "C" void report(Report* out, uint64_t given, uint8_t* workspace, Tiling tiling);

int main() {
  auto* out = static_cast<Report*>(AscendC::GmAlloc(sizeof(Report)));
  auto* workspace = static_cast<uint8_t*>(AscendC::GmAlloc(32));
  Report seen{};
  std::puts(aclrtGetSocName());
  for (int value : {5, 7}) {
    ICPU_RUN_KF(report, 3, out, reinterpret_cast<uint64_t>(workspace), workspace, Tiling{value});
    memcpy_s(&seen, sizeof(seen), out, sizeof(Report));
    print(seen);
    AscendC::SetKernelMode(KernelMode::AIV_MODE);
  }
}
#else
#include "aclrtlaunch_report.h"

uint32_t report_do(void* out, void* workspace, Tiling* tiling);

int print_from_device(void* out) {
  Report seen{};
  if (const aclError status = aclrtSynchronizeDevice()) return status;
  aclrtMemcpy(&seen, sizeof(seen), out, sizeof(seen), ACL_MEMCPY_DEVICE_TO_HOST);
  print(seen);
  return 0;
}

int main() {
  aclInit(nullptr);
  aclrtSetDevice(0);
  std::puts(aclrtGetSocName());
  void* out = nullptr;
  void* workspace = nullptr;
  aclrtMalloc(&out, sizeof(Report), ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMalloc(&workspace, 17 << 20, ACL_MEM_MALLOC_HUGE_FIRST);
  const auto given = reinterpret_cast<uint64_t>(workspace);

  Tiling tiling{5};
  if (ACLRT_LAUNCH_KERNEL(report)(3, nullptr, out, given, workspace, &tiling) != 0) return 1;
  tiling.value = 7;  // The launch has its own copy.
  if (print_from_device(out) != 0 || report_do(out, workspace, &tiling) != 0 || print_from_device(out) != 0) return 1;
  int no_stream = 0;
  if (ACLRT_LAUNCH_KERNEL(report)(1, &no_stream, out, given, workspace, &tiling) == 0) return 1;

  aclrtBinHandle binary = nullptr;
  aclrtFuncHandle stop = nullptr;
  aclrtBinaryLoadFromFile("out/fatbin/loaded/loaded.o", nullptr, &binary);
  aclrtBinaryGetFunction(binary, "stop", &stop);
  aclrtLaunchKernelWithArgsArray(stop, 1, nullptr, nullptr, nullptr);
  return aclrtSynchronizeDevice() != ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;
}
#endif
