// The writing of tokens into a paged cache of keys and values, and their way back.
#include "executor/executor.h"
#include "op_host/attention/caches.ops.h"
#include "op_host/attention/tiling_status.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/tiling.h"
#include "op_kernel/attention/paged_cache.h"

namespace opapi::ops {
namespace {

enum class PageOrder { kByToken, kByHead, kFractals };

PageOrder order_of(std::string_view cache_mode) {
  require(cache_mode == "Norm" || cache_mode == "PA_NZ", "cacheMode must be Norm or PA_NZ, got ", cache_mode);
  return cache_mode == "Norm" ? PageOrder::kByToken : PageOrder::kFractals;
}

// As [block, token, ...].
Tensor pages_of(Plan& plan, const Tensor& cache, PageOrder order) {
  const bool is_fractal = order == PageOrder::kFractals;
  require_rank(cache, 4, is_fractal ? 5 : 4);
  require(!is_fractal || cache.size(-1) * size_of(cache.dtype) == 32, cache,
          " needs a last dim of 32 bytes with cacheMode PA_NZ, got shape ", cache.shape);
  if (!is_private(cache.format)) return order == PageOrder::kByToken ? cache : cache.move_dim(-2, 1);
  // In rows of one fractal's width, that format is the row-major order.
  require(cache.format == ACL_FORMAT_FRACTAL_NZ && is_fractal && cache.size(-2) % 16 == 0, cache,
          " may have a private format only if that is FRACTAL_NZ, with cacheMode PA_NZ and blocks of a multiple of 16 "
          "tokens, got shape ",
          cache.shape);
  return plan.storage_view(cache, cache.shape).move_dim(-2, 1);
}

// The keys or the values, in the cache and outside it.
class Side {
 public:
  Side(Plan& plan, const Tensor& cache, const Tensor& tokens, PageOrder order, bool writes_tokens)
      : plan_(plan), pages_(pages_of(plan, cache, order)), given_(tokens) {
    require_same_dtype(tokens, cache);
    require_rank(tokens, order == PageOrder::kFractals ? 2 : 3, 3);
    Dims shape = pages_.select(0, 0).shape;
    shape[0] = tokens.size(0);
    require(order == PageOrder::kFractals ? product(shape) == tokens.numel() : shape == tokens.shape, tokens,
            " must have tokens as large as those of ", cache, ", ", cache.shape, ", got shape ", tokens.shape);
    is_copy_ = !tokens.can_reshape(shape);
    tokens_ = (is_copy_ ? clone(plan, tokens) : tokens).reshape(shape);
    is_copy_ &= writes_tokens;
  }

  const Tensor& pages() const { return pages_; }
  const Tensor& tokens() const { return tokens_; }

  kernels::TokenLayout layout() const {
    const Tensor paged = pages_.select(0, 0).select(0, 0);
    Axes axes{paged.shape, {paged.strides, tokens_.select(0, 0).strides}};
    axes.simplify(3);
    const int64_t width = size_of(pages_.dtype);
    const auto place = [&](int64_t token_stride, const Dims& strides) {
      return kernels::TokenPlace{token_stride * width, strides[0] * width, {strides[2], strides[1]}};
    };
    return {width == 1   ? DType::kU8
            : width == 2 ? DType::kU16
                         : DType::kU32,
            axes.shape[0],
            {axes.shape[2], axes.shape[1]},
            pages_.stride(0) * width,
            place(pages_.stride(1), axes.strides[0]),
            place(tokens_.stride(0), axes.strides[1])};
  }

  // Call it after the launch.
  void finish() const {
    if (is_copy_) copy(plan_, given_, tokens_.reshape(given_.shape));
  }

 private:
  Plan& plan_;
  Tensor pages_;
  Tensor given_;
  Tensor tokens_;
  bool is_copy_;
};

kernels::PagedTiling tiling_of(const Side& keys, const std::optional<Side>& values, const Tensor& indices) {
  const Tensor& pages = keys.pages();
  if (values) {
    require(values->pages().size(0) == pages.size(0) && values->pages().size(1) == pages.size(1) &&
                values->tokens().size(0) == keys.tokens().size(0),
            "the values must have the keys' ", pages.size(0), " blocks of ", pages.size(1), " and their ",
            keys.tokens().size(0), " tokens, got ", values->pages().size(0), " of ", values->pages().size(1), " and ",
            values->tokens().size(0));
  }
  require(!pages.empty(), pages, " must not be empty");
  return {keys.layout(),         values ? values->layout() : kernels::TokenLayout(),
          pages.size(0),         pages.size(1),
          keys.tokens().size(0), indices.dtype};
}

}  // namespace

void ScatterPaKvCache(Plan& plan, const ScatterPaKvCacheArguments& given) {
  const std::string_view mode = given.scatter_mode.value_or("None");
  require((mode == "None" || mode == "NHSD") && !given.compress_lens && !given.compress_seq_offset && !given.seq_lens,
          "opapi takes scatterMode None or NHSD, with no compressLensOptional, compressSeqOffsetOptional or "
          "seqLensOptional, got scatterMode ",
          mode);
  require(!given.key.empty(), given.key, " must not be empty, got shape ", given.key.shape);
  const bool has_values = given.value && given.value->rank() > 0;
  check(!has_values || given.value_cache, ACLNN_ERR_PARAM_NULLPTR, "valueCacheRef must not be null if value is given");
  as_tiling([&] {
    PageOrder order = order_of(given.cache_mode.value_or("Norm"));
    if (order == PageOrder::kByToken && mode == "NHSD") order = PageOrder::kByHead;
    require_shape(given.slot_mapping, {given.key.rank() > 0 ? given.key.size(0) : 1});
    const Side keys(plan, given.key_cache, given.key, order, false);
    std::optional<Side> values;
    if (has_values) values.emplace(plan, *given.value_cache, *given.value, order, false);
    const kernels::PagedTiling tiling = tiling_of(keys, values, given.slot_mapping);
    const std::optional<Tensor> none;
    plan.launch(
        tile_kernel<kernels::scatter_tokens>("ScatterPaKvCache"), spread(tiling.tokens, given.key.numel()),
        {keys.pages(), values ? KernelArgument(values->pages()) : KernelArgument(none), keys.tokens(),
         values ? KernelArgument(values->tokens()) : KernelArgument(none), contiguous(plan, given.slot_mapping)},
        tiling);
  });
}

void GatherPaKvCache(Plan& plan, const GatherPaKvCacheArguments& given) {
  const Tensor& table = given.block_tables;
  require_rank(table, 2, 2);
  require_same_dtype(given.seq_lens, table);
  require_shape(given.seq_lens, {table.size(0) + (given.is_seq_lens_cumsum ? 1 : 0)});
  std::optional<Tensor> offsets = given.seq_offset;
  if (offsets) {
    require_same_dtype(*offsets, table);
    require_shape(*offsets, {table.size(0)});
  }
  if (given.key.empty() && given.value.empty()) return;
  const PageOrder order = order_of(given.cache_mode.value_or("Norm"));
  const Side keys(plan, given.key_cache, given.key, order, true);
  const std::optional<Side> values(std::in_place, plan, given.value_cache, given.value, order, true);
  const kernels::GatherTiling tiling{tiling_of(keys, values, table), table.size(0), table.size(1),
                                     given.is_seq_lens_cumsum};
  if (offsets) offsets = contiguous(plan, *offsets);
  plan.launch(tile_kernel<kernels::gather_tokens>("GatherPaKvCache"), spread(tiling.tokens, given.key.numel()),
              {keys.tokens(), values->tokens(), keys.pages(), values->pages(), contiguous(plan, table),
               contiguous(plan, given.seq_lens), offsets},
              tiling);
  keys.finish();
  values->finish();
}

}  // namespace opapi::ops
