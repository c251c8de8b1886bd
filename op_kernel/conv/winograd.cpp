// A 3x3 convolution as 16 products, one for each of Winograd's points. All their sums wait in L0C together.
#include "simd/winograd.h"

#include <atomic>

#include "aicore/cube_window.h"
#include "ascendc/cube_fused.h"
#include "op_kernel/common/iteration.h"
#include "op_kernel/conv/conv.h"
#include "op_kernel/conv/feature_map.h"
#include "op_kernel/window/buffers.h"
#include "opapi/vector_unit.h"

namespace opapi::kernels {
namespace {

using AscendC::TPosition;
using simd::kWinogradPoints;

void transform_weights(const WinogradTiling& tiling, float* points, const uint8_t* weight) {
  constexpr int64_t kTaps = 9;
  constexpr int64_t kChunk = 240;
  AscendC::TPipe pipe;
  float* const widened = claim<float, TPosition::A1>(pipe, kChunk * kTaps + 16);
  float* const by_tap = claim<float, TPosition::A1>(pipe, kChunk * kTaps);
  const int64_t depth = tiling.channels * tiling.slices();
  const Matrix weights = Matrix::strided(weight, tiling.weight_dtype, 0, 0, depth * kTaps);
  const Range filters = share_of(tiling.filters, AscendC::GetBlockIdx(), AscendC::GetBlockNum());
  for (int64_t filter = filters.begin; filter < filters.end; ++filter) {
    for (int64_t begin = 0; begin < depth; begin += kChunk) {
      const int64_t count = std::min(kChunk, depth - begin);
      simd::pack_rows(widened, count * kTaps, weights.tile(filter, begin * kTaps, 1, count * kTaps), tiling.precision);
      simd::copy_strided(by_tap, {1, kChunk}, widened, {kTaps, 1}, {count, kTaps}, sizeof(float));
      simd::transform_filters({points + filter * tiling.filter_pitch() + begin, tiling.point_pitch()}, by_tap, kChunk,
                              round_up(count, 16));
    }
  }
}

class WinogradKernel {
 public:
  WinogradKernel(const WinogradTiling& tiling, uint8_t* out, uint8_t* input, uint8_t* bias, const float* filters)
      : tiling_(tiling),
        out_(tiling.out.at(out)),
        input_(tiling.input.at(input)),
        bias_(reinterpret_cast<const float*>(bias)),
        filters_(filters),
        pitch_(tiling.block_pitch()),
        patches_(claim<float, TPosition::B1>(pipe_, WinogradTiling::kPatchWords)),
        results_(claim<float, TPosition::B1>(pipe_, WinogradTiling::kResultWords)),
        sums_(claim<float, TPosition::CO1>(pipe_, tiling.tile_filters * kWinogradPoints * pitch_)) {
    inputs_.point_pitch = ((tiling.stage_depth * pitch_ / 16 + 1) | 1) * 16;
    inputs_.data = claim<float, TPosition::B1>(pipe_, kWinogradPoints * inputs_.point_pitch);
  }

  // The filters of one box follow each other, since they share its points if one stage holds them all.
  bool run() {
    const BoxGrid grid = tiling_.grid();
    const int64_t per_box = ceil_div(tiling_.filters, tiling_.tile_filters);
    const int64_t depth = tiling_.channels * tiling_.slices();
    const Range tiles = share_of(grid.count() * per_box, AscendC::GetBlockIdx(), AscendC::GetBlockNum());
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const bool is_new_box = tile == tiles.begin || tile % per_box == 0;
      if (is_new_box) {
        const Box box = box_at(grid, tile / per_box);
        prepare(box, tiling_.slides && tile != tiles.begin && box.begin[1] > 0);
      }
      const int64_t filter = tile % per_box * tiling_.tile_filters;
      const int64_t count = std::min(tiling_.tile_filters, tiling_.filters - filter);
      for (int64_t begin = 0; begin < depth; begin += tiling_.stage_depth) {
        const int64_t size = std::min(tiling_.stage_depth, depth - begin);
        if (is_new_box || size < depth) load_points(begin / tiling_.slices(), size / tiling_.slices());
        multiply(filter, count, begin, size);
      }
      if (!store(filter, count)) return false;
    }
    return true;
  }

 private:
  Box box_at(const BoxGrid& grid, int64_t index) const {
    if (!tiling_.slides) return grid.box(index);
    const int64_t depth = tiling_.window.axes[1].out;
    const int64_t per_slice = grid.count() / depth / tiling_.window.axes[0].out;
    const int64_t column = index / depth;
    return grid.box((column / per_slice * depth + index % depth) * per_slice + column % per_slice);
  }

  // The slices of a channel take its slots in turn, so a box that `follows` the last needs only its own last slice.
  void prepare(const Box& box, bool follows) {
    const int64_t slices = tiling_.slices();
    const int64_t kept = follows ? slices - 1 : 0;
    const int64_t turn = tiling_.slides ? box.begin[1] : 0;
    for (int64_t step = 0; step < tiling_.stage_depth; ++step) {
      slots_[step] = static_cast<int32_t>(step < slices ? (step + turn) % slices * pitch_
                                                        : slots_[step - slices] + slices * pitch_);
    }
    loaded_ = tiling_.window;
    loaded_.axes[1].kernel -= kept;
    loaded_.axes[1].pad -= kept;
    patch_ = Patch(loaded_, box, tiling_.unrolled);
    patch_.list_offsets(offsets_);
    rows_ = {0, box.size[3], starts_};
    BoxSizes row{};
    do {
      starts_[rows_.count++] = static_cast<int32_t>(simd::offset_of(row, patch_.pitches()));
    } while (advance(row, {box.size[0], box.size[1], box.size[2], 1}));
  }

  void load_points(int64_t first, int64_t channels) {
    const int64_t words = patch_.channel_words();
    const int64_t step = WinogradTiling::kPatchWords / words;
    const int64_t slices = loaded_.axes[1].kernel;
    const int32_t* slots = slots_ + tiling_.slices() - slices;
    for (int64_t begin = 0; begin < channels; begin += step) {
      const int64_t count = std::min(step, channels - begin);
      patch_.load(patches_, input_.at(first + begin), count, 0);
      round_words(patches_, count * words, input_.dtype, tiling_.precision);
      for (int64_t channel = 0; channel < count; ++channel, slots += tiling_.slices()) {
        for (int64_t slice = 0; slice < slices; ++slice) {
          simd::transform_inputs({inputs_.data + slots[slice], inputs_.point_pitch},
                                 patches_ + channel * words + offsets_[slice * kWinogradPoints], offsets_, rows_);
        }
      }
    }
  }

  void multiply(int64_t filter, int64_t count, int64_t begin, int64_t depth) const {
    const int64_t apart = tiling_.filter_pitch();
    const float* filters = filters_ + filter * apart + begin;
    for (int64_t point = 0; point < kWinogradPoints; ++point, filters += tiling_.point_pitch()) {
      cube::Lookahead lookahead;
      if (point + 1 < kWinogradPoints) {
        lookahead.add(Matrix::strided(filters + tiling_.point_pitch(), DType::kF32, count, depth, apart));
      }
      cube::Mmad({sums_ + point * pitch_, kWinogradPoints * pitch_}, {filters, apart},
                 cube::Right{.data = inputs_.data + point * inputs_.point_pitch, .depth_offsets = slots_},
                 {count, rows_.count * rows_.length, depth, begin > 0}, &lookahead);
    }
  }

  bool store(int64_t filter, int64_t count) const {
    Box box = patch_.box();
    const BoxSizes pitches = dense_pitches({box.size[0], box.size[1], 2 * box.size[2], 2 * round_up(box.size[3], 16)});
    for (int axis = 2; axis < kBoxAxes; ++axis) {
      box.begin[axis] *= 2;
      box.size[axis] = std::min(2 * box.size[axis], tiling_.results[axis] - box.begin[axis]);
    }
    const int64_t words = box.size[0] * pitches[0];
    const int64_t step = WinogradTiling::kResultWords / words;
    for (int64_t done = 0; done < count; done += step) {
      const int64_t channels = std::min(step, count - done);
      const simd::Points sums{sums_ + done * kWinogradPoints * pitch_, pitch_};
      if (!simd::transform_results(results_, pitches[2], sums, channels, rows_)) return false;
      cube::Fixpipe(out_.at(filter + done, box.begin), {results_, words, pitches}, channels, box.size,
                    bias_ != nullptr ? bias_ + filter + done : nullptr);
    }
    return true;
  }

  const WinogradTiling& tiling_;
  simd::Planes out_;
  simd::Planes input_;
  const float* bias_;
  const float* filters_;
  int64_t pitch_;
  AscendC::TPipe pipe_;
  float* patches_;
  float* results_;
  float* sums_;  // [filter][point][block]
  simd::Points inputs_{};
  Window loaded_;  // The slices of the window that the box must load.
  Patch patch_;
  simd::BlockRows rows_{};
  int32_t slots_[WinogradTiling::kPointWords / kFractalSide];  // Where each step of a stage lies in a point.
  int32_t starts_[WinogradTiling::kMostBlocks];
  int32_t offsets_[WinogradTiling::kMostSlices * kWinogradPoints];
};

}  // namespace

void winograd(GM_ADDR out, GM_ADDR input, GM_ADDR weight, GM_ADDR bias, GM_ADDR points, GM_ADDR spoilt,
              GM_ADDR tiling) {
  GET_TILING_DATA_PTR_WITH_STRUCT(WinogradTiling, data, tiling);
  const std::atomic_ref flag(*reinterpret_cast<int32_t*>(spoilt));
  auto* const filters = reinterpret_cast<float*>(points);
  if (TILING_KEY_IS(kConvWinogradFilters)) {
    flag.store(0, std::memory_order_relaxed);
    transform_weights(*data, filters, weight);
  } else if (!WinogradKernel(*data, out, input, bias, filters).run()) {
    flag.store(1, std::memory_order_relaxed);
  }
}

}  // namespace opapi::kernels
