#include "op_kernel/random/simd/threads.h"

#include <algorithm>
#include <array>

#include "opapi/arithmetic.h"

namespace opapi::kernels {
namespace {

constexpr int64_t kMostThreads = 256;  // Whose words are drawn at once.

using Words = std::array<uint32_t, 4>;

// Of the four words of a counter, for the element that comes `place`-th to it.
uint64_t share_of(const Words& words, Share share, int64_t place) {
  constexpr uint32_t kQuarterTurn = 1U << 30U;
  const auto join = [](uint64_t high, uint64_t low) { return high << 32U | low; };
  if (share == Share::kLong) return join(words[2 * place], words[2 * place + 1]);
  if (share == Share::kPolar) return join(words[place | 1] + (place % 2 == 1 ? kQuarterTurn : 0), words[place & 2]);
  return words[place];
}

}  // namespace

void deal_words(void* values, simd::RandomStream stream, ThreadGrid grid, Share share, int64_t first, int64_t count) {
  const uint64_t start = stream.offset / 4 + (stream.offset % 4 != 0 ? 1 : 0);
  const int64_t turns_per_counter = grid.width > 1 ? 1 : share == Share::kLong ? 2 : 4;
  const int64_t counters_per_turn = ceil_div(grid.width, int64_t{4});
  const int64_t per_counter = grid.width / counters_per_turn;
  alignas(64) Words drawn[kMostThreads];
  for (int64_t at = 0; at < count;) {
    const int64_t thread = (first + at) / grid.width % grid.threads;
    const int64_t turn = (first + at) / grid.width / grid.threads;
    const int64_t threads = std::min({kMostThreads, grid.threads - thread, (count - at) / grid.width});
    for (int64_t part = 0; part < counters_per_turn; ++part) {
      const uint64_t counter = start + turn / turns_per_counter * counters_per_turn + part;
      simd::random_words_across(drawn, {stream.seed, counter}, 4 * thread, 4 * threads);
      for (int64_t place = 0; place < per_counter; ++place) {
        for (int64_t each = 0; each < threads; ++each) {
          const uint64_t value = share_of(drawn[each], share, turn % turns_per_counter + place);
          const int64_t element = at + each * grid.width + part * per_counter + place;
          if (share == Share::kWord) {
            static_cast<uint32_t*>(values)[element] = static_cast<uint32_t>(value);
          } else {
            static_cast<uint64_t*>(values)[element] = value;
          }
        }
      }
    }
    at += threads * grid.width;
  }
}

}  // namespace opapi::kernels
