// Softmax along the rows of a matrix in ND format. A row's sum or maximum is repeated to fill a block of its tensor.
#pragma once

#include "ascendc/library.h"
#include "ascendc/library_tiling.h"

namespace AscendC {

// The matrix as it is stored, and the part of it that counts.
struct SoftMaxShapeInfo {
  uint32_t srcM = 0;
  uint32_t srcK = 0;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
};

struct SoftMaxParams {
  uint32_t srcM = 0;
  uint32_t srcK = 0;
  uint32_t oriSrcM = 0;
  uint32_t oriSrcK = 0;
  uint32_t loopCnt = 1;
  uint32_t splitMeanCnt = 8;
  float alpha = 0.9375F;
};

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };

struct SoftmaxConfig {
  constexpr SoftmaxConfig(bool checks_tiling, uint32_t rows = 0, uint32_t cols = 0,
                          SoftmaxMode layout = SoftmaxMode::SOFTMAX_NORMAL)
      : isCheckTiling(checks_tiling), oriSrcM(rows), oriSrcK(cols), mode(layout) {}

  bool isCheckTiling;
  uint32_t oriSrcM;
  uint32_t oriSrcK;
  SoftmaxMode mode;
};
inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG{true};

}  // namespace AscendC

namespace opapi::aicore {

// From the first of these that gives it: the call's argument, the tensor's own shape, the tiling.
RowShape find_softmax_shape(const AscendC::SoftMaxShapeInfo& given, const AscendC::ShapeInfo& own,
                            const SoftMaxTiling& tiling);

// Begins the call, and gives its shape.
template <class Call, bool kIsNz, class T>
RowShape begin_softmax(Local scratch, Local dst, const AscendC::LocalTensor<T>& src, const SoftMaxTiling& tiling,
                       const AscendC::SoftMaxShapeInfo& given) {
  static_assert(!kIsNz, "the emulator's softmax takes the ND format only");
  const RowShape shape = find_softmax_shape(given, src.shapeInfo_, tiling);
  begin_call<Call, T>(scratch, {dst, src}, row_of(shape.cols));
  return shape;
}

// A row's running statistics, any of which may be kAbsent.
struct SoftmaxState {
  Local sum = kAbsent;
  Local max = kAbsent;
  Local mean = kAbsent;
};

// One tile of an attention's scores: exponentials without the division, and the factor that rescales earlier tiles.
struct FlashStep {
  SoftmaxState before;  // Absent for the first tile.
  SoftmaxState after;
  Local rescale;
  Local tile_max = kAbsent;
  bool fills_blocks = true;
};

void softmax(Local dst, Local src, const RowShape& shape, const SoftmaxState& found, bool takes_log);
void softmax_from_state(Local dst, Local src, const RowShape& shape, const SoftmaxState& known);
void softmax_flash(Local dst, Local src, const RowShape& shape, const FlashStep& step);
void softmax_flash_shifted(Local dst, Local src, const AscendC::SoftMaxParams& params, const FlashStep& step);
void softmax_grad(Local dst, Local grad, Local src, const RowShape& shape, bool only_sums);
bool replace_softmax_rows(Local result, Local max, bool fills_blocks, uint32_t max_bits, float value,
                          const AscendC::SoftMaxShapeInfo& shape);

template <bool kUpdates>
constexpr SoftmaxState state_if(const SoftmaxState& state) {
  return kUpdates ? state : SoftmaxState{};
}

}  // namespace opapi::aicore

#define OPAPI_SOFTMAX_OPTIONS                                                 \
  bool kReusesSource = false, bool kIsBasicBlock = false, bool kIsNz = false, \
       const SoftmaxConfig &kConfig = SOFTMAX_DEFAULT_CFG
#define OPAPI_SOFTMAX_SHAPE (const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {})

namespace AscendC {

OPAPI_LIBRARY_CALL((template <class T, OPAPI_SOFTMAX_OPTIONS> void SoftMax),
                   (const LocalTensor<T>& dst, AnyLocalTensor sum, AnyLocalTensor max, const LocalTensor<T>& src),
                   OPAPI_SOFTMAX_SHAPE,
                   softmax(dst, src, begin_softmax<rule::SoftMax, kIsNz>(scratch, dst, src, tiling, shape), {sum, max},
                           false))

OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false, bool kIsBasicBlock = false,
                              const SoftmaxConfig& kConfig = SOFTMAX_DEFAULT_CFG>
                    void SoftMax),
                   (const LocalTensor<T>& dst, const LocalTensor<T>& src), OPAPI_SOFTMAX_SHAPE,
                   softmax(dst, src, begin_softmax<rule::SoftMax, false>(scratch, dst, src, tiling, shape), {}, false))

// The logarithm has base 10.
OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false, bool kIsNz = false> void LogSoftMax),
                   (const LocalTensor<T>& dst, AnyLocalTensor sum, AnyLocalTensor max, const LocalTensor<T>& src),
                   OPAPI_SOFTMAX_SHAPE,
                   softmax(dst, src, begin_softmax<rule::LogSoftMax, kIsNz>(scratch, dst, src, tiling, shape),
                           {sum, max}, true))

OPAPI_LIBRARY_CALL((template <class T, OPAPI_SOFTMAX_OPTIONS> void SimpleSoftMax),
                   (const LocalTensor<T>& dst, AnyLocalTensor sum, AnyLocalTensor max, const LocalTensor<T>& src),
                   OPAPI_SOFTMAX_SHAPE,
                   softmax_from_state(dst, src,
                                      begin_softmax<rule::SimpleSoftMax, kIsNz>(scratch, dst, src, tiling, shape),
                                      {sum, max}))

OPAPI_LIBRARY_CALL((template <class T, bool kUpdates = false, OPAPI_SOFTMAX_OPTIONS> void SoftmaxFlashV2),
                   (const LocalTensor<T>& dst, AnyLocalTensor sum, AnyLocalTensor max, const LocalTensor<T>& src,
                    AnyLocalTensor rescale, AnyLocalTensor old_sum, AnyLocalTensor old_max),
                   OPAPI_SOFTMAX_SHAPE,
                   softmax_flash(dst, src, begin_softmax<rule::SoftmaxFlashV2, kIsNz>(scratch, dst, src, tiling, shape),
                                 {state_if<kUpdates>({old_sum, old_max}),
                                  {sum, max},
                                  rescale,
                                  kAbsent,
                                  kConfig.mode == SoftmaxMode::SOFTMAX_NORMAL}))

OPAPI_LIBRARY_CALL((template <class T, bool kUpdates = false, OPAPI_SOFTMAX_OPTIONS> void SoftmaxFlashV2),
                   (const LocalTensor<T>& dst, AnyLocalTensor tile_max, AnyLocalTensor sum, AnyLocalTensor max,
                    const LocalTensor<T>& src, AnyLocalTensor rescale, AnyLocalTensor old_sum,
                    const LocalTensor<T>& old_max),
                   OPAPI_SOFTMAX_SHAPE,
                   softmax_flash(dst, src, begin_softmax<rule::SoftmaxFlashV2, kIsNz>(scratch, dst, src, tiling, shape),
                                 {state_if<kUpdates>({old_sum, old_max}),
                                  {sum, max},
                                  rescale,
                                  tile_max,
                                  kConfig.mode == SoftmaxMode::SOFTMAX_NORMAL}))

OPAPI_LIBRARY_CALL(
    (template <class T, class U, bool kUpdates = false, OPAPI_SOFTMAX_OPTIONS> std::enable_if_t<!kIsNz> SoftmaxFlashV3),
    (const LocalTensor<T>& dst, const LocalTensor<U>& mean, AnyLocalTensor sum, AnyLocalTensor max, AnyLocalTensor src,
     AnyLocalTensor rescale, AnyLocalTensor old_mean, AnyLocalTensor old_sum, AnyLocalTensor old_max),
    (const SoftMaxTiling& /*tiling*/, const SoftMaxParams& params),
    begin_call<rule::SoftmaxFlashV3, T>(scratch, {dst, src}, row_of(params.srcK)),
    softmax_flash_shifted(dst, src, params,
                          {state_if<kUpdates>({old_sum, old_max, old_mean}), {sum, max, mean}, rescale}))

OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false, bool kIsNz = false> void SoftmaxGrad),
                   (const LocalTensor<T>& dst, AnyLocalTensor grad, const LocalTensor<T>& src),
                   (const SoftMaxTiling& tiling, bool only_sums = false, const SoftMaxShapeInfo& shape = {}),
                   softmax_grad(dst, grad, src,
                                begin_softmax<rule::SoftmaxGrad, kIsNz>(scratch, dst, src, tiling, shape), only_sums))

OPAPI_LIBRARY_CALL((template <class T, bool kIsBasicBlock = false, bool kIsNz = false> void SoftmaxGradFront),
                   (const LocalTensor<T>& dst, AnyLocalTensor grad, const LocalTensor<T>& src), OPAPI_SOFTMAX_SHAPE,
                   softmax_grad(dst, grad, src,
                                begin_softmax<rule::SoftmaxGradFront, kIsNz>(scratch, dst, src, tiling, shape), true))

// Fills with `value` each row whose maximum has these bits, and says whether there was one.
template <class T, class U, bool kIsNz = false, uint8_t kStepMode = 0>
std::enable_if_t<!kIsNz, bool> AdjustSoftMaxRes(const LocalTensor<T>& result, const LocalTensor<U>& max,
                                                uint32_t max_bits, PrimT<T> value, const SoftMaxShapeInfo& shape) {
  opapi::aicore::admit<opapi::aicore::rule::AdjustSoftMaxRes, T>();
  return opapi::aicore::replace_softmax_rows(result, max, kStepMode == 0, max_bits, value, shape);
}

// The tilings that a kernel computes for itself.
constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape, uint32_t /*data_bytes*/,
                                                 uint32_t /*state_bytes*/, uint32_t /*scratch_bytes*/,
                                                 bool /*updates*/ = false, bool /*is_basic_block*/ = false,
                                                 bool /*is_nz*/ = false, bool /*fills_blocks*/ = false) {
  return {shape.srcM, shape.srcK, shape.srcM * shape.srcK};
}

}  // namespace AscendC

#undef OPAPI_SOFTMAX_OPTIONS
#undef OPAPI_SOFTMAX_SHAPE
