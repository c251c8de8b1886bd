#include <cmath>

#include "op_host/common/elementwise/copy.h"
#include "op_host/spectral/fourier.ops.h"
#include "op_kernel/spectral/aicpu/spectra.h"
#include "runtime/thread_pool.h"

namespace opapi::ops {
namespace {

constexpr int64_t kLongestFrame = 1 << 24;
constexpr int64_t kLongestRfft = 1 << 18;  // As in CANN.

// `samples` is [outer, samples, inner], whose complex samples must be adjacent. `bins` is [outer, bins, inner], and
// complex or with a last dim of 2 that is contiguous. `window` is contiguous.
void launch_spectra(Plan& plan, const simd::Fourier& fourier, Tensor samples, const Tensor& window, Tensor bins) {
  constexpr int64_t kMostTogether = 16;
  constexpr int64_t kMostPoints = 1 << 18;  // Of the signals in one transform.
  constexpr int64_t kPointsPerShard = 4096;
  if (samples.size(2) < std::min(samples.size(0), kMostTogether)) {
    samples = samples.transpose(0, 2);
    bins = bins.transpose(0, 2);
  }
  const int64_t parts = is_complex(samples.dtype) ? 2 : 1;
  const int64_t per_bin = is_complex(bins.dtype) ? 1 : 2;
  const kernels::SpectraTiling tiling{
      .fourier = fourier,
      .outer = samples.size(0),
      .inner = samples.size(2),
      .together = std::clamp<int64_t>(kMostPoints / fourier.size, 1, std::min(kMostTogether, samples.size(2))),
      .rows = samples.size(1) * parts,
      .samples = {samples.stride(0) * parts, {samples.stride(2) * parts, parts == 2 ? 1 : samples.stride(1)}},
      .bins = {bins.stride(0) / per_bin, {bins.stride(2) / per_bin, bins.stride(1) / per_bin}}};
  const int64_t items = tiling.outer * ceil_div(tiling.inner, tiling.together);
  const int64_t shards = std::clamp<int64_t>(bins.numel() / per_bin / kPointsPerShard, 1,
                                             std::min<int64_t>(items, runtime::thread_count()));
  const Tensor tables = plan.temporary({fourier.table_size()}, fourier.real);
  const Tensor rooms = plan.temporary({shards, fourier.room_size(tiling.together)}, fourier.real);
  plan.launch(aicpu_kernel<kernels::fourier_tables>("FourierTables"), {1}, {tables, rooms}, tiling);
  plan.launch(aicpu_kernel<kernels::spectra>("Spectra"), {shards}, {bins, samples, window, tables, rooms}, tiling);
}

// `width` factors, or ones, in the middle of `length`.
Tensor centred_window(Plan& plan, const std::optional<Tensor>& factors, int64_t width, int64_t length, DType dtype) {
  if (factors && width == length) return contiguous(plan, *factors);
  const Tensor window = plan.temporary({length}, dtype);
  if (width < length) fill(plan, window, 0);
  const Tensor middle = window.narrow(0, (length - width) / 2, width);
  factors ? copy(plan, middle, *factors) : fill(plan, middle, 1);
  return window;
}

void check_stft(const StftArguments& given) {
  const Tensor& self = given.self;
  require_rank(self, 1, 2);
  require(given.n_fft > 0 && given.n_fft <= std::min(self.size(-1), kLongestFrame),
          "nFft must be positive, and at most ", "2^24 and the length of ", self, ", which is ", self.size(-1),
          ", got ", given.n_fft);
  require(given.hop_length > 0, "hopLength must be positive, got ", given.hop_length);
  require(given.win_length > 0 && given.win_length <= given.n_fft, "winLength must be in [1, ", given.n_fft, "], got ",
          given.win_length);
  require(!given.onesided || !is_complex(self.dtype), "onesided must be false for a ", self, " of ", self.dtype);
  if (given.window) {
    require_same_dtype(*given.window, self);
    require_shape(*given.window, {given.win_length});
  }
  const DType real = real_type_of(self.dtype);
  require(real_type_of(given.out.dtype) == real && is_complex(given.out.dtype) == given.return_complex, given.out,
          given.return_complex ? " must be complex with parts of " : " must have dtype ", real, ", got ",
          given.out.dtype);
}

}  // namespace

void Stft(Plan& plan, const StftArguments& given) {
  check_stft(given);
  const Tensor& self = given.self;
  const int64_t length = given.n_fft;
  const int64_t frames = (self.size(-1) - length) / given.hop_length + 1;
  const simd::Fourier fourier(self.dtype, length, given.onesided ? length / 2 + 1 : length,
                              given.normalized ? 1 / std::sqrt(static_cast<double>(length)) : 1);
  Dims shape{fourier.bins, frames};
  if (self.rank() == 2) shape.insert(0, self.size(0));
  if (!given.return_complex) shape.push_back(2);
  require_shape(given.out, shape);
  if (self.empty()) return;

  Tensor samples = is_complex(self.dtype) ? contiguous(plan, self) : self;
  if (self.rank() == 1) samples = samples.unsqueeze(0);
  samples = samples.narrow(1, 0, length);
  samples.shape.push_back(frames);
  samples.strides.push_back(frames > 1 ? given.hop_length * samples.stride(1) : 0);
  const Tensor window = centred_window(plan, given.window, given.win_length, length, self.dtype);
  produce_contiguous(plan, given.out, given.out.dtype, [&](const Tensor& bins) {
    launch_spectra(plan, fourier, samples, window, self.rank() == 1 ? bins.unsqueeze(0) : bins);
  });
}

void Rfft1D(Plan& plan, const Tensor& self, int64_t n, int64_t dim, int64_t norm, const Tensor& out) {
  enum Norm : uint8_t { kBackward = 1, kForward, kOrtho };
  require_rank(self, 1, 7);
  const int axis = wrap_dim(dim, self.rank());
  const int64_t length = n == -1 ? self.size(axis) : n;
  require(length > 0 && length <= kLongestRfft, "n must be in [1, ", kLongestRfft, "], or -1 for the size of dim, got ",
          n, " for ", self, " of shape ", self.shape);
  require(norm >= kBackward && norm <= kOrtho, "norm must be 1, 2 or 3, got ", norm);
  const auto count = static_cast<double>(length);
  const simd::Fourier fourier(self.dtype, length, length / 2 + 1,
                              norm == kBackward ? 1 : 1 / (norm == kForward ? count : std::sqrt(count)));
  Dims shape = self.shape;
  shape[axis] = fourier.bins;
  shape.push_back(2);
  require_shape(out, shape);
  if (self.empty()) return fill(plan, out, 0);

  const Tensor used = self.narrow(axis, 0, std::min(length, self.size(axis)));
  const std::span<const int64_t> sizes(self.shape);
  const Dims signals{product(sizes.first(axis)), used.size(axis), product(sizes.subspan(axis + 1))};
  const Tensor samples = (used.can_reshape(signals) ? used : clone(plan, used)).reshape(signals);
  const Tensor window = centred_window(plan, std::nullopt, length, length, self.dtype);
  produce_contiguous(plan, out, out.dtype, [&](const Tensor& bins) {
    launch_spectra(plan, fourier, samples, window, bins.reshape({signals[0], fourier.bins, signals[2], 2}));
  });
}

}  // namespace opapi::ops
