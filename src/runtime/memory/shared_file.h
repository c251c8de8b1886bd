// Memory that other processes of the same user can map. It has no name in any folder: they open it through its
// maker's entry in /proc, and it is gone once no process has it open or mapped, however they end.
#pragma once

#include <cstdint>
#include <span>

namespace opapi::runtime {

class SharedFile {
 public:
  // `bytes` of zeros. Only an importer that names the same `purpose` can open them.
  SharedFile(const char* purpose, uint64_t bytes);

  // Opens another's file, by its token. Fails, naming `argument`, if it is gone or this process is not admitted.
  SharedFile(const char* purpose, uint64_t token, const char* argument);

  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  // Leads to the file for as long as this object lives in this process.
  uint64_t token() const;
  static bool is_from_this_process(uint64_t token);

  uint64_t bytes() const { return bytes_; }

  // At first no process may open it.
  void admit_all() const;
  void admit(std::span<const int32_t> processes) const;

  // All of it, readable and writable; in place of what is at `address`, unless that is null.
  void* map(void* address = nullptr) const;

 private:
  struct Descriptor {
    ~Descriptor();
    int number = -1;
  };

  Descriptor file_;
  uint64_t nonce_;
  uint64_t bytes_;
};

}  // namespace opapi::runtime
