// A kernel that a handle stands for.
#pragma once

#include <memory>
#include <vector>

#include "acl/acl_rt.h"
#include "aicore/binary/library.h"

namespace opapi::aicore {

struct Function {
  // A parameter's place among packed arguments.
  struct Place {
    uint64_t offset;
    uint64_t bytes;
  };

  uint64_t packed_bytes() const { return places.empty() ? 0 : places.back().offset + places.back().bytes; }

  const DeviceSymbol* symbol;
  std::shared_ptr<const Library> library;  // Null for a kernel of the program itself.
  aclrtBinHandle binary;
  std::vector<Place> places;
  uint64_t alignment;
};

// It stays loaded for as long as the pointer is kept, even if its binary is unloaded.
using FunctionPointer = std::shared_ptr<const Function>;

FunctionPointer live_function(const void* handle);

// Also takes a kernel of the program itself.
FunctionPointer function_or_kernel(const void* handle_or_stub);

}  // namespace opapi::aicore
