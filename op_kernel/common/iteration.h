// How a kernel finds its part of the work, and walks it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace opapi::kernels {

inline constexpr int kMaxAxes = 16;

struct Range {
  int64_t begin;
  int64_t end;
};

// Part `index` of [0, total) cut into `count` nearly equal parts.
inline Range share_of(int64_t total, int64_t index, int64_t count) {
  if (count == 1) return {0, total};
  const int64_t each = total / count;
  const int64_t longer = total % count;
  const int64_t begin = index * each + std::min(index, longer);
  return {begin, begin + each + (index < longer ? 1 : 0)};
}

// A position in a row-major walk over `sizes`, which it borrows.
class Odometer {
 public:
  Odometer(std::span<const int64_t> sizes, int64_t position) : sizes_(sizes) {
    for (auto axis = std::ssize(sizes) - 1; axis >= 0; --axis) {
      index_[axis] = position == 0 ? 0 : position % sizes[axis];
      if (position != 0) position /= sizes[axis];
    }
  }

  int64_t operator[](int axis) const { return index_[axis]; }

  int64_t offset(const int64_t* strides) const {
    int64_t sum = 0;
    for (size_t axis = 0; axis < sizes_.size(); ++axis) sum += index_[axis] * strides[axis];
    return sum;
  }

  void advance() {
    for (auto axis = std::ssize(sizes_) - 1; axis >= 0; --axis) {
      if (++index_[axis] < sizes_[axis]) return;
      index_[axis] = 0;
    }
  }

 private:
  std::span<const int64_t> sizes_;
  int64_t index_[kMaxAxes];
};

}  // namespace opapi::kernels
