// aclInit's JSON file.
#pragma once

#include <atomic>
#include <cstdint>

namespace opapi::runtime {

// Applies the file, or the defaults for a null or empty path. If it fails, nothing has changed.
void load_config(const char* path);

// Fails as load_config does for a file that is unreadable or malformed, and applies nothing.
void check_config(const char* path);

// Applies only the file's "dump" object.
void load_dump_config(const char* path);

// A number in the file's "opapi" object, for which aclInit checks the range. Define one at namespace scope:
//   const runtime::Setting kTileBytes({.key = "pooling.tile_bytes", .fallback = 4096, .least = 32, .most = 65536});
// reads {"opapi": {"pooling": {"tile_bytes": 1024}}}.
class Setting {
 public:
  struct Spec {
    const char* key;
    double fallback;
    double least;
    double most;
    bool whole = true;
  };

  explicit Setting(const Spec& spec) noexcept;

  double number() const { return value_.load(std::memory_order_relaxed); }
  int64_t integer() const { return static_cast<int64_t>(number()); }

 private:
  friend void load_config(const char* path);

  Spec spec_;
  mutable std::atomic<double> value_;
  const Setting* next_ = nullptr;
};

}  // namespace opapi::runtime
