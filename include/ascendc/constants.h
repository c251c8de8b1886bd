// The chip's sizes under Ascend C's names. Those that differ between chips follow __NPU_ARCH__, or else the 910B.
#pragma once

#include <cstddef>
#include <cstdint>

#ifndef K_MAX_SHAPE_DIM
#define K_MAX_SHAPE_DIM 8
#endif
#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#endif
#ifndef unlikely
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

namespace AscendC {

inline constexpr uint16_t ONE_BLK_SIZE = 32;
inline constexpr uint16_t TWO_BLK_SIZE = 64;
inline constexpr uint32_t ONE_BLOCK_SIZE = 32;
inline constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256;
inline constexpr int32_t ONE_BYTE_BIT_SIZE = 8;
inline constexpr int32_t MAX_REPEAT_TIMES = 255;
inline constexpr int32_t K_MAX_DIM = 8;
inline constexpr uint32_t VECTOR_REG_WIDTH = 256;
inline constexpr int32_t BLOCK_CUBE = 16;
inline constexpr int32_t CUBE_MAX_SIZE = 256;
inline constexpr uint32_t CACHE_LINE_SIZE = 64;

inline constexpr int32_t DEFAULT_BLK_NUM = 8;
inline constexpr int32_t DEFAULT_BLK_STRIDE = 1;
inline constexpr int32_t DEFAULT_BLOCK_SIZE = 256;
inline constexpr int32_t DEFAULT_C0_SIZE = 32;
inline constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
inline constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
inline constexpr uint8_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
inline constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1;
inline constexpr uint8_t DEFAULT_DATA_COPY_STRIDE = 0;
inline constexpr int32_t DEFAULT_REDUCE_DST_REP_STRIDE = 1;

inline constexpr uint64_t FULL_MASK = ~uint64_t{0};
inline constexpr int32_t FULL_MASK_LEN = 128;
inline constexpr int32_t HALF_MASK_LEN = 64;

inline constexpr uint8_t B8_BYTE_SIZE = 1;
inline constexpr uint8_t B16_BYTE_SIZE = 2;
inline constexpr uint8_t B32_BYTE_SIZE = 4;
inline constexpr uint8_t B64_BYTE_SIZE = 8;
inline constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16;
inline constexpr uint8_t B32_DATA_NUM_PER_BLOCK = 8;
inline constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128;
inline constexpr int32_t B32_DATA_NUM_PER_REPEAT = 64;
inline constexpr uint32_t ONE_BLK_HALF_NUM = 16;
inline constexpr uint32_t ONE_BLK_FLOAT_NUM = 8;
inline constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128;
inline constexpr uint32_t ONE_REPEAT_FLOAT_SIZE = 64;
inline constexpr uint32_t HALF_REPEAT_SIZE = 128;
inline constexpr uint32_t FLOAT_REPEAT_SIZE = 64;
inline constexpr uint32_t BRCB_BROADCAST_NUMBER = 8;

inline constexpr uint32_t F32_INF = 0x7F800000;
inline constexpr uint32_t F32_NEG_INF = 0xFF800000;
inline constexpr uint32_t F32_NAN = 0x7FC00000;

// The library's scratch starts at TMP_UB_OFFSET.
inline constexpr uint32_t TMP_UB_SIZE = 8 * 1024;
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 2002
constexpr uint32_t TOTAL_UB_SIZE = 256 * 1024;
constexpr uint32_t TOTAL_L1_SIZE = 1024 * 1024;
constexpr uint32_t TOTAL_L0C_SIZE = 256 * 1024;
constexpr uint32_t TMP_UB_OFFSET = 248 * 1024;
#elif defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
constexpr uint32_t TOTAL_UB_SIZE = 248 * 1024;
constexpr uint32_t TOTAL_L1_SIZE = 512 * 1024;
constexpr uint32_t TOTAL_L0C_SIZE = 256 * 1024;
constexpr uint32_t TMP_UB_OFFSET = 248 * 1024;
#else
constexpr uint32_t TOTAL_UB_SIZE = 192 * 1024;
constexpr uint32_t TOTAL_L1_SIZE = 512 * 1024;
constexpr uint32_t TOTAL_L0C_SIZE = 128 * 1024;
constexpr uint32_t TMP_UB_OFFSET = 184 * 1024;
#endif
constexpr uint32_t TOTAL_L0A_SIZE = 64 * 1024;
constexpr uint32_t TOTAL_L0B_SIZE = 64 * 1024;
constexpr int32_t TOTAL_VEC_LOCAL_SIZE = TMP_UB_OFFSET;

constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }
static constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }

}  // namespace AscendC
