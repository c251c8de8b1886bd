#include "register/op_def_registry.h"

namespace ops {

class Answer : public OpDef {
 public:
  explicit Answer(const char* name) : OpDef(name) {
    Input("x").ParamType(REQUIRED).DataType({ge::DT_INT32}).FormatList({ge::FORMAT_ND});
    Output("y").ParamType(REQUIRED).Follow("x");
    AICore().SetTiling([](gert::TilingContext* context) { return context->SetBlockDim(BLOCKS); });
    AICore().AddConfig("ascend910b");
  }
};
OP_ADD(Answer);

}  // namespace ops
