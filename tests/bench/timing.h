#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

namespace opapi::bench {

// Seconds per call, in the best of several rounds.
template <class Body>
double best_seconds(int rounds, int calls, Body body) {
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) body();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls);
  }
  return best;
}

}  // namespace opapi::bench
