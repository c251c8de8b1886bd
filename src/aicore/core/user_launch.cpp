// Launches of users' kernels: `<<<>>>` and ICPU_RUN_KF.
#include "aicore/core/user_launch.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "acl/acl_base.h"
#include "aicore/core/debug_workspace.h"
#include "aicore/core/gang.h"
#include "aicore/core/launch.h"
#include "base/error.h"
#include "opapi/kernel_launch.h"
#include "opapi/launcher.h"
#include "runtime/boundary.h"
#include "runtime/config/environment.h"
#include "runtime/device/capabilities.h"
#include "runtime/device/chip.h"
#include "runtime/float_mode.h"
#include "runtime/observation/observer.h"
#include "runtime/stream/stream.h"
#include "tikicpulib.h"

namespace opapi::aicore {
namespace {

using observe::HostMemory;

constexpr int64_t kMostBlocks = 65535;
constexpr size_t kGmAlignment = 512;

thread_local PendingLaunch* pending = nullptr;
thread_local int32_t launch_status = 0;
thread_local bool is_debugging = false;
std::atomic<uint64_t> debug_tiling_key{0};
std::atomic<std::optional<KernelMode>> debug_mode;

void check_blocks(int64_t blocks) {
  check(blocks >= 1 && blocks <= kMostBlocks, ACL_ERROR_RT_PARAM_INVALID, "the number of blocks must be 1 to ",
        kMostBlocks, ", got ", blocks);
}

void run_blocks(const PendingLaunch::Now& now, const BlockShape& shape, bool has_auto_sync, FunctionRef<void()> on_cube,
                FunctionRef<void()> on_vector) {
  check_blocks(now.blocks);
  Gang::catch_runaways();
  const Grid grid{.cores = shape.vectors == 0 ? CoreKind::kCube : CoreKind::kVector,
                  .blocks = now.blocks,
                  .tiling_key = now.tiling_key,
                  .synchronises = true,
                  .system_workspace = now.system_workspace,
                  .has_auto_sync = has_auto_sync};
  if (shape.cubes == 0 || shape.vectors == 0) return launch(grid, shape.cubes == 0 ? on_vector : on_cube);
  launch_mixed(grid, static_cast<int>(shape.vectors), on_cube, on_vector);
}

void run_checked(const char* name, HostMemory host_memory, const PendingLaunch::Now& now, const BlockShape& shape,
                 bool has_auto_sync, FunctionRef<void()> on_cube, FunctionRef<void()> on_vector) {
  if (!observe::checking()) return run_blocks(now, shape, has_auto_sync, on_cube, on_vector);
  observe::observers().watch_cores(name, host_memory, [&](observe::Observer::RunOnCore watch) {
    run_blocks(
        now, shape, has_auto_sync, [&] { watch(on_cube); }, [&] { watch(on_vector); });
  });
}

void run_kernel(const CompiledKernel& kernel, const KernelArguments& arguments, const PendingLaunch::Now& now,
                HostMemory host_memory) {
  check_chip(kernel);
  const BlockShape* shape = std::find_if(kernel.shapes, kernel.shapes + kernel.shape_count - 1,
                                         [&](const BlockShape& each) { return each.tiling_key == now.tiling_key; });
  check(shape->cubes + shape->vectors > 0, ACL_ERROR_RT_PARAM_INVALID,
        "the tiling key must be one that a TILING_KEY_IS of the kernel names, got ", now.tiling_key);
  run_checked(
      kernel.name, host_memory, now, *shape, kernel.lacks_auto_sync == 0, [&] { arguments.pass_to(kernel.on_cube); },
      [&] { arguments.pass_to(kernel.on_vector); });
}

class KernelTask final : public runtime::Task {
 public:
  KernelTask(const CompiledKernel& kernel, const KernelArguments& arguments, const PendingLaunch::Now& grid)
      : kernel_(kernel), arguments_(arguments), grid_(grid) {}

  void run() const override {
    try {
      run_kernel(kernel_, arguments_, grid_, HostMemory::kForbidden);
    } catch (const Error& error) {
      fail(error.status(), "kernel ", kernel_.name, ": ", error.what());
    }
  }

  void describe(observe::Description& description) const override {
    description = {.name = kernel_.name, .kind = observe::Description::kKernel};
  }

  bool may_block() const override { return true; }  // It may poll device memory.

  std::unique_ptr<Task> clone() const override {
    std::unique_ptr<KernelArguments> copy(arguments_.clone());
    auto task = std::make_unique<KernelTask>(kernel_, *copy, grid_);
    task->owned_ = std::move(copy);
    return task;
  }

 private:
  const CompiledKernel& kernel_;
  const KernelArguments& arguments_;
  PendingLaunch::Now grid_;
  std::unique_ptr<KernelArguments> owned_;
};

uint8_t* allocate_debug_workspace() {
  static auto* const workspace = static_cast<uint8_t*>(AscendC::GmAlloc(chip().system_workspace_bytes));
  debug_workspace = workspace;
  return workspace;
}

BlockShape shape_of(KernelMode mode) {
  switch (capabilities().core.has_separate_cube_cores ? mode : KernelMode::AIV_MODE) {
    case KernelMode::MIX_MODE: return {.cubes = 1, .vectors = 2};
    case KernelMode::MIX_AIC_1_1: return {.cubes = 1, .vectors = 1};
    case KernelMode::AIC_MODE: return {.cubes = 1, .vectors = 0};
    default: return {.cubes = 0, .vectors = 1};
  }
}

}  // namespace

void check_chip(const CompiledKernel& kernel) {
  const Chip& target = chip();
  check(kernel.npu_arch == 0 || std::cmp_equal(kernel.npu_arch, target.npu_arch), ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
        "it was built with --npu-arch=dav-", kernel.npu_arch, ", but the chip is ", target.name, " (dav-",
        target.npu_arch, "); rebuild it or set OPAPI_SOC");
}

void submit_kernel(const CompiledKernel& kernel, const KernelArguments& arguments, int64_t blocks, void* stream) {
  check_blocks(blocks);
  runtime::submit(stream, KernelTask(kernel, arguments, {.blocks = blocks}));
}

PendingLaunch::PendingLaunch(const Now& now) : grid_(now), outer_(std::exchange(pending, this)) {}

PendingLaunch::PendingLaunch(int64_t blocks, const void* /*l2*/, void* stream) : PendingLaunch(Now{.blocks = blocks}) {
  stream_ = stream;
  on_stream_ = true;
}

PendingLaunch::~PendingLaunch() { pending = outer_; }

void launch_pending(const CompiledKernel& kernel, const KernelArguments& arguments) {
  const PendingLaunch* launch = pending;
  if (launch != nullptr && !launch->on_stream_) {
    return run_kernel(kernel, arguments, launch->grid_, is_debugging ? HostMemory::kWritable : HostMemory::kReadable);
  }
  launch_status = guard(Api::kAcl, kernel.name, [&] {
    check(launch != nullptr, ACL_ERROR_RT_PARAM_INVALID, "a kernel must be launched with <<<>>> or ICPU_RUN_KF");
    runtime::submit(launch->stream_, KernelTask(kernel, arguments, launch->grid_));
  });
}

int32_t last_launch_status() { return launch_status; }

uint8_t* enter_workspace(uint8_t* workspace) {
  pending->grid_.system_workspace = workspace;
  return workspace == nullptr ? nullptr : workspace + chip().system_workspace_bytes;
}

void set_debug_tiling_key(uint64_t key) { debug_tiling_key = key; }

int32_t run_for_debugging(int64_t blocks, KernelBuild build, void (*call)(const void*), const void* context) {
  is_debugging = true;
  const int32_t status = guard(Api::kAcl, "ICPU_RUN_KF", [&] {
    const runtime::DefaultFloatMode float_mode;
    PendingLaunch::Now now{.blocks = blocks, .tiling_key = debug_tiling_key};
    const auto kernel = [&] { call(context); };
    if (build == KernelBuild::kOpapiCc) {
      const PendingLaunch launch(now);
      kernel();
    } else {
      runtime::environment();  // Without aclInit, nothing has read OPAPI_CHECK yet.
      const bool as_vendor = build == KernelBuild::kCpuMode;
      if (as_vendor) now.system_workspace = allocate_debug_workspace();
      const KernelMode mode = debug_mode.load().value_or(as_vendor ? KernelMode::MIX_MODE : KernelMode::AIV_MODE);
      run_checked("of ICPU_RUN_KF", HostMemory::kWritable, now, shape_of(mode), true, kernel, kernel);
    }
    observe::throw_findings();
  });
  is_debugging = false;
  return status;
}

}  // namespace opapi::aicore

namespace AscendC {

// As on the chip, a copy of whole blocks may run a little past the end.
void* GmAlloc(size_t bytes) {
  using opapi::aicore::kGmAlignment;
  if (bytes > SIZE_MAX / 2) return nullptr;
  const size_t padded = (bytes / kGmAlignment + 2) * kGmAlignment;
  void* address = std::aligned_alloc(kGmAlignment, padded);
  if (address == nullptr) return nullptr;
  opapi::observe::observers().debug_allocated(address, bytes, padded);
  return std::memset(address, 0, padded);
}

void GmFree(void* address) {
  opapi::observe::observers().debug_releasing(address);
  std::free(address);
}

void SetKernelMode(KernelMode mode) { opapi::aicore::debug_mode = mode; }

}  // namespace AscendC
