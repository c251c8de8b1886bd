// Works in place, with a block per element: tiling keys, a workspace, compile info and values that tiling reads.
#include "register/op_def_registry.h"
#include "tiling/tiling_api.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(Weights)
TILING_DATA_FIELD_DEF(uint8_t, used);
TILING_DATA_FIELD_DEF_ARR(int64_t, 2, values);
END_TILING_DATA_DEF;

BEGIN_TILING_DATA_DEF(TotalTiling)
TILING_DATA_FIELD_DEF(uint16_t, count);
TILING_DATA_FIELD_DEF_STRUCT(Weights, weights);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(RunningTotal, TotalTiling)

struct Limits {
  size_t system_bytes;
};

static ge::graphStatus ParseLimits(gert::TilingParseContext* context) {
  const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
  context->GetCompiledInfo<Limits>()->system_bytes = platform.GetLibApiWorkSpaceSize();
  return ge::GRAPH_SUCCESS;
}

static ge::graphStatus TileTotal(gert::TilingContext* context) {
  TotalTiling tiling;
  tiling.set_count(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
  tiling.weights.set_used(1);
  tiling.weights.set_values(context->GetInputTensor(1)->GetData<int64_t>());
  context->GetRawTilingData()->Append(tiling);
  *context->GetWorkspaceSizes(1) =
      context->GetCompileInfo<Limits>()->system_bytes + tiling.get_count() * sizeof(int32_t);
  context->SetTilingKey(*context->GetAttrs()->GetInt(0));
  return context->SetBlockDim(tiling.get_count());
}

IMPL_OP_OPTILING(RunningTotal).Tiling(TileTotal).TilingParse<Limits>(ParseLimits);

}  // namespace optiling

struct RunningTotal : ops::OpDef {
  explicit RunningTotal(const char* name) : OpDef(name) {
    Input("x").DataType({ge::DT_INT32});
    Input("weights").DataType({ge::DT_INT64}).ValueDepend(ops::REQUIRED);
    Output("x").DataType({ge::DT_INT32});
    Attr("key").Int();
    AICore().AddConfig("ascend910b", ops::OpAICoreConfig().ExtendCfgInfo("opFile.value", "totals"));
  }
};
OP_ADD(RunningTotal);
