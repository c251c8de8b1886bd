// What the host's processor offers.
#include "simd/targets.h"

#include <hwy/cache_control.h>
#include <hwy/targets.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "opapi/vector_unit.h"

namespace opapi::simd {
namespace {

// Plain C++ has two names, by the compiler's version.
const char* name_of(int64_t target) { return hwy::TargetName(target == HWY_EMU128 ? HWY_SCALAR : target); }

// Highway lists the better targets first.
[[gnu::constructor]] void cap_target() {
  const char* wanted = std::getenv("OPAPI_SIMD");
  if (wanted == nullptr) return;
  int64_t better = 0;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (strcasecmp(wanted, name_of(target)) == 0) hwy::DisableTargets(better);
    better |= target;
  }
}

}  // namespace

const char* target_name() { return name_of(hwy::SupportedAndGeneratedTargets().front()); }

bool outgrows_caches(int64_t bytes) {
  // A server reports the cache of all its cores, of which one process sees a part.
  static const int64_t cache = std::clamp<int64_t>(sysconf(_SC_LEVEL3_CACHE_SIZE), 8 << 20, 32 << 20);
  return bytes >= cache;
}

void finish_streaming() { hwy::FlushStream(); }

}  // namespace opapi::simd
