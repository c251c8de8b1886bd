#pragma once

#include <cstdint>

struct Tiling {
  int32_t value;
};

// What the first vector core has seen.
struct Report {
  int64_t scaled;
  int64_t vector_cores;
  int64_t workspace_offset;
};
