// Code from opapi-cc in this process, and the kernels and variables that it has.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "opapi/kernel_launch.h"

namespace opapi::aicore {

// A shared library or an object file, loaded from its bytes. Each load has its own variables.
class Library {
 public:
  // Fails, saying what to do, for anything that opapi-cc did not build.
  explicit Library(std::string_view image);
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  std::span<const DeviceSymbol* const> symbols() const { return symbols_; }

 private:
  int file_ = -1;
  void* handle_ = nullptr;
  std::vector<const DeviceSymbol*> symbols_;
};

// The kernel or variable at this address, in the program or any of its libraries; or null.
const DeviceSymbol* symbol_at(const void* address);

// A variable's address, which from now on counts as memory of the device.
void* device_address_of(const DeviceSymbol& variable);

}  // namespace opapi::aicore
