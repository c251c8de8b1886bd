// The template arguments of a Matmul object. Most of MatmulConfig only tunes the chip's pipeline, and changes no
// result.
#pragma once

#include "ascendc/matmul_tiling_data.h"
#include "ascendc/tensor.h"

enum class CubeFormat { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class LayoutMode { NONE, BSNGD, SBNGD, BNGS1S2, NORMAL };
enum class BatchMode { NONE, BATCH_LESS_THAN_L1, BATCH_LARGE_THAN_L1, SINGLE_LARGE_THAN_L1 };
enum BatchOutMode { SINGLE_BATCH, MULTI_BATCH, DYNAMIC };
enum class IterateOrder { ORDER_M, ORDER_N, UNDEF };
enum class ScheduleType { INNER_PRODUCT, OUTER_PRODUCT };
enum class MatmulConfigMode { CONFIG_NORM, CONFIG_MDL, CONFIG_SPECIALMDL, CONFIG_IBSHARE };
enum IterateMode : uint8_t {
  ITERATE_MODE_NORMAL = 1,
  ITERATE_MODE_ALL = 2,
  ITERATE_MODE_BATCH = 4,
  ITERATE_MODE_N_BATCH = 8,
  ITERATE_MODE_DEFAULT = 255,
};

// Kernels also initialise it by position. A size of 0 comes from the tiling.
struct MatmulConfig {
  bool doNorm = false;
  bool doBasicBlock = false;
  bool doMultiDataLoad = false;
  uint32_t basicM = 0;
  uint32_t basicN = 0;
  uint32_t basicK = 0;
  bool intrinsicsCheck = false;
  bool isNBatch = false;
  bool enVecND2NZ = false;
  bool doSpecialBasicBlock = false;
  uint32_t doMTE2Preload = 0;
  uint32_t singleCoreM = 0;
  uint32_t singleCoreN = 0;
  uint32_t singleCoreK = 0;
  uint32_t stepM = 0;
  uint32_t stepN = 0;
  uint32_t baseMN = 0;
  uint32_t singleCoreMN = 0;
  bool enUnitFlag = true;
  bool isPerTensor = false;
  bool hasAntiQuantOffset = false;
  bool doIBShareNorm = false;
  bool doSpecialMDL = false;
  bool enableInit = true;
  BatchMode batchMode = BatchMode::NONE;
  bool enableEnd = true;
  bool enableGetTensorC = true;
  bool enableSetOrgShape = true;
  bool enableSetBias = true;
  bool enableSetTail = true;
  bool enableQuantVector = true;
  bool enableSetDefineData = true;
  uint8_t iterateMode = ITERATE_MODE_DEFAULT;
  bool enableReuse = true;
  bool enableUBReuse = false;
  bool enableL1CacheUB = false;
  bool intraBlockPartSum = false;
  IterateOrder iterateOrder = IterateOrder::UNDEF;
  ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
  bool enableDoubleCache = false;
  bool isBiasBatch = true;
  bool enableStaticPadZeros = false;
  bool isPartialOutput = false;
  bool enableMixDualMaster = false;
  bool isA2B2Shared = false;
  bool isEnableChannelSplit = false;
  bool enableKdimReorderLoad = false;
  bool isCO1Shared = false;
  uint32_t sharedCO1BufferSize = 64 * 1024;
  BatchOutMode bmmOutMode = SINGLE_BATCH;
  bool enableL1BankConflictOptimise = false;
  bool enableRelu = false;
};

// The parts that GetMMConfig takes, in any order.
struct MatmulShapeParams {
  uint32_t singleCoreM = 0;
  uint32_t singleCoreN = 0;
  uint32_t singleCoreK = 0;
  uint32_t basicM = 0;
  uint32_t basicN = 0;
  uint32_t basicK = 0;

  constexpr void apply_to(MatmulConfig& config) const {
    config.singleCoreM = singleCoreM;
    config.singleCoreN = singleCoreN;
    config.singleCoreK = singleCoreK;
    config.basicM = basicM;
    config.basicN = basicN;
    config.basicK = basicK;
  }
};

struct MatmulQuantParams {
  bool isPerTensor = false;
  bool hasAntiQuantOffset = false;

  constexpr void apply_to(MatmulConfig& config) const {
    config.isPerTensor = isPerTensor;
    config.hasAntiQuantOffset = hasAntiQuantOffset;
  }
};

struct MatmulBatchParams {
  bool isNBatch = false;
  BatchMode batchMode = BatchMode::NONE;
  bool isBiasBatch = true;
  BatchOutMode bmmOutMode = SINGLE_BATCH;

  constexpr void apply_to(MatmulConfig& config) const {
    config.isNBatch = isNBatch;
    config.batchMode = batchMode;
    config.isBiasBatch = isBiasBatch;
    config.bmmOutMode = bmmOutMode;
  }
};

struct MatmulFuncParams {
  bool intrinsicsCheck = false;
  bool enVecND2NZ = false;
  bool enableDoubleCache = false;
  bool enableL1CacheUB = false;
  uint32_t doMTE2Preload = 0;
  IterateOrder iterateOrder = IterateOrder::ORDER_M;
  ScheduleType scheduleType = ScheduleType::INNER_PRODUCT;
  bool enableReuse = true;
  bool enableUBReuse = false;
  bool isPartialOutput = false;
  bool isA2B2Shared = false;
  bool isEnableChannelSplit = false;
  bool enableKdimReorderLoad = false;
  bool enableL1BankConflictOptimise = false;
  bool enableRelu = false;

  constexpr void apply_to(MatmulConfig& config) const {
    config.intrinsicsCheck = intrinsicsCheck;
    config.enVecND2NZ = enVecND2NZ;
    config.enableDoubleCache = enableDoubleCache;
    config.enableL1CacheUB = enableL1CacheUB;
    config.doMTE2Preload = doMTE2Preload;
    config.iterateOrder = iterateOrder;
    config.scheduleType = scheduleType;
    config.enableReuse = enableReuse;
    config.enableUBReuse = enableUBReuse;
    config.isPartialOutput = isPartialOutput;
    config.isA2B2Shared = isA2B2Shared;
    config.isEnableChannelSplit = isEnableChannelSplit;
    config.enableKdimReorderLoad = enableKdimReorderLoad;
    config.enableL1BankConflictOptimise = enableL1BankConflictOptimise;
    config.enableRelu = enableRelu;
  }
};

struct MatmulBiasParams {
  bool enableSetBias = true;

  constexpr void apply_to(MatmulConfig& config) const { config.enableSetBias = enableSetBias; }
};

template <MatmulConfigMode kMode, class... Parts>
constexpr MatmulConfig GetMMConfig(const Parts&... parts) {
  MatmulConfig config;
  config.doNorm = kMode == MatmulConfigMode::CONFIG_NORM;
  config.doMultiDataLoad = kMode == MatmulConfigMode::CONFIG_MDL;
  config.doSpecialMDL = kMode == MatmulConfigMode::CONFIG_SPECIALMDL;
  config.doIBShareNorm = kMode == MatmulConfigMode::CONFIG_IBSHARE;
  config.enUnitFlag = config.doNorm || config.doIBShareNorm;
  (parts.apply_to(config), ...);
  return config;
}

constexpr MatmulConfig GetNormalConfig(bool long_rows = false, bool n_batch = false, bool vector_nd2nz = false,
                                       BatchMode batch_mode = BatchMode::BATCH_LESS_THAN_L1, bool reuse = true,
                                       IterateOrder order = IterateOrder::UNDEF,
                                       ScheduleType schedule = ScheduleType::INNER_PRODUCT, bool unit_flag = true,
                                       bool dual_master = false, BatchOutMode batch_out = SINGLE_BATCH) {
  MatmulConfig config = GetMMConfig<MatmulConfigMode::CONFIG_NORM>(
      MatmulBatchParams{n_batch, batch_mode, true, batch_out},
      MatmulFuncParams{long_rows, vector_nd2nz, false, false, 0, order, schedule, reuse});
  config.enUnitFlag = unit_flag;
  config.enableMixDualMaster = dual_master;
  return config;
}

constexpr MatmulConfig GetMDLConfig(bool long_rows = false, bool n_batch = false, uint32_t preload = 0,
                                    bool vector_nd2nz = false, bool per_tensor = false, bool antiquant_offset = false,
                                    bool unit_flag = false, bool reuse = true, bool reuse_ub = true,
                                    bool cache_ub = false, bool dual_master = false, bool reorder_depth = false) {
  MatmulConfig config = GetMMConfig<MatmulConfigMode::CONFIG_MDL>(
      MatmulBatchParams{n_batch}, MatmulQuantParams{per_tensor, antiquant_offset},
      MatmulFuncParams{long_rows, vector_nd2nz, false, cache_ub, preload, IterateOrder::UNDEF,
                       ScheduleType::INNER_PRODUCT, reuse, reuse_ub});
  config.enUnitFlag = unit_flag;
  config.enableMixDualMaster = dual_master;
  config.enableKdimReorderLoad = reorder_depth;
  return config;
}

constexpr MatmulConfig GetSpecialMDLConfig(bool long_rows = false, bool n_batch = false, uint32_t preload = 0,
                                           bool vector_nd2nz = false, bool per_tensor = false,
                                           bool antiquant_offset = false) {
  MatmulConfig config = GetMDLConfig(long_rows, n_batch, preload, vector_nd2nz, per_tensor, antiquant_offset);
  config.doMultiDataLoad = false;
  config.doSpecialMDL = true;
  return config;
}

constexpr MatmulConfig GetBasicConfig(uint32_t rows, uint32_t cols, uint32_t depth, bool long_rows = false,
                                      bool n_batch = false, BatchMode batch_mode = BatchMode::BATCH_LESS_THAN_L1) {
  MatmulConfig config = GetNormalConfig(long_rows, n_batch, false, batch_mode);
  config.doNorm = false;
  config.doBasicBlock = true;
  MatmulShapeParams{0, 0, 0, rows, cols, depth}.apply_to(config);
  return config;
}

constexpr MatmulConfig GetIBShareNormConfig(bool long_rows = false, bool n_batch = false, bool vector_nd2nz = false,
                                            BatchMode batch_mode = BatchMode::BATCH_LESS_THAN_L1,
                                            bool double_cache = false, bool unit_flag = true) {
  MatmulConfig config = GetNormalConfig(long_rows, n_batch, vector_nd2nz, batch_mode);
  config.doNorm = false;
  config.doIBShareNorm = true;
  config.enableDoubleCache = double_cache;
  config.enUnitFlag = unit_flag;
  return config;
}

inline constexpr MatmulConfig CFG_NORM = GetNormalConfig();
inline constexpr MatmulConfig CFG_MDL = GetMDLConfig();
inline constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);
inline constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();

// A tiling that is known at compile time. Its sizes that are not positive come from the tiling at run time.
struct MatmulApiStaticTiling : TCubeTiling {
  MatmulConfig cfg = CFG_NORM;
};

namespace AscendC {

using ::BatchMode, ::CubeFormat, ::IterateOrder, ::LayoutMode, ::MatmulApiStaticTiling, ::MatmulConfig,
    ::MatmulConfigMode, ::ScheduleType;

template <TPosition kPosition, CubeFormat kFormat, class Element, bool kTransposed = false,
          LayoutMode kLayout = LayoutMode::NONE, bool kShared = false, TPosition kSource = TPosition::GM>
struct MatmulType {
  using T = Element;
  static constexpr TPosition pos = kPosition;
  static constexpr CubeFormat format = kFormat;
  static constexpr bool isTrans = kTransposed;
  static constexpr LayoutMode layout = kLayout;
  static constexpr bool ibShare = kShared;
  static constexpr TPosition srcPos = kSource;
  static constexpr bool isSparse = false;
};

template <TPosition kPosition, TPosition kIndexPosition, CubeFormat kFormat, class Element, bool kTransposed = false,
          LayoutMode kLayout = LayoutMode::NONE, bool kShared = false>
struct SparseMatmulType : MatmulType<kPosition, kFormat, Element, kTransposed, kLayout, kShared> {
  static constexpr TPosition indexPosition = kIndexPosition;
  static constexpr bool isSparse = true;
};

constexpr MatmulConfig ToMatmulConfig(const MatmulConfig& config) { return config; }
constexpr MatmulConfig ToMatmulConfig(const MatmulApiStaticTiling& tiling) { return tiling.cfg; }

// L1 holds one block of each operand, whatever its size.
template <class A, class B, class C, class Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t /*l1_bytes*/ = 0) {
  const auto known = [](uint32_t size) { return size > 0 ? static_cast<int32_t>(size) : -1; };
  MatmulApiStaticTiling tiling;
  tiling.cfg = config;
  tiling.usedCoreNum = tiling.M = tiling.N = tiling.Ka = tiling.Kb = -1;
  tiling.singleCoreM = known(config.singleCoreM);
  tiling.singleCoreN = known(config.singleCoreN);
  tiling.singleCoreK = known(config.singleCoreK);
  tiling.baseM = known(config.basicM);
  tiling.baseN = known(config.basicN);
  tiling.baseK = known(config.basicK);
  tiling.depthA1 = tiling.depthB1 = tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = 1;
  tiling.dbL0A = tiling.dbL0B = tiling.dbL0C = 1;
  tiling.isBias = config.enableSetBias;
  tiling.iterateOrder = config.iterateOrder == IterateOrder::ORDER_N;
  return tiling;
}

}  // namespace AscendC

namespace matmul = AscendC;
