// Many copies between the host and the device in one call.
#include <algorithm>
#include <vector>

#include "runtime/arguments.h"
#include "runtime/device/capabilities.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/transfer.h"
#include "runtime/stream/capture.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constexpr size_t kMostBlockingCopies = 4096;

bool is_on_device(const Allocation& allocation) { return allocation.kind == MemoryKind::kDevice; }

void check_location(const Allocation& found, aclrtMemLocation stated, const char* name) {
  const bool says_host = stated.type == ACL_MEM_LOCATION_TYPE_HOST || stated.type == ACL_MEM_LOCATION_TYPE_HOST_NUMA;
  const bool says_its_device = stated.type == ACL_MEM_LOCATION_TYPE_DEVICE && stated.id == location_of(found).id;
  if (is_on_device(found) ? says_its_device : says_host) return;
  fail(ACL_ERROR_RT_PARAM_INVALID, name, " must name ",
       is_on_device(found) ? concat("device ", found.device) : "the host", ", got type ", static_cast<int>(stated.type),
       " and id ", stated.id);
}

struct Batch {
  void run_now() const {
    const std::vector<Copy> copies = checked_copies();
    check(copies.empty() || count <= kMostBlockingCopies, ACL_ERROR_RT_PARAM_INVALID, "numBatches must be at most ",
          kMostBlockingCopies, ", got ", count);
    const auto is_upload = [](const Copy& copy) { return is_on_device(copy.to()); };
    check(std::ranges::all_of(copies, is_upload) || std::ranges::none_of(copies, is_upload), ACL_ERROR_RT_PARAM_INVALID,
          "the copies must all go to the device, or all come from it");
    for (const Copy& copy : copies) run_blocking(copy);
  }

  void submit_to(aclrtStream stream) const {
    const std::vector<Copy> copies = checked_copies();
    if (std::ranges::any_of(copies, [](const Copy& copy) { return copy.touches(MemoryKind::kUnknown); })) {
      Capture::check_blocking_call(ACL_ERROR_RT_CAPTURE_MODE_BLOCK_ASYNC);
    }
    for (const Copy& copy : copies) copy.submit_to(stream);
  }

  // All are checked before the first one runs.
  std::vector<Copy> checked_copies() const {
    *failed = SIZE_MAX;
    check_not_null(sizes, "sizes");
    check(count > 0, ACL_ERROR_INVALID_PARAM, "numBatches must be greater than 0, got 0");
    std::vector<Copy> copies;
    if (std::all_of(sizes, sizes + count, [](size_t size) { return size == 0; })) return copies;
    check_arrays();
    check_chip_has(capabilities().memory.has_extended_copies, "batched copies");
    for (size_t index = 0, group = 0; index < count; ++index) {
      if (group + 1 < attribute_count && index == starts[group + 1]) ++group;
      try {
        if (sizes[index] > 0) copies.push_back(checked_copy(index, attributes[group]));
      } catch (const Error& error) {
        *failed = index;
        fail(error.status(), "copy ", index, ": ", error.what());
      }
    }
    return copies;
  }

  void check_arrays() const {
    check_not_null(dsts, "dsts");
    check_not_null(limits, "destMaxs");
    check_not_null(srcs, "srcs");
    check_not_null(attributes, "attrs");
    check_not_null(starts, "attrsIndexes");
    check(attribute_count > 0 && attribute_count <= count, ACL_ERROR_RT_PARAM_INVALID,
          "numAttrs must be from 1 to numBatches, ", count, ", got ", attribute_count);
    for (size_t group = 0; group < attribute_count; ++group) {
      check(group == 0 ? starts[0] == 0 : starts[group] > starts[group - 1] && starts[group] < count,
            ACL_ERROR_RT_PARAM_INVALID, "attrsIndexes must rise from 0 and stay below numBatches, ", count, ", got ",
            starts[group], " at index ", group);
      check(std::ranges::all_of(attributes[group].rsv, [](uint8_t byte) { return byte == 0; }), ACL_ERROR_INVALID_PARAM,
            "attrs[", group, "].rsv must be zeros");
    }
  }

  Copy checked_copy(size_t index, const aclrtMemcpyBatchAttr& stated) const {
    check(sizes[index] <= limits[index], ACL_ERROR_INVALID_PARAM, "destMax must be at least the ", sizes[index],
          " bytes to copy, got ", limits[index]);
    Copy copy(dsts[index], sizes[index], srcs[index], sizes[index], sizes[index], 1);
    check_location(copy.to(), stated.dstLoc, "dstLoc");
    check_location(copy.from(), stated.srcLoc, "srcLoc");
    check(is_on_device(copy.to()) != is_on_device(copy.from()), ACL_ERROR_RT_PARAM_INVALID,
          "it must be between the host and the device");
    return copy;
  }

  void** dsts;
  const size_t* limits;
  void** srcs;
  const size_t* sizes;
  size_t count;
  const aclrtMemcpyBatchAttr* attributes;
  const size_t* starts;
  size_t attribute_count;
  size_t* failed;
};

}  // namespace

aclError aclrtMemcpyBatch(void** dsts, size_t* destMaxs, void** srcs, size_t* sizes, size_t numBatches,
                          aclrtMemcpyBatchAttr* attrs, size_t* attrsIndexes, size_t numAttrs, size_t* failIndex) {
  return acl_call(__func__, [&] {
    check_not_null(failIndex, "failIndex");
    Batch{dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs, failIndex}.run_now();
  });
}

aclError aclrtMemcpyBatchV2(void** dsts, size_t* destMaxs, void** srcs, size_t* sizes, size_t numBatches,
                            aclrtMemcpyBatchAttr* attrs, size_t* attrsIndexes, size_t numAttrs) {
  size_t unused = 0;
  return acl_call(__func__, [&] {
    Batch{dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs, &unused}.run_now();
  });
}

aclError aclrtMemcpyBatchAsync(void** dsts, size_t* destMaxs, void** srcs, size_t* sizes, size_t numBatches,
                               aclrtMemcpyBatchAttr* attrs, size_t* attrsIndexes, size_t numAttrs, size_t* failIndex,
                               aclrtStream stream) {
  return acl_call(__func__, [&] {
    check_not_null(failIndex, "failIndex");
    Batch{dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs, failIndex}.submit_to(stream);
  });
}

aclError aclrtMemcpyBatchAsyncV2(void** dsts, size_t* destMaxs, void** srcs, size_t* sizes, size_t numBatches,
                                 aclrtMemcpyBatchAttr* attrs, size_t* attrsIndexes, size_t numAttrs,
                                 aclrtStream stream) {
  size_t unused = 0;
  return acl_call(__func__, [&] {
    Batch{dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs, &unused}.submit_to(stream);
  });
}
