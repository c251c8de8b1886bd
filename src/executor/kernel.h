// A kernel as the executor launches it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "aicpu/scheduler.h"

namespace opapi {

enum class Engine : uint8_t { kVector, kCube, kAiCpu };

// A kernel function takes one address (GM_ADDR) per tensor or list, and last that of its tiling data.
// On the AI CPU, its shard comes first.
struct Kernel {
  using Entry = void (*)(uint8_t* const* arguments, const aicpu::Shard* shard);

  const char* name;
  Engine engine;
  Entry entry;
  bool synchronises = false;  // Its blocks wait for each other.
};

template <class... Addresses>
constexpr size_t parameter_count(void (* /*function*/)(Addresses...)) {
  return sizeof...(Addresses);
}

template <auto kFunction>
constexpr Kernel core_kernel(const char* name, Engine engine = Engine::kVector, bool synchronises = false) {
  const Kernel::Entry entry = [](uint8_t* const* arguments, const aicpu::Shard* /*shard*/) {
    [&]<size_t... kAt>(std::index_sequence<kAt...>) { kFunction(arguments[kAt]...); }
    (std::make_index_sequence<parameter_count(kFunction)>());
  };
  return {name, engine, entry, synchronises};
}

template <auto kFunction>
constexpr Kernel aicpu_kernel(const char* name) {
  const Kernel::Entry entry = [](uint8_t* const* arguments, const aicpu::Shard* shard) {
    [&]<size_t... kAt>(std::index_sequence<kAt...>) { kFunction(*shard, arguments[kAt]...); }
    (std::make_index_sequence<parameter_count(kFunction) - 1>());
  };
  return {name, Engine::kAiCpu, entry};
}

}  // namespace opapi
