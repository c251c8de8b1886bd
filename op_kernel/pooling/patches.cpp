// Pooling with small windows: each tile's input passes through a queue in the unified buffer as a patch.
#include <cmath>
#include <functional>

#include "op_kernel/pooling/pooling.h"
#include "op_kernel/window/buffers.h"
#include "simd/windows.h"

namespace opapi::kernels {
namespace {

using AscendC::TPosition;

class PatchPool {
 public:
  PatchPool(const PoolTiling& tiling, uint8_t* target, uint8_t* indices, uint8_t* source)
      : tiling_(tiling),
        space_(tiling.window, tiling.tile),
        source_(tiling.source.at(source)),
        target_(tiling.target.at(target)),
        indices_(tiling.indices.at(indices)) {
    pipe_.InitBuffer(inputs_, tiling.tile.buffers, space_.input * 4);
    results_ = claim<float>(pipe_, space_.results);
    result_indices_ = claim<int32_t>(pipe_, space_.results);
    origins_ = claim<int32_t>(pipe_, space_.pitch);
    fallbacks_ = claim<int32_t>(pipe_, space_.pitch);
    offsets_ = claim<int32_t>(pipe_, space_.taps);
    distances_ = claim<int32_t>(pipe_, space_.taps);
  }

  // The channels of one box follow each other, since they share its tables.
  void run() {
    const BoxGrid grid(tiling_.window.outputs(), tiling_.tile.size);
    const int64_t step = tiling_.tile.channels;
    const int64_t per_box = ceil_div(tiling_.channels, step);
    const Range tiles = share_of(grid.count() * per_box, AscendC::GetBlockIdx(), AscendC::GetBlockNum());
    for (int64_t tile = tiles.begin; tile < tiles.end;) {
      prepare(grid.box(tile / per_box));
      const int64_t count = std::min(tiles.end - tile, per_box - tile % per_box);
      const int64_t end = std::min(tiling_.channels, (tile % per_box + count) * step);
      int64_t loaded = tile % per_box * step;
      for (int64_t channel = loaded; channel < end; channel += step) {
        for (; loaded < end && inputs_.HasIdleBuffer(); loaded += step) copy_in(loaded, std::min(step, end - loaded));
        compute(channel, std::min(step, end - channel));
      }
      tile += count;
    }
  }

 private:
  float* divisors() const { return reinterpret_cast<float*>(origins_); }

  void prepare(const Box& box) {
    patch_ = Patch(tiling_.window, box, tiling_.tile.unrolled);
    patch_.list_offsets(offsets_);
    const PoolWindow& window = tiling_.window;
    if (TILING_KEY_IS(kPoolMean)) {
      simd::fill_words(divisors(), space_.pitch, 1);
      tabulate(divisors(), std::multiplies(), [&](int axis, int64_t at) { return window.divisor_along(axis, at); });
    } else if (TILING_KEY_IS(kPoolArgmax)) {
      list_indices();
    }
  }

  // In 32 bits that wrap, since an origin in the padding may be far from any index.
  void list_indices() {
    const PoolWindow& window = tiling_.window;
    const auto part = [&](int axis, int64_t element) {
      return static_cast<uint32_t>(element) * static_cast<uint32_t>(tiling_.index_strides[axis]);
    };
    tabulate(reinterpret_cast<uint32_t*>(origins_), std::plus(),
             [&](int axis, int64_t at) { return part(axis, window.axes[axis].origin(at)); });
    tabulate(reinterpret_cast<uint32_t*>(fallbacks_), std::plus(),
             [&](int axis, int64_t at) { return part(axis, window.inputs_of(axis, at).begin); });
    BoxSizes tap{};
    int32_t* distance = distances_;
    do {
      uint32_t sum = 0;
      for (int axis = 0; axis < kBoxAxes; ++axis) sum += part(axis, tap[axis] * window.axes[axis].dilation);
      *distance++ = static_cast<int32_t>(sum);
    } while (advance(tap, window.kernel()));
  }

  // Gives each result the combination of a term for each axis. The first row, plane or image is the model of the rest.
  template <class T, class Combine, class Term>
  void tabulate(T* table, Combine combine, Term term) const {
    const Box& box = patch_.box();
    for (int64_t i = 0; i < box.size.back(); ++i) table[i] = term(kBoxAxes - 1, box.begin.back() + i);
    int64_t filled = box.size.back();
    for (int axis = kBoxAxes - 2; axis >= 0; --axis) {
      const int64_t pitch = patch_.pitches()[axis];
      for (int64_t step = box.size[axis] - 1; step >= 0; --step) {
        const T outer = term(axis, box.begin[axis] + step);
        for (int64_t i = 0; i < filled; ++i) table[step * pitch + i] = combine(table[i], outer);
      }
      filled += (box.size[axis] - 1) * pitch;
    }
  }

  void copy_in(int64_t channel, int64_t count) {
    const auto input = inputs_.AllocTensor<float>();
    patch_.load(input.GetPhyAddr(), source_.at(channel), count, TILING_KEY_IS(kPoolMean) ? 0 : -INFINITY);
    inputs_.EnQue(input);
  }

  void compute(int64_t channel, int64_t count) {
    const auto input = inputs_.DeQue<float>();
    const simd::Taps taps{
        results_, space_.pitch,      input.GetPhyAddr(), patch_.channel_words(), offsets_, tiling_.window.taps(),
        count,    patch_.positions()};
    if (TILING_KEY_IS(kPoolMean)) {
      simd::mean_of_taps(taps, divisors());
    } else if (TILING_KEY_IS(kPoolMax)) {
      simd::max_of_taps(taps);
    } else {
      simd::argmax_of_taps(taps, {result_indices_, origins_, distances_, fallbacks_});
      copy_out(indices_, reinterpret_cast<float*>(result_indices_), channel, count);
    }
    inputs_.FreeTensor(input);
    copy_out(target_, results_, channel, count);
  }

  void copy_out(const simd::Planes& to, float* words, int64_t channel, int64_t count) const {
    const Box& box = patch_.box();
    simd::store_box(to.at(channel, box.begin), {words, space_.pitch, patch_.pitches()}, count, box.size);
  }

  const PoolTiling& tiling_;
  PatchPoolSpace space_;
  simd::Planes source_;
  simd::Planes target_;
  simd::Planes indices_;
  Patch patch_;
  AscendC::TPipe pipe_;
  AscendC::TQue<TPosition::VECIN, 2> inputs_;
  float* results_;
  int32_t* result_indices_;
  int32_t* origins_;  // For a mean, its divisors.
  int32_t* fallbacks_;
  int32_t* offsets_;
  int32_t* distances_;
};

}  // namespace

void pool_patches(GM_ADDR target, GM_ADDR indices, GM_ADDR source, GM_ADDR tiling) {
  GET_TILING_DATA_PTR_WITH_STRUCT(PoolTiling, data, tiling);
  PatchPool(*data, target, indices, source).run();
}

}  // namespace opapi::kernels
