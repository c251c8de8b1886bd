#pragma once

#include <cstdio>
#include <fstream>
#include <functional>
#include <numeric>
#include <random>

#include "support/operators.h"

namespace opapi::test {

// A file for aclInit with this "opapi" object, until the end of the scope.
class ConfigFile {
 public:
  explicit ConfigFile(const std::string& settings)
      : path_(testing::TempDir() + "opapi-settings-" + std::to_string(getpid()) + ".json") {
    std::ofstream(path_) << "{\"opapi\": {" << settings << "}}";
  }
  ConfigFile(const ConfigFile&) = delete;
  ~ConfigFile() { std::remove(path_.c_str()); }

  const char* path() const { return path_.c_str(); }

 private:
  std::string path_;
};

inline int64_t count_of(const Sizes& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

// Whole numbers in [-most, most], whose sums are exact.
inline Values small_integers(const Sizes& shape, int most, unsigned seed) {
  std::mt19937 random(seed);
  Values values(count_of(shape));
  for (double& value : values) value = std::uniform_int_distribution(-most, most)(random);
  return values;
}

}  // namespace opapi::test
