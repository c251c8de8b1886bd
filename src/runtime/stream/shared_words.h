// Counters that several processes share, for the events and notifies that they pass to each other.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstdint>

#include "runtime/memory/shared_file.h"

namespace opapi::runtime {

class SharedWords {
 public:
  // They start as zeros.
  SharedWords(const char* purpose, uint64_t count) : file(purpose, count * sizeof(uint64_t)) {}
  SharedWords(const char* purpose, uint64_t token, const char* argument) : file(purpose, token, argument) {}
  SharedWords(const SharedWords&) = delete;
  ~SharedWords() { munmap(words_, file.bytes()); }

  std::atomic_ref<uint64_t> operator[](uint64_t index) const { return std::atomic_ref(words_[index]); }

  const SharedFile file;

 private:
  uint64_t* words_ = static_cast<uint64_t*>(file.map());
};

}  // namespace opapi::runtime
