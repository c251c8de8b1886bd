// Allocations that other processes map. A block moves to a shared file when it is first exported, and back when its
// last key is closed, so all other memory stays private: fast, on huge pages, and copied by fork.
#include <sys/mman.h>

#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <map>
#include <string>

#include "runtime/arguments.h"
#include "runtime/device/context.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/page_move.h"
#include "runtime/memory/shared_file.h"
#include "runtime/memory/transfer.h"
#include "runtime/stream/stream_state.h"

namespace opapi::runtime {
namespace {

constexpr const char* kPurpose = "allocation";
constexpr size_t kKeyBytes = 65;
constexpr uint64_t kPaddingBytes = 64;  // The most that aclrtMalloc adds.

// A stretch of a shared file.
struct Key {
  static Key read(const std::string& text) {
    Key key;
    const int parts =
        std::sscanf(text.c_str(), "opapi-%" SCNx64 "-%" SCNx64 "-%" SCNx64, &key.token, &key.offset, &key.size);
    check(parts == 3 && key.text() == text, ACL_ERROR_RT_PARAM_INVALID, "key must come from aclrtIpcMemGetExportKey");
    return key;
  }

  std::string text() const {
    char buffer[kKeyBytes];
    std::snprintf(buffer, sizeof buffer, "opapi-%" PRIx64 "-%" PRIx64 "-%" PRIx64, token, offset, size);
    return buffer;
  }

  uint64_t token = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct Import {
  Region* region;
  observe::Bytes pages;
  int64_t opened;
};

// Needs memory_lock().
struct Sharing {
  std::map<uintptr_t, SharedFile> files;          // By the block's first address.
  std::multimap<std::string, uintptr_t> exports;  // The block of each open key, or 0 if it was freed first.
  std::map<std::string, Import> imports;
};

Sharing& sharing() {
  static auto& only = *new Sharing;
  return only;
}

std::string text_of(const char* key) {
  check_not_null(key, "key");
  return {key, strnlen(key, kKeyBytes)};
}

const SharedFile& file_under(const Allocation& block) {
  const auto [entry, is_new] = sharing().files.try_emplace(block.begin, kPurpose, pages_of(bytes_of(block)).size());
  try {
    if (is_new) move_contents(bytes_of(block), entry->second.map());
  } catch (...) {
    sharing().files.erase(entry);
    throw;
  }
  return entry->second;
}

std::string export_memory(const void* pointer, uint64_t size, bool admits_all) {
  const Allocation block = check_extent(pointer, size, "devPtr");
  check(block.kind == MemoryKind::kDevice, ACL_ERROR_RT_PARAM_INVALID, "devPtr must be device memory, got ", pointer);
  settle_streams();
  std::unique_lock lock(memory_lock());
  device_block_at(reinterpret_cast<void*>(block.begin), "devPtr").is_lent = true;
  if (observe::checking()) {
    lock.unlock();
    observe::observers().allocated(bytes_of(block), observe::Origin::kWrittenUnseen);
    lock.lock();
  }
  const SharedFile& file = file_under(block);
  if (admits_all) file.admit_all();
  const Key key{file.token(), reinterpret_cast<uintptr_t>(pointer) - pages_of(bytes_of(block)).begin, size};
  return sharing().exports.emplace(key.text(), block.begin)->first;
}

void close_export(const std::string& key) {
  const auto entry = sharing().exports.find(key);
  check(entry != sharing().exports.end(), ACL_ERROR_RT_PARAM_INVALID,
        "key must be one that this process has exported or imported, and has not closed");
  const uintptr_t begin = entry->second;
  const auto is_of_block = [&](const auto& each) { return each.second == begin; };
  if (begin != 0 && std::ranges::count_if(sharing().exports, is_of_block) == 1) {
    const observe::Bytes block = bytes_of(region_at(begin)->allocation());
    const uint64_t bytes = pages_of(block).size();
    auto* fresh = static_cast<char*>(map_pages(bytes, PROT_READ | PROT_WRITE));
    if (const uint64_t spare = round_up(bytes, kLargestHostPage) - bytes) munmap(fresh + bytes, spare);
    move_contents(block, fresh);
    sharing().files.erase(begin);
  }
  sharing().exports.erase(entry);
}

// It counts as memory of the importer's device: the two processes may number their devices differently.
Allocation import_memory(const std::string& text, int32_t device) {
  const std::lock_guard lock(memory_lock());
  if (const auto known = sharing().imports.find(text); known != sharing().imports.end()) {
    ++known->second.opened;
    return known->second.region->allocation();
  }
  const Key key = Key::read(text);
  const SharedFile file(kPurpose, key.token, "key");
  check(key.size > 0 && key.offset < file.bytes() && key.size <= file.bytes() - key.offset, ACL_ERROR_RT_PARAM_INVALID,
        "key must come from aclrtIpcMemGetExportKey");
  const auto first = reinterpret_cast<uintptr_t>(file.map());
  const uint64_t usable = std::min(key.size + kPaddingBytes, file.bytes() - key.offset);
  const Allocation imported{first + key.offset, key.size, usable, MemoryKind::kDevice, device};
  sharing().imports[text] = {&add_region(imported), {first, first + file.bytes()}, 1};
  return imported;
}

// A forked child may have imported a key that it also inherits as exported.
void close_key(const std::string& key) {
  settle_streams();
  std::unique_lock lock(memory_lock());
  const auto entry = sharing().imports.find(key);
  if (entry == sharing().imports.end()) return close_export(key);
  if (--entry->second.opened > 0) return;
  const Import closed = sharing().imports.extract(entry).mapped();
  if (observe::checking()) {
    const observe::Bytes bytes = bytes_of(closed.region->allocation());
    lock.unlock();
    observe::observers().releasing(bytes, "aclrtIpcMemClose");
    lock.lock();
  }
  // The addresses stay reserved, so that a stale pointer is still refused and a task that runs late does no harm.
  discard_pages(closed.pages, PROT_READ | PROT_WRITE);
  retire_pages(*closed.region, reinterpret_cast<void*>(closed.pages.begin), closed.pages.size());
}

}  // namespace

void stop_exporting(const Allocation& block) {
  if (!sharing().files.contains(block.begin)) return;
  discard_pages(pages_of(bytes_of(block)), PROT_READ | PROT_WRITE);
  sharing().files.erase(block.begin);
  for (auto& [key, begin] : sharing().exports) {
    if (begin == block.begin) begin = 0;
  }
}

}  // namespace opapi::runtime

using namespace opapi;
using namespace opapi::runtime;

aclError aclrtIpcMemGetExportKey(void* devPtr, size_t size, char* key, size_t len, uint64_t flags) {
  return acl_call(__func__, [&] {
    check_not_null(devPtr, "devPtr");
    check_not_null(key, "key");
    check(size > 0, ACL_ERROR_RT_PARAM_INVALID, "size must be greater than 0, got 0");
    check(len >= kKeyBytes, ACL_ERROR_RT_PARAM_INVALID, "len must be at least ", kKeyBytes, ", got ", len);
    check(flags <= 1, ACL_ERROR_RT_PARAM_INVALID, "flags must be 0 or 1, got ", flags);
    current_context();
    const std::string text = export_memory(devPtr, size, flags == ACL_RT_IPC_MEM_EXPORT_FLAG_DISABLE_PID_VALIDATION);
    std::strncpy(key, text.c_str(), kKeyBytes);
  });
}

aclError aclrtIpcMemSetImportPid(const char* key, int32_t* pid, size_t num) {
  return acl_call(__func__, [&] {
    const std::lock_guard lock(memory_lock());
    const auto entry = sharing().exports.find(text_of(key));
    check(entry != sharing().exports.end() && entry->second != 0, ACL_ERROR_RT_PARAM_INVALID,
          "key must name memory that this process still exports");
    sharing().files.at(entry->second).admit({&deref(pid, "pid"), num});
  });
}

aclError aclrtIpcMemImportByKey(void** devPtr, const char* key, uint64_t flags) {
  return acl_call(__func__, [&] {
    check_not_null(devPtr, "devPtr");
    check(flags <= 1, ACL_ERROR_RT_PARAM_INVALID, "flags must be 0 or 1, got ", flags);
    const Allocation imported = import_memory(text_of(key), current_context().device);
    if (observe::checking()) observe::observers().allocated(bytes_of(imported), observe::Origin::kWrittenUnseen);
    *devPtr = reinterpret_cast<void*>(imported.begin);
  });
}

aclError aclrtIpcMemClose(const char* key) {
  return acl_call(__func__, [&] { close_key(text_of(key)); });
}
