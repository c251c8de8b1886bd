// Deals the taps of a transposed convolution's weights to its phases.
#include <algorithm>

#include "op_kernel/common/iteration.h"
#include "op_kernel/conv/conv.h"
#include "op_kernel/window/buffers.h"

namespace opapi::kernels {
namespace {

// Tap `from` of filter o and channel i goes to to + o * filter_pitch + i * channel_pitch.
struct Move {
  int64_t from;
  int64_t to;
  int64_t filter_pitch;
  int64_t channel_pitch;
};

// A block of filters and channels at a time stays in the host's cache, while the next is fetched in its own order.
template <class T>
void move_taps(const PhaseFilters& tiling, T* to, const T* from, const Move* moves, int64_t count) {
  constexpr int64_t kFilters = 32;
  constexpr int64_t kChannels = 32;
  const int64_t taps = simd::volume_of(tiling.kernel);
  const int64_t row = tiling.filters * taps;
  const int64_t across = ceil_div(tiling.filters, kFilters);
  const int64_t down = ceil_div(tiling.channels, kChannels);
  const Range blocks = share_of(tiling.groups * down * across, AscendC::GetBlockIdx(), AscendC::GetBlockNum());
  for (int64_t block = blocks.begin; block < blocks.end; ++block) {
    const int64_t group = block / across / down;
    const int64_t channel = block / across % down * kChannels;
    const int64_t first = block % across * kFilters;
    const int64_t channels = std::min(kChannels, tiling.channels - channel);
    const T* const corner = from + (group * tiling.channels + channel) * row + first * taps;
    for (int64_t filter = 0; filter < std::min(kFilters, tiling.filters - first); ++filter) {
      const auto next = reinterpret_cast<uintptr_t>(corner) + (filter * row + kFilters * taps) * sizeof(T);
      for (size_t at = 0; tiling.filters > kFilters && at < kFilters * count * sizeof(T); at += 64) {
        __builtin_prefetch(reinterpret_cast<const void*>(next + at), 0, 2);
      }
      const int64_t index = group * tiling.filters + first + filter;
      for (int64_t i = 0; i < channels; i += 4) {
        for (const Move* move = moves; move != moves + count; ++move) {
          const T* const source = corner + filter * taps + i * row + move->from;
          const int64_t pitch = move->channel_pitch;
          T* const target = to + move->to + index * move->filter_pitch + (channel + i) * pitch;
#pragma GCC unroll 4
          for (int64_t j = 0; j < 4; ++j) {
            if (i + j < channels) target[j * pitch] = source[j * row];
          }
        }
      }
    }
  }
}

}  // namespace

void deal_filters(GM_ADDR target, GM_ADDR weight, GM_ADDR tiling_data) {
  constexpr int64_t kMostMoves = 256;
  GET_TILING_DATA_PTR_WITH_STRUCT(PhaseFilters, data, tiling_data);
  const PhaseFilters& tiling = *data;
  AscendC::TPipe pipe;
  Move* const moves = claim<Move>(pipe, kMostMoves);
  int64_t count = 0;
  const auto flush = [&]<class T>(T) {
    move_taps(tiling, reinterpret_cast<T*>(target), reinterpret_cast<const T*>(weight), moves, count);
  };
  const int64_t all_taps = simd::volume_of(tiling.kernel);
  int64_t earlier = 0;  // The taps of the phases before this one.
  BoxSizes phase{};
  do {
    BoxSizes size{};
    for (int axis = 0; axis < kBoxAxes; ++axis)
      size[axis] = ceil_div(tiling.kernel[axis] - phase[axis], tiling.periods[axis]);
    const int64_t taps = simd::volume_of(size);
    const int64_t first = earlier * tiling.channels * (tiling.interleaves ? 1 : tiling.groups * tiling.filters);
    for (int64_t tap = 0; tap < taps; ++tap) {
      BoxSizes source = position_of(taps - 1 - tap, size);
      for (int axis = 0; axis < kBoxAxes; ++axis) source[axis] = phase[axis] + source[axis] * tiling.periods[axis];
      moves[count++] = {simd::offset_of(source, dense_pitches(tiling.kernel)), first + tap,
                        tiling.channels * (tiling.interleaves ? all_taps : taps), taps};
      if (count < kMostMoves && earlier + tap + 1 < all_taps) continue;
      tiling.element_bytes == 2 ? flush(uint16_t{}) : flush(uint32_t{});
      count = 0;
    }
    earlier += taps;
  } while (advance(phase, tiling.periods));
}

}  // namespace opapi::kernels
