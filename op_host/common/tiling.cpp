#include "op_host/common/tiling.h"

#include <cstdlib>

namespace opapi::ops {

void Axes::simplify(int min_rank) {
  const auto swap_axes = [&](int a, int b) {
    std::swap(shape[a], shape[b]);
    for (Dims& it : strides) std::swap(it[a], it[b]);
  };
  const auto erase_axis = [&](int axis) {
    shape.erase(axis);
    for (Dims& it : strides) it.erase(axis);
  };
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) erase_axis(axis);
  }
  for (int next = 1; next < shape.size(); ++next) {
    for (int axis = next; axis > 0 && std::abs(strides[0][axis - 1]) < std::abs(strides[0][axis]); --axis) {
      swap_axes(axis - 1, axis);
    }
  }
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    if (std::ranges::all_of(strides, [&](const Dims& it) { return it[axis - 1] == it[axis] * shape[axis]; })) {
      shape[axis] *= shape[axis - 1];
      erase_axis(axis - 1);
    }
  }
  while (shape.size() < min_rank) {
    for (Dims& it : strides) it.insert(0, shape.empty() ? 1 : 0);
    shape.insert(0, 1);
  }
}

}  // namespace opapi::ops
