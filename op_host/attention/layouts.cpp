#include "op_host/attention/layouts.h"

namespace opapi::ops {
namespace {

int axis_of(char letter) { return letter == 'B' ? 0 : letter == 'N' ? 1 : letter == 'D' ? 3 : 2; }

}  // namespace

Tensor by_heads(const Tensor& tensor, std::string_view layout, int64_t heads) {
  require(tensor.rank() == std::ssize(layout), tensor, " must have rank ", layout.size(), " in layout ", layout,
          ", got shape ", tensor.shape);
  Tensor view = tensor;
  std::string letters(layout);
  if (letters.back() == 'H') {
    require(tensor.size(-1) > 0 && tensor.size(-1) % heads == 0, tensor, " needs a last dim that is a multiple of its ",
            heads, " heads, got shape ", tensor.shape);
    view = view.split_dim(tensor.rank() - 1, tensor.size(-1) / heads);
    letters.replace(letters.size() - 1, 1, "ND");
  }
  if (view.rank() == 3) {
    view = view.unsqueeze(3);
    letters += 'B';
  }
  int64_t order[4] = {};
  for (int axis = 0; axis < 4; ++axis) order[axis_of(letters[axis])] = axis;
  view = view.permute(order);
  require(view.size(1) == heads, tensor, " must have ", heads, " heads in layout ", layout, ", got shape ",
          tensor.shape);
  return view;
}

Dims shape_in(std::string_view layout, const Dims& by_heads) {
  Dims shape;
  for (const char letter : layout)
    shape.push_back(letter == 'H' ? by_heads[1] * by_heads[3] : by_heads[axis_of(letter)]);
  return shape;
}

void limit_scores(const Tensor& query, int64_t keys) {
  const int64_t rows = query.numel() / query.size(3);
  require(keys <= (int64_t{1} << 60) / rows, query, " may have 2^60 scores at most, got ", rows, " rows and ", keys,
          " keys");
}

std::vector<int64_t> lengths_from_ends(IntArray ends, const char* name) {
  std::vector<int64_t> lengths;
  int64_t start = 0;
  for (const int64_t end : ends) {
    require(end >= start, name, " must hold the running totals of the lengths, got ", end, " after ", start);
    lengths.push_back(end - start);
    start = end;
  }
  return lengths;
}

std::vector<kernels::Sequence> pack_sequences(std::span<const int64_t> queries, std::span<const int64_t> keys) {
  std::vector<kernels::Sequence> sequences;
  kernels::Sequence next;
  for (size_t index = 0; index < queries.size(); ++index) {
    next.queries = queries[index];
    next.keys = keys[index];
    sequences.push_back(next);
    next.first_query += next.queries;
    next.first_key += next.keys;
    next.first_score += next.queries * next.keys;
  }
  return sequences;
}

kernels::Band band_of(int64_t mode, int64_t before, int64_t after) {
  constexpr int64_t kLimit = kernels::Band::kUnlimited;
  if (mode == kAllMask) return {};
  if (mode == kLeftUpCausal || mode == kRightDownCausal) return {kLimit, 0, mode == kRightDownCausal};
  return {std::clamp(before, -kLimit, kLimit), std::clamp(after, -kLimit, kLimit), mode == kBand};
}

void add_triangle(Attention& attention, const Tensor& mask, int64_t mode) {
  constexpr int64_t kCols = 2048;
  const int64_t rows = mode == kCompressedPrefix ? 3072 : kCols;
  require_rank(mask, 2, 4);
  require(mask.size(-1) == kCols && mask.size(-2) == rows && mask.numel() == rows * kCols, mask, " must be ", rows,
          " by ", kCols, " with sparseMode ", mode, ", got shape ", mask.shape);
  attention.mask =
      mask.reshape({1, 1, rows, kCols}).narrow(2, 0, kernels::kTriangleCorner).narrow(3, 0, kernels::kTriangleCorner);
  attention.rules.mask_is_triangle = true;
}

void add_slopes(Attention& attention, const Tensor& slopes, int64_t type, const MaybeInts& query_start,
                const MaybeInts& key_start) {
  const int64_t heads = attention.query.size(1);
  require(slopes.dtype == DType::kF32, slopes, " must be DT_FLOAT with pseType ", type, ", got ", slopes.dtype);
  require(slopes.shape == Dims{heads} || slopes.shape == Dims{attention.batches(), heads}, slopes,
          " must have a slope for each of ", heads, " heads, or for those of each batch, with pseType ", type,
          ", got shape ", slopes.shape);
  attention.shift = (slopes.rank() == 1 ? slopes.unsqueeze(0) : slopes).unsqueeze(2).unsqueeze(3);
  attention.rules.shift_form = type == 2 ? kernels::ShiftForm::kSlopes : kernels::ShiftForm::kRootSlopes;
  const auto start_of = [](const MaybeInts& start, const char* name) {
    const int64_t index = start ? start->front() : 0;
    require(index >= INT32_MIN && index <= INT32_MAX, name, " must fit 32 bits, got ", index);
    return index;
  };
  const int64_t lead = start_of(key_start, "kvStartIdxOptional") - start_of(query_start, "qStartIdxOptional");
  for (kernels::Sequence& sequence : attention.sequences) sequence.lead = lead;
}

}  // namespace opapi::ops
