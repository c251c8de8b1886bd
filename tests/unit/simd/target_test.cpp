#include <gmock/gmock.h>
#include <strings.h>

#include <cstdlib>

#include "opapi/vector_unit.h"

namespace opapi::simd {
namespace {

// Otherwise the runs of these tests on other instruction sets would prove nothing.
TEST(Target, IsCappedByTheVariable) {
  const char* wanted = std::getenv("OPAPI_SIMD");
  if (wanted == nullptr) GTEST_SKIP() << "OPAPI_SIMD is not set";
  if (strcasecmp(wanted, "SCALAR") == 0) {
    EXPECT_THAT(target_name(), testing::MatchesRegex("SCALAR|NEON"));  // aarch64 has nothing below NEON.
  } else if (strcasecmp(wanted, "AVX2") == 0) {
    EXPECT_STRCASENE(target_name(), "AVX3");
  }
}

}  // namespace
}  // namespace opapi::simd
