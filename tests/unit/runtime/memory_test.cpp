// Allocation, copies and fills.
#include "runtime/memory/memory.h"

#include <cstring>
#include <numeric>
#include <random>
#include <set>
#include <utility>

#include "runtime/fixture.h"

namespace opapi::test {
namespace {

using runtime::find_allocation;
using runtime::MemoryKind;
using Memory = RuntimeTest;
using Copies = RuntimeTest;

constexpr auto kPolicy = ACL_MEM_MALLOC_HUGE_FIRST;

TEST_F(Memory, IsAlignedAndPaddedAsOnTheChip) {
  for (const auto& [size, usable] :
       {std::pair<size_t, size_t>{1, 64}, {32, 64}, {33, 96}, {4096, 4128}, {3 << 20, (3 << 20) + 32}}) {
    char* memory = allocate(size);
    std::memset(memory, 1, usable);
    const runtime::Allocation found = find_allocation(memory + usable - 1);
    EXPECT_EQ(found.begin, reinterpret_cast<uintptr_t>(memory));
    EXPECT_EQ(found.begin % 128, 0);
    EXPECT_EQ(found.requested, size);
    EXPECT_EQ(found.usable, usable);
    EXPECT_EQ(found.kind, MemoryKind::kDevice);
    EXPECT_NE(find_allocation(memory + usable).begin, found.begin);
  }
  void* exact = nullptr;
  ASSERT_EQ(aclrtMallocAlign32(&exact, 33, kPolicy), 0);
  EXPECT_EQ(find_allocation(exact).usable, 64);
  EXPECT_EQ(aclrtFree(exact), 0);
  set("OPAPI_SOC", "Ascend950");
  ASSERT_EQ(restart(), 0);
  EXPECT_EQ(find_allocation(allocate(33)).usable, 64);
}

TEST_F(Memory, MistakesAreNamed) {
  void* pointer = nullptr;
  EXPECT_TRUE(refused(aclrtMalloc(&pointer, 0, kPolicy), 100000, "size"));
  EXPECT_TRUE(refused(aclrtMalloc(nullptr, 1, kPolicy), 100000, "devPtr"));
  EXPECT_TRUE(refused(aclrtMalloc(&pointer, SIZE_MAX / 2, kPolicy), 207001, "bytes free"));
  EXPECT_TRUE(refused(aclrtMalloc(&pointer, SIZE_MAX, kPolicy), 100000, "overflow"));
  EXPECT_TRUE(refused(aclrtMallocHost(&pointer, SIZE_MAX), 207001, "size"));
  on_another_thread([&] { EXPECT_TRUE(refused(aclrtMallocHost(&pointer, 8), 107002, "no context")); });
  EXPECT_EQ(pointer, nullptr);
  char* memory = allocate(100);
  EXPECT_TRUE(refused(aclrtFree(&pointer), 107000, "must come from aclrtMalloc"));
  EXPECT_TRUE(refused(aclrtFree(memory + 8), 107000, "8 bytes into"));
  EXPECT_TRUE(refused(aclrtFreeHost(memory), 107000, "comes from aclrtMalloc"));
  EXPECT_EQ(aclrtFree(memory), 0);
  EXPECT_TRUE(refused(aclrtFree(memory), 107000, "already freed"));
}

TEST_F(Memory, AFreedBlockIsKnownAfterLaterAllocations) {
  for (const size_t size : {size_t{24}, size_t{600} << 20}) {
    char* memory = allocate(size);
    const uint64_t epoch = runtime::memory_epoch();
    ASSERT_EQ(aclrtFree(memory), 0);
    EXPECT_NE(runtime::memory_epoch(), epoch);
    allocate(size);
    EXPECT_EQ(find_allocation(memory + 3).kind, MemoryKind::kFreed);
  }
}

TEST_F(Memory, AWorkspaceAroundEveryCallReusesAFewBlocks) {
  for (const size_t size : {100, 50000, 8 << 20}) {
    std::set<void*> seen;
    for (int i = 0; i < 10000; ++i) {
      void* workspace = nullptr;
      ASSERT_EQ(aclrtMalloc(&workspace, size, kPolicy), 0);
      ASSERT_EQ(aclrtFree(workspace), 0);
      seen.insert(workspace);
    }
    EXPECT_LT(seen.size(), 200);
  }
}

TEST_F(Memory, ThreadsSeeTheirOwnAllocationsWhileOthersChurn) {
  std::vector<std::thread> threads;
  for (const int seed : {1, 2, 3}) {
    threads.emplace_back([seed] {
      aclrtSetDevice(seed % 2);
      std::mt19937 random(seed);
      for (int round = 0; round < 3; ++round) {
        std::vector<std::pair<void*, size_t>> blocks(3000);
        for (auto& [pointer, size] : blocks) {
          size = 1 + random() % (size_t{2} << random() % 16);
          ASSERT_EQ(aclrtMalloc(&pointer, size, kPolicy), 0);
        }
        for (const auto& [pointer, size] : blocks) {
          const runtime::Allocation found = find_allocation(static_cast<char*>(pointer) + random() % size);
          ASSERT_TRUE(found.kind == MemoryKind::kDevice && found.requested == size && found.device == seed % 2);
          ASSERT_EQ(aclrtFree(pointer), 0);
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(Memory, InfoAndAttributesFollowAllocations) {
  size_t before = 0;
  size_t after = 0;
  size_t total = 0;
  ASSERT_EQ(aclrtSetDevice(1), 0);
  ASSERT_EQ(aclrtGetMemInfo(ACL_HBM_MEM, &before, &total), 0);
  char* memory = allocate(1024);
  ASSERT_EQ(aclrtGetMemInfo(ACL_HBM_MEM, &after, &total), 0);
  EXPECT_EQ(total, size_t{64} << 30);
  EXPECT_EQ(before - after, 1024 + 32);

  void* pinned = nullptr;
  ASSERT_EQ(aclrtMallocHost(&pinned, 8), 0);
  aclrtPtrAttributes attributes{};
  for (const auto& [pointer, type] : {std::pair{pinned, ACL_MEM_LOCATION_TYPE_HOST},
                                      {&total, ACL_MEM_LOCATION_TYPE_UNREGISTERED},
                                      {memory + 5, ACL_MEM_LOCATION_TYPE_DEVICE}}) {
    EXPECT_EQ(aclrtPointerGetAttributes(pointer, &attributes), 0);
    EXPECT_EQ(attributes.location.type, type);
  }
  EXPECT_EQ(attributes.location.id, 1);
  EXPECT_EQ(aclrtFreeHost(pinned), 0);
}

TEST_F(Copies, RowsOfAnySizeMatchAPlainLoop) {
  std::mt19937 random(1);
  for (int round = 0; round < 24; ++round) {
    const size_t width = 1 + random() % (round % 2 == 0 ? 40 : 40000);
    const size_t height = 1 + random() % 30;
    const size_t from_pitch = width + random() % 2;
    const size_t to_pitch = width + random() % 2 * 7;
    std::string source(from_pitch * height, 0);
    for (size_t i = 0; i < source.size(); ++i) source[i] = static_cast<char>(i % 251);
    std::string expected(to_pitch * height, '-');
    for (size_t row = 0; row < height; ++row) expected.replace(row * to_pitch, width, source, row * from_pitch, width);

    char* device = allocate(expected.size());
    std::string actual(expected.size(), 0);
    EXPECT_EQ(aclrtMemsetAsync(device, actual.size(), '-', actual.size(), stream), 0);
    EXPECT_EQ(aclrtMemcpy2dAsync(device, to_pitch, source.data(), from_pitch, width, height, ACL_MEMCPY_HOST_TO_DEVICE,
                                 stream),
              0);
    EXPECT_EQ(aclrtSynchronizeStream(stream), 0);
    EXPECT_EQ(aclrtMemcpy(actual.data(), actual.size(), device, actual.size(), ACL_MEMCPY_DEVICE_TO_HOST), 0);
    EXPECT_TRUE(actual == expected) << width << " x " << height;
  }
}

TEST_F(Copies, MayOverlapOrCrossDevices) {
  constexpr size_t kBytes = 1 << 20;
  char* first = allocate(kBytes + 1);
  for (size_t i = 0; i < kBytes; ++i) first[i] = static_cast<char>(i % 251);
  const std::string expected(first, kBytes);
  EXPECT_EQ(aclrtMemcpy(first + 1, kBytes, first, kBytes, ACL_MEMCPY_DEVICE_TO_DEVICE), 0);

  // torch_npu counts on an asynchronous copy even where it could not enable access.
  ASSERT_EQ(aclrtSetDevice(1), 0);
  char* second = allocate(kBytes);
  EXPECT_EQ(aclrtMemcpyAsync(second, kBytes, first + 1, kBytes, ACL_MEMCPY_DEVICE_TO_DEVICE, nullptr), 0);
  EXPECT_EQ(aclrtSynchronizeDevice(), 0);
  EXPECT_TRUE(std::string(second, kBytes) == expected);
}

TEST_F(Copies, BadOnesWriteNothing) {
  constexpr auto kIn = ACL_MEMCPY_HOST_TO_DEVICE;
  char host[256] = {};
  char* device = allocate(16);
  char* freed = allocate(16);
  ASSERT_EQ(aclrtMemset(device, 16, 'x', 16) + aclrtFree(freed), 0);
  EXPECT_EQ(aclrtMemcpy(nullptr, 0, nullptr, 0, kIn), 0);
  EXPECT_TRUE(refused(aclrtMemcpy(device, 16, nullptr, 4, kIn), 100000, "src must not be null"));
  EXPECT_TRUE(refused(aclrtMemcpy(device, 4, host, 8, kIn), 107000, "destMax"));
  EXPECT_TRUE(
      refused(aclrtMemcpy(device, 256, host, 256, kIn), 107000, "256 bytes at offset 0 of an allocation of 16"));
  EXPECT_TRUE(refused(aclrtMemcpy(device, 16, freed, 16, ACL_MEMCPY_DEVICE_TO_DEVICE), 107000, "freed"));
  EXPECT_TRUE(refused(aclrtMemcpy(host, 16, host + 16, 16, kIn), 107000, "dst must be device memory"));
  EXPECT_TRUE(refused(aclrtMemcpy(device, 16, host, 16, static_cast<aclrtMemcpyKind>(99)), 100000, "kind"));
  EXPECT_TRUE(refused(aclrtMemcpy2d(device, 8, host, 2, 4, 2, kIn), 100000, "spitch"));
  EXPECT_TRUE(refused(aclrtMemcpy2d(device, SIZE_MAX / 4, host, 8, 4, 9, kIn), 107000, "overflows"));
  EXPECT_TRUE(refused(aclrtMemcpy2d(device, 2, host, 8, 4, 2, kIn), 100000, "dpitch"));
  EXPECT_TRUE(refused(aclrtMemcpy2d(device, 8, host, 8, 4, (5 << 20) + 1, kIn), 107000, "height"));
  EXPECT_TRUE(refused(aclrtMemcpy(device, 16, host, 16, ACL_MEMCPY_INNER_DEVICE_TO_DEVICE), 100000, "kind"));
  EXPECT_TRUE(
      refused(aclrtMemcpyAsync(device, 16, host, 16, ACL_MEMCPY_DEVICE_TO_HOST, stream), 107000, "HOST_TO_DEVICE"));
  EXPECT_TRUE(refused(aclrtMemsetD32(device + 2, 8, 0, 2), 100000, "multiple of 4"));
  EXPECT_TRUE(refused(aclrtMemsetD32(device, 16, 0, (SIZE_MAX >> 2) + 2), 100000, "memSize"));
  EXPECT_TRUE(refused(aclrtMemset(device, 4, 0, 8), 107000, "maxCount"));
  EXPECT_TRUE(refused(aclrtMemset(device + 8, 64, 0, 64), 107000, "at offset 8"));
  EXPECT_TRUE(refused(aclrtMemset(host, 4, 1, 4), 107000, "host pointer"));
  EXPECT_EQ(std::string(device, 16), std::string(16, 'x'));
}

TEST_F(Memory, AFreshBlockHoldsNothingOfTheProgramsHeap) {
  constexpr size_t kBytes = 100000;
  std::vector<std::string>(8, std::string(kBytes, 'x')).clear();
  const char* memory = allocate(kBytes);
  EXPECT_EQ(std::string(memory, kBytes), std::string(kBytes, '\0'));
}

TEST_F(Memory, BlocksThatLeftTheCacheComeBackAsZerosOnPagesOfTheirOwn) {
  for (const size_t size : {size_t{40}, size_t{70000}}) {
    std::vector<char*> blocks(4200);
    for (const char mark : {'a', 'b'}) {
      std::set<uintptr_t> pages;
      int zeros = 0;
      for (char*& block : blocks) {
        ASSERT_EQ(aclrtMalloc(reinterpret_cast<void**>(&block), size, kPolicy), 0);
        zeros += std::exchange(block[size - 1], mark) == 0 ? 1 : 0;
        ASSERT_TRUE(pages.insert(reinterpret_cast<uintptr_t>(block) / getpagesize()).second);
      }
      EXPECT_GE(zeros, 4200 - 4096);
      for (char* block : blocks) ASSERT_EQ(aclrtFree(block), 0);
    }
  }
}

TEST_F(Memory, AnyPolicyWillDoAndAConfigurationPicksTheDevice) {
  void* pointer = nullptr;
  for (const int policy : {9, 0x2000}) {
    ASSERT_EQ(aclrtMalloc(&pointer, 8, static_cast<aclrtMemMallocPolicy>(policy)), 0);
    EXPECT_EQ(aclrtFree(pointer), 0);
  }
  aclrtMallocAttribute attribute{ACL_RT_MEM_ATTR_DEVICE_ID, {.deviceId = 1}};
  aclrtMallocConfig config{&attribute, 1};
  ASSERT_EQ(aclrtMallocWithCfg(&pointer, 33, kPolicy, &config), 0);
  EXPECT_EQ(find_allocation(pointer).device, 1);
  EXPECT_EQ(find_allocation(pointer).usable, 64);
  launch_fault(stream, "before the free");
  EXPECT_TRUE(refused(aclrtFreeWithDevSync(pointer), 507035, "before the free"));
  EXPECT_EQ(aclrtFree(pointer), 0);
  attribute.value.deviceId = 2;
  EXPECT_TRUE(refused(aclrtMallocWithCfg(&pointer, 8, kPolicy, &config), 107001, "cfg"));
}

TEST_F(Memory, AKindThatTheChipLacksHasNoBytes) {
  size_t free = 1;
  size_t total = 1;
  ASSERT_EQ(aclrtGetMemInfo(ACL_DDR_MEM, &free, &total), 0);
  EXPECT_EQ(free + total, 0);
  EXPECT_TRUE(refused(aclrtGetMemInfo(static_cast<aclrtMemAttr>(18), &free, &total), 107016, "attr"));
  set("OPAPI_SOC", "Ascend310P3");
  ASSERT_EQ(restart(), 0);
  for (const aclrtMemAttr kind : {ACL_DDR_MEM, ACL_HBM_MEM}) {
    ASSERT_EQ(aclrtGetMemInfo(kind, &free, &total), 0);
    EXPECT_EQ(total, size_t{22888} << 20);
  }
}

TEST_F(Memory, TheCheckerWarnsOfAFreeAfterTheReset) {
  set("OPAPI_CHECK", "1");
  ASSERT_EQ(restart() + aclrtSetDevice(1), 0);
  char* memory = allocate(1024);
  ASSERT_EQ(aclrtResetDeviceForce(1) + aclrtSetDevice(1), 0);
  EXPECT_EQ(aclrtFree(allocate(1024)), 0);
  EXPECT_EQ(recent_message(), "");
  EXPECT_TRUE(refused(aclrtFree(memory), 0, "after the reset of device 1"));
}

TEST_F(Memory, TheProgramsOwnIsPinnedOrMappedUntilItIsUnregistered) {
  alignas(4096) static char own[8192];
  void* seen = nullptr;
  EXPECT_TRUE(refused(aclrtHostRegisterV2(own + 8, 80, ACL_HOST_REG_MAPPED), 107000, "4096"));
  EXPECT_TRUE(refused(aclrtHostRegisterV2(own, 80, 0), 107000, "flag"));
  EXPECT_TRUE(refused(aclrtHostRegisterV2(allocate(80), 80, ACL_HOST_REG_PINNED), 107000, "host memory"));
  ASSERT_EQ(aclrtHostRegisterV2(own + 8, 80, ACL_HOST_REG_PINNED), 0);
  EXPECT_EQ(find_allocation(own + 87).kind, MemoryKind::kPinnedHost);
  EXPECT_TRUE(refused(aclrtHostRegisterV2(own, 9, ACL_HOST_REG_PINNED), 507910, "already"));
  EXPECT_TRUE(refused(aclrtHostGetDevicePointer(own + 8, &seen, 0), 107000, "mapped"));
  EXPECT_TRUE(refused(aclrtFreeHost(own + 8), 107000, "aclrtMallocHost"));
  ASSERT_EQ(aclrtHostRegister(own + 4096, 4096, ACL_HOST_REGISTER_MAPPED, &seen), 0);
  EXPECT_TRUE(runtime::device_reaches(find_allocation(seen).kind));
  EXPECT_EQ(aclrtHostUnregister(own + 8) + aclrtHostUnregister(own + 4096), 0);
  EXPECT_EQ(find_allocation(own + 8).kind, MemoryKind::kUnknown);
  EXPECT_TRUE(refused(aclrtHostUnregister(own + 8), 507911, "registered"));

  char* pinned = nullptr;
  ASSERT_EQ(aclrtMallocHostWithCfg(reinterpret_cast<void**>(&pinned), 256, nullptr), 0);
  ASSERT_EQ(aclrtHostRegisterV2(pinned + 128, 128, ACL_HOST_REG_MAPPED), 0);
  EXPECT_EQ(aclrtHostGetDevicePointer(pinned + 130, &seen, 0), 0);
  EXPECT_TRUE(seen == pinned + 130 && runtime::device_reaches(find_allocation(seen).kind));
  EXPECT_EQ(aclrtFreeHostWithDevSync(pinned), 0);
  EXPECT_TRUE(refused(aclrtHostUnregister(pinned + 128), 507911, "registered"));
}

TEST_F(Memory, ARegisteredAllocatorIsACopyOfItsDescription) {
  const aclrtAllocatorAllocFunc take = [](aclrtAllocator object, size_t) { return object; };
  aclrtAllocatorDesc description = aclrtAllocatorCreateDesc();
  ASSERT_EQ(aclrtAllocatorSetObjToDesc(description, this) + aclrtAllocatorSetAllocFuncToDesc(description, take), 0);
  EXPECT_TRUE(refused(aclrtAllocatorRegister(stream, description), 100000, "functions"));
  ASSERT_EQ(aclrtAllocatorSetFreeFuncToDesc(description, [](void*, void*) {}), 0);
  ASSERT_EQ(aclrtAllocatorSetGetAddrFromBlockFuncToDesc(description, [](void* block) { return block; }), 0);
  ASSERT_EQ(aclrtAllocatorRegister(stream, description), 0);
  ASSERT_EQ(aclrtAllocatorDestroyDesc(description), 0);
  void* object = nullptr;
  aclrtAllocatorAllocFunc found = nullptr;
  ASSERT_EQ(aclrtAllocatorGetByStream(stream, &description, &object, &found, nullptr, nullptr, nullptr), 0);
  EXPECT_TRUE(object == this && found == take);
  EXPECT_EQ(aclrtAllocatorUnregister(stream) + aclrtAllocatorUnregister(stream), 0);
  EXPECT_EQ(aclrtAllocatorGetByStream(stream, &description, nullptr, nullptr, nullptr, nullptr, nullptr), 100000);
}

TEST_F(Memory, APoolGivesAStreamWhatThatStreamGaveBack) {
  constexpr size_t kUnit = 2 << 20;
  set("OPAPI_CHECK", "1");
  ASSERT_EQ(restart(), 0);
  aclrtMemPool pool = nullptr;
  const aclrtMemPoolProps properties{.location = {0, ACL_MEM_LOCATION_TYPE_DEVICE}, .maxSize = 2 * kUnit};
  ASSERT_EQ(aclrtMemPoolCreate(&pool, &properties), 0);
  const auto figure = [&](aclrtMemPoolAttr which) {
    uint64_t value = 1;
    EXPECT_EQ(aclrtMemPoolGetAttr(pool, which, &value), 0);
    return value;
  };
  aclrtStream other = nullptr;
  ASSERT_EQ(aclrtCreateStream(&other), 0);
  void* blocks[4] = {};
  ASSERT_EQ(aclrtMemPoolMallocAsync(&blocks[0], 100, pool, stream), 0);
  ASSERT_EQ(aclrtMemsetAsync(blocks[0], 100, 1, 100, stream) + aclrtMemPoolFreeAsync(blocks[0], stream), 0);
  EXPECT_TRUE(refused(aclrtMemPoolFreeAsync(blocks[0], stream), 107000, "already freed"));
  ASSERT_EQ(aclrtMemPoolMallocAsync(&blocks[1], 100, pool, other), 0);
  ASSERT_EQ(aclrtMemPoolMallocAsync(&blocks[2], kUnit, pool, stream), 0);
  EXPECT_TRUE(blocks[1] != blocks[0] && blocks[2] == blocks[0]);
  EXPECT_TRUE(refused(aclrtMemPoolMallocAsync(&blocks[3], 1, pool, stream), 207001, "pool has left"));

  uint64_t threshold = kUnit;
  ASSERT_EQ(aclrtMemPoolSetAttr(pool, ACL_RT_MEM_POOL_ATTR_RELEASE_THRESHOLD, &threshold), 0);
  EXPECT_EQ(aclrtMemPoolSetAttr(pool, ACL_RT_MEM_POOL_ATTR_USED_MEM_CURRENT, &threshold), 107000);
  ASSERT_EQ(aclrtMemPoolFreeAsync(blocks[1], other) + aclrtMemPoolFreeAsync(blocks[2], stream), 0);
  EXPECT_EQ(aclrtSynchronizeDevice(), 0);
  EXPECT_EQ(figure(ACL_RT_MEM_POOL_ATTR_USED_MEM_CURRENT), 0);
  EXPECT_EQ(figure(ACL_RT_MEM_POOL_ATTR_USED_MEM_HIGH), 2 * kUnit);
  EXPECT_EQ(figure(ACL_RT_MEM_POOL_ATTR_RESERVED_MEM_CURRENT), kUnit);
  EXPECT_EQ(aclrtMemPoolTrimTo(pool, 0), 0);
  EXPECT_EQ(figure(ACL_RT_MEM_POOL_ATTR_RESERVED_MEM_CURRENT), 0);
  EXPECT_EQ(find_allocation(blocks[0]).kind, MemoryKind::kFreed);
  EXPECT_EQ(aclrtSynchronizeDevice() + aclrtMemPoolDestroy(pool) + aclrtDestroyStream(other), 0);
}

TEST_F(Copies, WholePagesOfPinnedMemoryStartOnAPage) {
  for (int round = 0; round < 300; ++round) {
    const size_t bytes = static_cast<size_t>(getpagesize()) << (round % 3 * 5);
    void* memory = nullptr;
    ASSERT_EQ(aclrtMalloc(&memory, bytes - 32, ACL_MEM_MALLOC_HUGE_FIRST),
              0);  // Leaves a staggered block of this size.
    ASSERT_EQ(aclrtFree(memory), 0);
    ASSERT_EQ(aclrtMallocHost(&memory, bytes), 0);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % getpagesize(), 0);
    ASSERT_EQ(aclrtFreeHost(memory), 0);
  }
}

TEST_F(Copies, OnlyTheBlockingPlainOneStaysOnTheHost) {
  char* pinned = nullptr;
  ASSERT_EQ(aclrtMallocHost(reinterpret_cast<void**>(&pinned), 8), 0);
  std::copy_n("abcd----", 8, pinned);
  for (const aclrtMemcpyKind kind : {ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEFAULT}) {
    EXPECT_TRUE(refused(aclrtMemcpyAsync(pinned + 4, 4, pinned, 4, kind, stream), 207000, "host pointers"));
  }
  EXPECT_TRUE(refused(aclrtMemcpy2d(pinned + 4, 2, pinned, 2, 2, 2, ACL_MEMCPY_HOST_TO_HOST), 100000, "kind"));
  EXPECT_EQ(aclrtMemcpy2dAsync(pinned + 4, 2, pinned, 2, 2, 2, ACL_MEMCPY_HOST_TO_HOST, stream), 100000);
  EXPECT_EQ(std::string(pinned, 8), "abcd----");
  EXPECT_EQ(aclrtMemcpy(pinned + 4, 4, pinned, 4, ACL_MEMCPY_HOST_TO_DEVICE), 0);
  EXPECT_EQ(std::string(pinned, 8), "abcdabcd");
  EXPECT_EQ(aclrtFreeHost(pinned), 0);
  char* device = allocate(8);
  EXPECT_TRUE(refused(aclrtMemcpy2d(device + 4, 2, device, 2, 2, 2, ACL_MEMCPY_DEVICE_TO_DEVICE), 207000, "Async"));
}

TEST_F(Copies, ABlockingOneBetweenDevicesNeedsPeerAccess) {
  char* first = allocate(4);
  ASSERT_EQ(aclrtMemsetD32(first, 4, 0x64636261, 1) + aclrtSetDevice(1), 0);
  char* second = allocate(4);
  int32_t answer = 0;
  EXPECT_TRUE(refused(aclrtDeviceEnablePeerAccess(1, 0), 100000, "another device"));
  EXPECT_EQ(aclrtDeviceCanAccessPeer(&answer, 1, 1), 100000);
  EXPECT_EQ(aclrtDeviceEnablePeerAccess(2, 0), 107001);
  EXPECT_EQ(aclrtDeviceEnablePeerAccess(0, 1), 200006);
  EXPECT_TRUE(refused(aclrtMemcpy(second, 4, first, 4, ACL_MEMCPY_DEVICE_TO_DEVICE), 507899, "EnablePeerAccess"));
  EXPECT_EQ(aclrtDeviceEnablePeerAccess(0, 0) + aclrtDeviceEnablePeerAccess(0, 0), 0);
  EXPECT_EQ(aclrtDevicePeerAccessStatus(1, 0, &answer), 0);
  EXPECT_EQ(answer, 1);
  EXPECT_EQ(aclrtMemcpy(second, 4, first, 4, ACL_MEMCPY_DEVICE_TO_DEVICE), 0);
  EXPECT_EQ(std::string(second, 4), "abcd");
  EXPECT_EQ(aclrtDeviceDisablePeerAccess(0), 0);
  EXPECT_EQ(aclrtMemcpy(second, 4, first, 4, ACL_MEMCPY_DEVICE_TO_DEVICE), 507899);
}

TEST_F(Copies, ABatchIsCheckedWholeAndABlockingOneHasAtMost4096) {
  constexpr size_t kCount = 4097;
  std::vector<int64_t> host(4 * kCount);
  std::iota(host.begin(), host.end(), 1);
  auto* device = reinterpret_cast<int64_t*>(allocate(32 * kCount));
  ASSERT_EQ(aclrtMemset(device, 32 * kCount, 0, 32 * kCount), 0);
  std::vector<void*> to;
  std::vector<void*> from;
  for (size_t i = 0; i < kCount; ++i) {
    to.push_back(device + 4 * i);
    from.push_back(&host[4 * i]);
  }
  std::vector<size_t> sizes(kCount, 32);
  const aclrtMemcpyBatchAttr upload{{0, ACL_MEM_LOCATION_TYPE_DEVICE}, {0, ACL_MEM_LOCATION_TYPE_HOST}};
  aclrtMemcpyBatchAttr attributes[] = {upload, {upload.srcLoc, upload.dstLoc}};
  size_t starts[] = {0, 7};
  size_t failed = 0;
  const auto copy = [&](size_t count, size_t groups) {
    return aclrtMemcpyBatch(to.data(), sizes.data(), from.data(), sizes.data(), count, attributes, starts, groups,
                            &failed);
  };
  EXPECT_TRUE(refused(copy(kCount, 1), 107000, "at most 4096"));
  EXPECT_EQ(failed, SIZE_MAX);
  EXPECT_TRUE(refused(copy(9, 2), 107000, "copy 7: dstLoc must name device 0"));
  EXPECT_EQ(failed, 7);
  EXPECT_TRUE(refused(copy(7, 2), 107000, "attrsIndexes"));
  EXPECT_EQ(device[0], 0);
  EXPECT_EQ(copy(kCount - 1, 1), 0);
  EXPECT_TRUE(std::equal(host.begin(), host.end() - 4, device) && device[host.size() - 4] == 0);
  EXPECT_EQ(
      aclrtMemcpyBatchAsyncV2(&to.back(), sizes.data(), &from.back(), sizes.data(), 1, attributes, starts, 1, stream),
      0);
  EXPECT_EQ(device[host.size() - 1], host.back());
}

TEST_F(Copies, ReductionsAndFillsOfWordsMatchAPlainLoop) {
  set("OPAPI_SOC", "Ascend950");
  ASSERT_EQ(restart(), 0);
  std::mt19937 random(1);
  const auto compare = [&]<class T>(T, aclDataType type) {
    const size_t count = 1 + random() % 40000;
    auto* dst = reinterpret_cast<T*>(allocate(count * sizeof(T)));
    auto* src = reinterpret_cast<T*>(allocate(count * sizeof(T)));
    for (const aclrtReduceKind kind :
         {ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_RT_MEMCPY_SDMA_AUTOMATIC_MAX, ACL_RT_MEMCPY_SDMA_AUTOMATIC_MIN}) {
      std::vector<T> expected(count);
      for (size_t i = 0; i < count; ++i) {
        const T a = dst[i] = static_cast<T>(static_cast<int>(random() % 100) - 50);
        const T b = src[i] = static_cast<T>(static_cast<int>(random() % 100) - 50);
        expected[i] = kind == ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM   ? static_cast<T>(a + b)
                      : kind == ACL_RT_MEMCPY_SDMA_AUTOMATIC_MAX ? std::max(a, b)
                                                                 : std::min(a, b);
      }
      ASSERT_EQ(aclrtReduceAsync(dst, src, count * sizeof(T), kind, type, stream, nullptr), 0);
      ASSERT_EQ(aclrtSynchronizeStream(stream), 0);
      EXPECT_TRUE(std::equal(expected.begin(), expected.end(), dst)) << type << " " << kind;
    }
  };
  compare(float{}, ACL_FLOAT);
  compare(int8_t{}, ACL_INT8);
  compare(int16_t{}, ACL_INT16);
  compare(uint32_t{}, ACL_UINT32);

  constexpr size_t kWords = 100001;
  auto* words = reinterpret_cast<uint32_t*>(allocate(4 * kWords + 4));
  words[kWords] = 0;
  ASSERT_EQ(aclrtMemsetD32Async(words, 4 * kWords, 0xFFC00001, kWords, stream) + aclrtSynchronizeStream(stream), 0);
  EXPECT_EQ(std::count(words, words + kWords + 1, 0xFFC00001), kWords);
  EXPECT_EQ(aclrtReduceAsync(words, words, 8, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_DOUBLE, stream, nullptr), 100000);
  EXPECT_EQ(aclrtReduceAsync(words, words, 8, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_UINT8, stream, nullptr), 207000);
  EXPECT_EQ(aclrtCmoAsync(words, 8, ACL_RT_CMO_TYPE_PREFETCH, stream) + aclrtMemFlush(words, 8), 0);
  EXPECT_TRUE(refused(aclrtCmoAsync(words, 8 * kWords, ACL_RT_CMO_TYPE_PREFETCH, stream), 107000, "src needs"));
}

}  // namespace
}  // namespace opapi::test
