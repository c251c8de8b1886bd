#include "op_host/random/generator.h"

#include <atomic>

#include "aclnnop/aclnn_set_pytorch_random.h"
#include "executor/plan_cache.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/functions.h"
#include "runtime/boundary.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

std::atomic<int32_t> g_pytorch_mode;

}  // namespace

Generator::Generator(const Tensor& seed_tensor, const Tensor& offset_tensor, uint64_t offset)
    : stream{0, offset}, stored_seed(only_element(seed_tensor)), stored_offset(only_element(offset_tensor)) {}

void Generator::require_aligned_offset() const {
  const uint64_t unit = capabilities().random.draws_in_threads ? 4 : 1;
  require(stream.offset % unit == 0, "offset must be a multiple of ", unit, " on ", chip().name, ", got ",
          static_cast<int64_t>(stream.offset));
}

Generator Generator::apart_from(Plan& plan, const Tensor& out) const {
  if (!stored_seed || !stored_offset) return *this;
  return {ops::apart_from(plan, *stored_seed, out), ops::apart_from(plan, *stored_offset, out), stream.offset};
}

void Generator::draw(Plan& plan, kernels::RandomTiling tiling, const Tensor& out) const {
  if (out.empty()) return;
  constexpr int64_t kCost = 4;  // Of a draw, in float additions.
  tiling.stream = stream;
  tiling.count = out.numel() * (tiling.distribution == kernels::Distribution::kBits ? 8 : 1);
  tiling.dtype = out.dtype;
  tiling.streaming = simd::outgrows_caches(out.bytes());
  const Engine engine = engine_for(out.dtype);
  const Generator source = apart_from(plan, out);
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& target) {
    plan.launch(tile_kernel<kernels::random>("Random", engine),
                spread(ceil_div(tiling.count, kernels::kRandomTile), kCost * tiling.count, 0, engine),
                {source.stored_seed, source.stored_offset, target}, tiling);
  });
}

bool follows_pytorch(const Tensor& out) {
  return capabilities().random.draws_in_threads && g_pytorch_mode == 1 && out.dtype != DType::kF64;
}

kernels::ThreadGrid grid_for(int64_t elements, int64_t width) {
  constexpr int64_t kBlock = 256;
  constexpr int64_t kMostBlocks = 624;
  return {std::clamp<int64_t>(ceil_div(elements, kBlock), 1, kMostBlocks) * kBlock, width};
}

double chance_up_to(double limit) {
  constexpr int64_t kWords = int64_t{1} << 32;
  const auto is_within = [&](int64_t word) {
    return static_cast<float>(word) * 0x1p-32F + 0x1p-33F <= static_cast<float>(limit);
  };
  int64_t count = 0;
  for (int64_t step = kWords; step > 0; step /= 2) {
    if (count + step <= kWords && is_within(count + step - 1)) count += step;
  }
  return static_cast<double>(count) / kWords;
}

void require_probability(const char* parameter, double value) {
  require(value >= 0 && value <= 1, parameter, " must be in [0, 1], got ", value);
}

int64_t last_exact_integer(DType dtype) {
  switch (dtype) {
    case DType::kBool: return 1;
    case DType::kU8: return UINT8_MAX;
    case DType::kBF16: return 1 << 8;
    case DType::kF16: return 1 << 11;
    case DType::kF32: return 1 << 24;
    case DType::kF64: return int64_t{1} << 53;
    default: return INT64_MAX >> (64 - bits_of(dtype));
  }
}

}  // namespace opapi::ops

aclnnStatus aclnnSetPytorchRandom(int32_t pytorchRandom) {
  using namespace opapi;
  return guard(Api::kAclnn, __func__, [&] {
    require(pytorchRandom == 0 || pytorchRandom == 1, "pytorchRandom must be 0 or 1, got ", pytorchRandom);
    ops::g_pytorch_mode = pytorchRandom;
    forget_plans();
  });
}

int32_t aclnnGetPytorchRandom() { return opapi::ops::g_pytorch_mode; }
