// The shape that the high-level library's tiling functions take.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <vector>

#include "graph/types.h"

namespace ge {

class Shape {
 public:
  Shape() = default;
  explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}

  size_t GetDimNum() const { return dims_.size(); }
  int64_t GetDim(size_t axis) const { return axis < dims_.size() ? dims_[axis] : 0; }
  graphStatus SetDim(size_t axis, int64_t size) {
    if (axis >= dims_.size()) return GRAPH_FAILED;
    dims_[axis] = size;
    return GRAPH_SUCCESS;
  }
  std::vector<int64_t> GetDims() const { return dims_; }

  // A shape without dims has no elements.
  int64_t GetShapeSize() const {
    return std::accumulate(dims_.begin(), dims_.end(), int64_t{dims_.empty() ? 0 : 1}, std::multiplies<>());
  }

 private:
  std::vector<int64_t> dims_;
};

}  // namespace ge
