#include "op_kernel/sort/aicpu/unique.h"

#include <cstring>
#include <numeric>

#include "op_kernel/common/iteration.h"
#include "op_kernel/sort/aicpu/order.h"

namespace opapi::kernels {
namespace {

void set_index(uint8_t* indices, DType dtype, int64_t at, int64_t value) {
  if (dtype == DType::kI64) {
    reinterpret_cast<int64_t*>(indices)[at] = value;
  } else {
    reinterpret_cast<int32_t*>(indices)[at] = static_cast<int32_t>(value);
  }
}

void require_entries(const char* name, int64_t room, int64_t needed) {
  check(room >= needed, ACLNN_ERR_PARAM_INVALID, name, " must have at least ", needed, " elements, got ", room);
}

}  // namespace

void sort_slices(aicpu::Shard /*shard*/, uint8_t* input, uint8_t* order, uint8_t* keys, uint8_t* tiling_data) {
  const auto& tiling = *reinterpret_cast<const UniqueTiling*>(tiling_data);
  const int64_t width = tiling.inner;
  const int64_t count = tiling.length * width;
  auto* words = reinterpret_cast<int64_t*>(keys);
  simd::load_keys(words, {input, count, tiling.dtype, false}, 0, count);
  const std::span positions(reinterpret_cast<int64_t*>(order), tiling.length);
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, [=](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(std::span(words + a * width, width),
                                                std::span(words + b * width, width));
  });
}

// Each shard takes the runs that start in its share of the slices.
void write_runs(aicpu::Shard shard, uint8_t* input, uint8_t* starts, uint8_t* total, uint8_t* order, uint8_t* values,
                uint8_t* inverse, uint8_t* counts, uint8_t* tiling_data) {
  const auto tiling = *reinterpret_cast<const UniqueTiling*>(tiling_data);
  const int64_t runs = *reinterpret_cast<const int64_t*>(total);
  require_entries("valueOut", tiling.value_room, tiling.outer * runs * tiling.inner);
  require_entries("countsOut", tiling.count_room, runs);
  const auto* firsts = reinterpret_cast<const int64_t*>(starts);
  const auto* origins = reinterpret_cast<const int64_t*>(order);
  const Range share = share_of(tiling.length, shard.index, shard.count);
  const int64_t begin = std::lower_bound(firsts, firsts + runs, share.begin) - firsts;
  const int64_t end = std::lower_bound(firsts, firsts + runs, share.end) - firsts;

  const int64_t bytes = tiling.inner * size_of(tiling.dtype);
  for (int64_t outer = 0; outer < tiling.outer && bytes > 0; ++outer) {
    const uint8_t* from = input + outer * tiling.length * bytes;
    uint8_t* to = values + outer * runs * bytes;
    if (tiling.inner == 1 && bytes <= 8) {
      pick_elements(to + begin * bytes, {from, tiling.length, tiling.dtype, false}, {firsts + begin, firsts + end});
      continue;
    }
    for (int64_t run = begin; run < end; ++run) std::memcpy(to + run * bytes, from + firsts[run] * bytes, bytes);
  }
  for (int64_t run = begin; run < end; ++run) {
    const int64_t next = run + 1 < runs ? firsts[run + 1] : tiling.length;
    if (counts != nullptr) set_index(counts, tiling.count_dtype, run * tiling.count_step, next - firsts[run]);
    if (inverse == nullptr) continue;
    for (int64_t at = firsts[run]; at < next; ++at) {
      set_index(inverse, tiling.inverse_dtype, origins == nullptr ? at : origins[at], run);
    }
  }
}

}  // namespace opapi::kernels
