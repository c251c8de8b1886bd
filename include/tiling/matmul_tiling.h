// The host's side of the Matmul API: cuts a product over the cores, and a core's part into blocks.
// A call returns 0, or -1 if it fails. GetTiling logs why as a warning.
#pragma once

#include <algorithm>
#include <iostream>  // Programs count on the toolkit's header for it.

#include "ascendc/matmul_tiling_data.h"
#include "tiling/platform/platform_ascendc.h"

namespace matmul_tiling {

enum class DataType : int32_t {
  // clang-format off
  DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_INT16 = 6, DT_UINT16, DT_UINT32, DT_INT64, DT_UINT64, DT_DOUBLE,
  DT_BOOL, DT_STRING, DT_DUAL_SUB_INT8, DT_DUAL_SUB_UINT8, DT_COMPLEX64, DT_COMPLEX128, DT_QINT8, DT_QINT16, DT_QINT32,
  DT_QUINT8, DT_QUINT16, DT_RESOURCE, DT_STRING_REF, DT_DUAL, DT_VARIANT, DT_BF16, DT_UNDEFINED, DT_INT4, DT_UINT1,
  DT_INT2, DT_UINT2, DT_BFLOAT16, DT_HIFLOAT8, DT_FLOAT8_E4M3FN, DT_FLOAT8_E5M2, DT_FLOAT4_E2M1, DT_FLOAT8_E8M0,
  DT_FLOAT4_E1M2, DT_MAX,
  // clang-format on
};

enum class TPosition : int32_t {
  // clang-format off
  GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, SPM, SHM = SPM, TSCM, MAX,
  // clang-format on
};

enum class CubeFormat : int32_t { ND, NZ, ZN, ZZ, NN, ND_ALIGN, SCALAR, VECTOR, COLUMN_MAJOR, ROW_MAJOR = ND };
enum class MatrixTraverse : int32_t { NOSET, FIRSTM, FIRSTN };
enum class MatrixMadType : int32_t { NORMAL, HF32 };
enum class DequantType : int32_t { SCALAR, TENSOR };
enum class ScheduleType : int32_t { INNER_PRODUCT, OUTER_PRODUCT, N_BUFFER_33 };

struct PlatformInfo {
  platform_ascendc::SocVersion socVersion;
  uint64_t l1Size = 0;
  uint64_t l0CSize = 0;
  uint64_t ubSize = 0;
  uint64_t l0ASize = 0;
  uint64_t l0BSize = 0;
};

struct SysTilingTempBufSize {
  int32_t ubSize = 0;
  int32_t l1Size = 0;
  int32_t l0cSize = 0;
};

struct MatmulConfigParams {
  MatmulConfigParams(int32_t type = 1, bool cache_ub = false, ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                     MatrixTraverse order = MatrixTraverse::NOSET, bool vector_nd2nz = false)
      : mmConfigType(type),
        enableL1CacheUB(cache_ub),
        scheduleType(schedule),
        traverse(order),
        enVecND2NZ(vector_nd2nz) {}

  int32_t mmConfigType;
  bool enableL1CacheUB;
  ScheduleType scheduleType;
  MatrixTraverse traverse;
  bool enVecND2NZ;
};

}  // namespace matmul_tiling

namespace opapi::cube {

// What the host has said about M, N or K. A size that is not positive has not been given.
struct AxisRequest {
  int32_t size = -1;
  int32_t single = -1;
  int32_t least_single = -1;
  int32_t most_single = -1;
  int32_t single_unit = -1;
  int32_t base = -1;
  int32_t least_base = -1;
  int32_t most_base = -1;
};

struct MatrixRequest {
  matmul_tiling::TPosition position = matmul_tiling::TPosition::GM;
  matmul_tiling::DataType dtype = matmul_tiling::DataType::DT_FLOAT;
};

struct TilingRequest {
  matmul_tiling::PlatformInfo platform{};
  MatrixRequest a;
  MatrixRequest b;
  MatrixRequest c;
  AxisRequest m;
  AxisRequest n;
  AxisRequest k;
  int32_t cores = 1;
  bool splits_depth = false;
  TCubeTiling given;  // The fields that the host sets itself.
};

// Without a platform, of the chip that OPAPI_SOC chooses.
matmul_tiling::PlatformInfo platform_info(const platform_ascendc::PlatformAscendC* platform);

int64_t tile_matmul(const TilingRequest& request, TCubeTiling& tiling);

}  // namespace opapi::cube

namespace matmul_tiling {

class MatmulApiTilingBase {
 public:
  MatmulApiTilingBase() : MatmulApiTilingBase(opapi::cube::platform_info(nullptr)) {}
  explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC& platform)
      : MatmulApiTilingBase(opapi::cube::platform_info(&platform)) {}
  explicit MatmulApiTilingBase(const PlatformInfo& platform) { request_.platform = platform; }
  virtual ~MatmulApiTilingBase() = default;

  // Blocks are whole fractals, which suits every format and either way round.
  int32_t SetAType(TPosition position, CubeFormat /*format*/, DataType dtype, bool /*transposed*/ = false) {
    return done(request_.a = {position, dtype});
  }
  int32_t SetBType(TPosition position, CubeFormat /*format*/, DataType dtype, bool /*transposed*/ = false) {
    return done(request_.b = {position, dtype});
  }
  int32_t SetCType(TPosition position, CubeFormat /*format*/, DataType dtype) {
    return done(request_.c = {position, dtype});
  }

  int32_t SetShape(int32_t m, int32_t n, int32_t k) { return set(&Axis::size, m, n, k); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t k) { return SetOrgShape(m, n, k, k); }
  int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb) {
    TCubeTiling& to = request_.given;
    return done(to.M = m, to.N = n, to.Ka = ka, to.Kb = kb);
  }
  int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1) {
    return m == 0 || n == 0 || k == 0 ? -1 : set(&Axis::base, m, n, k);
  }
  int32_t SetSplitRange(int32_t most_m = -1, int32_t most_n = -1, int32_t most_k = -1, int32_t least_m = -1,
                        int32_t least_n = -1, int32_t least_k = -1) {
    return done(set(&Axis::most_base, most_m, most_n, most_k), set(&Axis::least_base, least_m, least_n, least_k));
  }
  int32_t SetBufferSpace(int32_t l1 = -1, int32_t l0c = -1, int32_t ub = -1, int32_t /*bias_table*/ = -1) {
    if (std::min({l1, l0c, ub}) < -1) return -1;
    if (l1 >= 0) request_.platform.l1Size = l1;
    if (l0c >= 0) request_.platform.l0CSize = l0c;
    if (ub >= 0) request_.platform.ubSize = ub;
    return 0;
  }

  int32_t EnableBias(bool enabled = false) { return done(request_.given.isBias = enabled); }
  int32_t SetBias(bool enabled = false) { return EnableBias(enabled); }
  int32_t SetTraverse(MatrixTraverse order) {
    return done(request_.given.iterateOrder = order == MatrixTraverse::FIRSTN);
  }
  void SetMatmulConfigParams(const MatmulConfigParams& params) {
    if (params.traverse != MatrixTraverse::NOSET) SetTraverse(params.traverse);
  }
  void SetMatmulConfigParams(int32_t type = 1, bool cache_ub = false,
                             ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                             MatrixTraverse order = MatrixTraverse::NOSET, bool vector_nd2nz = false) {
    SetMatmulConfigParams(MatmulConfigParams(type, cache_ub, schedule, order, vector_nd2nz));
  }

  int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
    TCubeTiling& to = request_.given;
    return done(to.ALayoutInfoB = b, to.ALayoutInfoS = s, to.ALayoutInfoN = n, to.ALayoutInfoG = g,
                to.ALayoutInfoD = d);
  }
  int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
    TCubeTiling& to = request_.given;
    return done(to.BLayoutInfoB = b, to.BLayoutInfoS = s, to.BLayoutInfoN = n, to.BLayoutInfoG = g,
                to.BLayoutInfoD = d);
  }
  int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d) {
    TCubeTiling& to = request_.given;
    return done(to.CLayoutInfoB = b, to.CLayoutInfoS1 = s, to.CLayoutInfoN = n, to.CLayoutInfoG = g,
                to.CLayoutInfoS2 = d);
  }
  int32_t SetBatchInfoForNormal(int32_t count_a, int32_t count_b, int32_t m, int32_t n, int32_t k) {
    const int32_t count = std::max(count_a, count_b);
    return done(SetALayout(count_a, m, 1, 1, k), SetBLayout(count_b, n, 1, 1, k), SetCLayout(count, m, 1, 1, n),
                SetBatchNum(count));
  }
  int32_t SetBatchNum(int32_t count) { return done(request_.given.BatchNum = count); }

  // These reserve room in the chip's buffers that the emulator's Matmul does not take.
  int32_t SetBiasType(TPosition /*position*/, CubeFormat /*format*/, DataType /*dtype*/) { return 0; }
  int32_t SetDequantType(DequantType /*type*/) { return 0; }
  int32_t SetMadType(MatrixMadType /*type*/) { return 0; }
  int32_t SetSparse(bool /*sparse*/ = false) { return 0; }
  int32_t SetDoubleBuffer(bool /*a*/, bool /*b*/, bool /*c*/, bool /*bias*/, bool /*to_nz*/ = true,
                          bool /*to_nd*/ = true) {
    return 0;
  }
  bool EnableL1BankConflictOptimise() const { return false; }

  int64_t GetTiling(TCubeTiling& tiling) {
    const int64_t status = opapi::cube::tile_matmul(request_, tiling_);
    if (status == 0) tiling = tiling_;
    return status;
  }
  int32_t GetBaseM() const { return tiling_.baseM; }
  int32_t GetBaseN() const { return tiling_.baseN; }
  int32_t GetBaseK() const { return tiling_.baseK; }

 protected:
  using Axis = opapi::cube::AxisRequest;

  template <class... Results>
  static int32_t done(const Results&... /*results*/) {
    return 0;
  }
  int32_t set(int32_t Axis::*field, int32_t m, int32_t n, int32_t k) {
    return done(request_.m.*field = m, request_.n.*field = n, request_.k.*field = k);
  }
  int32_t count_cores(int32_t& cores, int32_t& down, int32_t& across) const {
    if (tiling_.usedCoreNum == 0) return -1;
    const auto parts = [](int32_t size, int32_t whole, int32_t single) {
      return ((size > 0 ? size : whole) - 1) / single + 1;
    };
    return done(cores = tiling_.usedCoreNum, down = parts(request_.m.size, tiling_.M, tiling_.singleCoreM),
                across = parts(request_.n.size, tiling_.N, tiling_.singleCoreN));
  }

  opapi::cube::TilingRequest request_;
  TCubeTiling tiling_;
};

class MatmulApiTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;

  int32_t SetDim(int32_t cores) { return cores < 1 ? -1 : done(request_.cores = cores); }
  int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1) { return set(&Axis::single, m, n, k); }
  int32_t SetSingleRange(int32_t most_m = -1, int32_t most_n = -1, int32_t most_k = -1, int32_t least_m = -1,
                         int32_t least_n = -1, int32_t least_k = -1) {
    return done(set(&Axis::most_single, most_m, most_n, most_k), set(&Axis::least_single, least_m, least_n, least_k));
  }
  int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k) { return set(&Axis::single_unit, m, n, k); }
  void EnableMultiCoreSplitK(bool enabled) { request_.splits_depth = enabled; }
  void SetSplitK(bool enabled) { EnableMultiCoreSplitK(enabled); }

  int32_t GetSingleShape(int32_t& m, int32_t& n, int32_t& k) const {
    return tiling_.usedCoreNum == 0 ? -1
                                    : done(m = tiling_.singleCoreM, n = tiling_.singleCoreN, k = tiling_.singleCoreK);
  }
  int32_t GetCoreNum(int32_t& cores, int32_t& down, int32_t& across) const { return count_cores(cores, down, across); }
};

class BatchMatmulTiling : public MatmulApiTilingBase {
 public:
  using MatmulApiTilingBase::MatmulApiTilingBase;

  int32_t GetCoreNum(int32_t& cores, int32_t& down, int32_t& across, int32_t& batch_m, int32_t& batch_n) const {
    batch_m = batch_n = 1;
    return count_cores(cores, down, across);
  }
};

}  // namespace matmul_tiling

inline int32_t MatmulGetTmpBufSize(const TCubeTiling& tiling, matmul_tiling::SysTilingTempBufSize& sizes) {
  sizes = {tiling.shareUbSize, tiling.shareL1Size, tiling.shareL0CSize};
  return 0;
}
inline constexpr auto MatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize;
inline constexpr auto MultiCoreMatmulGetTmpBufSize = MatmulGetTmpBufSize;
inline constexpr auto MultiCoreMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize;
inline constexpr auto BatchMatmulGetTmpBufSize = MatmulGetTmpBufSize;
inline constexpr auto BatchMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSize;
