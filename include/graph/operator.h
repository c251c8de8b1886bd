// A node of a graph. An OpDef's callbacks for graphs compile, but nothing here builds a graph, so none is ever called.
#pragma once

#include "graph/tensor.h"

#define FUNC_CHECK_SUPPORTED "check_supported"
#define FUNC_OP_SELECT_FORMAT "op_select_format"

namespace ge {

class Operator {
 public:
  Operator() = delete;

  template <class T>
  graphStatus GetAttr(const char* /*name*/, T& /*value*/) const {
    return GRAPH_FAILED;
  }
};

}  // namespace ge

namespace optiling {

struct OpCheckFuncHelper {
  template <class Callback>
  OpCheckFuncHelper(const char* /*kind*/, const char* /*type*/, Callback /*callback*/) {}
};

}  // namespace optiling
