#include <random>
#include <utility>

#include "runtime/child_process.h"
#include "runtime/fixture.h"
#include "runtime/memory/memory.h"

namespace opapi::test {
namespace {

using runtime::find_allocation;
using runtime::MemoryKind;

constexpr size_t kPage = 2 << 20;

class VirtualMemory : public RuntimeTest {
 protected:
  // Reserves all the free memory, as ggml's pool does.
  void SetUp() override {
    RuntimeTest::SetUp();
    free_at_start = free_bytes();
    ASSERT_EQ(aclrtReserveMemAddress(reinterpret_cast<void**>(&base), free_at_start, 0, nullptr, 1), 0);
  }
  void TearDown() override {
    EXPECT_EQ(aclrtReleaseMemAddress(base), 0);
    EXPECT_EQ(find_allocation(base).kind, MemoryKind::kUnknown);
    EXPECT_EQ(free_bytes(), free_at_start);
    RuntimeTest::TearDown();
  }

  static size_t free_bytes() {
    size_t free = 0;
    size_t total = 0;
    EXPECT_EQ(aclrtGetMemInfo(ACL_HBM_MEM, &free, &total), 0);
    return free;
  }
  aclrtDrvMemHandle physical(size_t bytes) const {
    aclrtDrvMemHandle handle = nullptr;
    EXPECT_EQ(aclrtMallocPhysical(&handle, bytes, &properties, 0), 0);
    return handle;
  }

  aclrtPhysicalMemProp properties{
      ACL_MEM_HANDLE_TYPE_NONE, ACL_MEM_ALLOCATION_TYPE_PINNED, ACL_HBM_MEM_HUGE, {0, ACL_MEM_LOCATION_TYPE_DEVICE}, 0};
  char* base = nullptr;
  size_t free_at_start = 0;
};

TEST_F(VirtualMemory, AdjacentMappingsAreOneAllocation) {
  std::mt19937 random(1);
  std::vector<bool> mapped(12);
  for (int step = 0; step < 200; ++step) {
    const size_t page = random() % mapped.size();
    if (mapped[page]) {
      ASSERT_EQ(aclrtUnmapMem(base + page * kPage), 0);
    } else {
      aclrtDrvMemHandle handle = physical(kPage);
      ASSERT_EQ(aclrtMapMem(base + page * kPage, kPage, 0, handle, 0), 0);
      ASSERT_EQ(aclrtFreePhysical(handle), 0);
    }
    mapped[page].flip();

    for (size_t first = 0, end = 0; first < mapped.size(); first = end) {
      while (end < mapped.size() && mapped[end] == mapped[first]) ++end;
      const runtime::Allocation found = find_allocation(base + end * kPage - 1);
      ASSERT_EQ(found.kind, mapped[first] ? MemoryKind::kDevice : MemoryKind::kFreed);
      ASSERT_EQ(found.begin, reinterpret_cast<uintptr_t>(base + first * kPage));
      ASSERT_TRUE(!mapped[first] || found.usable == (end - first) * kPage);
    }
  }
  for (size_t page = 0; page < mapped.size(); ++page) EXPECT_EQ(aclrtUnmapMem(base + page * kPage) == 0, mapped[page]);
}

TEST_F(VirtualMemory, ContentsFollowThePhysicalMemory) {
  size_t granularity = 0;
  EXPECT_EQ(aclrtMemGetAllocationGranularity(&properties, ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED, &granularity), 0);
  EXPECT_EQ(granularity, kPage);
  aclrtDrvMemHandle handle = physical(2 * kPage);
  EXPECT_EQ(free_at_start - free_bytes(), 2 * kPage);
  ASSERT_EQ(aclrtMapMem(base, 2 * kPage, 0, handle, 0), 0);
  EXPECT_EQ(aclrtMemset(base + 2 * kPage - 3, 3, 'x', 3), 0);
  EXPECT_EQ(aclrtUnmapMem(base), 0);
  EXPECT_TRUE(refused(aclrtMemset(base, 1, 0, 1), 107000, "not mapped"));
  ASSERT_EQ(aclrtMapMem(base + kPage, 2 * kPage, 0, handle, 0), 0);
  EXPECT_EQ(std::string(base + 3 * kPage - 3, 3), "xxx");
  EXPECT_EQ(aclrtUnmapMem(base + kPage), 0);
  EXPECT_EQ(aclrtFreePhysical(handle), 0);
}

TEST_F(VirtualMemory, OneHandleMayBeAtTwoAddressesAndNeedsAccessAtEach) {
  aclrtDrvMemHandle handle = physical(kPage);
  ASSERT_EQ(aclrtMapMem(base, kPage, 0, handle, 0) + aclrtMemset(base, 2, 'x', 2), 0);
  ASSERT_EQ(aclrtMemMapNoAccess(base + kPage, kPage, 0, handle, 0) + aclrtFreePhysical(handle), 0);
  EXPECT_EQ(aclrtMemset(base + kPage, 1, 'y', 1), 107000);
  aclrtMemAccessDesc access{ACL_RT_MEM_ACCESS_FLAGS_READWRITE, properties.location};
  EXPECT_TRUE(refused(aclrtMemSetAccess(base + kPage, 64, &access, 1), 107000, "whole mappings"));
  ASSERT_EQ(aclrtMemSetAccess(base + kPage, kPage, &access, 1) + aclrtMemset(base + kPage, 1, 'y', 1), 0);
  EXPECT_EQ(std::string(base, 2) + std::string(base + kPage, 2), "yxyx");

  uint64_t flags = 0;
  void* start = nullptr;
  size_t size = 0;
  uint32_t matches = 0;
  aclrtPhysicalMemProp found{};
  ASSERT_EQ(aclrtMemGetAccess(base + kPage, &access.location, &flags), 0);
  EXPECT_EQ(flags, ACL_RT_MEM_ACCESS_FLAGS_READWRITE);
  ASSERT_EQ(aclrtMemGetAddressRange(base + kPage + 9, &start, &size), 0);
  EXPECT_TRUE(start == base + kPage && size == kPage);
  for (const uint32_t type : {ACL_RT_MEM_TYPE_DEV, ACL_RT_MEM_TYPE_RSVD}) {
    ASSERT_EQ(aclrtCheckMemType(&start, 1, type, &matches, 0), 0);
    EXPECT_EQ(matches, type == ACL_RT_MEM_TYPE_RSVD ? 1 : 0);
  }
  ASSERT_EQ(aclrtMemRetainAllocationHandle(base, &handle) + aclrtUnmapMem(base) + aclrtUnmapMem(base + kPage), 0);
  ASSERT_EQ(aclrtMemGetAllocationPropertiesFromHandle(handle, &found), 0);
  EXPECT_EQ(found.memAttr, ACL_HBM_MEM_HUGE);
  EXPECT_EQ(free_at_start - free_bytes(), kPage);
  EXPECT_EQ(aclrtFreePhysical(handle), 0);
}

TEST_F(VirtualMemory, AnotherProcessMapsWhatWasExported) {
  for (const bool is_mapped : {true, false}) {
    aclrtDrvMemHandle handle = physical(kPage);
    ASSERT_EQ(aclrtMapMem(base, kPage, 0, handle, 0) + aclrtMemset(base + 5, 2, 'x', 2), 0);
    ASSERT_EQ(is_mapped ? 0 : aclrtUnmapMem(base), 0);
    uint64_t token = 0;
    ASSERT_EQ(aclrtMemExportToShareableHandle(handle, ACL_MEM_HANDLE_TYPE_NONE, 1, &token), 0);
    EXPECT_TRUE(refused(aclrtMemExportToShareableHandle(handle, ACL_MEM_HANDLE_TYPE_NONE, 1, &token), 107000, "once"));
    aclrtDrvMemHandle imported = nullptr;
    EXPECT_TRUE(refused(aclrtMemImportFromShareableHandle(token, 0, &imported), 107000, "another process"));
    EXPECT_TRUE(holds_in_a_child([&] {
      void* place = nullptr;
      return aclrtMemImportFromShareableHandle(token, 1, &imported) == 0 &&
             aclrtReserveMemAddress(&place, kPage, 0, nullptr, 0) == 0 &&
             aclrtMapMem(place, kPage, 0, imported, 0) == 0 && std::exchange(static_cast<char*>(place)[5], 'y') == 'x';
    }));
    ASSERT_EQ(is_mapped ? 0 : aclrtMapMem(base, kPage, 0, handle, 0), 0);
    EXPECT_EQ(std::string(base + 5, 2), "yx");
    ASSERT_EQ(aclrtUnmapMem(base) + aclrtFreePhysical(handle), 0);
    EXPECT_TRUE(holds_in_a_child([&] { return aclrtMemImportFromShareableHandle(token, 0, &imported) == 107000; }));
  }
}

TEST_F(VirtualMemory, MistakesAreNamed) {
  aclrtDrvMemHandle first = physical(kPage);
  aclrtDrvMemHandle second = physical(2 * kPage);
  ASSERT_EQ(aclrtMapMem(base + kPage, kPage, 0, first, 0), 0);
  EXPECT_TRUE(refused(aclrtMapMem(base, 2 * kPage, 0, second, 0), 107000, "already mapped"));
  EXPECT_TRUE(refused(aclrtMapMem(base, kPage, 0, second, 0), 107000, "size must be the handle's"));
  EXPECT_TRUE(refused(aclrtMapMem(base + 64, 2 * kPage, 0, second, 0), 107008, "multiple"));
  EXPECT_TRUE(refused(aclrtMapMem(base - kPage, 2 * kPage, 0, second, 0), 107000, "aclrtReserveMemAddress"));
  EXPECT_TRUE(refused(aclrtMemset(base + 2 * kPage - 1, 2, 0, 2), 107000, "needs 2 bytes"));
  EXPECT_TRUE(refused(aclrtFree(base + kPage), 107000, "aclrtMalloc"));
  EXPECT_TRUE(refused(aclrtReleaseMemAddress(base), 107000, "aclrtUnmapMem"));
  EXPECT_TRUE(refused(aclrtMallocPhysical(&first, SIZE_MAX, &properties, 0), 207001, "bytes free"));
  EXPECT_EQ(aclrtUnmapMem(base + kPage), 0);
  EXPECT_EQ(aclrtFreePhysical(first), 0);
  EXPECT_EQ(aclrtFreePhysical(second), 0);
  EXPECT_TRUE(refused(aclrtFreePhysical(first), 107017, "already freed"));
}

}  // namespace
}  // namespace opapi::test
