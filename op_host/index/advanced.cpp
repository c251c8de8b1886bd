// NumPy's advanced indexing: a list of index tensors and masks.
#include "op_host/common/elementwise/formula.h"
#include "op_host/common/selection/compaction.h"
#include "op_host/common/selection/selection.h"
#include "op_host/index/advanced.ops.h"
#include "op_host/shape/views.h"
#include "op_kernel/index/aicpu/index_lists.h"

namespace opapi::ops {
namespace {

// A tensor of shape [0] stands for a dim that is not indexed.
bool is_placeholder(const Tensor& index) { return index.shape == Dims{0}; }

class Indexing {
 public:
  Indexing(const Tensor& table, const TensorList& indices) : table_shape_(table.shape) {
    int dim = 0;
    for (const Tensor& index : indices) {
      const bool is_mask = index.dtype == DType::kBool && !is_placeholder(index);
      const int dims = is_mask ? at_least_vector(index).rank() : 1;
      require(dim + dims <= table.rank(), "indices must cover at most the ", table.rank(), " dims of ", table, ", got ",
              index, " for dim ", dim + dims - 1);
      if (is_mask) {
        add_mask(at_least_vector(index), dim);
      } else if (!is_placeholder(index)) {
        require(index.dtype == DType::kI32 || index.dtype == DType::kI64, index, " must be int32, int64 or bool, got ",
                index.dtype);
        subscripts_.push_back({index, dim, {.wraps = true}});
      }
      dim += dims;
    }
  }

  bool empty() const { return subscripts_.empty(); }

  // With each mask counted as one element.
  Selection outline() const { return {table_shape_, subscripts_}; }

  // How many elements the masks must choose, as far as the index tensors and `dense` tell. 1 if they do not.
  int64_t chosen(const Tensor& dense) const {
    if (masks_.empty()) return 1;
    const Selection selection = outline();
    const int back = selection.trailing + 1;
    const int64_t by_indices = selection.shape[selection.shape.size() - back];
    return by_indices == 1 && dense.rank() >= back ? dense.size(-back) : by_indices;
  }

  // If there is just a mask: it, with the table's trailing dims.
  std::optional<Tensor> sole_mask() const {
    if (masks_.size() != 1 || std::ssize(subscripts_) != masks_[0].tensor.rank()) return std::nullopt;
    Tensor mask = masks_[0].tensor;
    for (int dim = subscripts_.back().dim + 1; dim < table_shape_.size(); ++dim) mask = mask.unsqueeze(-1);
    return mask;
  }

  // Without `chosen`, the selection is as long as any mask could make it, and skips what lies past its true end.
  Selection resolve(Plan& plan, std::optional<int64_t> chosen) {
    if (masks_.empty()) return outline();
    int64_t room = std::max<int64_t>(chosen.value_or(1), 1);
    for (const Mask& mask : masks_) room = std::max(room, chosen ? 1 : mask.tensor.numel());
    const int64_t length = chosen.value_or(room);
    const Tensor wanted = uniform(plan, {}, DType::kI64, chosen.value_or(1));
    for (Mask& mask : masks_) {
      mask.coordinates = plan.temporary({mask.tensor.rank(), room}, DType::kI64);
      mask.count = list_coordinates(plan, mask.coordinates.transpose(0, 1), mask.tensor, true);
      if (chosen) continue;
      Formula f(plan, DType::kI64);
      f.write(wanted, where(equal(f(mask.count), 1), wanted, mask.count));
    }
    for (const Mask& mask : masks_) {
      plan.launch(aicpu_kernel<kernels::stretch_coordinates>("StretchCoordinates"), {},
                  {mask.coordinates, mask.count, wanted},
                  kernels::StretchTiling{mask.tensor.rank(), room, length, mask.tensor.name});
      for (int axis = 0; axis < mask.tensor.rank(); ++axis) {
        Subscript& subscript = subscripts_[mask.first_subscript + axis];
        subscript.index = mask.coordinates.select(0, axis).narrow(0, 0, length);
        subscript.bounds.skips = !chosen;
      }
    }
    return outline();
  }

 private:
  struct Mask {
    Tensor tensor;
    size_t first_subscript;
    Tensor coordinates = {};
    Tensor count = {};
  };

  void add_mask(const Tensor& mask, int dim) {
    require_shape(mask, std::span<const int64_t>(table_shape_).subspan(dim, mask.rank()));
    masks_.push_back({mask, subscripts_.size()});
    Tensor one;
    one.shape = one.strides = {1};
    for (int axis = 0; axis < mask.rank(); ++axis) subscripts_.push_back({one, dim + axis});
  }

  Dims table_shape_;
  std::vector<Subscript> subscripts_;
  std::vector<Mask> masks_;
};

// `values` has the selection's shape for one chosen element.
void put_where(Plan& plan, const Tensor& table, const Tensor& mask, Tensor values, int trailing, bool accumulate) {
  while (values.rank() < table.rank()) values = values.unsqueeze(values.rank() - trailing);
  Formula f(plan, table.dtype);
  const Value old = f(table);
  f.write(table, where(f(mask), accumulate ? old + values : f(values), old));
}

}  // namespace

void Index(Plan& plan, const Tensor& self, const TensorList& indices, const Tensor& out) {
  const Tensor table = at_least_vector(self);
  Indexing indexing(table, indices);
  if (self.empty() || out.empty()) return require_same_dtype(out, self);
  if (indexing.empty()) return copy_view(plan, out, self);
  gather(plan, out, table, indexing.resolve(plan, indexing.chosen(out)));
}

void IndexPutImpl(Plan& plan, const Tensor& selfRef, const TensorList& indices, const Tensor& values, bool accumulate,
                  bool /*unsafe*/) {
  require_same_dtype(values, selfRef);
  const Tensor table = at_least_vector(selfRef);
  Indexing indexing(table, indices);
  if (indexing.empty() || selfRef.empty() || values.empty()) return;
  const Selection outline = indexing.outline();
  Tensor source = values;
  while (source.rank() > outline.shape.size() && source.size(0) == 1) source = source.select(0, 0);
  const int64_t chosen = indexing.chosen(source);
  if (const std::optional<Tensor> mask = indexing.sole_mask(); mask && chosen == 1) {
    return put_where(plan, table, *mask, source.broadcast_to(outline.shape), outline.trailing, accumulate);
  }
  scatter(plan, table, table, indexing.resolve(plan, chosen == 1 ? std::nullopt : std::optional(chosen)), source,
          accumulate ? std::optional(Op::kAdd) : std::nullopt);
}

}  // namespace opapi::ops
