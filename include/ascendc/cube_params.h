// The parameters of the cube unit's instructions. A fractal is 16 rows of 32 bytes; in L0C, 16 by 16 elements.
#pragma once

#include <cstdint>

enum QuantMode_t { NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8 };

namespace AscendC {

using ::QuantMode_t;

// Sources count in elements, destinations in 32-byte blocks; dstNzMatrixStride counts elements.
struct Nd2NzParams {
  Nd2NzParams() = default;
  Nd2NzParams(uint16_t matrices, uint16_t rows, uint32_t cols, uint64_t src_matrix_stride, uint64_t src_row_stride,
              uint16_t dst_strip_stride, uint16_t dst_row_stride, uint32_t dst_matrix_stride)
      : ndNum(matrices),
        nValue(rows),
        dValue(cols),
        srcNdMatrixStride(src_matrix_stride),
        srcDValue(src_row_stride),
        dstNzC0Stride(dst_strip_stride),
        dstNzNStride(dst_row_stride),
        dstNzMatrixStride(dst_matrix_stride) {}

  uint16_t ndNum = 0;
  uint16_t nValue = 0;
  uint32_t dValue = 0;
  uint64_t srcNdMatrixStride = 0;
  uint64_t srcDValue = 0;
  uint16_t dstNzC0Stride = 0;
  uint16_t dstNzNStride = 0;
  uint32_t dstNzMatrixStride = 0;
};

// Counts in fractals.
struct LoadData2DParams {
  LoadData2DParams() = default;
  LoadData2DParams(uint16_t start, uint8_t repeats, uint16_t src_stride, uint8_t stream, uint16_t dst_gap,
                   bool transpose, uint8_t backwards)
      : startIndex(start),
        dstGap(dst_gap),
        srcStride(src_stride),
        ifTranspose(transpose),
        repeatTimes(repeats),
        sid(stream),
        addrMode(backwards) {}

  uint16_t startIndex = 0;
  uint16_t dstGap = 0;
  uint16_t srcStride = 0;
  bool ifTranspose = false;
  uint8_t repeatTimes = 0;
  uint8_t sid = 0;
  uint8_t addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

// A rectangle of an NZ matrix, in fractals. A stride is the distance between strips. The result is NZ too.
struct LoadData2DParamsV2 {
  uint32_t mStartPosition = 0;
  uint32_t kStartPosition = 0;
  uint16_t mStep = 0;
  uint16_t kStep = 0;
  int32_t srcStride = 0;
  uint16_t dstStride = 0;
  bool ifTranspose = false;
  uint8_t sid = 0;
};

// The source counts in squares of adjacent fractals, the destination in fractals.
struct LoadData2dTransposeParams {
  LoadData2dTransposeParams() = default;
  LoadData2dTransposeParams(uint16_t start, uint8_t repeats, uint16_t src_stride, uint16_t dst_gap,
                            uint16_t dst_fractal_gap, uint8_t backwards = 0)
      : startIndex(start),
        repeatTimes(repeats),
        srcStride(src_stride),
        dstGap(dst_gap),
        dstFracGap(dst_fractal_gap),
        addrMode(backwards) {}

  uint16_t startIndex = 0;
  uint8_t repeatTimes = 0;
  uint16_t srcStride = 0;
  uint16_t dstGap = 0;
  uint16_t dstFracGap = 0;
  uint8_t addrMode = 0;
};

inline constexpr int32_t PAD_SIZE = 4;

// All of LoadData3DParamsV2 that does not depend on the element type.
struct Img2ColParams {
  uint8_t padList[PAD_SIZE] = {};  // Left, right, top, bottom.
  uint16_t l1H = 0;
  uint16_t l1W = 0;
  uint16_t channelSize = 0;
  uint16_t kExtension = 0;
  uint16_t mExtension = 0;
  uint16_t kStartPt = 0;
  uint16_t mStartPt = 0;
  uint8_t strideW = 1;
  uint8_t strideH = 1;
  uint8_t filterW = 1;
  uint8_t filterH = 1;
  uint8_t dilationFilterW = 1;
  uint8_t dilationFilterH = 1;
  bool enTranspose = false;
  bool enSmallK = false;
  bool filterSizeW = false;  // Adds 256 to filterW.
  bool filterSizeH = false;
  bool fMatrixCtrl = false;
};

template <class T>
struct LoadData3DParamsV2 : Img2ColParams {
  LoadData3DParamsV2() = default;
  LoadData3DParamsV2(const uint8_t pads[PAD_SIZE], uint16_t height, uint16_t width, uint16_t channels, uint16_t cols,
                     uint16_t rows, uint16_t first_col, uint16_t first_row, uint8_t stride_w, uint8_t stride_h,
                     uint8_t filter_w, uint8_t filter_h, uint8_t dilation_w, uint8_t dilation_h, bool transpose,
                     bool small_k, T pad_value, bool wide_filter = false, bool tall_filter = false,
                     bool right_map = false)
      : Img2ColParams{{pads[0], pads[1], pads[2], pads[3]},
                      height,
                      width,
                      channels,
                      cols,
                      rows,
                      first_col,
                      first_row,
                      stride_w,
                      stride_h,
                      filter_w,
                      filter_h,
                      dilation_w,
                      dilation_h,
                      transpose,
                      small_k,
                      wide_filter,
                      tall_filter,
                      right_map},
        padValue(pad_value) {}

  T padValue{};
};

struct LoadData3DParamsV2Pro {
  LoadData3DParamsV2Pro() = default;
  LoadData3DParamsV2Pro(uint16_t channels, bool transpose, bool small_k, bool wide_filter, bool tall_filter,
                        bool right_map, uint64_t extents, uint64_t filter)
      : channelSize(channels),
        enTranspose(transpose),
        enSmallK(small_k),
        filterSizeW(wide_filter),
        filterSizeH(tall_filter),
        fMatrixCtrl(right_map),
        extConfig(extents),
        filterConfig(filter) {}

  uint16_t channelSize = 0;
  bool enTranspose = false;
  bool enSmallK = false;
  bool filterSizeW = false;
  bool filterSizeH = false;
  bool fMatrixCtrl = false;
  uint64_t extConfig = 0;                 // From the low 16 bits: kExtension, mExtension, kStartPt, mStartPt.
  uint64_t filterConfig = 0x10101010101;  // From the low byte: W and H of the stride, the filter and the dilation.
};

// Whether LoadData takes the feature map's shape and the padding value from its parameters, not from the registers.
struct IsResetLoad3dConfig {
  bool isSetFMatrix = true;
  bool isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG{};

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

struct LoadDataRepeatParam {
  LoadDataRepeatParam() = default;
  LoadDataRepeatParam(uint16_t stride, uint8_t repeats, uint8_t along_k)
      : repeatStride(stride), repeatTime(repeats), repeatMode(along_k) {}

  uint16_t repeatStride = 0;  // Fractals.
  uint8_t repeatTime = 1;
  uint8_t repeatMode = 0;
  uint8_t reserved = 0;
};

// Counts in 32-byte blocks in L1, and in fractals in L0A and L0B.
template <class T>
struct InitConstValueParams {
  InitConstValueParams() = default;
  InitConstValueParams(uint16_t repeats, uint16_t blocks, uint16_t gap, T value)
      : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}
  InitConstValueParams(uint16_t repeats, T value) : repeatTimes(repeats), initValue(value) {}

  uint16_t repeatTimes = 0;
  uint16_t blockNum = 0;
  uint16_t dstGap = 0;
  T initValue{};
};

struct MmadParams {
  MmadParams() = default;
  MmadParams(uint16_t rows, uint16_t cols, uint16_t depth, bool accumulate, int32_t offset, bool sparse,
             bool winograd_a, bool winograd_b)
      : m(rows),
        n(cols),
        k(depth),
        isBias(accumulate),
        fmOffset(offset),
        enSsparse(sparse),
        enWinogradA(winograd_a),
        enWinogradB(winograd_b) {}
  MmadParams(uint16_t rows, uint16_t cols, uint16_t depth, uint8_t unit_flag, bool from_bias_table, bool from_zero)
      : m(rows), n(cols), k(depth), unitFlag(unit_flag), cmatrixSource(from_bias_table), cmatrixInitVal(from_zero) {}

  uint16_t m = 0;
  uint16_t n = 0;
  uint16_t k = 0;
  bool isBias = false;
  int32_t fmOffset = 0;  // This and the next three mean nothing to the emulated chips.
  bool enSsparse = false;
  bool enWinogradA = false;
  bool enWinogradB = false;
  uint8_t unitFlag = 0;
  bool kDirectionAlign = false;  // A float L0A is padded to 16 columns instead of 8.
  bool cmatrixSource = false;
  bool cmatrixInitVal = true;
  bool disableGemv = false;
};

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
  CO2Layout format;
  bool isToUB = false;
};
inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR};

struct FixpipeParamsV220 {
  FixpipeParamsV220() = default;
  FixpipeParamsV220(uint16_t cols, uint16_t rows, uint16_t src_stride, uint32_t dst_stride, bool relu,
                    QuantMode_t quant = NoQuant, int64_t scalar = 0, uint16_t matrices = 1,
                    uint16_t src_matrix_stride = 0, uint16_t dst_matrix_stride = 0, uint8_t unit_flag = 0,
                    bool split_channels = false)
      : nSize(cols),
        mSize(rows),
        srcStride(src_stride),
        dstStride(dst_stride),
        quantPre(quant),
        deqScalar(scalar),
        ndNum(matrices),
        srcNdStride(src_matrix_stride),
        dstNdStride(dst_matrix_stride),
        reluEn(relu),
        unitFlag(unit_flag),
        isChannelSplit(split_channels) {}

  uint16_t nSize = 0;
  uint16_t mSize = 0;
  uint16_t srcStride = 0;  // Rows of a strip of L0C.
  uint32_t dstStride = 0;  // Elements between rows, or for NZ, 32-byte blocks between strips.
  QuantMode_t quantPre = NoQuant;
  uint64_t deqScalar = 0;
  uint16_t ndNum = 1;
  uint16_t srcNdStride = 0;  // Fractals.
  uint16_t dstNdStride = 0;  // Elements.
  bool reluEn = false;
  uint8_t unitFlag = 0;
  bool isChannelSplit = false;
};
using FixpipeParamsM300 = FixpipeParamsV220;

// Fixpipe as a DataCopy, which takes the rest of its parameters from the registers.
struct DataCopyCO12DstParams {
  DataCopyCO12DstParams() = default;
  DataCopyCO12DstParams(uint16_t cols, uint16_t rows, uint32_t dst_stride, uint16_t src_stride, QuantMode_t quant,
                        uint8_t relu, bool split_channels, bool to_nd)
      : nSize(cols),
        mSize(rows),
        dstStride(dst_stride),
        srcStride(src_stride),
        quantPre(quant),
        reluPre(relu),
        channelSplit(split_channels),
        nz2ndEn(to_nd) {}

  uint8_t sid = 0;
  uint16_t nSize = 0;
  uint16_t mSize = 0;
  uint32_t dstStride = 0;
  uint16_t srcStride = 0;
  uint8_t unitFlag = 0;
  QuantMode_t quantPre = NoQuant;
  uint8_t reluPre = 0;
  bool channelSplit = false;
  bool nz2ndEn = false;
};

}  // namespace AscendC
