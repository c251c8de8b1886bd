// Operators that join tensors or split one.
#include <utility>

#include "executor/formats.h"
#include "op_host/shape/join.ops.h"
#include "op_host/shape/nibbles.h"
#include "op_host/shape/views.h"

namespace opapi::ops {
namespace {

DType common_dtype(const TensorList& tensors, const Tensor& out) {
  require(!tensors.empty(), "tensors must hold at least one tensor, got none");
  Tensor common = tensors.front();
  for (const Tensor& tensor : tensors) common.dtype = promote(common, tensor);
  require_castable(common.dtype, out);
  if (kTinyFloatTypes.contains(common.dtype) || kTinyFloatTypes.contains(out.dtype)) require_same_dtype(out, common);
  return common.dtype;
}

// The parts have out's shape apart from `axis`.
void join(Plan& plan, const Tensor& out, TensorList parts, int axis, DType dtype) {
  for (Tensor& part : parts) {
    const bool rounds_twice = part.dtype != dtype && out.dtype != dtype;
    part = rounds_twice ? clone(plan, part, dtype) : apart_from(plan, part, out);
  }
  std::vector<Piece> pieces;
  int64_t start = 0;
  for (const Tensor& part : parts) {
    pieces.push_back({out.narrow(axis, start, part.size(axis)), part});
    start += part.size(axis);
  }
  copy_pieces(plan, pieces);
}

}  // namespace

void Cat(Plan& plan, const TensorList& tensors, int64_t dim, const Tensor& out) {
  // As in PyTorch, a tensor of shape [0] joins with any.
  TensorList parts = tensors;
  std::erase_if(parts, [](const Tensor& tensor) { return tensor.shape == Dims{0}; });
  if (parts.empty()) return;
  const DType dtype = common_dtype(parts, out);
  require(dtype != DType::kC128, "tensors must not promote to ", dtype);
  require_same_format(parts, parts);
  require_same_format(out, parts.front());
  require_rank(parts.front(), 1, 8);
  const int axis = wrap_dim(dim, parts.front().rank());
  Dims shape = parts.front().shape;
  int64_t total = 0;
  for (const Tensor& part : parts) {
    if (part.rank() == shape.size()) shape[axis] = part.shape[axis];
    require(part.shape == shape, part, " must have the shape of ", parts.front(), ", ", parts.front().shape,
            ", apart from dim ", dim, ", got ", part.shape);
    total = std::min(total + shape[axis], 2 * kLargestSize);
  }
  shape[axis] = total;
  if (product(shape) == 0) return;
  require_shape(out, shape);
  if (bits_of(dtype) != 4) return join(plan, out, parts, axis, dtype);
  for (Tensor& part : parts) {
    require(product(std::span<const int64_t>(part.shape).subspan(axis)) % 2 == 0, part, " of ", dtype,
            " needs an even number of elements from dim ", dim, " on, got ", part.shape);
    part = unpacked(plan, part);
  }
  produce_packed(plan, out, [&](const Tensor& target) { join(plan, target, parts, axis, target.dtype); });
}

void Stack(Plan& plan, const TensorList& tensors, int64_t dim, const Tensor& out) {
  const DType dtype = common_dtype(tensors, out);
  Dims shape = tensors.front().shape;
  const int axis = wrap_dim(dim, shape.size() + 1);
  TensorList parts;
  for (const Tensor& tensor : tensors) {
    require_shape(tensor, shape);
    parts.push_back(tensor.unsqueeze(axis));
  }
  if (product(shape) == 0) return;
  shape.insert(axis, std::ssize(tensors));
  require_shape(out, shape);
  join(plan, out, std::move(parts), axis, dtype);
}

void ChunkCat(Plan& plan, const TensorList& tensors, int64_t dim, int64_t numChunks, const Tensor& out) {
  require(dim == 0, "dim must be 0, got ", dim);
  if (tensors.empty()) return;
  require_within(Dims{numChunks}, 1, "numChunks");
  const DType dtype = common_dtype(tensors, out);
  require(size_of(out.dtype) >= size_of(dtype), out, " must be as wide as ", dtype, " at least, got ", out.dtype);
  const auto width_of = [&](const Tensor& tensor) {
    return ceil_div(tensor.size(0), numChunks) * tensor.select(0, 0).numel();
  };
  int64_t total = 0;
  TensorList sources;
  for (const Tensor& tensor : tensors) {
    require_same_dtype(tensor, tensors.front());
    require_rank(tensor, 1, 8);
    total = std::min(total + width_of(tensor), 2 * kLargestSize);
    sources.push_back(reshaped(plan, apart_from(plan, tensor, out), {tensor.numel()}));
  }
  require_shape(out, {numChunks, total});
  int64_t start = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const int64_t width = width_of(tensors[i]);
    if (width == 0) continue;
    const Tensor chunks = out.narrow(1, std::exchange(start, start + width), width);
    const int64_t whole = sources[i].numel() / width;
    const int64_t rest = sources[i].numel() % width;
    copy(plan, chunks.narrow(0, 0, whole), sources[i].narrow(0, 0, whole * width).split_dim(0, width));
    fill(plan, chunks.narrow(0, whole, numChunks - whole), 0);
    if (rest > 0) copy(plan, chunks.select(0, whole).narrow(0, 0, rest), sources[i].narrow(0, whole * width, rest));
  }
}

void SplitTensor(Plan& plan, const Tensor& self, uint64_t splitSections, int64_t dim, const TensorList& out) {
  require_rank(self, 1, 8);
  const int64_t size = self.size(wrap_dim(dim, self.rank()));
  require((size == 0) == (splitSections == 0), "splitSections must be 0 just when self is empty at dim ", dim, ", got ",
          splitSections, " for shape ", self.shape);
  for (const Tensor& part : out) require_same_dtype(part, out.front());
  if (self.empty()) return;
  const auto each = static_cast<int64_t>(std::min<uint64_t>(splitSections, size));
  const int64_t count = ceil_div(size, each);
  require(std::ssize(out) >= count, "out must hold ", count, " tensors, got ", out.size());
  std::vector<int64_t> sizes(count, each);
  sizes.back() = size - (count - 1) * each;
  SplitWithSize(plan, self, sizes, dim, TensorList(out.begin(), out.begin() + count));
}

void SplitWithSize(Plan& plan, const Tensor& self, IntArray splitSize, int64_t dim, const TensorList& out) {
  require_rank(self, 1, 8);
  const int axis = wrap_dim(dim, self.rank());
  require_within(splitSize, 0, "splitSize");
  int64_t total = 0;
  for (const int64_t size : splitSize) total = std::min(total + size, 2 * kLargestSize);
  require(total == self.size(axis), "splitSize must add up to ", self.size(axis), ", got ", splitSize);
  require(out.size() == splitSize.size(), "out must hold ", splitSize.size(), " tensors, got ", out.size());
  if (self.empty()) return;
  Tensor source = self;
  for (const Tensor& part : out) source = apart_from(plan, source, part);
  std::vector<Piece> pieces;
  int64_t start = 0;
  for (size_t i = 0; i < out.size(); start += splitSize[i++]) {
    const Tensor part = source.narrow(axis, start, splitSize[i]);
    require_shape(out[i], part.shape);
    pieces.push_back({out[i], part});
  }
  copy_pieces(plan, pieces);
}

}  // namespace opapi::ops
