// The library's normalisations. Their statistics are one number per row, side by side.
#pragma once

#include "ascendc/library.h"
#include "ascendc/library_tiling.h"

namespace AscendC {

// aLength rows of rLength elements.
struct LayerNormPara {
  uint32_t aLength;
  uint32_t rLength;
  uint32_t rLengthWithPadding;
};
using NormalizePara = LayerNormPara;

struct LayerNormConfig {
  bool isNoBeta = false;
  bool isNoGamma = false;
  bool isOnlyOutput = false;
  bool isOutputRstd = true;
};
inline constexpr LayerNormConfig LNCFG_NORM{};

struct NormalizeConfig {
  ReducePattern reducePattern = ReducePattern::AR;
  int32_t aLength = -1;
  bool isNoBeta = false;
  bool isNoGamma = false;
  bool isOnlyOutput = false;
};
constexpr NormalizeConfig GetNormalizeConfig(bool no_beta, bool no_gamma) {
  return {ReducePattern::AR, -1, no_beta, no_gamma};
}
inline constexpr NormalizeConfig NLCFG_NORM = GetNormalizeConfig(false, false);
inline constexpr NormalizeConfig NLCFG_NOBETA = GetNormalizeConfig(true, false);
inline constexpr NormalizeConfig NLCFG_NOGAMMA = GetNormalizeConfig(false, true);
inline constexpr NormalizeConfig NLCFG_NOOPT = GetNormalizeConfig(true, true);

struct LayerNormGradShapeInfo {
  DataFormat dataFormat = DataFormat::ND;
};

struct WelfordUpdateConfig {
  bool isInplace = false;
};
inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG{};

struct WelfordUpdateParam {
  uint32_t rnLength;
  uint32_t abLength;
  uint32_t abComputeLength;
  float nRec;  // 1 / the number of this update.
};

// Each of abLength columns has seen rnLength values; or the first ones headCount and the rest tailCount.
struct WelfordFinalizePara {
  uint32_t rnLength;
  uint32_t abLength;
  uint32_t headCount;
  uint32_t headCountLength;
  uint32_t tailCount;
  uint32_t tailCountLength;
  float abRec;
  float rRec;  // 1 / the number of all values.
};

}  // namespace AscendC

namespace opapi::aicore {

// Any of these may be kAbsent.
struct Statistics {
  Local mean = kAbsent;
  Local variance = kAbsent;
  Local rstd = kAbsent;
};

struct Affine {
  Local gamma = kAbsent;
  Local beta = kAbsent;
  float epsilon = 0;
};

// Of `scale * src + residual`, if there is a residual.
void layer_norm(Local dst, Local src, const RowShape& shape, const Affine& affine, const Statistics& found,
                Local residual = kAbsent, float scale = 1);
void normalize(Local dst, Local src, const RowShape& shape, const Affine& affine, const Statistics& known);
void rms_norm(Local dst, Local src, const RowShape& shape, const Affine& affine);
void batch_norm(Local dst, Local src, const BatchNormTiling& tiling, const Affine& affine, const Statistics& found);
void group_norm(Local dst, Local src, const GroupNormTiling& tiling, const Affine& affine, const Statistics& found);
void layer_norm_grad(Local dx, Local normalised, Local dy, Local src, const RowShape& shape, const Affine& affine,
                     const Statistics& known);
void layer_norm_affine_grad(Local dgamma, Local dbeta, Local normalised, Local dy, const RowShape& shape);

// Here `variance` holds sums of squared deviations, until the last step.
void welford_update(const Statistics& after, const Statistics& before, Local src,
                    const AscendC::WelfordUpdateParam& params);
void welford_finalize(const Statistics& total, const Statistics& columns, Local counts,
                      const AscendC::WelfordFinalizePara& params);

inline RowShape shape_of(const LayerNormTiling& tiling) {
  return {int64_t{tiling.bLength} * tiling.sLength, tiling.originalHLength, tiling.hLength};
}

constexpr Local unless(bool is_left_out, Local tensor) { return is_left_out ? kAbsent : tensor; }

}  // namespace opapi::aicore

#define OPAPI_NORM_TENSORS                                                                                            \
  (const LocalTensor<T>& dst, AnyLocalTensor mean, AnyLocalTensor variance, AnyLocalTensor src, AnyLocalTensor gamma, \
   AnyLocalTensor beta)

namespace AscendC {

OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false> void LayerNorm), OPAPI_NORM_TENSORS,
                   (PrimT<T> epsilon, const LayerNormTiling& tiling),
                   begin_call<rule::LayerNorm, T>(scratch, {dst, src}, row_of(tiling.hLength)),
                   layer_norm(dst, src, shape_of(tiling), {gamma, beta, epsilon}, {mean, variance}))

OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false, bool kIsBasicBlock = false> void BatchNorm),
                   OPAPI_NORM_TENSORS, (PrimT<T> epsilon, const BatchNormTiling& tiling),
                   begin_call<rule::BatchNorm, T>(scratch, {dst, src}),
                   batch_norm(dst, src, tiling, {gamma, beta, epsilon}, {mean, variance}))

OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false> void GroupNorm), OPAPI_NORM_TENSORS,
                   (PrimT<T> epsilon, const GroupNormTiling& tiling),
                   begin_call<rule::GroupNorm, T>(scratch, {dst, src}, row_of(tiling.hw, kReusesSource)),
                   group_norm(dst, src, tiling, {gamma, beta, epsilon}, {mean, variance}))

OPAPI_LIBRARY_CALL((template <class U, class T, bool kReusesSource = false, const LayerNormConfig& kConfig = LNCFG_NORM>
                    void LayerNorm),
                   (const LocalTensor<T>& dst, AnyLocalTensor mean, AnyLocalTensor spread, AnyLocalTensor src,
                    const LocalTensor<U>& gamma, AnyLocalTensor beta, float epsilon),
                   (const LayerNormPara& shape, const LayerNormSeparateTiling& /*tiling*/),
                   begin_call<rule::LayerNorm, T>(scratch, {dst, src}, row_of(shape.rLength)),
                   layer_norm(dst, src, {shape.aLength, shape.rLength, shape.rLengthWithPadding},
                              {unless(kConfig.isNoGamma, gamma), unless(kConfig.isNoBeta, beta), epsilon},
                              {mean, unless(kConfig.isOutputRstd, spread), unless(!kConfig.isOutputRstd, spread)}))

OPAPI_LIBRARY_CALL((template <class U, class T, bool kReusesSource = false, const NormalizeConfig& kConfig = NLCFG_NORM>
                    void Normalize),
                   (const LocalTensor<T>& dst, AnyLocalTensor rstd, AnyLocalTensor mean, AnyLocalTensor variance,
                    AnyLocalTensor src, const LocalTensor<U>& gamma, AnyLocalTensor beta),
                   (float epsilon, const NormalizePara& shape),
                   begin_call<rule::Normalize, T>(scratch, {dst, src}, row_of(shape.rLength)),
                   normalize(dst, src, {shape.aLength, shape.rLength, shape.rLengthWithPadding},
                             {unless(kConfig.isNoGamma, gamma), unless(kConfig.isNoBeta, beta), epsilon},
                             {mean, variance, rstd}))

OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false, bool kIsBasicBlock = false> void DeepNorm),
                   (const LocalTensor<T>& dst, AnyLocalTensor mean, AnyLocalTensor variance, AnyLocalTensor src,
                    AnyLocalTensor residual, AnyLocalTensor beta, AnyLocalTensor gamma),
                   (PrimT<T> alpha, PrimT<T> epsilon, const DeepNormTiling& tiling),
                   begin_call<rule::DeepNorm, T>(scratch, {dst, src, residual}, row_of(tiling.hLength, kReusesSource)),
                   layer_norm(dst, src, shape_of(tiling), {gamma, beta, epsilon}, {mean, variance}, residual, alpha))

OPAPI_LIBRARY_CALL((template <class T, bool kIsBasicBlock = false> void RmsNorm),
                   (const LocalTensor<T>& dst, AnyLocalTensor src, AnyLocalTensor gamma),
                   (PrimT<T> epsilon, const RmsNormTiling& tiling),
                   begin_call<rule::RmsNorm, T>(scratch, {dst, src}, row_of(tiling.hLength)),
                   rms_norm(dst, src, shape_of(tiling), {gamma, kAbsent, epsilon}))

OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false> void LayerNormGrad),
                   (const LocalTensor<T>& dx, AnyLocalTensor normalised, AnyLocalTensor dy, AnyLocalTensor src,
                    AnyLocalTensor variance, AnyLocalTensor mean, AnyLocalTensor gamma),
                   (PrimT<T> epsilon, const LayerNormGradTiling& tiling, const LayerNormGradShapeInfo& /*format*/ = {}),
                   begin_call<rule::LayerNormGrad, T>(scratch, {dx, dy, src}, row_of(tiling.hLength, kReusesSource)),
                   layer_norm_grad(dx, normalised, dy, src, shape_of(tiling), {gamma, kAbsent, epsilon},
                                   {mean, variance}))

OPAPI_LIBRARY_CALL((template <class T, bool kReusesSource = false> void LayerNormGradBeta),
                   (const LocalTensor<T>& dgamma, AnyLocalTensor dbeta, AnyLocalTensor normalised, AnyLocalTensor dy),
                   (const LayerNormGradBetaTiling& tiling),
                   begin_call<rule::LayerNormGradBeta, T>(scratch, {dgamma, normalised, dy}, row_of(tiling.hLength)),
                   layer_norm_affine_grad(dgamma, dbeta, normalised, dy, shape_of(tiling)))

OPAPI_LIBRARY_CALL(
    (template <class T, class U, bool kReusesSource = false, const WelfordUpdateConfig& kConfig = WFUPDATE_DEFAULT_CFG>
     void WelfordUpdate),
    (const LocalTensor<U>& mean, AnyLocalTensor squares, AnyLocalTensor old_mean, AnyLocalTensor old_squares,
     const LocalTensor<T>& src),
    (const WelfordUpdateParam& params), begin_call<rule::WelfordUpdate, T>(scratch, {mean, src}),
    welford_update({mean, squares}, {old_mean, old_squares}, src, params))

OPAPI_LIBRARY_CALL((template <bool kReusesSource = false> void WelfordFinalize),
                   (AnyLocalTensor mean, AnyLocalTensor variance, AnyLocalTensor means, AnyLocalTensor squares),
                   (const WelfordFinalizePara& params),
                   begin_call<rule::WelfordFinalize, float>(scratch, {mean, means, squares}),
                   welford_finalize({mean, variance}, {means, squares}, kAbsent, params))

OPAPI_LIBRARY_CALL((template <bool kReusesSource = false> void WelfordFinalize),
                   (AnyLocalTensor mean, AnyLocalTensor variance, AnyLocalTensor means, AnyLocalTensor squares,
                    const LocalTensor<int32_t>& counts),
                   (const WelfordFinalizePara& params),
                   begin_call<rule::WelfordFinalize, float>(scratch, {mean, means, squares}),
                   welford_finalize({mean, variance}, {means, squares}, counts, params))

}  // namespace AscendC

#undef OPAPI_NORM_TENSORS
