// The sum or product of a list, times a factor: a kernel template, with every kind of attribute.
#include "../op_kernel/fold_keys.h"
#include "register/op_def_registry.h"

static ge::graphStatus TileFold(gert::TilingContext* context) {
  const gert::RuntimeAttrs& attributes = *context->GetAttrs();
  const auto* rounds = attributes.GetListInt(2);
  *context->GetTilingData<FoldTiling>() = {context->GetOutputShape(0)->GetShape().GetShapeSize(),
                                           rounds->GetData()[rounds->GetSize() - 1]};
  ASCENDC_TPL_SEL_PARAM(context, context->GetDynamicInputDesc(0, 0)->GetDataType(), *attributes.GetInt(0),
                        std::string(attributes.GetStr(1)) == "product");
  return context->SetBlockDim(1);
}

static ge::graphStatus ShapeOfFold(gert::InferShapeContext* context) {
  *context->GetOutputShape(0) = *context->GetDynamicInputShape(0, 0);
  return ge::GRAPH_SUCCESS;
}

IMPL_OP_OPTILING(Fold).Tiling(TileFold);
IMPL_OP_INFERSHAPE(Fold).InferShape(ShapeOfFold);

struct Fold : ops::OpDef {
  explicit Fold(const char* name) : OpDef(name) {
    Input("list").ParamType(ops::DYNAMIC).DataType({ge::DT_FLOAT, ge::DT_INT32});
    Input("start").ParamType(ops::OPTIONAL).DataType({ge::DT_FLOAT, ge::DT_INT32});
    Output("out").DataType({ge::DT_FLOAT, ge::DT_INT32});
    Attr("factor").Int();
    Attr("mode").AttrType(ops::OPTIONAL).String("sum");
    Attr("rounds").AttrType(ops::OPTIONAL).ListInt({1});
    AICore().AddConfig("ascend910_93");
  }
};
OP_ADD(Fold);
