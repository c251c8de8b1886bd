// Local memory without queues: for kernels that place their tensors themselves, and for scratch after a pipe's.
#pragma once

#include "ascendc/pipe.h"

namespace AscendC {

template <Hardware kHardware = Hardware::UB>
class LocalMemAllocator {
 public:
  uint32_t GetCurAddr() const { return used_; }

  template <TPosition kAt, class T>
  LocalTensor<T> Alloc(uint32_t count) {
    namespace ai = opapi::aicore;
    static_assert(GetPhyType(kAt) == kHardware, "the position must lie in the allocator's buffer");
    return {kAt, ai::claim(kHardware, used_, ai::whole_blocks(ai::bytes_of<T>(count))), count};
  }
  template <TPosition kAt, class T, uint32_t kCount>
  LocalTensor<T> Alloc() {
    return Alloc<kAt, T>(kCount);
  }
  template <class T>
  LocalTensor<T> Alloc(uint32_t count) {
    constexpr TPosition kDefaultPositions[] = {TPosition::GM, TPosition::VECCALC, TPosition::A1, TPosition::A2,
                                               TPosition::B2, TPosition::CO1,     TPosition::C2, TPosition::C2PIPE2GM};
    constexpr TPosition kAt = kDefaultPositions[static_cast<int>(kHardware)];
    return Alloc<kAt, T>(count);
  }
  template <class T, uint32_t kCount>
  LocalTensor<T> Alloc() {
    return Alloc<T>(kCount);
  }

 private:
  uint32_t used_ = 0;
};

// All of the position's buffer that the pipe has not handed out.
template <class T, TPosition kAt>
bool PopStackBuffer(LocalTensor<T>& rest) {
  const uint32_t used = GetTPipePtr() == nullptr ? 0 : GetTPipePtr()->used(GetPhyType(kAt));
  const uint64_t bytes = opapi::aicore::core().buffer(GetPhyType(kAt)).bytes - used;
  rest = {kAt, used, static_cast<uint32_t>(opapi::aicore::count_of<T>(bytes))};
  return true;
}

}  // namespace AscendC
