#include "op_host/rowwise/softmax.h"

#include "executor/executor.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/reduce/reduction.h"
#include "op_host/rowwise/softmax.ops.h"
#include "op_kernel/rowwise/softmax.h"

namespace opapi::ops {
namespace {

using simd::SoftmaxOp;

constexpr int64_t kShortestRow = 32;    // Below this, combining a row's lanes costs more than turning the rows.
constexpr int64_t kRowTile = 12 << 10;  // Elements.
constexpr int64_t kMostRows = 512;
constexpr int64_t kMostKeptFloats = 44 << 10;

constexpr const char* kSoftmaxNames[] = {"SoftmaxV2", "LogSoftmaxV2", "SoftmaxCrossEntropyWithLogits", "SoftmaxGrad",
                                         "LogSoftmaxGrad"};

Tensor with_axis_last(const Tensor& tensor, int axis) {
  return tensor.rank() == 0 ? tensor.unsqueeze(0) : tensor.move_dim(axis, -1);
}

// Whether enough lines lie side by side in every operand to give each a lane.
bool lie_side_by_side(const OptionalTensor& out, const OptionalTensor& x, const OptionalTensor& other) {
  constexpr int64_t kFewest = 4;
  if (x->dtype != out->dtype || (other && other->dtype != out->dtype)) return false;
  if (out->stride(-1) == 1 && out->size(-1) > 1) return false;
  const kernels::LineGrid grid = line_grid(out->rank() - 1, {&out, &x, &other});
  const int64_t width = size_of(out->dtype);
  return grid.sizes[grid.rank - 1] >= kFewest && grid.pitch(0) == width && grid.pitch(1) == width &&
         (!other || grid.pitch(2) == width);
}

// The AI CPU's form, for double.
void softmax_in_steps(Plan& plan, bool takes_log, const Tensor& self, int axis, const Tensor& out) {
  const Reduction over(plan, self.shape, axis);
  const Tensor max = over.temporary(DType::kF64);
  const Tensor sum = over.temporary(DType::kF64);
  over.run(Combine::kMax, Term(plan, self, DType::kF64), max);
  Formula weigh(plan, DType::kF64);
  const Value weight = call(Op::kExp, weigh(self) - max);
  Formula f(plan, DType::kF64);
  if (takes_log) {
    over.sum(weight, sum, {{Op::kLog}});
    return f.write(out, f(self) - max - sum);
  }
  const Tensor weights = plan.temporary(self.shape, DType::kF64);
  weigh.write(weights, weight);
  over.sum(Term(plan, weights), sum);
  f.write(out, f(weights) / sum);
}

void softmax_forward(Plan& plan, SoftmaxOp op, const Tensor& self, int64_t dim, const Tensor& out) {
  const int axis = wrap_dim(dim, self.rank());
  require_shape(out, self.shape);
  if (self.empty()) return;
  if (self.dtype == DType::kF64) return softmax_in_steps(plan, op == SoftmaxOp::kLogSoftmax, self, axis, out);
  launch_softmax(plan, {op, self, axis, out});
}

void softmax_backward(Plan& plan, SoftmaxOp op, const Tensor& grad, const Tensor& output, int64_t dim,
                      const Tensor& out) {
  if (grad.empty() || output.empty()) return;
  require_same_dtype(output, grad);
  const int axis = wrap_dim(dim, grad.rank());
  require_shape(output, grad.shape);
  require_shape(out, grad.shape);
  launch_softmax(plan, {op, output, axis, out, grad});
}

}  // namespace

void launch_softmax(Plan& plan, const SoftmaxCall& call) {
  OptionalTensor out = with_axis_last(call.out, call.axis);
  OptionalTensor x = with_axis_last(call.x, call.axis);
  OptionalTensor other = call.other ? OptionalTensor(with_axis_last(*call.other, call.axis)) : std::nullopt;
  const Dims shape = x->shape;
  const Dims lines = leading(shape, shape.size() - 1);
  const int64_t length = shape.back();
  const auto clashes = [&](const OptionalTensor& input) {
    return input && plan.overlap(*out, *input) == Plan::Overlap::kPartial;
  };
  const bool down_columns = lie_side_by_side(out, x, other) && !clashes(x) && !clashes(other);
  LineViews views(plan);
  const OptionalTensor max = views.numbers(call.max, lines);
  const OptionalTensor sum = views.numbers(call.sum, lines);
  if (!down_columns) {
    const bool is_uniform = x->dtype == out->dtype && (!other || other->dtype == out->dtype);
    const DType dtype = is_uniform ? x->dtype : DType::kF32;
    out = views.output(out, shape, dtype);
    x = views.input(x, shape, dtype);
    other = views.input(other, shape, dtype);
  } else {
    plan.executor().allow_in_place(*x, *out);
    if (other) plan.executor().allow_in_place(*other, *out);
  }

  kernels::SoftmaxTiling tiling{line_grid(lines.size(), {&out, &x, &other, &max, &sum}), length};
  kernels::LineGrid& grid = tiling.grid;
  const int64_t neighbours = grid.sizes[grid.rank - 1];
  grid.lines_per_tile = std::min(lines_per_tile(length), neighbours);
  int64_t kept = length;
  uint64_t key = down_columns ? kernels::kSoftmaxOfColumns : kernels::kSoftmaxOfRows;
  if (!down_columns && !other && length < kShortestRow && neighbours >= kShortestRow) {
    key = kernels::kSoftmaxOfShortRows;
    kept *= grid.lines_per_tile;
    tiling.turned_elements = kept;
  }
  if (down_columns) {
    constexpr int64_t kNarrowest = 64;
    constexpr int64_t kTileFloats = 16 << 10;
    const int64_t width = size_of(out->dtype);
    grid.lines_per_share = kNarrowest;
    const int64_t widest = std::clamp(round_down(kTileFloats / length, kNarrowest), kNarrowest, simd::kMostColumns);
    grid.lines_per_tile = std::min(widest, neighbours);
    kept *= grid.lines_per_tile;
    std::ranges::copy(Dims{out->stride(-1) * width, x->stride(-1) * width, other ? other->stride(-1) * width : 0},
                      tiling.steps);
  }
  grid.lines_ahead = grid.lines_per_tile;
  // Rows are finished one by one, so a tile of them need not fit the host's first cache.
  if (key == kernels::kSoftmaxOfRows)
    grid.lines_per_tile = std::clamp<int64_t>(kRowTile / length, 1, std::min(neighbours, kMostRows));
  tiling.kept_floats = call.op == SoftmaxOp::kSoftmax && kept <= kMostKeptFloats ? kept : 0;
  tiling.op = call.op;
  tiling.streaming = views.streams(down_columns ? grid.lines : length, (other ? 3 : 2) * out->bytes());
  tiling.x_repeats = down_columns ? x->stride(-1) == 0 : grid.lines_per_tile > 1 && grid.pitch(tiling.kX) == 0;
  const Engine engine = engine_with_room(tiling.buffer_bytes());
  plan.launch(tile_kernel<kernels::softmax>(kSoftmaxNames[static_cast<int>(call.op)], engine),
              spread(ceil_div(grid.lines, grid.lines_per_share), 3 * out->numel(), key, engine),
              {out, x, other, max, sum}, tiling);
  views.finish();
}

void Softmax(Plan& plan, const Tensor& self, int64_t dim, const Tensor& out) {
  if (!self.empty()) softmax_forward(plan, SoftmaxOp::kSoftmax, self, dim, out);
}

void LogSoftmax(Plan& plan, const Tensor& self, int64_t dim, const Tensor& out) {
  // The input is cast first, which shows unless `out` holds it exactly.
  const bool narrows = promote(self, out) != out.dtype;
  softmax_forward(plan, SoftmaxOp::kLogSoftmax, narrows ? clone(plan, self, out.dtype) : self, dim, out);
}

void SoftmaxBackward(Plan& plan, const Tensor& gradOutput, const Tensor& output, int64_t dim, const Tensor& out) {
  softmax_backward(plan, SoftmaxOp::kSoftmaxGrad, gradOutput, output, dim, out);
}

void LogSoftmaxBackward(Plan& plan, const Tensor& gradOutput, const Tensor& output, int64_t dim, const Tensor& out) {
  softmax_backward(plan, SoftmaxOp::kLogSoftmaxGrad, gradOutput, output, dim, out);
}

void SoftmaxCrossEntropyWithLogits(Plan& plan, const Tensor& features, const Tensor& labels, const Tensor& loss,
                                   const Tensor& backprop) {
  require_rank(features, 2, 2);
  for (const Tensor* tensor : {&labels, &loss, &backprop}) require_same_dtype(*tensor, features);
  require_shape(labels, features.shape);
  require_shape(backprop, features.shape);
  require_shape(loss, {features.size(0)});
  if (features.empty()) return fill(plan, loss, 0);
  launch_softmax(plan, {SoftmaxOp::kCrossEntropy, features, 1, backprop, labels, std::nullopt, loss});
}

}  // namespace opapi::ops
