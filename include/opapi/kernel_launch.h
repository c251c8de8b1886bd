// What opapi-cc turns `kernel<<<blocks, x, stream>>>(arguments)` into:
//
//   (PendingLaunch(blocks, x, stream), kernel(arguments))
//
// In the host's compilation a kernel's body is a call of enter_kernel, which takes up the pending launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace opapi::aicore {

// The cores of one block.
struct BlockShape {
  uint64_t tiling_key;
  uint64_t cubes;
  uint64_t vectors;
};

// opapi-cc writes one for each kernel, in assembly: every member is 8 bytes wide.
struct CompiledKernel {
  const char* name;
  void (*on_cube)();
  void (*on_vector)();
  uint64_t npu_arch;             // Zero for a kernel that was built for no chip in particular.
  uint64_t shape_count;          // At least one.
  const BlockShape* shapes;      // By tiling key; the last serves every other key, unless it has no cores.
  uint64_t lacks_auto_sync = 0;  // Built with --cce-auto-sync=off.
};

// The arguments of one launch, by value.
class KernelArguments {
 public:
  virtual ~KernelArguments() = default;
  virtual void pass_to(void (*kernel)()) const = 0;
  virtual KernelArguments* clone() const = 0;
};

// Describes the next kernel that this thread calls, for as long as it lives.
class PendingLaunch {
 public:
  // The second argument, an L2 descriptor or a size of dynamic UB, changes nothing here: a core always has its whole
  // UB.
  explicit PendingLaunch(int64_t blocks, const void* /*l2*/ = nullptr, void* stream = nullptr);
  template <class Bytes, class = decltype(Bytes() % 2)>
  PendingLaunch(int64_t blocks, Bytes /*ub_bytes*/, void* stream = nullptr) : PendingLaunch(blocks, nullptr, stream) {}

  // A launch outside any stream, for a caller that is a stream's task itself or has no device. Faults are thrown.
  struct Now {
    int64_t blocks;
    uint64_t tiling_key;
    uint8_t* system_workspace = nullptr;
  };
  explicit PendingLaunch(const Now& now);

  PendingLaunch(const PendingLaunch&) = delete;
  PendingLaunch& operator=(const PendingLaunch&) = delete;
  ~PendingLaunch();

 private:
  friend uint8_t* enter_workspace(uint8_t* workspace);
  friend void launch_pending(const CompiledKernel& kernel, const KernelArguments& arguments);

  Now grid_;
  void* stream_ = nullptr;
  bool on_stream_ = false;
  PendingLaunch* outer_;  // Working out a launch's arguments may launch another kernel.
};

void launch_pending(const CompiledKernel& kernel, const KernelArguments& arguments);

// Gives the pending launch the system's part of an operator's workspace, and returns the kernel's part.
uint8_t* enter_workspace(uint8_t* workspace);

template <class Call>
class BoundArguments final : public KernelArguments {
 public:
  explicit BoundArguments(const Call& call) : call_(call) {}
  void pass_to(void (*kernel)()) const override { call_(kernel); }
  KernelArguments* clone() const override { return new BoundArguments(call_); }

 private:
  Call call_;
};

template <class... Parameters>
void enter_kernel(const CompiledKernel& kernel, const Parameters&... arguments) {
  const auto call = [=](void (*entry)()) { reinterpret_cast<void (*)(Parameters...)>(entry)(arguments...); };
  launch_pending(kernel, BoundArguments<decltype(call)>(call));
}

// How to call a kernel whose arguments come as bytes.
struct Signature {
  struct Parameter {
    uint64_t bytes;
    uint64_t alignment;
  };

  uint64_t count;
  const Parameter* parameters;
  void (*call)(void (*entry)(), void* const* values);
};

// GCC cannot cast another pointer to one whose target is __restrict__, so this copies the address.
template <class T>
const T& value_at(const void* address) {
  const std::remove_reference_t<T>* typed = nullptr;
  __builtin_memcpy(&typed, &address, sizeof address);
  return *typed;
}

template <class... Parameters, size_t... kIndices>
void call_with(void (*kernel)(Parameters...), [[maybe_unused]] void* const* values, std::index_sequence<kIndices...>) {
  kernel(value_at<Parameters>(values[kIndices])...);
}

template <class... Parameters>
void call_with_values(void (*entry)(), void* const* values) {
  aicore::call_with(reinterpret_cast<void (*)(Parameters...)>(entry), values, std::index_sequence_for<Parameters...>());
}

// A kernel's stub names this function, and opapi-cc finds that name in the assembly.
template <class... Parameters>
Signature signature_of() {
  static constexpr Signature::Parameter kParameters[] = {{sizeof(Parameters), alignof(Parameters)}..., {}};
  return {sizeof...(Parameters), kParameters, call_with_values<Parameters...>};
}

// opapi-cc writes one for each kernel and each __gm__ variable. An ELF note leads to it, so the runtime finds those of
// any program or library that is loaded.
struct DeviceSymbol {
  const char* linker_name;
  const char* name;
  void* address;                 // Of a kernel's stub, or of the variable.
  uint64_t bytes;                // Of a variable.
  const CompiledKernel* kernel;  // Null for a variable, like the next.
  Signature (*signature)();
};

}  // namespace opapi::aicore
