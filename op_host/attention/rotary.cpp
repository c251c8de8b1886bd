// The rotary position embeddings. They differ in where the two elements of a pair lie, and where the tables come from.
#include "op_kernel/attention/rotary.h"

#include <numeric>

#include "op_host/attention/contiguous_rows.h"
#include "op_host/attention/rotary.ops.h"
#include "op_host/attention/tiling_status.h"
#include "op_host/common/selection/selection.h"
#include "op_host/matmul/product.h"
#include "op_host/reduce/reduction.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

enum RotaryMode : int64_t { kHalf, kInterleave, kQuarter, kInterleaveHalf };

int64_t distance_in(int64_t mode, const Tensor& x) {
  return mode == kInterleave ? 1 : x.size(-1) / (mode == kQuarter ? 4 : 2);
}

Tensor with_rank_four(const Tensor& tensor) { return tensor.rank() == 3 ? tensor.unsqueeze(0) : tensor; }

void check_depth(const Tensor& x, int64_t mode) {
  const int64_t unit = mode == kQuarter ? 4 : 2;
  const int64_t longest = capabilities().attention.rotary_max_depth;
  require(x.size(-1) % unit == 0 && x.size(-1) <= longest, x, " needs a last dim that is a multiple of ", unit,
          " and at most ", longest, " on ", chip().name, ", got shape ", x.shape);
}

void check_tables(const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode) {
  require_rank(x, 3, 4);
  require_shape(sin, cos.shape);
  check_depth(x, mode);
  bool fits = cos.rank() == x.rank() && cos.size(-1) == x.size(-1);
  int full_axes = 0;
  for (int axis = 0; fits && axis < x.rank() - 1; ++axis) {
    fits = cos.size(axis) == 1 || cos.size(axis) == x.size(axis);
    full_axes += cos.size(axis) > 1 ? 1 : 0;
  }
  require(fits, cos, " must have the shape of ", x, ", ", x.shape, ", or 1 in any dims but the last, got ", cos.shape);
  if (full_axes < 2 || capabilities().attention.rotary_interleaves_any_broadcast) return;
  require(cos.size(0) == x.size(0), cos, " cannot be broadcast along dim 0 alone on ", chip().name, ", got shape ",
          cos.shape, " for ", x.shape);
  require(mode != kInterleave, cos, " may exceed 1 in only one dim before the last with mode 1 on ", chip().name,
          ", got shape ", cos.shape);
}

// The 910B declines tables [1, 1, S, D] that many batches and heads share, where its kernel would be slow.
void check_shared_tables(const Tensor& x, const Tensor& cos) {
  if (capabilities().attention.rotary_interleaves_any_broadcast || x.rank() != 4) return;
  if (cos.size(0) == x.size(0) || cos.size(1) == x.size(1) || cos.size(2) == 1) return;
  const bool has_whole_blocks = x.size(3) / 2 * size_of(x.dtype) % 32 == 0;
  if (!has_whole_blocks && x.size(3) >= 80) return;
  const int64_t most = has_whole_blocks ? 8 * x.size(2) : ceil_div(x.size(2), chip().vector_cores) / 2;
  require(x.size(0) * x.size(1) <= most, "dims 0 and 1 of ", x, " may have a product of ", most, " at most on ",
          chip().name, " if they share a ", cos, " of shape ", cos.shape, ", got shape ", x.shape);
}

// Returns whether there is any work.
bool check_rotation(const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode, const Tensor& out) {
  for (const Tensor* tensor : {&cos, &sin, &out}) require_same_dtype(*tensor, x);
  as_tiling([&] {
    const int64_t last_mode = capabilities().attention.rotary_last_mode;
    require(mode >= kHalf && mode <= last_mode, "mode must be in [0, ", last_mode, "] on ", chip().name, ", got ",
            mode);
    require_shape(out, x.shape);
    if (!x.empty()) check_tables(x, cos, sin, mode);
  });
  return !x.empty();
}

// The even elements of each row, then the odd ones, along two axes.
Tensor by_parity(const Tensor& x) { return x.split_dim(-1, 2).transpose(-2, -1); }
Tensor deinterleaved(Plan& plan, const Tensor& x) { return clone(plan, by_parity(x)).reshape(x.shape); }

// The first or the second element of each pair.
Tensor member(const Tensor& tensor, int64_t distance, int64_t which) {
  return tensor.split_dim(-1, 2 * distance).split_dim(-1, distance).select(-2, which);
}

void launch_rotary(Plan& plan, const Tensor& out, const Tensor& x, const Tensor& cos, const Tensor& sin,
                   int64_t distance) {
  Axes axes{out.select(3, 0).shape, {}};
  for (const Tensor* tensor : {&out, &x, &cos, &sin}) {
    axes.strides.push_back(tensor->broadcast_to(out.shape).select(3, 0).strides);
  }
  axes.simplify(kernels::RotaryTiling::kAxes);
  kernels::RotaryTiling tiling{{}, {}, out.size(3), distance, out.dtype, simd::outgrows_caches(2 * out.bytes())};
  for (int axis = 0; axis < axes.shape.size(); ++axis) {
    tiling.shape[axis] = axes.shape[axis];
    for (int tensor = 0; tensor < axes.strides.size(); ++tensor) {
      tiling.strides[tensor][axis] = axes.strides[tensor][axis] * size_of(out.dtype);
    }
  }
  plan.launch(tile_kernel<kernels::rotary>("RotaryPositionEmbedding"), spread(product(axes.shape), out.numel()),
              {out, x, cos, sin}, tiling);
}

// The tensors have rank 3 or 4.
void rotate_pairs(Plan& plan, const Tensor& out, const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode) {
  const auto rows_of = [&](const Tensor& input) { return with_contiguous_rows(plan, with_rank_four(input)); };
  const Tensor source = rows_of(mode == kInterleaveHalf ? deinterleaved(plan, x) : apart_from(plan, x, out, true));
  const Tensor cosines = rows_of(cos);
  const Tensor sines = rows_of(sin);
  produce_contiguous_rows(plan, with_rank_four(out), [&](const Tensor& target) {
    launch_rotary(plan, target, source, cosines, sines, distance_in(mode, x));
  });
}

// out = sign * a * b, summed over the axes along which `out` is broadcast.
void sum_products(Plan& plan, const Tensor& out, const Tensor& a, const Tensor& b, double sign) {
  Dims dims{0};  // A new one, since no dims would mean all.
  for (int axis = 0; axis < out.rank(); ++axis) {
    if (out.size(axis) != a.size(axis)) dims.push_back(axis + 1);
  }
  Formula f(plan, DType::kF32);
  Reduction(plan, a.unsqueeze(0).shape, dims).sum(f(a) * f(b), out.unsqueeze(0), {{Op::kMul, sign}});
}

// What the 910B's kernel takes.
void check_narrow_pair(const ApplyRotaryPosEmbArguments& given, int64_t mode) {
  const Tensor& query = given.query;
  const int64_t depth = query.size(-1);
  require(given.layout == 1 || given.layout == 4, "layout must be 1 or 4 on ", chip().name, ", got ", given.layout);
  require(mode == kHalf, "rotaryMode must be half on ", chip().name, ", got ", given.rotary_mode.value_or(""));
  require(!query.empty() && !given.key.empty() && (depth == 64 || depth == 128), query, " and ", given.key,
          " need elements, and a last dim of 64 or 128 on ", chip().name, ", got shapes ", query.shape, " and ",
          given.key.shape);
  const bool widens = query.dtype == DType::kBF16;
  const int64_t heads = query.size(-2) + given.key.size(-2);
  const int64_t bytes =
      depth * (5 * heads * (widens ? 4 : size_of(query.dtype)) + 4 * size_of(query.dtype) + (widens ? 8 : 0));
  require(bytes <= chip().ub_bytes, "the ", heads, " heads of ", query, " and ", given.key, " must fit the ",
          chip().ub_bytes, " bytes of UB together, but need ", bytes);
}

// The parts of the rotary dimension that one row of positions governs.
struct Section {
  int64_t first;
  int64_t count;
  int64_t step;
};

std::vector<Section> sections_of(const RopeWithSinCosCacheArguments& given, int64_t pairs) {
  require(given.cache_mode == 0 || given.cache_mode == 1, "cacheMode must be 0 or 1, got ", given.cache_mode);
  if (given.positions.rank() == 1) return {{0, pairs, 1}};
  const IntArray sizes = given.mrope_section.value_or(IntArray());
  const int64_t rows = given.positions.size(0);
  require(rows == 3 || (rows == 4 && given.cache_mode == 0), given.positions,
          " must have 3 rows, or with cacheMode 0 perhaps 4, got shape ", given.positions.shape);
  require(std::ssize(sizes) == rows &&
              std::ranges::all_of(sizes, [&](int64_t size) { return size >= 0 && size <= pairs; }) &&
              std::reduce(sizes.begin(), sizes.end()) == pairs,
          "mropeSection must cut ", pairs, " pairs into ", rows, " parts, got ", sizes);
  std::vector<Section> sections;
  for (int64_t row = 0, first = 0; row < rows; first += sizes[row++]) {
    const Section every_third{row, std::min(sizes[row], ceil_div(pairs - row, int64_t{3})), 3};
    sections.push_back(given.cache_mode == 0 ? Section{first, sizes[row], 1}
                       : row == 0            ? Section{0, pairs, 1}
                                             : every_third);
  }
  return sections;
}

// [token, cos or sin, element], with each number in both places of its pair.
Tensor tables_at_positions(Plan& plan, const RopeWithSinCosCacheArguments& given) {
  const Tensor& cache = given.cos_sin_cache;
  const int64_t pairs = cache.size(1) / 2;
  const Tensor tables = plan.temporary({given.positions.size(-1), 2, 2 * pairs}, cache.dtype);
  const Tensor places = given.is_neox_style ? tables.split_dim(2, pairs) : by_parity(tables);
  const Tensor twice = cache.split_dim(1, pairs).unsqueeze(2).broadcast_to({cache.size(0), 2, 2, pairs});
  int64_t row = 0;
  for (const auto [first, count, step] : sections_of(given, pairs)) {
    const Tensor positions = given.positions.rank() == 1 ? given.positions : given.positions.select(0, row++);
    const Tensor part = twice.narrow(3, first, count, step);
    gather(plan, places.narrow(3, first, count, step), part, Selection(part.shape, {{positions, 0}}));
  }
  return tables;
}

}  // namespace

void RotaryPositionEmbeddingV2(Plan& plan, const Tensor& x, const Tensor& cos, const Tensor& sin, int64_t mode,
                               const std::optional<Tensor>& rotate, const Tensor& out) {
  if (!check_rotation(x, cos, sin, mode, out)) return;
  if (!rotate && mode == kHalf) as_tiling([&] { check_shared_tables(x, cos); });
  if (!rotate) return rotate_pairs(plan, out, x, cos, sin, mode);
  require_same_dtype(*rotate, x);
  as_tiling([&] {
    require(!capabilities().attention.rotary_pair_takes_any_shape, *rotate, " must be null on ", chip().name);
    require_shape(*rotate, {x.size(-1), x.size(-1)});
  });
  const Tensor turned = plan.temporary(x.shape, DType::kF32);
  multiply_matrices(plan, turned, x, *rotate);
  Formula f(plan, DType::kF32);
  f.write(out, f(x) * f(cos) + f(turned) * f(sin));
}

void RotaryPositionEmbeddingGrad(Plan& plan, const Tensor& dy, const Tensor& cos, const Tensor& sin,
                                 const std::optional<Tensor>& xOptional, int64_t mode, const Tensor& dxOut,
                                 const std::optional<Tensor>& dcosOut, const std::optional<Tensor>& dsinOut) {
  if (xOptional) {
    check(dcosOut && dsinOut, ACLNN_ERR_PARAM_NULLPTR, "dcosOut and dsinOut must not be null if xOptional is given");
    for (const Tensor* tensor : {&*xOptional, &*dcosOut, &*dsinOut}) {
      require_same_dtype(*tensor, dy);
      as_tiling([&] { require_shape(*tensor, tensor == &*xOptional ? dy.shape : cos.shape); });
    }
  }
  if (!check_rotation(dy, cos, sin, mode, dxOut)) {
    if (xOptional) fill(plan, *dcosOut, 0);
    if (xOptional) fill(plan, *dsinOut, 0);
    return;
  }
  const int64_t distance = distance_in(mode, dy);
  if (xOptional) {
    const Tensor x = mode == kInterleaveHalf ? deinterleaved(plan, *xOptional) : *xOptional;
    sum_products(plan, *dcosOut, dy, x, 1);
    for (const int64_t which : {0, 1}) {
      sum_products(plan, member(*dsinOut, distance, which), member(dy, distance, which), member(x, distance, 1 - which),
                   which == 0 ? -1 : 1);
    }
  }

  // The way back is a rotation too, with each element's sine taken from its partner and negated.
  const Tensor back = plan.temporary(sin.shape, sin.dtype);
  Formula f(plan, sin.dtype);
  const Value negated[] = {-f(member(sin, distance, 1)), -f(member(sin, distance, 0))};
  for (const int64_t which : {0, 1}) f.store(member(back, distance, which), negated[which]);
  f.launch();
  if (mode != kInterleaveHalf) return rotate_pairs(plan, dxOut, dy, cos, back, mode);
  const Tensor halves = plan.temporary(dy.shape, dy.dtype);
  rotate_pairs(plan, halves, dy, cos, back, kHalf);
  copy(plan, by_parity(dxOut), halves.split_dim(-1, distance));
}

void InterleaveRope(Plan& plan, const Tensor& x, const Tensor& cos, const Tensor& sin, const Tensor& out) {
  for (const Tensor* tensor : {&cos, &sin, &out}) require_same_dtype(*tensor, x);
  as_tiling([&] {
    require(x.rank() == 4 && !x.empty() && x.size(3) == 64, x,
            " needs elements, rank 4 and a last dim of 64, got shape ", x.shape);
    require_shape(cos, {x.size(0), 1, cos.rank() == 4 && cos.size(2) == 1 ? 1 : x.size(2), 64});
    require_shape(sin, cos.shape);
    require_shape(out, x.shape);
  });
  rotate_pairs(plan, out, x, cos, sin, kInterleaveHalf);
}

void ApplyRotaryPosEmb(Plan& plan, const ApplyRotaryPosEmbArguments& given) {
  constexpr std::string_view kLayouts[] = {"BSND", "SBND", "BNSD", "TND"};
  constexpr std::string_view kModes[] = {"half", "interleave", "quarter"};
  const Tensor& query = given.query;
  const int64_t mode = std::ranges::find(kModes, given.rotary_mode.value_or("half")) - kModes;
  for (const Tensor* tensor : {&given.key, &given.cos, &given.sin}) require_same_dtype(*tensor, query);
  as_tiling([&] {
    require(mode <= kQuarter, "rotaryMode must be half, interleave or quarter, got ", given.rotary_mode.value_or(""));
    require(given.layout >= 1 && given.layout <= 4, "layout must be in [1, 4], got ", given.layout);
    const std::string_view layout = kLayouts[given.layout - 1];
    const auto rank = static_cast<int>(layout.size());
    for (const Tensor* tensor : {&query, &given.key, &given.cos}) require_rank(*tensor, rank, rank);
    const auto heads = static_cast<int>(layout.find('N'));
    Dims shape = query.shape;
    shape[heads] = given.key.size(heads);
    require_shape(given.key, shape);
    shape[heads] = 1;
    if (!capabilities().attention.rotary_pair_takes_any_shape) {
      check_narrow_pair(given, mode);
    } else if (const auto batch = static_cast<int>(layout.find('B')); rank == 4 && given.cos.size(batch) == 1) {
      shape[batch] = 1;
    }
    require_shape(given.cos, shape);
    require_shape(given.sin, shape);
    check_depth(query, mode);
  });
  for (const Tensor* tensor : {&query, &given.key}) {
    if (!tensor->empty()) rotate_pairs(plan, *tensor, *tensor, given.cos, given.sin, mode);
  }
}

void RopeWithSinCosCache(Plan& plan, const RopeWithSinCosCacheArguments& given) {
  const Tensor& cache = given.cos_sin_cache;
  const int64_t depth = given.head_size;
  const std::pair<const Tensor&, const Tensor&> sides[] = {{given.query_in, given.query_out},
                                                           {given.key_in, given.key_out}};
  for (const auto& side : sides) {
    require_same_dtype(side.first, cache);
    require_same_dtype(side.second, cache);
    require_rank(side.first, 2, 2);
    require_shape(side.second, side.first.shape);
  }
  require_rank(cache, 2, 2);
  require(given.key_in.size(0) == given.query_in.size(0), given.key_in, " must have the ", given.query_in.size(0),
          " rows of ", given.query_in, ", got shape ", given.key_in.shape);
  require(depth != 0, "headSize must not be 0");
  Tensor tables;
  as_tiling([&] {
    const int64_t unit = 64 / size_of(cache.dtype);
    require_rank(given.positions, 1, 2);
    require(depth > 0 && depth % unit == 0, "headSize must be a positive multiple of ", unit, ", got ", depth);
    require(!cache.empty() && cache.size(1) % unit == 0 && cache.size(1) <= depth, cache,
            " needs rows whose size is a multiple of ", unit, " and at most headSize, ", depth, ", got shape ",
            cache.shape);
    check_depth(cache, kHalf);
    for (const Tensor& in : {given.query_in, given.key_in}) {
      require(!in.empty() && in.size(0) == given.positions.size(-1) && in.size(1) % depth == 0, in,
              " needs a row of heads of ", depth, " elements for each of ", given.positions.size(-1),
              " positions, got shape ", in.shape);
    }
    tables = tables_at_positions(plan, given);
  });
  const int64_t turned = cache.size(1);
  for (const auto& [in, out] : sides) {
    const Tensor from = in.split_dim(1, depth);
    const Tensor to = out.split_dim(1, depth);
    rotate_pairs(plan, to.narrow(2, 0, turned), from.narrow(2, 0, turned), tables.narrow(1, 0, 1),
                 tables.narrow(1, 1, 1), given.is_neox_style ? kHalf : kInterleave);
    if (turned < depth) copy(plan, to.narrow(2, turned, depth - turned), from.narrow(2, turned, depth - turned));
  }
}

}  // namespace opapi::ops
