#include "op_host/attention/quantisation.h"

#include "op_host/attention/layouts.h"
#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/formula.h"

namespace opapi::ops {
namespace {

using Arguments = FusedInferAttentionScoreArguments;

enum AntiquantMode : int64_t { kPerChannel, kPerToken, kPerHead, kPerTokenAndHead, kPagedToken, kPagedTokenAndHead };

void require_absent(std::initializer_list<const MaybeTensor*> tensors, const char* when) {
  for (const MaybeTensor* tensor : tensors) {
    if (*tensor) fail(ACLNN_ERR_PARAM_INVALID, **tensor, " must be null ", when);
  }
}

void require_alike(const MaybeTensor& offset, const Tensor& scale) {
  if (!offset) return;
  require_same_dtype(*offset, scale);
  require_shape(*offset, scale.shape);
}

// As [batch or page, head, token, depth].
Dims factor_shape(const Tensor& scale, int64_t mode, const Attention& attention, const Tensor& cache, int64_t keys) {
  const int64_t heads = cache.size(1);
  const bool is_paged = mode >= kPagedToken;
  require(mode >= kPerChannel && mode <= kPagedTokenAndHead && (!is_paged || attention.block_table),
          "the antiquant mode of ", scale, " must be in [0, 3], or with a block table in [0, 5], got ", mode);
  Dims shape{1, heads, 1, mode == kPerChannel ? depth_of(cache) : 1};
  if (mode == kPerChannel && scale.numel() == 1) return {1, 1, 1, 1};
  if (mode != kPerChannel && mode != kPerHead) {
    require(scale.dtype == DType::kF32, scale, " must be DT_FLOAT in antiquant mode ", mode, ", got ", scale.dtype);
    require(is_paged || attention.block_table || !attention.is_packed, scale,
            " cannot have a scale for each token of packed keys");
    const int64_t tokens = is_paged ? cache.size(2) : std::max(keys, scale.rank() > 0 ? scale.size(-1) : 1);
    shape = {is_paged ? cache.size(0) : attention.batches(), mode == kPerToken || mode == kPagedToken ? 1 : heads,
             tokens, 1};
  }
  require(scale.numel() == product(shape), scale, " must have the elements of ", shape, " in antiquant mode ", mode,
          ", got shape ", scale.shape);
  return shape;
}

Dequantisation factors_of(Plan& plan, const Tensor& scale, const MaybeTensor& offset, int64_t mode,
                          const Attention& attention, const Tensor& cache, int64_t keys) {
  require_alike(offset, scale);
  const Dims shape = factor_shape(scale, mode, attention, cache, keys);
  const bool by_token = mode != kPerChannel && mode != kPerHead;
  if (!by_token && is_half(attention.query.dtype)) require_same_dtype(scale, attention.query);
  const auto shaped = [&](const Tensor& factors) { return contiguous(plan, factors).reshape(shape); };
  return {shaped(scale), offset ? MaybeTensor(shaped(*offset)) : offset, by_token, mode >= kPagedToken};
}

// The separate scales win over those that hold the keys' and then the values'.
void add_cache_factors(Plan& plan, Attention& attention, const Arguments& given, int64_t keys) {
  const MaybeTensor& of_key = given.key_antiquant_scale;
  require(of_key.has_value() == given.value_antiquant_scale.has_value() &&
              given.key_antiquant_offset.has_value() == given.value_antiquant_offset.has_value(),
          "the antiquant scales of key and value must be given together, and so must their offsets");
  if (of_key) {
    const int64_t mode = given.key_antiquant_mode;
    require(mode == given.value_antiquant_mode || (mode == kPerChannel && given.value_antiquant_mode == kPerToken),
            "valueAntiquantMode must equal keyAntiquantMode, ", mode, ", or be 1 where that is 0, got ",
            given.value_antiquant_mode);
    attention.key_factors = factors_of(plan, *of_key, given.key_antiquant_offset, mode, attention, attention.key, keys);
    attention.value_factors = factors_of(plan, *given.value_antiquant_scale, given.value_antiquant_offset,
                                         given.value_antiquant_mode, attention, attention.value, keys);
    return;
  }
  require(given.antiquant_scale.has_value(), attention.key, " needs antiquant scales if it is ", attention.key.dtype);
  const Tensor& both = *given.antiquant_scale;
  require(both.rank() > 0 && both.size(0) == 2, both, " must have size 2 at dim 0, got shape ", both.shape);
  require(given.antiquant_mode == kPerChannel || given.antiquant_mode == kPerToken,
          "antiquantMode must be 0 or 1, got ", given.antiquant_mode);
  require_alike(given.antiquant_offset, both);
  const auto half = [&](int64_t index, const Tensor& cache) {
    const MaybeTensor& offsets = given.antiquant_offset;
    return factors_of(plan, both.select(0, index), offsets ? MaybeTensor(offsets->select(0, index)) : offsets,
                      given.antiquant_mode, attention, cache, keys);
  };
  attention.key_factors = half(0, attention.key);
  attention.value_factors = half(1, attention.value);
}

// One float. A uint64 has its bits in the low half.
Tensor single_scale(Plan& plan, const MaybeTensor& scale, const char* name) {
  require(scale.has_value(), name, " is needed if query is DT_INT8");
  require(scale->numel() == 1, *scale, " must have one element, got shape ", scale->shape);
  if (scale->dtype == DType::kF32) return scale->reshape({});
  return clone(plan, scale->reshape({}), DType::kU32).reinterpret(DType::kF32);
}

Tensor scaled(Plan& plan, const Tensor& tensor, std::initializer_list<Tensor> scales) {
  const Tensor floats = plan.temporary(tensor.shape, DType::kF32);
  Formula f(plan, DType::kF32);
  Value product = f(tensor);
  for (const Tensor& scale : scales) product = product * f(scale);
  f.write(floats, product);
  return floats;
}

// Each query has its own scale. The caller has divided its rope by that and by the keys' scale.
void dequantise_each_query(Plan& plan, Attention& attention, const Arguments& given, std::string_view layout) {
  const Tensor& scale = *given.dequant_scale_query;
  require(given.query_quant_mode == kPerTokenAndHead, "queryQuantMode must be 3 with ", scale, ", got ",
          given.query_quant_mode);
  require(attention.query_rope && attention.key_factors->scale.numel() == 1 && !attention.key_factors->offset, scale,
          " needs the ropes, and one scale and no offset for all keys");
  Dims shape = attention.query.shape;
  shape[3] = 1;
  require(scale.numel() == product(shape), scale, " must have an element for each query of each head, ", product(shape),
          ", got shape ", scale.shape);
  const Tensor scales = by_heads(contiguous(plan, scale).reshape(shape_in(layout, shape)), layout, shape[1]);
  attention.query = scaled(plan, attention.query, {scales});
  attention.query_rope = scaled(plan, *attention.query_rope, {scales, attention.key_factors->scale});
}

void check_result_scales(const Attention& attention, const Arguments& given) {
  if (given.attention_out.dtype != DType::kI8) {
    require_absent({&given.quant_scale2, &given.quant_offset2}, "unless attentionOut is DT_INT8");
    const Tensor& model = given.query.dtype == DType::kI8 && given.query_rope ? *given.query_rope : given.query;
    if (model.dtype != DType::kI8) return require_same_dtype(given.attention_out, model);
    return require(given.attention_out.dtype == DType::kF16, "attentionOut must be DT_FLOAT16 or DT_INT8 if query is ",
                   "DT_INT8, got ", given.attention_out.dtype);
  }
  require(given.quant_scale2.has_value(), "quantScale2 is needed if attentionOut is DT_INT8");
  const Tensor& scale = *given.quant_scale2;
  const int64_t channels = attention.out.size(1) * attention.out.size(3);
  require(scale.numel() == 1 || scale.numel() == channels, scale, " must have 1 or ", channels, " elements, got shape ",
          scale.shape);
  require(scale.dtype == DType::kF32 || given.query.dtype == DType::kBF16, scale,
          " must be DT_FLOAT unless query is DT_BFLOAT16, got ", scale.dtype);
  require_alike(given.quant_offset2, scale);
}

bool has_single_scales(const Arguments& given) { return given.query.dtype == DType::kI8 && !given.dequant_scale_query; }

}  // namespace

void add_dequantisation(Plan& plan, Attention& attention, const Arguments& given, std::string_view query_layout,
                        int64_t keys) {
  check_result_scales(attention, given);
  if (given.query.dtype == DType::kI8 || is_float(attention.key.dtype)) require_same_dtype(attention.key, given.query);
  if (!has_single_scales(given)) {
    require_absent({&given.deq_scale1, &given.quant_scale1, &given.deq_scale2}, "unless it scales a query of DT_INT8");
  }
  if (is_float(attention.key.dtype) || has_single_scales(given)) {
    require_absent({&given.antiquant_scale, &given.antiquant_offset, &given.key_antiquant_scale,
                    &given.key_antiquant_offset, &given.value_antiquant_scale, &given.value_antiquant_offset},
                   "if key has the dtype of query");
  } else {
    add_cache_factors(plan, attention, given, keys);
  }
  if (given.query.dtype != DType::kI8) return require_absent({&given.dequant_scale_query}, "unless query is DT_INT8");
  if (given.dequant_scale_query) return dequantise_each_query(plan, attention, given, query_layout);
  require(!attention.block_table && !attention.key_prefix && !attention.query_rope,
          "a query of DT_INT8 with deqScale1 cannot have a block table, a shared prefix or a rope");
  attention.query = scaled(plan, attention.query, {single_scale(plan, given.deq_scale1, "deqScale1")});
}

bool scales_result(const Arguments& given) { return given.quant_scale2 || has_single_scales(given); }

void scale_result(Plan& plan, const Tensor& out, const Tensor& result, const Arguments& given) {
  const auto by_channel = [&](const Tensor& factors) {
    return contiguous(plan, factors).reshape(factors.numel() == 1 ? Dims{} : Dims{out.size(1), 1, out.size(3)});
  };
  Formula f(plan, DType::kF32);
  Value value = f(result);
  if (has_single_scales(given)) {
    value = value * f(single_scale(plan, given.quant_scale1, "quantScale1")) *
            f(single_scale(plan, given.deq_scale2, "deqScale2"));
  }
  if (given.quant_scale2) {
    value = value * f(by_channel(*given.quant_scale2));
    if (given.quant_offset2) value = value + f(by_channel(*given.quant_offset2));
    value = call(Op::kClamp, call(Op::kRint, value), INT8_MIN, INT8_MAX);
  }
  f.store(out, value);
  f.launch();
}

}  // namespace opapi::ops
