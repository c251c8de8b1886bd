#include "ascendc/rearrange.h"

#include <algorithm>
#include <array>
#include <vector>

#include "aicore/core/notes.h"
#include "aicore/vector/lanes.h"
#include "aicore/vector/rules.h"
#include "ascendc/copy.h"

namespace opapi::aicore {
namespace {

using AscendC::TransposeType;

constexpr int64_t kBlocksPerRepeat = kRepeatBytes / kBlockBytes;
constexpr int64_t kSquare = AscendC::NCHW_CONV_ADDR_LIST_SIZE;

// Calls move(element, entry) for each active element of `dense` and the entry of `table` that its offset names.
template <class Move>
void for_each_offset(const char* name, const Span& span, const Operand& dense, Local table, Local offsets,
                     uint32_t base, Use table_use, Move move) {
  const Lanes lanes(name, span, bits_of(dense.tensor.dtype));
  if (lanes.repeats() == 0) return;
  const Strided view(lanes, dense, table_use == Use::kRead ? Use::kWrite : Use::kRead);
  const int64_t last = lanes.repeats() - 1;
  const uint32_t* places =
      elements<const uint32_t>(name, offsets, last * lanes.per_repeat() + lanes.active(last).extent);
  const Buffer ub = core().buffer(table.hardware());
  const bool watched = is_watched();
  with_width(name, dense.tensor.dtype, [&]<class Word>(Word) {
    lanes.for_each([&](int64_t repeat, int64_t lane) {
      const uint32_t skip = base + places[repeat * lanes.per_repeat() + lane];
      const uint64_t address = static_cast<uint32_t>(table.offset + skip);  // The chip's addresses wrap.
      if (address + sizeof(Word) > ub.bytes) fault_outside(name, table, skip, sizeof(Word));
      uint8_t* const element = view.at(repeat) + lane * sizeof(Word);
      if (watched) note_table_entry(name, table_use, lane, {ub.data + address, sizeof(Word)}, {element, sizeof(Word)});
      move(element, ub.data + address, sizeof(Word));
    });
  });
}

// Calls fill(block, index) for each block of the repeats.
template <class Fill>
void for_each_block(const char* name, Local dst, int32_t repeats, const AscendC::BrcbRepeatParams& params, Fill fill) {
  if (repeats > 0) require_aligned(name, dst);
  const int64_t block_pitch = std::max<int64_t>(params.dstBlkStride, 1) * kBlockBytes;
  for (int64_t repeat = 0; repeat < repeats; ++repeat) {
    uint8_t* first = locate(name, dst, repeat * params.dstRepStride * kBlockBytes,
                            (kBlocksPerRepeat - 1) * block_pitch + kBlockBytes);
    if (is_watched()) note_operand(name, PIPE_V, Use::kWrite, dst, {first, kBlockBytes, kBlocksPerRepeat, block_pitch});
    for (int64_t block = 0; block < kBlocksPerRepeat; ++block)
      fill(first + block * block_pitch, repeat * kBlocksPerRepeat + block);
  }
}

// A copy, because the destination may be the same memory.
std::vector<uint8_t> joined(const char* name, Local first, Local second, int64_t count) {
  std::vector<uint8_t> bytes;
  for (const Local tensor : {first, second}) {
    const uint8_t* data = locate_elements(name, tensor, count, Use::kRead);
    bytes.insert(bytes.end(), data, data + count * size_of(tensor.dtype));
  }
  return bytes;
}

void transpose_pair(const char* name, Local dst0, Local dst1, Local src0, Local src1, simd::Extent extent) {
  const int64_t count = extent.rows * extent.cols / 2;
  const int64_t width = size_of(src0.dtype);
  const std::vector<uint8_t> source = joined(name, src0, src1, count);
  if (count == 0) return;
  if (is_watched()) {
    for (const Local dst : {dst0, dst1}) {
      for (const Local src : {src0, src1}) check_apart(name, dst, count * width, src, count * width);
    }
  }
  std::vector<uint8_t> result(source.size());
  simd::copy_strided(result.data(), {extent.rows, 1}, source.data(), {1, extent.cols}, extent, width);
  std::memcpy(locate_elements(name, dst0, count, Use::kWrite), result.data(), count * width);
  std::memcpy(locate_elements(name, dst1, count, Use::kWrite), result.data() + count * width, count * width);
}

// The offset, in elements, of each run of a sliced tensor.
std::vector<int64_t> runs_of(const Slices& slices, uint32_t rank, int64_t run_elements) {
  constexpr size_t kMostRuns = 1 << 20;
  std::vector<int64_t> runs{0};
  int64_t pitch = 1;
  for (uint32_t axis = 0; axis < rank; ++axis) {
    const AscendC::SliceInfo& slice = slices.axes[axis];
    const int64_t length = axis == 0 ? run_elements : 1;
    std::vector<int64_t> outer;
    for (int64_t start = slice.startIndex; start + length <= int64_t{slice.endIndex} + 1;
         start += length + slice.stride) {
      if (outer.size() > kMostRuns) fault("DataCopy: the slices are more than a buffer holds");
      for (const int64_t inner : runs) outer.push_back(start * pitch + inner);
    }
    runs = std::move(outer);
    pitch *= slice.shapeValue != 0 ? slice.shapeValue : slices.shape.shape[axis];
  }
  return runs;
}

}  // namespace

void gather(const Span& span, const Operand& dst, Local table, Local offsets, uint32_t base) {
  for_each_offset("Gather", span, dst, table, offsets, base, Use::kRead,
                  [](void* element, void* entry, size_t bytes) { std::memmove(element, entry, bytes); });
}

void scatter(const Span& span, const Operand& src, Local table, Local offsets, uint32_t base) {
  for_each_offset("Scatter", span, src, table, offsets, base, Use::kWrite,
                  [](void* element, void* entry, size_t bytes) { std::memmove(entry, element, bytes); });
}

void gather_blocks(Local dst, Local table, Local offsets, int32_t repeats, const AscendC::BrcbRepeatParams& params) {
  const uint32_t* places = elements<const uint32_t>("Gatherb", offsets, repeats * kBlocksPerRepeat);
  for_each_block("Gatherb", dst, repeats, params, [&](uint8_t* block, int64_t index) {
    const uint8_t* entry = locate("Gatherb", table, places[index], kBlockBytes);
    if (is_watched())
      note_table_entry("Gatherb", Use::kRead, index % kBlocksPerRepeat, {entry, kBlockBytes}, {block, kBlockBytes});
    std::memmove(block, entry, kBlockBytes);
  });
}

void broadcast_to_blocks(Local dst, Local src, int32_t repeats, const AscendC::BrcbRepeatParams& params) {
  with_width("Brcb", src.dtype, [&]<class Word>(Word) {
    const uint8_t* values = locate_elements("Brcb", src, repeats * kBlocksPerRepeat, Use::kRead);
    Word held[kBlocksPerRepeat];
    for_each_block("Brcb", dst, repeats, params, [&](uint8_t* block, int64_t index) {
      if (index % kBlocksPerRepeat == 0) std::memcpy(held, values + index * sizeof(Word), sizeof(held));
      std::array<Word, kBlockBytes / sizeof(Word)> filled;
      filled.fill(held[index % kBlocksPerRepeat]);
      if (is_watched()) note_moved("Brcb", {block, kBlockBytes}, {values + index * sizeof(Word), sizeof(Word)});
      std::memcpy(block, filled.data(), kBlockBytes);
    });
  });
}

void transpose(Local dst, Local src, const AscendC::TransposeParamsExt& params) {
  const int64_t plane = int64_t{params.hSize} * params.wSize;
  int64_t batches = params.nSize;
  simd::Extent extent;
  switch (params.transposeType) {
    case TransposeType::TRANSPOSE_ND2ND_B16:
      batches = 1;
      extent = {kSquare, kSquare};
      break;
    case TransposeType::TRANSPOSE_NCHW2NHWC: extent = {plane, params.cSize}; break;
    case TransposeType::TRANSPOSE_NHWC2NCHW: extent = {params.cSize, plane}; break;
    default: fault("Transpose: TransposeType %d needs a tiling", static_cast<int>(params.transposeType));
  }
  const int64_t width = size_of(src.dtype);
  const int64_t count = extent.rows * extent.cols;
  const uint8_t* from = locate_elements("Transpose", src, batches * count, Use::kRead);
  uint8_t* to = locate_elements("Transpose", dst, batches * count, Use::kWrite);
  const std::vector<uint8_t> copy(from, from + (from == to ? batches * count * width : 0));
  for (int64_t batch = 0; batch < batches; ++batch) {
    simd::copy_strided(to + batch * count * width, {extent.rows, 1},
                       (from == to ? copy.data() : from) + batch * count * width, {1, extent.cols}, extent, width);
  }
}

void transpose_blocks(DType dtype, const uint64_t* dst, const uint64_t* src,
                      const AscendC::TransDataTo5HDParams& params) {
  constexpr const char* kName = "TransDataTo5HD";
  const int64_t width = size_of(dtype);
  if (width != 1 && width != 2 && width != 4) fault("%s does not take %s", kName, name_of(dtype));
  if (params.repeatTimes == 0) return;
  // The chip applies the strides once even to a single repeat.
  const int64_t first = params.repeatTimes == 1 ? 1 : 0;
  const int64_t last = first + params.repeatTimes - 1;
  const int64_t bytes = width == 1 ? kSquare : kBlockBytes;
  const auto locate_rows = [&](const uint64_t* addresses, int64_t stride, bool high_half, Use use) {
    std::array<uint8_t*, kSquare> rows;
    for (int64_t row = 0; row < kSquare; ++row) {
      const Local tensor = tensor_at(addresses[row]);
      require_aligned(kName, tensor);
      const int64_t pitch = stride * kBlockBytes;
      rows[row] = locate(kName, tensor, 0, last * pitch + kBlockBytes) + (width == 1 && high_half ? bytes : 0);
      if (is_watched())
        note_operand(kName, PIPE_V, use, tensor, {rows[row] + first * pitch, bytes, params.repeatTimes, pitch});
    }
    return rows;
  };
  const auto from = locate_rows(src, params.srcRepStride, params.srcHighHalf, Use::kRead);
  const auto to = locate_rows(dst, params.dstRepStride, params.dstHighHalf, Use::kWrite);
  for (int64_t repeat = first; repeat <= last; ++repeat) {
    alignas(64) uint8_t square[kSquare][kBlockBytes];
    alignas(64) uint8_t turned[kSquare * kBlockBytes];
    for (int64_t row = 0; row < kSquare; ++row)
      std::memcpy(square[row], from[row] + repeat * params.srcRepStride * kBlockBytes, bytes);
    simd::copy_strided(turned, {kSquare, 1}, square, {1, kBlockBytes / width}, {bytes / width, kSquare}, width);
    for (int64_t row = 0; row < kSquare; ++row)
      std::memcpy(to[row] + repeat * params.dstRepStride * kBlockBytes, turned + row * bytes, bytes);
  }
}

void interleave(Local dst0, Local dst1, Local src0, Local src1, int32_t count) {
  transpose_pair("Interleave", dst0, dst1, src0, src1, {count, 2});
}

void deinterleave(Local dst0, Local dst1, Local src0, Local src1, int32_t count) {
  transpose_pair("DeInterleave", dst0, dst1, src0, src1, {2, count});
}

void copy_slices(bool inwards, Local local, const Slices& local_slices, void* global, const Slices& global_slices,
                 uint32_t rank) {
  const int64_t width = size_of(local.dtype);
  const int64_t run_bytes = local_slices.axes[0].burstLen * kBlockBytes;
  if (rank == 0 || rank > AscendC::ShapeInfo::kMaxRank || width == 0 || run_bytes == 0) {
    fault("DataCopy: slices need 1 to 8 axes, whole bytes and a burstLen");
  }
  const std::vector<int64_t> near = runs_of(local_slices, rank, run_bytes / width);
  const std::vector<int64_t> far = runs_of(global_slices, rank, run_bytes / width);
  if (near.size() != far.size()) fault("DataCopy: %zu slices in UB do not match %zu in GM", near.size(), far.size());
  for (size_t run = 0; run < near.size(); ++run) {
    const Local part = skipping(local, near[run]);
    uint8_t* address = static_cast<uint8_t*>(global) + far[run] * width;
    inwards ? copy_in(part, address, {1, run_bytes}) : copy_out(address, part, {1, run_bytes});
  }
}

}  // namespace opapi::aicore
