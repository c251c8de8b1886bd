// The bounds-checked copies that operators' host code uses. Each writes nothing when it fails.
#pragma once

#include <cerrno>
#include <cstring>

using errno_t = int;

#define EOK 0

inline errno_t memset_s(void* destination, size_t capacity, int value, size_t count) {
  if (destination == nullptr) return EINVAL;
  if (count > capacity) return ERANGE;
  std::memset(destination, value, count);
  return EOK;
}

inline errno_t memmove_s(void* destination, size_t capacity, const void* source, size_t count) {
  if (destination == nullptr || source == nullptr) return EINVAL;
  if (count > capacity) return ERANGE;
  std::memmove(destination, source, count);
  return EOK;
}

inline errno_t memcpy_s(void* destination, size_t capacity, const void* source, size_t count) {
  return memmove_s(destination, capacity, source, count);
}
