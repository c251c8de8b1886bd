// Instructions that move elements within UB without changing them: gather, scatter, broadcast to blocks, transpose.
#pragma once

#include "ascendc/admit.h"
#include "ascendc/vector_operand.h"

namespace AscendC {

inline constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;

struct BrcbRepeatParams {
  BrcbRepeatParams() = default;
  BrcbRepeatParams(uint16_t block_stride, uint16_t repeat_stride)
      : dstBlkStride(block_stride), dstRepStride(repeat_stride) {}

  uint32_t blockNumber = 8;
  uint16_t dstBlkStride = 1;
  uint16_t dstRepStride = 8;
};

struct GatherRepeatParams : BrcbRepeatParams {
  using BrcbRepeatParams::BrcbRepeatParams;
};

struct TransDataTo5HDParams {
  constexpr TransDataTo5HDParams() = default;
  constexpr TransDataTo5HDParams(bool dst_high, bool src_high, uint8_t repeats, uint16_t dst_stride,
                                 uint16_t src_stride)
      : dstHighHalf(dst_high),
        srcHighHalf(src_high),
        repeatTimes(repeats),
        dstRepStride(dst_stride),
        srcRepStride(src_stride) {}

  bool dstHighHalf = false;  // 8-bit elements use half of each block.
  bool srcHighHalf = false;
  uint8_t repeatTimes = 1;
  uint16_t dstRepStride = 0;
  uint16_t srcRepStride = 0;
};

enum class TransposeType : uint8_t {
  TRANSPOSE_TYPE_NONE,
  TRANSPOSE_NZ2ND_0213,
  TRANSPOSE_NZ2NZ_0213,
  TRANSPOSE_NZ2NZ_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITH_N,
  TRANSPOSE_NZ2ND_012_WITHOUT_N,
  TRANSPOSE_NZ2NZ_012_WITHOUT_N,
  TRANSPOSE_ND2ND_ONLY,
  TRANSPOSE_ND_UB_GM,
  TRANSPOSE_GRAD_ND_UB_GM,
  TRANSPOSE_ND2ND_B16,
  TRANSPOSE_NCHW2NHWC,
  TRANSPOSE_NHWC2NCHW,
};

struct TransposeParamsExt {
  constexpr TransposeParamsExt() = default;
  constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
      : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

  uint16_t nSize = 0;
  uint16_t cSize = 0;
  uint16_t hSize = 0;
  uint16_t wSize = 0;
  TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

// One axis of a sliced copy, innermost first: runs of burstLen blocks (beyond the first axis, single rows) that are
// `stride` apart, from startIndex to endIndex inclusive.
struct SliceInfo {
  SliceInfo() = default;
  SliceInfo(uint32_t start, uint32_t end, uint32_t gap, uint32_t burst, uint32_t size = 0)
      : startIndex(start), endIndex(end), stride(gap), burstLen(burst), shapeValue(size) {}

  uint32_t startIndex = 0;
  uint32_t endIndex = 31;
  uint32_t stride = 0;
  uint32_t burstLen = 32;
  uint32_t shapeValue = 0;
};

}  // namespace AscendC

namespace opapi::aicore {

// Offsets are bytes from `base` bytes into `table`.
void gather(const Span& span, const Operand& dst, Local table, Local offsets, uint32_t base);
void scatter(const Span& span, const Operand& src, Local table, Local offsets, uint32_t base);
void gather_blocks(Local dst, Local table, Local offsets, int32_t repeats, const AscendC::BrcbRepeatParams& params);
void broadcast_to_blocks(Local dst, Local src, int32_t repeats, const AscendC::BrcbRepeatParams& params);
void transpose(Local dst, Local src, const AscendC::TransposeParamsExt& params);

// The lists hold 16 addresses each, from GetPhyAddr.
void transpose_blocks(DType dtype, const uint64_t* dst, const uint64_t* src,
                      const AscendC::TransDataTo5HDParams& params);

// Each side is two tensors of `count` elements, one after the other.
void interleave(Local dst0, Local dst1, Local src0, Local src1, int32_t count);
void deinterleave(Local dst0, Local dst1, Local src0, Local src1, int32_t count);

struct Slices {
  const AscendC::SliceInfo* axes;
  const AscendC::ShapeInfo& shape;  // Gives the sizes that the axes leave out.
};
void copy_slices(bool inwards, Local local, const Slices& local_slices, void* global, const Slices& global_slices,
                 uint32_t rank);

}  // namespace opapi::aicore

namespace AscendC {

template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
            uint32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::Gather, T>();
  opapi::aicore::gather(opapi::aicore::first(count), dst, src, offsets, base);
}
template <class T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
            opapi::aicore::Mask mask, uint8_t repeats, uint16_t repeat_stride) {
  opapi::aicore::admit_masked<opapi::aicore::rule::Gather, T>();
  opapi::aicore::gather(opapi::aicore::repeated<true>(mask, repeats), {dst, 1, repeat_stride}, src, offsets, base);
}

template <class T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
             uint32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::Scatter, T>();
  opapi::aicore::scatter(opapi::aicore::first(count), src, dst, offsets, base);
}
template <class T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
             opapi::aicore::Mask mask, uint8_t repeats, uint8_t repeat_stride) {
  opapi::aicore::admit_masked<opapi::aicore::rule::Scatter, T>();
  opapi::aicore::scatter(opapi::aicore::repeated<true>(mask, repeats), {src, 1, repeat_stride}, dst, offsets, base);
}

template <class T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
             uint8_t repeats, const GatherRepeatParams& params) {
  opapi::aicore::admit<opapi::aicore::rule::Gatherb, T>();
  opapi::aicore::gather_blocks(dst, src, offsets, repeats, params);
}

// Each repeat fills 8 blocks with one element of src each.
template <class T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeats, const BrcbRepeatParams& params) {
  opapi::aicore::admit<opapi::aicore::rule::Brcb, T>();
  opapi::aicore::broadcast_to_blocks(dst, src, repeats, params);
}

// 16 x 16 elements of 16 bits.
template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
  opapi::aicore::admit<opapi::aicore::rule::Transpose, T>();
  opapi::aicore::transpose(dst, src, {});
}
template <class T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& /*scratch*/,
               const TransposeParamsExt& params) {
  opapi::aicore::admit<opapi::aicore::rule::TransposeImages, T>();
  opapi::aicore::transpose(dst, src, params);
}

template <class T>
void TransDataTo5HD(const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& params) {
  opapi::aicore::admit<opapi::aicore::rule::TransDataTo5HD, T>();
  opapi::aicore::transpose_blocks(opapi::aicore::kDType<T>, dst, src, params);
}
template <class T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                    const TransDataTo5HDParams& params) {
  TransDataTo5HD<T>(&dst(0), &src(0), params);
}
template <class T>
void TransDataTo5HD(const LocalTensor<T> (&dst)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&src)[NCHW_CONV_ADDR_LIST_SIZE], const TransDataTo5HDParams& params) {
  uint64_t addresses[2][NCHW_CONV_ADDR_LIST_SIZE];
  for (int32_t row = 0; row < NCHW_CONV_ADDR_LIST_SIZE; ++row) {
    addresses[0][row] = dst[row].address_.bufferAddr;
    addresses[1][row] = src[row].address_.bufferAddr;
  }
  TransDataTo5HD<T>(addresses[0], addresses[1], params);
}

template <class T>
void Interleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,
                const LocalTensor<T>& src1, int32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::Interleave, T>();
  opapi::aicore::interleave(dst0, dst1, src0, src1, count);
}
template <class T>
void DeInterleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,
                  const LocalTensor<T>& src1, int32_t count) {
  opapi::aicore::admit<opapi::aicore::rule::DeInterleave, T>();
  opapi::aicore::deinterleave(dst0, dst1, src0, src1, count);
}
template <class T>
void DeInterleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src, int32_t count) {
  DeInterleave(dst0, dst1, src, src[count / 2], count / 2);
}

template <class T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const SliceInfo dst_axes[],
              const SliceInfo src_axes[], uint32_t rank = 1) {
  opapi::aicore::copy_slices(true, dst, {dst_axes, dst.shapeInfo_}, src.GetPhyAddr(), {src_axes, src.shapeInfo_}, rank);
}
template <class T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const SliceInfo dst_axes[],
              const SliceInfo src_axes[], uint32_t rank = 1) {
  opapi::aicore::copy_slices(false, src, {src_axes, src.shapeInfo_}, dst.GetPhyAddr(), {dst_axes, dst.shapeInfo_},
                             rank);
}

}  // namespace AscendC
