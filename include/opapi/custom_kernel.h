// Where a custom operator's kernels meet its host side.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "opapi/kernel_launch.h"

namespace opapi {

namespace aicpu {
struct Shard;
}

namespace custom {

// An array of these ends with one that has no function.
struct KernelEntry {
  static constexpr uint64_t kAnyKey = UINT64_MAX;

  uint64_t tiling_key;
  void (*launch)(uint8_t* const* arguments, const aicpu::Shard* unused);
};

template <size_t... kAt, class... Parameters>
void call_kernel(void (*kernel)(Parameters...), uint8_t* const* arguments, std::index_sequence<kAt...> /*places*/) {
  static_assert(sizeof...(Parameters) == sizeof...(kAt),
                "a kernel takes the OpDef's inputs, its outputs, the workspace and the tiling data");
  constexpr size_t kWorkspace = sizeof...(kAt) - 2;
  kernel(reinterpret_cast<Parameters>(kAt == kWorkspace ? aicore::enter_workspace(arguments[kAt]) : arguments[kAt])...);
}

template <auto kKernel, size_t kTensors>
void launch_kernel(uint8_t* const* arguments, const aicpu::Shard* /*unused*/) {
  call_kernel(kKernel, arguments, std::make_index_sequence<kTensors + 2>());
}

// opapi-cc reads the comment from the assembly. As on the chip, the kernel exists only for the keys that it asks about.
template <uint64_t kKey>
bool tiling_key_is(uint64_t key) {
  __asm__ volatile("/* opapi_tiling_key %0 */" ::"n"(kKey));
  return key == kKey;
}

}  // namespace custom
}  // namespace opapi
