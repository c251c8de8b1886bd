// Times PyTorch's addition of 16 elements from C++.
#include <ATen/ops/add.h>
#include <ATen/ops/ones.h>
#include <c10/core/InferenceMode.h>

#include <cstdio>

#include "tests/bench/timing.h"

int main() {
  const c10::InferenceMode no_autograd;
  const at::Tensor self = at::ones({16});
  const at::Tensor other = at::ones({16});
  at::Tensor out = at::ones({16});
  const double seconds = opapi::bench::best_seconds(50, 20'000, [&] { at::add_out(out, self, other); });
  std::printf("{\"add_out_ns\": %g}\n", seconds * 1e9);
  return out.const_data_ptr<float>()[15] == 2 ? 0 : 1;
}
