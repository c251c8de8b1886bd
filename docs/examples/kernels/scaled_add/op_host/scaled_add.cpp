// z = x + scale * y: the prototype, and the tiling function that divides the work.
#include "log/log.h"
#include "register/op_def_registry.h"
#include "util/math_util.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(ScaledAddTiling)
TILING_DATA_FIELD_DEF(float, scale);
TILING_DATA_FIELD_DEF(uint32_t, tile);
TILING_DATA_FIELD_DEF(int64_t, count);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ScaledAdd, ScaledAddTiling)

static ge::graphStatus Tile(gert::TilingContext* context) {
  constexpr int64_t kTile = 1024;
  const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
  OP_CHECK_IF(
      context->GetInputShape(1)->GetStorageShape() != shape || context->GetOutputShape(0)->GetStorageShape() != shape,
      OP_LOGE(context, "y and z must have the shape of x, %s", Ops::Base::ToString(shape).c_str()),
      return ge::GRAPH_FAILED);

  ScaledAddTiling tiling;
  tiling.set_scale(*context->GetAttrs()->GetFloat(0));
  tiling.set_tile(kTile);
  tiling.set_count(shape.GetShapeSize());
  gert::TilingData* data = context->GetRawTilingData();
  tiling.SaveToBuffer(data->GetData(), data->GetCapacity());
  data->SetDataSize(tiling.GetDataSize());

  const int64_t cores = Ops::Base::GetAivCoreNum(context);
  return context->SetBlockDim(std::min(cores, Ops::Base::CeilDiv(shape.GetShapeSize(), kTile)));
}

}  // namespace optiling

namespace ops {

class ScaledAdd : public OpDef {
 public:
  explicit ScaledAdd(const char* name) : OpDef(name) {
    Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND});
    Input("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_FLOAT16}).FormatList({ge::FORMAT_ND});
    Output("z").ParamType(REQUIRED).Follow("x");
    Attr("scale").AttrType(OPTIONAL).Float(1);
    AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
  }
};
OP_ADD(ScaledAdd);

}  // namespace ops
