// The cube unit: loads into L1, L0A and L0B, the matrix product into L0C (Mmad), and the way out of L0C (Fixpipe).
#pragma once

#include "ascendc/copy.h"
#include "ascendc/cube_params.h"
#include "ascendc/tensor.h"

namespace opapi::aicore {

void copy_nd_to_nz(Local dst, const void* src, const AscendC::Nd2NzParams& params);

void load_fractals(Local dst, Local src, const AscendC::LoadData2DParams& params);
void load_fractals(Local dst, const void* src, const AscendC::LoadData2DParams& params);
void load_rectangle(Local dst, Local src, const AscendC::LoadData2DParamsV2& params);
void load_transposed(Local dst, Local src, const AscendC::LoadData2dTransposeParams& params);
void load_sparse(Local dst, Local src, Local indices, const AscendC::LoadData2DParams& params);
void fill_blocks(Local dst, int64_t repeats, int64_t blocks, int64_t gap, uint64_t bits);

void set_feature_map(bool right, uint16_t height, uint16_t width, const uint8_t pads[AscendC::PAD_SIZE]);
void set_img2col_padding(uint64_t bits);
void set_img2col_boundary(uint32_t bytes);
void set_img2col_repeat(const AscendC::LoadDataRepeatParam& params);
void load_img2col(Local dst, Local src, const AscendC::Img2ColParams& params);
void load_img2col(Local dst, Local src, const AscendC::LoadData3DParamsV2Pro& params);

void set_hf32(bool enabled);
void set_hf32_ties(bool to_even);
void mmad(Local dst, Local left, Local right, const Local* bias, const AscendC::MmadParams& params);
void mmad_sparse(Local dst, Local left, Local right, const AscendC::MmadParams& params);

// Device memory, or with a null address, a tensor in L1.
struct FixpipeTarget {
  void* global = nullptr;
  Local local;
};

template <class T>
FixpipeTarget fixpipe_target(const AscendC::GlobalTensor<T>& dst) {
  return {dst.GetPhyAddr(), {0, 0, AscendC::TPosition::GM, kDType<T>}};
}
template <class T>
FixpipeTarget fixpipe_target(const AscendC::LocalTensor<T>& dst) {
  return {nullptr, dst};
}

void set_fixpipe_matrices(uint16_t count, uint16_t src_stride, uint16_t dst_stride);
void set_fixpipe_scalar(uint64_t parameter);
void set_fixpipe_table(Local parameters);
void fixpipe(const FixpipeTarget& dst, Local src, const AscendC::FixpipeParamsV220& params, bool to_nd, Local table);
void fixpipe(const FixpipeTarget& dst, Local src, const AscendC::DataCopyCO12DstParams& params);

template <class Sum, class Left, class Right>
inline constexpr bool kCubeMultiplies = kDType<Left> == kDType<Right> &&
                                        (kDType<Sum> == DType::kF32
                                             ? DTypeSet{DType::kF32, DType::kF16, DType::kBF16}.contains(kDType<Left>)
                                             : kDType<Sum> == DType::kI32 &&
                                                   DTypeSet{DType::kI8, DType::kI4}.contains(kDType<Left>));

}  // namespace opapi::aicore

namespace AscendC {

template <class T>
struct SizeOfBits {
  static constexpr uint32_t value = opapi::aicore::kIsInt4<T> ? 4 : sizeof(T) * 8;
};

// The type in which the cube unit sums products of T.
template <class T>
struct GetMmDstType {
  using Type = std::conditional_t<opapi::is_float(opapi::aicore::kDType<T>), float, int32_t>;
};

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params) {
  opapi::aicore::copy_nd_to_nz(dst, src.GetPhyAddr(), params);
}

template <class T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParams& params) {
  opapi::aicore::load_fractals(dst, src, params);
}
template <class T>
void LoadData(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const LoadData2DParams& params) {
  opapi::aicore::load_fractals(dst, src.GetPhyAddr(), params);
}
template <class T, class Params, std::enable_if_t<std::is_same_v<Params, LoadData2DParamsV2>, int> = 0>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Params& params) {
  opapi::aicore::admit<opapi::aicore::rule::LoadRectangle, T>();
  opapi::aicore::load_rectangle(dst, src, params);
}
template <class T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParams& params) {
  opapi::aicore::admit<opapi::aicore::rule::LoadDataWithTranspose, T>();
  opapi::aicore::load_transposed(dst, src, params);
}

// Fractals of a matrix with two weights kept in every four, and with each the 128 bytes that say which two.
template <class T = int8_t, class U = uint8_t>
void LoadDataWithSparse(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& indices,
                        const LoadData2DParams& params) {
  static_assert(std::is_same_v<PrimT<T>, int8_t> && std::is_same_v<PrimT<U>, uint8_t>,
                "LoadDataWithSparse takes int8_t weights and uint8_t indices");
  opapi::aicore::admit<opapi::aicore::rule::LoadDataWithSparse, T>();
  opapi::aicore::load_sparse(dst, src, indices, params);
}

template <class T, class U = PrimT<T>>
void Fill(const LocalTensor<T>& dst, const InitConstValueParams<U>& params) {
  static_assert(std::is_same_v<PrimT<T>, U>, "the value must have the tensor's element type");
  opapi::aicore::fill_blocks(dst, params.repeatTimes, params.blockNum, params.dstGap,
                             opapi::aicore::bits_of_value(params.initValue));
}
template <class T, class U = PrimT<T>>
void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<U>& params) {
  Fill(dst, params);
}

inline void SetFmatrix(uint16_t height, uint16_t width, const uint8_t pads[PAD_SIZE], const FmatrixMode& mode) {
  opapi::aicore::set_feature_map(mode == FmatrixMode::FMATRIX_RIGHT, height, width, pads);
}
inline void Load3DSetFMatrixCal(uint16_t height, uint16_t width, const uint8_t pads[PAD_SIZE]) {
  SetFmatrix(height, width, pads, FmatrixMode::FMATRIX_LEFT);
}
template <class T>
void SetLoadDataPaddingValue(T value) {
  opapi::aicore::set_img2col_padding(opapi::aicore::bits_of_value(value));
}
inline void SetLoadDataBoundary(uint32_t bytes) { opapi::aicore::set_img2col_boundary(bytes); }
inline void SetLoadDataRepeat(const LoadDataRepeatParam& params) { opapi::aicore::set_img2col_repeat(params); }

// Img2col of an NC1HWC0 feature map. Into L0B it always transposes.
template <class T, const IsResetLoad3dConfig& kConfig = IS_RESER_LOAD3D_DEFAULT_CONFIG, class U = PrimT<T>>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<U>& params) {
  static_assert(std::is_same_v<PrimT<T>, U>, "the padding value must have the tensor's element type");
  if (kConfig.isSetFMatrix) opapi::aicore::set_feature_map(params.fMatrixCtrl, params.l1H, params.l1W, params.padList);
  if (kConfig.isSetPadding) SetLoadDataPaddingValue(params.padValue);
  opapi::aicore::load_img2col(dst, src, params);
}
template <class T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2Pro& params) {
  opapi::aicore::load_img2col(dst, src, params);
}

inline void SetHF32Mode(bool enabled) { opapi::aicore::set_hf32(enabled); }
inline void SetHF32Mode(HF32Mode mode) { SetHF32Mode(mode == HF32Mode::ENABLE); }
inline void SetHF32TransMode(bool to_zero) { opapi::aicore::set_hf32_ties(!to_zero); }
inline void SetHF32TransMode(HF32TransMode mode) { SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO); }

// The order in which the chip walks the fractals of L0C changes no result.
inline void SetMMLayoutTransform(bool /*row_major*/) {}
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}

template <class T, class U, class S>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& left, const LocalTensor<S>& right,
          const MmadParams& params) {
  static_assert(opapi::aicore::kCubeMultiplies<T, U, S>, "Mmad takes no such combination of types");
  opapi::aicore::admit<opapi::aicore::rule::Mmad, T, U>();
  opapi::aicore::mmad(dst, left, right, nullptr, params);
}
template <class T, class U, class S, class V>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& left, const LocalTensor<S>& right,
          const LocalTensor<V>& bias, const MmadParams& params) {
  static_assert(opapi::aicore::kCubeMultiplies<T, U, S>, "Mmad takes no such combination of types");
  const opapi::aicore::Local start = bias;
  opapi::aicore::admit<opapi::aicore::rule::Mmad, T, U>();
  opapi::aicore::mmad(dst, left, right, &start, params);
}

template <class T = int32_t, class U = int8_t>
void MmadWithSparse(const LocalTensor<T>& dst, const LocalTensor<U>& left, const LocalTensor<U>& right,
                    const MmadParams& params) {
  static_assert(std::is_same_v<PrimT<T>, int32_t> && std::is_same_v<PrimT<U>, int8_t>,
                "MmadWithSparse multiplies int8_t into int32_t");
  opapi::aicore::admit<opapi::aicore::rule::MmadWithSparse, T, U>();
  opapi::aicore::mmad_sparse(dst, left, right, params);
}

inline void SetFixpipeNz2ndFlag(uint16_t count, uint16_t src_stride, uint16_t dst_stride) {
  opapi::aicore::set_fixpipe_matrices(count, src_stride, dst_stride);
}
inline void SetFixpipePreQuantFlag(uint64_t parameter) { opapi::aicore::set_fixpipe_scalar(parameter); }
template <class T, bool kSetRelu = false>
void SetFixPipeConfig(const LocalTensor<T>& parameters, bool /*clear_unit_flags*/ = false) {
  static_assert(!kSetRelu, "the fixpipe has no table for ReLU");
  opapi::aicore::set_fixpipe_table(parameters);
}
template <class T>
void SetFixPipeConfig(const LocalTensor<T>& /*relu*/, const LocalTensor<T>& parameters, bool clear_unit_flags = false) {
  SetFixPipeConfig(parameters, clear_unit_flags);
}

// `Tensor` is GlobalTensor or LocalTensor. The table, in L1, has a quantisation parameter for each column.
template <class T, class U, const FixpipeConfig& kConfig = CFG_ROW_MAJOR, class S = uint64_t,
          template <class> class Tensor>
void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, const LocalTensor<S>& table,
             const FixpipeParamsV220& params) {
  static_assert(std::is_same_v<PrimT<S>, uint64_t>, "quantisation parameters are uint64_t");
  static_assert(kConfig.format != CO2Layout::COLUMN_MAJOR, "FixpipeParamsV220 has no column-major form");
  opapi::aicore::admit<opapi::aicore::rule::Fixpipe, T>();
  opapi::aicore::fixpipe(opapi::aicore::fixpipe_target(dst), src, params, kConfig.format == CO2Layout::ROW_MAJOR,
                         table);
}
template <class T, class U, const FixpipeConfig& kConfig = CFG_ROW_MAJOR, template <class> class Tensor>
void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsV220& params) {
  Fixpipe<T, U, kConfig>(dst, src, LocalTensor<uint64_t>(), params);
}
template <class T, class U, template <class> class Tensor>
void DataCopy(const Tensor<T>& dst, const LocalTensor<U>& src, const DataCopyCO12DstParams& params) {
  opapi::aicore::admit<opapi::aicore::rule::Fixpipe, T>();
  opapi::aicore::fixpipe(opapi::aicore::fixpipe_target(dst), src, params);
}

}  // namespace AscendC
