// The library's calls that work along one axis of a matrix: reductions, running sums and the top k.
#pragma once

#include "ascendc/library.h"
#include "ascendc/library_tiling.h"

namespace AscendC {

// outter rows, `inner` elements apart, of which the first n count.
struct SumParams {
  uint32_t outter = 1;
  uint32_t inner = 0;
  uint32_t n = 0;
};
using MeanParams = SumParams;

struct TopKInfo {
  int32_t outter = 1;
  int32_t inner = 0;
  int32_t n = 0;
};

// R is the axis that is reduced, and A the one that stays.
namespace Pattern::Reduce {
struct AR {
  static constexpr bool kAlongRows = true;
};
struct RA {
  static constexpr bool kAlongRows = false;
};
}  // namespace Pattern::Reduce

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE };

struct CumSumConfig {
  bool isLastAxis = true;
  bool isReuseSource = false;
  bool outputLastRow = false;
  CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
inline constexpr CumSumConfig defaultCumSumConfig{true, false, true};

struct CumSumInfo {
  uint32_t outter = 0;
  uint32_t inner = 0;
};

}  // namespace AscendC

namespace opapi::aicore {

struct AxisReduction {
  const char* name;
  simd::Op op;
  bool along_rows = true;
  bool averages = false;
};

void reduce_axis(const AxisReduction& reduction, Local dst, Local src, const RowShape& shape);
void running_sum(Local dst, Local last_row, Local src, const RowShape& shape, bool along_rows);

struct TopKRequest {
  Local indices;   // Absent: they count from 0.
  Local finished;  // A row marked here gets the index n.
  int32_t k;
  bool is_largest;
  bool pads_rows;
};
void top_k(Local dst_values, Local dst_indices, Local src, const RowShape& shape, const TopKRequest& request);

}  // namespace opapi::aicore

#define OPAPI_AXIS_REDUCTION(Name, Call, op, averages)                                                                 \
  OPAPI_LIBRARY_CALL((template <class T, class Axes, bool kReusesSource = false> void Name),                           \
                     (const LocalTensor<T>& dst, const LocalTensor<T>& src), (const uint32_t shape[], bool pads_rows), \
                     begin_call<rule::Call, T>(scratch, {dst, src}),                                                   \
                     reduce_axis({#Name, opapi::simd::Op::op, Axes::kAlongRows, averages}, dst, src,                   \
                                 {shape[0], shape[1], pads_rows ? padded(shape[1], kDType<T>) : shape[1]}))

namespace AscendC {

OPAPI_AXIS_REDUCTION(ReduceSum, AxisReduceSum, kAdd, false)
OPAPI_AXIS_REDUCTION(ReduceMean, ReduceMean, kAdd, true)
OPAPI_AXIS_REDUCTION(ReduceProd, ReduceProd, kMul, false)
OPAPI_AXIS_REDUCTION(ReduceMax, AxisReduceMax, kMax, false)
OPAPI_AXIS_REDUCTION(ReduceMin, AxisReduceMin, kMin, false)
// For elements that are 0 or 1.
OPAPI_AXIS_REDUCTION(ReduceAny, ReduceAny, kMax, false)
OPAPI_AXIS_REDUCTION(ReduceAll, ReduceAll, kMin, false)

OPAPI_LIBRARY_CALL((template <class T, int32_t kAxis = -1, bool kReusesSource = false, bool kIsBasicBlock = false>
                    void Sum),
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src), (const SumParams& shape),
                   begin_call<rule::Sum, T>(scratch, {dst, src}),
                   reduce_axis({"Sum", opapi::simd::Op::kAdd}, dst, src, {shape.outter, shape.n, shape.inner}))

OPAPI_LIBRARY_CALL((template <class T, class Accumulator = T, bool kReusesSource = false, bool kIsBasicBlock = false,
                              int32_t kAxis = -1>
                    void Mean),
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src), (const MeanParams& shape),
                   begin_call<rule::Mean, T>(scratch, {dst, src}),
                   reduce_axis({"Mean", opapi::simd::Op::kAdd, true, true}, dst, src,
                               {shape.outter, shape.n, shape.inner}))

OPAPI_LIBRARY_CALL((template <class T, const CumSumConfig& kConfig = defaultCumSumConfig> void CumSum),
                   (const LocalTensor<T>& dst, AnyLocalTensor last_row, const LocalTensor<T>& src),
                   (const CumSumInfo& shape), begin_call<rule::CumSum, T>(scratch, {dst, src}),
                   running_sum(dst, kConfig.outputLastRow ? last_row : kAbsent, src,
                               {shape.outter, shape.inner, shape.inner}, kConfig.isLastAxis))

// In the normal mode, each row of the results is padded to whole blocks.
OPAPI_LIBRARY_CALL((template <class T, bool kHasIndices = false, bool kHasFinished = false, bool kReusesSource = false,
                              TopKMode kMode = TopKMode::TOPK_NORMAL>
                    void TopK),
                   (const LocalTensor<T>& dst_values, const LocalTensor<int32_t>& dst_indices,
                    const LocalTensor<T>& src, const LocalTensor<int32_t>& indices, const LocalTensor<bool>& finished),
                   (int32_t k, const TopkTiling& /*tiling*/, const TopKInfo& shape, bool is_largest = true),
                   begin_call<rule::TopK, T>(scratch, {dst_values, src}),
                   top_k(dst_values, dst_indices, src, {shape.outter, shape.n, shape.inner},
                         {kHasIndices ? Local(indices) : kAbsent, kHasFinished ? Local(finished) : kAbsent, k,
                          is_largest, kMode == TopKMode::TOPK_NORMAL}))

}  // namespace AscendC

#undef OPAPI_AXIS_REDUCTION
