#pragma once

#include "executor/rules.h"

namespace opapi::ops {

// For the checks that CANN leaves to an operator's tiling. What they refuse gets the status of that.
template <class Checks>
void as_tiling(const Checks& checks) {
  try {
    checks();
  } catch (const Error& error) {
    throw error.status() == ACLNN_ERR_PARAM_INVALID ? Error(ACLNN_ERR_INNER_TILING_ERROR, error.what()) : error;
  }
}

}  // namespace opapi::ops
