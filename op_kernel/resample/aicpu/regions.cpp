#include "op_kernel/resample/aicpu/regions.h"

#include <cmath>
#include <vector>

#include "op_kernel/common/iteration.h"

namespace opapi::kernels {
namespace {

struct PixelShare {
  int64_t pixel;
  double weight;
};

using BinShares = std::vector<PixelShare>;

// A bilinear sample is a product of two linear ones, so each axis gives each bin its own list of pixels.
std::vector<BinShares> shares_along(double from, double to, int64_t pixels, int64_t bins, const RegionsTiling& tiling) {
  const double start = from * tiling.scale - (tiling.is_centred ? 0.5 : 0);
  const double length = (to - from + (tiling.includes_end ? 1 : 0)) * tiling.scale;
  const double side = (tiling.is_centred ? length : std::max(length, 1.0)) / static_cast<double>(bins);
  const double samples = tiling.samples > 0 ? static_cast<double>(tiling.samples) : std::max(std::ceil(side), 1.0);
  const auto size = static_cast<double>(pixels);
  std::vector<BinShares> all(bins);
  for (int64_t bin = 0; bin < bins && std::isfinite(start + side); ++bin) {
    BinShares& shares = all[bin];
    const auto add = [&](int64_t pixel, double weight) {
      const auto recent = shares.end() - std::min<int64_t>(std::ssize(shares), 2);
      const auto known = std::ranges::find(recent, shares.end(), pixel, &PixelShare::pixel);
      (known != shares.end() ? *known : shares.emplace_back(PixelShare{pixel, 0})).weight += weight / samples;
    };
    // Samples more than a pixel outside the image are 0. A huge region has any number of them, which lie over half a
    // pixel apart, and are skipped.
    const double corner = start + static_cast<double>(bin) * side;
    const bool is_long = tiling.samples == 0 && samples > 1;
    const double first = is_long ? std::max(std::floor((-2 - corner) / side * samples), 0.0) : 0;
    const auto count = static_cast<int64_t>(std::clamp(samples - first, 0.0, is_long ? 2 * size + 10 : samples));
    for (int64_t sample = 0; sample < count; ++sample) {
      const double place = corner + (first + static_cast<double>(sample) + 0.5) * side / samples;
      if (!(place >= -1 && place <= size)) continue;
      const double inside = std::clamp(place, 0.0, size - 1);
      const auto pixel = static_cast<int64_t>(inside);
      const double fraction = inside - std::floor(inside);
      add(pixel, 1 - fraction);
      if (fraction > 0) add(pixel + 1, fraction);
    }
  }
  return all;
}

// Calls visit(bin, for_each_pixel) for each bin of the shard, and that function calls its own argument with each pixel
// and its weight. Bins and pixels are offsets in their tensors.
template <class Visit>
void for_each_bin(aicpu::Shard shard, const uint8_t* regions, const uint8_t* tiling_data, const Visit& visit) {
  const auto& tiling = *reinterpret_cast<const RegionsTiling*>(tiling_data);
  const Range channels = share_of(tiling.channels, shard.index, shard.count);
  for (int64_t region = 0; region < tiling.regions; ++region) {
    const float* const box = reinterpret_cast<const float*>(regions) + 5 * region;
    const bool has_image = box[0] > -1 && double{box[0]} < static_cast<double>(tiling.images);
    const auto rows = has_image ? shares_along(box[2], box[4], tiling.pixels.rows, tiling.bins.rows, tiling)
                                : std::vector<BinShares>(tiling.bins.rows);
    const auto cols = shares_along(box[1], box[3], tiling.pixels.cols, tiling.bins.cols, tiling);
    int64_t bin = (region * tiling.channels + channels.begin) * tiling.bins.rows * tiling.bins.cols;
    for (int64_t channel = channels.begin; channel < channels.end; ++channel) {
      const int64_t top =
          ((has_image ? static_cast<int64_t>(box[0]) : 0) * tiling.channels + channel) * tiling.pixels.rows;
      for (const BinShares& down : rows) {
        for (const BinShares& across : cols) {
          visit(bin++, [&](const auto& use) {
            for (const PixelShare& y : down) {
              for (const PixelShare& x : across)
                use((top + y.pixel) * tiling.pixels.cols + x.pixel, y.weight * x.weight);
            }
          });
        }
      }
    }
  }
}

}  // namespace

void pool_regions(aicpu::Shard shard, uint8_t* pooled, uint8_t* images, uint8_t* regions, uint8_t* tiling) {
  for_each_bin(shard, regions, tiling, [&](int64_t bin, const auto& for_each_pixel) {
    double sum = 0;
    for_each_pixel(
        [&](int64_t pixel, double weight) { sum += weight * reinterpret_cast<const float*>(images)[pixel]; });
    reinterpret_cast<float*>(pooled)[bin] = static_cast<float>(sum);
  });
}

void spread_regions(aicpu::Shard shard, uint8_t* images, uint8_t* pooled, uint8_t* regions, uint8_t* tiling) {
  for_each_bin(shard, regions, tiling, [&](int64_t bin, const auto& for_each_pixel) {
    const double gradient = reinterpret_cast<const float*>(pooled)[bin];
    for_each_pixel(
        [&](int64_t pixel, double weight) { reinterpret_cast<double*>(images)[pixel] += weight * gradient; });
  });
}

}  // namespace opapi::kernels
