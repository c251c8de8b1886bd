// The integer forms of FusedInferAttentionScore: of its caches, of its queries too, and of its result.
#pragma once

#include "op_host/attention/attention.h"
#include "op_host/attention/fused_infer.ops.h"

namespace opapi::ops {

// Checks which scales are given, and gives `attention` floats or the factors that make them. `keys` is the most that a
// batch has room for.
void add_dequantisation(Plan& plan, Attention& attention, const FusedInferAttentionScoreArguments& given,
                        std::string_view query_layout, int64_t keys);

// Whether attention's result must be floats, which scale_result() then takes to `out`.
bool scales_result(const FusedInferAttentionScoreArguments& given);
void scale_result(Plan& plan, const Tensor& out, const Tensor& result, const FusedInferAttentionScoreArguments& given);

}  // namespace opapi::ops
