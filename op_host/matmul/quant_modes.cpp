#include "op_host/matmul/quant_modes.h"

namespace opapi::ops {
namespace {

using enum DType;
using enum Scaling;

constexpr DType kNull = kUndefined;
constexpr DTypeSet kNone{kNull};
constexpr DTypeSet kBytes{kI8};
constexpr DTypeSet kNibbles{kI4, kI32};
constexpr DTypeSet kFp8{kF8E4M3, kF8E5M2};
constexpr DTypeSet kFloatBytes = kFp8 | DTypeSet{kHiF8};
constexpr DTypeSet kPacked{kU64, kI64};
constexpr DTypeSet kPlain{kF32, kBF16};
constexpr DTypeSet kFloat{kF32};
constexpr DTypeSet kPowers{kF8E8M0};
constexpr DTypeSet kWholeBias{kNull, kI32};
constexpr DTypeSet kFloatBias{kNull, kF32};
constexpr DTypeSet kBiasOfF16{kNull, kI32, kF32, kF16};
constexpr DTypeSet kBiasOfBF16{kNull, kI32, kF32, kBF16};
constexpr DTypeSet kAnyFloat{kF16, kBF16, kF32};

enum Chips : uint8_t { k310P = 1, k910B = 2, k950 = 4, kNewer = k910B | k950, kAll = k310P | kNewer };

struct Mode {
  Scaling scaling;
  Chips chips;
  int since;  // The first version that has it.
  DTypeSet x1;
  DTypeSet x2;
  DTypeSet x1_scale;
  DTypeSet x2_scale;
  DTypeSet bias;
  DTypeSet out;
  DTypeSet x2_offset = kNone;
  DTypeSet y_offset = kNone;
  DTypeSet y_scale = kNone;
};

constexpr Mode kModes[] = {
    {kAfterSums, kAll, 3, kBytes, kBytes, kNone, kPacked, kWholeBias, {kF16}},
    {kAfterSums, k950, 3, kBytes, kBytes, kNone, kPacked, kWholeBias, {kBF16}},
    {kAfterSums, kAll, 3, kBytes, kBytes, kNone, kPacked, kWholeBias, {kI8}, {kNull, kF32}},
    {kAfterSums, kNewer, 3, kBytes, kBytes, kNone, kPlain, kWholeBias, {kI32}},
    {kAfterSums, kNewer, 3, kBytes, kBytes, {kNull, kF32}, kPlain, kBiasOfBF16, {kBF16}},
    {kAfterSums, kAll, 4, kBytes, kBytes, kFloat, kFloat, kBiasOfF16, {kF16}},
    {kAfterSums, kNewer, 3, kNibbles, kNibbles, kNone, kPacked, kWholeBias, {kF16}},
    {kAfterSums, kNewer, 4, kNibbles, kNibbles, kFloat, kPlain, kBiasOfBF16, {kBF16}},
    {kAfterSums, kNewer, 4, kNibbles, kNibbles, kFloat, kFloat, kBiasOfF16, {kF16}},
    {kAfterSums, k950, 5, kFloatBytes, kFloatBytes, kNone, kPacked, kFloatBias, kAnyFloat},
    {kAfterSums, k950, 5, kFloatBytes, kFloatBytes, kFloat, kFloat, kFloatBias, kAnyFloat},
    {kBlocks, kNewer, 5, kBytes, kBytes, kFloat, kFloat, kFloat, {kBF16}},
    {kBlocks, k950, 5, kFloatBytes, kFloatBytes, kFloat, kFloat, kNone, kAnyFloat},
    {kInt4Weights, k910B, 5, kBytes, {kI32}, kFloat, kPacked, kNone, kHalfTypes, kNone, kFloat},
    {kInt4Groups, kNewer, 5, kNibbles, kNibbles, kFloat, kFloat, kNone, kHalfTypes, {kF16}},
    {kMicroscaling, k950, 5, kFp8, kFp8, kPowers, kPowers, kFloatBias, kAnyFloat},
    {kMicroscaling, k950, 5, {kF4E2M1}, {kF4E2M1}, kPowers, kPowers, kFloatBias, kAnyFloat},
    {kMicroscaling, k950, 5, {kF8E4M3}, {kF4E2M1}, kPowers, kPowers, {kNull, kF16}, {kF16}},
    {kMicroscaling, k950, 5, {kF8E4M3}, {kF4E2M1}, kPowers, kPowers, {kNull, kBF16}, {kBF16}},
    {kFloat4Groups, k950, 5, {kF8E4M3}, {kF4E2M1}, kNone, {kF16}, kNone, {kF16}, kNone, kNone, kPacked},
    {kFloat4Groups, k950, 5, {kF8E4M3}, {kF4E2M1}, kNone, {kBF16}, kNone, {kBF16}, kNone, kNone, kPacked},
};

bool has(DTypeSet dtypes, const std::optional<Tensor>& tensor) {
  return dtypes.contains(tensor ? tensor->dtype : kNull);
}

bool fits(const Mode& mode, const QuantArguments& given) {
  const bool has_table = given.x2_scale.rank() > 1;
  if ((mode.scaling == kAfterSums && has_table) || (mode.scaling == kBlocks && !has_table)) return false;
  return (mode.chips >> static_cast<int>(chip().arch) & 1) != 0 && mode.since <= given.version &&
         mode.x1.contains(given.x1.dtype) && mode.x2.contains(given.x2.dtype) &&
         (given.x1.dtype == kHiF8) == (given.x2.dtype == kHiF8) && has(mode.x1_scale, given.x1_scale) &&
         mode.x2_scale.contains(given.x2_scale.dtype) && has(mode.bias, given.bias) &&
         mode.out.contains(given.out.dtype) && has(mode.x2_offset, given.x2_offset) &&
         has(mode.y_offset, given.y_offset) && has(mode.y_scale, given.y_scale);
}

}  // namespace

Scaling scaling_of(const QuantArguments& given) {
  for (const Mode& mode : kModes) {
    if (fits(mode, given)) return mode.scaling;
  }
  std::string listed;
  const std::optional<Tensor> inputs[] = {given.x1,      given.x2,        given.x1_scale, given.x2_scale,
                                          given.y_scale, given.x2_offset, given.y_offset, given.bias};
  for (const std::optional<Tensor>& input : inputs) {
    if (input) listed.append(input->name.parameter).append(" of ").append(name_of(input->dtype)).append(", ");
  }
  fail(ACLNN_ERR_PARAM_INVALID, chip().name, " has no quantisation mode for ", listed, "with ", given.x2_scale,
       " of rank ", given.x2_scale.rank(), ", no other input, and ", given.out, " of ", given.out.dtype);
}

}  // namespace opapi::ops
