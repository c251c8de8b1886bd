#include "aicore/binary/launch.h"

#include <cstring>
#include <utility>

#include "aicore/core/user_launch.h"
#include "runtime/arguments.h"
#include "runtime/memory/transfer.h"
#include "tikicpulib.h"

namespace opapi::aicore {
namespace {

using runtime::check_not_null;

class PackedArguments final : public KernelArguments {
 public:
  // `owner` keeps the bytes; without one they are the program's device memory.
  PackedArguments(FunctionPointer function, const void* bytes, std::shared_ptr<void> owner)
      : function_(std::move(function)), bytes_(bytes), owner_(std::move(owner)) {}

  void pass_to(void (*kernel)()) const override {
    const size_t count = function_->packed_bytes();
    if (!owner_) runtime::check_device_extent(bytes_, count, "argsData", ACL_ERROR_RT_SYS_DMA);
    // The program's memory need not be aligned for the parameters' types.
    size_t room = count + function_->alignment;
    std::vector<char> storage(room);
    void* aligned = storage.data();
    std::memcpy(std::align(function_->alignment, count, aligned, room), bytes_, count);
    std::vector<void*> values;
    values.reserve(function_->places.size());
    for (const Function::Place& place : function_->places) values.push_back(static_cast<char*>(aligned) + place.offset);
    function_->symbol->signature().call(kernel, values.data());
  }

  KernelArguments* clone() const override { return new PackedArguments(*this); }

 private:
  FunctionPointer function_;
  const void* bytes_;
  std::shared_ptr<void> owner_;
};

void check_size(const Function& function, size_t bytes) {
  check(bytes >= function.packed_bytes(), ACL_ERROR_RT_PARAM_INVALID, "the arguments must fill the ",
        function.packed_bytes(), " bytes of the ", function.places.size(), " parameters of ", function.symbol->name,
        ", got ", bytes, " bytes");
}

// The other attributes tune the chip's scheduler, and change no result.
void check_config(const aclrtLaunchKernelCfg* config) {
  if (config == nullptr || config->numAttrs == 0) return;
  for (const auto& attribute : std::span(&runtime::deref(config->attrs, "cfg->attrs"), config->numAttrs)) {
    check(attribute.id >= ACL_RT_LAUNCH_KERNEL_ATTR_SCHEM_MODE &&
              attribute.id <= ACL_RT_LAUNCH_KERNEL_ATTR_ENABLE_PROFILING,
          ACL_ERROR_RT_PARAM_INVALID, "each id in cfg must be an aclrtLaunchKernelAttrId, got ",
          static_cast<int>(attribute.id));
    if (attribute.id != ACL_RT_LAUNCH_KERNEL_ATTR_BLOCKDIM_OFFSET) continue;
    check(attribute.value.blockDimOffset == 0, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "blockDimOffset must be 0, got ",
          attribute.value.blockDimOffset);
  }
}

void launch_with_device_bytes(aclrtFuncHandle handle, uint32_t blocks, const void* bytes, size_t count,
                              const aclrtLaunchKernelCfg* config, aclrtStream stream) {
  const FunctionPointer function = live_function(handle);
  check_config(config);
  runtime::check_device_extent(bytes, count, "argsData");
  check_size(*function, count);
  submit_kernel(*function->symbol->kernel, PackedArguments(function, bytes, nullptr), blocks, stream);
}

}  // namespace

void launch_with_bytes(FunctionPointer function, std::span<const char> packed,
                       std::span<const aclrtPlaceHolderInfo> placeholders, uint32_t blocks,
                       const aclrtLaunchKernelCfg* config, aclrtStream stream) {
  check_config(config);
  check_size(*function, packed.size());
  // The checker lets a kernel read such memory, and it needs no synchronisation to be freed.
  const std::shared_ptr<void> copy(AscendC::GmAlloc(packed.size()), AscendC::GmFree);
  auto* bytes = static_cast<char*>(copy.get());
  check(bytes != nullptr, ACL_ERROR_RT_MEMORY_ALLOCATION, "the host has no room for ", packed.size(), " bytes");
  std::copy(packed.begin(), packed.end(), bytes);
  for (const auto [pointer_at, data_at] : placeholders) {
    check(pointer_at + sizeof(void*) <= packed.size() && data_at <= packed.size(), ACL_ERROR_RT_PARAM_INVALID,
          "a placeholder must lie in the ", packed.size(), " bytes of arguments, got addrOffset ", pointer_at,
          " and dataOffset ", data_at);
    const void* data = bytes + data_at;
    std::memcpy(bytes + pointer_at, &data, sizeof data);
  }
  const CompiledKernel& kernel = *function->symbol->kernel;
  submit_kernel(kernel, PackedArguments(std::move(function), bytes, copy), blocks, stream);
}

}  // namespace opapi::aicore

using namespace opapi;
using namespace opapi::aicore;
using runtime::acl_call;

aclError aclrtLaunchKernel(aclrtFuncHandle funcHandle, uint32_t numBlocks, const void* argsData, size_t argsSize,
                           aclrtStream stream) {
  return acl_call(__func__,
                  [&] { launch_with_device_bytes(funcHandle, numBlocks, argsData, argsSize, nullptr, stream); });
}

aclError aclrtLaunchKernelV2(aclrtFuncHandle funcHandle, uint32_t numBlocks, const void* argsData, size_t argsSize,
                             aclrtLaunchKernelCfg* cfg, aclrtStream stream) {
  return acl_call(__func__, [&] { launch_with_device_bytes(funcHandle, numBlocks, argsData, argsSize, cfg, stream); });
}

aclError aclrtLaunchKernelWithHostArgs(aclrtFuncHandle funcHandle, uint32_t numBlocks, aclrtStream stream,
                                       aclrtLaunchKernelCfg* cfg, void* hostArgs, size_t argsSize,
                                       aclrtPlaceHolderInfo* placeHolderArray, size_t placeHolderNum) {
  return acl_call(__func__, [&] {
    if (argsSize > 0) check_not_null(hostArgs, "hostArgs");
    if (placeHolderNum > 0) check_not_null(placeHolderArray, "placeHolderArray");
    check(argsSize <= UINT32_MAX, ACL_ERROR_RT_PARAM_INVALID, "argsSize must be at most ", UINT32_MAX, ", got ",
          argsSize);
    launch_with_bytes(live_function(funcHandle), {static_cast<const char*>(hostArgs), argsSize},
                      {placeHolderArray, placeHolderNum}, numBlocks, cfg, stream);
  });
}

aclError aclrtLaunchKernelWithArgsArray(void* func, uint32_t numBlocks, aclrtStream stream, aclrtLaunchKernelCfg* cfg,
                                        void** args) {
  return acl_call(__func__, [&] {
    const FunctionPointer function = function_or_kernel(func);
    check(numBlocks > 0, ACL_ERROR_INVALID_PARAM, "numBlocks must be greater than 0, got 0");
    std::vector<char> packed(function->packed_bytes());
    for (size_t index = 0; index < function->places.size(); ++index) {
      check(args != nullptr && args[index] != nullptr, ACL_ERROR_RT_PARAM_INVALID, "args[", index,
            "] must not be null");
      std::memcpy(&packed[function->places[index].offset], args[index], function->places[index].bytes);
    }
    launch_with_bytes(function, packed, {}, numBlocks, cfg, stream);
  });
}
