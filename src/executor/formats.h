// The rules on tensors' formats. The catalogue's `formats=` and `format=` become calls of these.
#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include "executor/plan.h"

namespace opapi {

// Such as "NCHW", or the number if it has no name.
std::string format_name(aclFormat format);

void require_format(std::span<const Tensor> tensors, std::initializer_list<aclFormat> accepted);
inline void require_format(const Tensor& tensor, std::initializer_list<aclFormat> accepted) {
  require_format({&tensor, 1}, accepted);
}

// Each has the format of the first of `like`, if there is one.
void require_same_format(std::span<const Tensor> tensors, std::span<const Tensor> like);
inline void require_same_format(const Tensor& tensor, const Tensor& like) {
  require_same_format({&tensor, 1}, {&like, 1});
}

// If all are whole arguments in one private layout, each becomes its storage, padding included. Equal places there
// hold the same element of each, which is all that elementwise work needs.
void view_shared_layout(Plan& plan, std::span<Tensor> tensors);

}  // namespace opapi
