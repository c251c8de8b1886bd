#pragma once

#include "aclnnop/aclnn_fused_infer_attention_score_v2.h"
#include "support/operators.h"

namespace opapi::test {

struct Heads {
  int64_t query;
  int64_t key;
};

// Phase one of attention in BSND with a scale of 1, and no option but the shift. It borrows the handles.
inline Npu::PhaseOne attention(aclTensor* query, aclTensorList* key, aclTensorList* value, aclTensor* shift,
                               Heads heads, aclTensor* out) {
  return [=](uint64_t* size, aclOpExecutor** executor) {
    char layout[] = "BSND";
    return aclnnFusedInferAttentionScoreV2GetWorkspaceSize(
        query, key, value, shift, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {},
        heads.query, 1, 65535, 65535, layout, heads.key, 0, 2, 0, 0, false, 0, 0, out, nullptr, size, executor);
  };
}

}  // namespace opapi::test
