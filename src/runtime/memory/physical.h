// Physical memory, apart from the addresses at which it is mapped. All of this needs memory_lock().
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "acl/acl_rt.h"
#include "runtime/memory/heap.h"
#include "runtime/memory/shared_file.h"

namespace opapi::runtime {

inline constexpr uint64_t kGranularity = kHugePageBytes;

// Lives until its handles are freed and it is unmapped. A mapping is private anonymous memory, the only kind that most
// hosts back with huge pages, and the contents are put aside while there is none. Once the memory is exported, or
// mapped at two addresses, it is a shared file instead.
class Physical {
 public:
  Physical(const aclrtPhysicalMemProp& properties, uint64_t bytes);
  Physical(const aclrtPhysicalMemProp& properties, uint64_t token, const char* argument);
  ~Physical();
  Physical(const Physical&) = delete;
  Physical& operator=(const Physical&) = delete;

  const aclrtPhysicalMemProp& properties() const { return properties_; }
  uint64_t bytes() const { return bytes_; }
  bool is_on_device() const { return properties_.location.type == ACL_MEM_LOCATION_TYPE_DEVICE; }
  int32_t device() const { return is_on_device() ? static_cast<int32_t>(properties_.location.id) : 0; }
  bool is_imported() const { return is_imported_; }
  bool is_shared() const { return file_.has_value(); }
  bool is_mapped() const { return !addresses_.empty(); }
  bool has_contents() const { return !put_aside_.empty(); }

  // The address is in a reservation. With no one left to map the memory again, unmapping drops its contents.
  void map_at(char* address);
  void unmap_from(char* address);

  // Lets go of the lock for a moment, to tell the checker.
  const SharedFile& share(std::unique_lock<ProcessLock>& lock);

  aclrtDrvMemHandle handle = nullptr;
  int64_t handle_uses = 0;
  bool is_exported = false;

 private:
  const aclrtPhysicalMemProp properties_;
  std::optional<SharedFile> file_;
  const uint64_t bytes_;
  const bool is_imported_ = false;
  std::set<char*> addresses_;
  std::map<uint64_t, std::vector<char>> put_aside_;  // By offset; the granules that were not all zero.
};

std::shared_ptr<Physical> live_physical(aclrtDrvMemHandle handle);

// Its handle, which then needs one more aclrtFreePhysical.
aclrtDrvMemHandle retain(const std::shared_ptr<Physical>& physical);

}  // namespace opapi::runtime
