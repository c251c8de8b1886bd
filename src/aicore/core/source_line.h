// Turns the addresses of a kernel's code into a place in its source.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace opapi::aicore {

// Whether the code at `address` is neither the emulator's nor the C library's.
bool is_kernel_code(uintptr_t address);

// "file:line" of the innermost frame that is not opapi's, or without line tables, "module+0xoffset". It runs addr2line.
// `returns` has the frames' return addresses, innermost first.
std::string source_line(std::span<const uintptr_t> returns);

}  // namespace opapi::aicore
