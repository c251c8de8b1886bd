#include "fold_keys.h"
#include "kernel_operator.h"

// Each tensor of the list may be shorter than the result, which its descriptor tells.
template <class T, uint32_t kFactor, bool kMultiplies>
__global__ __aicore__ void fold(GM_ADDR list, GM_ADDR start, GM_ADDR out, GM_ADDR /*workspace*/, GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(FoldTiling, data, tiling);
  AscendC::ListTensorDesc tensors(list);
  for (int64_t at = 0; at < data.count; ++at) {
    T value = start != nullptr ? reinterpret_cast<T*>(start)[at] : T{kMultiplies};
    for (uint32_t turn = 0; turn < data.rounds * tensors.GetSize(); ++turn) {
      uint64_t length = 0;
      AscendC::TensorDesc<T> member;
      member.SetShapeAddr(&length);
      tensors.GetDesc(member, turn % tensors.GetSize());
      if (at >= static_cast<int64_t>(length)) continue;
      value = kMultiplies ? value * member.GetDataPtr()[at] : value + member.GetDataPtr()[at];
    }
    reinterpret_cast<T*>(out)[at] = value * kFactor;
  }
}
