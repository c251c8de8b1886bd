// Copies, and the instructions that move elements within UB. Each source element holds its own index.
#include "aicore/rows/table.h"
#include "c_api/asc_simd.h"

namespace opapi::test {
namespace {

using enum TransposeType;

constexpr int kSize = 512;

int transposed(int i, int rows, int cols) { return i < rows * cols ? i % rows * cols + i / rows : kOld; }

// Two bursts of one block, with gaps of two blocks in the source and one in the destination.
const DataCopyParams kBursts{2, 1, 2, 1};
int in_bursts(int i) { return i < 48 && i / 16 != 1 ? i / 32 * 48 + i % 16 : kOld; }

KERNEL_TEST(MovementRows, IntoUb) {
  std::vector<int16_t> memory = counting<int16_t>(kSize);
  const GlobalTensor<int16_t> src = global(memory);
  const auto dst = ub.filled<int16_t>(kSize);
  int16_t* const to = dst.GetPhyAddr();
  // Two bursts of 10 elements that start 12 apart, each with 2 fillers on its left and 4 on its right.
  const DataCopyExtParams rows{2, 20, 4, 0, 0};
  const auto padded = [](int i, int filler) {
    return i >= 32 ? kOld : i % 16 < 2 || i % 16 >= 12 ? filler : i / 16 * 12 + i % 16 - 2;
  };
  expect_rows(dst, {
                       ROW(DataCopy(dst, src, 40), i < 32 ? i : kOld),
                       ROW(DataCopy(dst, src, kBursts), in_bursts(i)),
                       ROW(DataCopyGM2UBImpl(to, memory.data(), kBursts), in_bursts(i)),
                       ROW(DataCopyPad(dst, src, rows, {true, 2, 4, -1}), padded(i, -1)),
                       ROW(DataCopyPadGm2UBImpl(to, memory.data(), rows, {true, 2, 4, -1}), padded(i, -1)),
                       ROW((SetPadValue<int16_t>(-2), DataCopyPad(dst, src, rows, {false, 2, 4, -1})), padded(i, -2)),
                       ROW(asc_copy_gm2ub(to, memory.data(), 2, 1, 2, 1), in_bursts(i)),
                       ROW(asc_copy_gm2ub_sync(to, memory.data(), 64), i < 32 ? i : kOld),
                   });
}

KERNEL_TEST(MovementRows, OutOfUb) {
  std::vector<int16_t> memory(kSize);
  const GlobalTensor<int16_t> dst = global(memory);
  const auto src = ub.with(counting<int16_t>(kSize));
  int16_t* const from = src.GetPhyAddr();
  const DataCopyExtParams rows{2, 20, 0, 4, 0};
  const auto unpadded = [](int i) { return i < 24 && i % 12 < 10 ? i / 12 * 16 + i % 12 : kOld; };
  expect_rows(dst, {
                       ROW(DataCopy(dst, src, kBursts), in_bursts(i)),
                       ROW(DataCopyUB2GMImpl(memory.data(), from, kBursts), in_bursts(i)),
                       ROW(DataCopyPad(dst, src, rows), unpadded(i)),
                       ROW(DataCopyPadUB2GMImpl(memory.data(), from, rows), unpadded(i)),
                       ROW(asc_copy_ub2gm(memory.data(), from, 2, 1, 2, 1), in_bursts(i)),
                       ROW(asc_copy_ub2gm_sync(memory.data(), from, 64), i < 32 ? i : kOld),
                       ROW((SetAtomicAdd<int16_t>(), DataCopy(dst, src, kSize)), kOld + i),
                       ROW((SetAtomicMax<int16_t>(), DataCopy(dst, src, kSize)), std::max(kOld, i)),
                       ROW((SetAtomicMin<int16_t>(), DataCopy(dst, src, kSize)), std::min(kOld, i)),
                       ROW((SetAtomicAdd<float>(), SetAtomicType<int16_t>(), DataCopy(dst, src, kSize)), kOld + i),
                       ROW((SetAtomicAdd<int16_t>(), SetAtomicNone(), DataCopy(dst, src, kSize)), i),
                       ROW((SetAtomicAdd<int16_t>(), DisableDmaAtomic(), DataCopy(dst, src, kSize)), i),
                       ROW(InitGlobalMemory(dst, 100, 3), i < 100 ? 3 : kOld),
                       ROW(InitOutput(dst, 101), i < 101 ? 0 : kOld),
                       ROW(Fill(dst, 102, 3), i < 102 ? 3 : kOld),
                   });
}

KERNEL_TEST_ON_950(MovementRows, WithinUb) {
  const auto dst = ub.filled<int16_t>(kSize);
  const auto src = ub.with(counting<int16_t>(2 * kSize));
  std::vector<uint32_t> backwards(128);  // Byte offsets.
  std::vector<uint32_t> blocks(8);
  for (int i = 0; i < 128; ++i) backwards[i] = 2 * (127 - i);
  for (int i = 0; i < 8; ++i) blocks[i] = 32 * (3 * i % 8);
  const auto offsets = ub.with(backwards);
  LocalTensor<int16_t> rows[2][16];
  int16_t* pointers[2][16];
  for (int row = 0; row < 16; ++row) {
    rows[0][row] = dst[16 * row];
    rows[1][row] = src[32 * row];
    for (int side = 0; side < 2; ++side) pointers[side][row] = rows[side][row].GetPhyAddr();
  }
  expect_rows(dst,
              {
                  ROW(DataCopy(dst, src, kBursts), in_bursts(i)),
                  ROW(asc_copy_ub2ub(dst.GetPhyAddr(), src.GetPhyAddr(), 2, 1, 2, 1), in_bursts(i)),
                  ROW(asc_copy_ub2ub_sync(dst.GetPhyAddr(), src.GetPhyAddr(), 64), i < 32 ? i : kOld),
                  ROW(Copy(dst, src, 300), i < 300 ? i : kOld),
                  ROW(Copy(dst, src, 32, 1, {2, 3, 8, 8}), in_bursts(i)),
                  ROW(Gather(dst, src, offsets, 20, 100), i < 100 ? 10 + 127 - i : kOld),
                  ROW(Gather(dst, src, offsets, 0, 50, 1, 8), i < 50 ? 127 - i : kOld),
                  ROW(Scatter(dst, src, offsets, 0, 100), i >= 28 && i < 128 ? 127 - i : kOld),
                  ROW(Gatherb(dst, src, ub.with(blocks), 1, {}), i < 128 ? i / 16 * 3 % 8 * 16 + i % 16 : kOld),
                  ROW(Brcb(dst, src, 2, {}), i < 256 ? i / 16 : kOld),
                  ROW(Interleave(dst, dst[32], src, src[32], 32), transposed(i, 2, 32)),
                  ROW(DeInterleave(dst, dst[32], src, src[32], 32), transposed(i, 32, 2)),
                  ROW(DeInterleave(dst, dst[32], src, 64), transposed(i, 32, 2)),
                  ROW(Transpose(dst, src), transposed(i, 16, 16)),
                  ROW(Transpose(dst, src, {}, {1, 3, 4, 4, TRANSPOSE_NCHW2NHWC}), transposed(i, 3, 16)),
                  ROW(Transpose(dst, src, {}, {1, 3, 4, 4, TRANSPOSE_NHWC2NCHW}), transposed(i, 16, 3)),
                  ROW(TransDataTo5HD(rows[0], rows[1], {false, false, 2, 16, 1}), transposed(i, 16, 32)),
                  ROW(TransDataTo5HDImpl(pointers[0], pointers[1], {false, false, 2, 16, 1}), transposed(i, 16, 32)),
              });
}

KERNEL_TEST(MovementRows, NewShapes) {
  const auto dst = ub.filled<int16_t>(2 * kSize);
  const auto src = ub.with(counting<int16_t>(2 * kSize));
  const uint32_t shapes[][2] = {{3, 16}, {3, 1}, {1, 16}};
  static constexpr TransDataConfig kPacks{DataFormat::NCDHW, DataFormat::NDC1HWC0};
  const auto plain = MakeLayout(MakeShape(1, 3, 2, 4, 4), MakeStride());
  // Of 2 heads of 16 x 32 in NZ.
  const auto in_heads = [](int head, int row, int col) { return head * 512 + col / 16 * 256 + row * 16 + col % 16; };
  expect_rows(
      dst, {
               ROW((Broadcast<int16_t, 2, 1>(dst, src, shapes[0], shapes[1])), i < 48 ? i / 16 : kOld),
               ROW((BroadCast<int16_t, 2, 0>(dst, src, shapes[0], shapes[2])), i < 48 ? i % 16 : kOld),
               ROW(Pad(dst, src, {1, 2, -1}, {2, 13, 13}), i >= 32                     ? kOld
                                                           : i % 16 < 1 || i % 16 > 13 ? -1
                                                                                       : i / 16 * 13 + i % 16 - 1),
               ROW(Pad(dst, src, {0, 2, -1}, {2, 16, 14}), i >= 32       ? kOld
                                                           : i % 16 < 14 ? i
                                                                         : -1),
               ROW(UnPad(dst, src, {0, 2}, {2, 16, 16}), i < 28 ? i / 14 * 16 + i % 14 : kOld),
               ROW(Transpose(dst, src, TRANSPOSE_NZ2ND_0213, {{1, 2, 16, 32}}), in_heads(i / 32 % 2, i / 64, i % 32)),
               ROW(Transpose(dst, src, TRANSPOSE_NZ2ND_012_WITH_N, {{1, 2, 16, 32}}),
                   in_heads(i / 512, i / 32 % 16, i % 32)),
               ROW(ConfusionTranspose(dst, src, TRANSPOSE_ND2ND_ONLY, {{16, 32}}), transposed(i, 16, 32)),
               ROW(TransData<kPacks>(dst, src, (TransDataParams<decltype(plain), int>{plain, 0})),
                   i >= 512     ? kOld
                   : i % 16 < 3 ? i % 16 * 32 + i / 16
                                : 0),
           });
}

}  // namespace
}  // namespace opapi::test
