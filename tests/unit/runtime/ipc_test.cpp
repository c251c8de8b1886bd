// Allocations that are shared between processes.
#include <atomic>
#include <csignal>
#include <cstring>
#include <utility>

#include "runtime/child_process.h"
#include "runtime/fixture.h"

namespace opapi::test {
namespace {

class Sharing : public RuntimeTest {
 protected:
  aclError share(void* pointer, size_t size, uint64_t flags = ACL_RT_IPC_MEM_EXPORT_FLAG_DISABLE_PID_VALIDATION) {
    return aclrtIpcMemGetExportKey(pointer, size, key, sizeof key, flags);
  }
  aclError import() { return aclrtIpcMemImportByKey(reinterpret_cast<void**>(&imported), key, 0); }

  char key[65] = {};
  char* imported = nullptr;
};

TEST_F(Sharing, OnlyWhatIsExportedIsSharedAndOnlyUntilItIsClosed) {
  for (const size_t size : {size_t{9}, size_t{5000}, size_t{3} << 20}) {
    char* blocks[] = {allocate(size), allocate(size), allocate(size)};
    for (char* block : blocks) std::memset(block, 'a', size);
    ASSERT_EQ(share(blocks[1] + 1, size - 1), 0);
    EXPECT_TRUE(holds_in_a_child([&] {
      blocks[0][size - 1] = blocks[2][0] = 'c';
      return import() == 0 && std::exchange(imported[size - 2], 'b') == 'a' && aclrtIpcMemClose(key) == 0 &&
             aclrtMemset(imported, 1, 0, 1) == 107000;
    }));
    ASSERT_EQ(aclrtIpcMemClose(key), 0);
    EXPECT_TRUE(holds_in_a_child([&] { return std::exchange(blocks[1][0], 'c') == 'a' && import() == 107000; }));
    EXPECT_EQ((std::string{blocks[0][size - 1], blocks[1][0], blocks[1][size - 1], blocks[2][0]}), "aaba");
  }
}

TEST_F(Sharing, AnImporterMustBeAdmitted) {
  ASSERT_EQ(share(allocate(64), 64, ACL_RT_IPC_MEM_EXPORT_FLAG_DEFAULT), 0);
  EXPECT_TRUE(holds_in_a_child([&] { return static_cast<bool>(refused(import(), 507899, "has not admitted")); }));
  const auto imports_in_time = [&] {
    for (int tries = 0; tries < 30000 && import() != 0; ++tries) usleep(1000);
    return imported != nullptr;
  };
  EXPECT_TRUE(holds_in_a_child(imports_in_time, [&](pid_t id) { EXPECT_EQ(aclrtIpcMemSetImportPid(key, &id, 1), 0); }));
  EXPECT_EQ(aclrtIpcMemClose(key), 0);
}

TEST_F(Sharing, AnImportOutlivesAKilledExporterAndItsKeyDoesNot) {
  int ends[2] = {};
  ASSERT_EQ(pipe(ends), 0);
  const auto exporter = [&] {
    if (share(std::memset(allocate(4), 'x', 4), 4) == 0 && write(ends[1], key, sizeof key) > 0) sleep(60);
    return true;
  };
  EXPECT_FALSE(holds_in_a_child(exporter, [&](pid_t id) {
    close(ends[1]);
    EXPECT_EQ(read(ends[0], key, sizeof key), sizeof key);
    EXPECT_EQ(import(), 0);
    kill(id, SIGKILL);
  }));
  close(ends[0]);
  ASSERT_NE(imported, nullptr);
  EXPECT_EQ(std::string(imported, 4), "xxxx");
  EXPECT_TRUE(refused(aclrtFree(imported), 107000, "aclrtMalloc"));
  EXPECT_EQ(aclrtIpcMemClose(key), 0);
  EXPECT_TRUE(refused(import(), 107000, "running process"));
}

// TSan cannot know that the protection of the pages orders these accesses.
#ifndef __SANITIZE_THREAD__
TEST_F(Sharing, NoWriteIsLostWhileABlockMoves) {
  constexpr size_t kWords = 1 << 17;
  constexpr size_t kStride = 512;
  auto* words = static_cast<volatile int64_t*>(std::memset(allocate(8 * kWords), 0, 8 * kWords));
  std::atomic<bool> is_done{false};
  std::atomic<int64_t> rounds{0};
  std::thread writer([&] {
    for (; !is_done; ++rounds) {
      for (size_t i = 0; i < kWords; i += kStride) words[i] = words[i] + 1;
    }
  });
  while (rounds == 0) std::this_thread::yield();
  for (int turn = 0; turn < 20; ++turn) {
    EXPECT_EQ(share(const_cast<int64_t*>(words), 8), 0);
    EXPECT_EQ(aclrtIpcMemClose(key), 0);
  }
  is_done = true;
  writer.join();
  for (size_t i = 0; i < kWords; i += kStride) ASSERT_EQ(int64_t{words[i]}, rounds);
}
#endif

TEST_F(Sharing, TheCheckerTakesExportedMemoryAsWritten) {
  set("OPAPI_CHECK", "1");
  ASSERT_EQ(restart(), 0);
  char* block = allocate(4);
  ASSERT_EQ(share(block, 4), 0);
  EXPECT_TRUE(holds_in_a_child([&] { return import() == 0 && aclrtMemset(imported, 4, 'x', 4) == 0; }));
  std::string seen(4, '-');
  EXPECT_EQ(aclrtMemcpy(seen.data(), 4, block, 4, ACL_MEMCPY_DEVICE_TO_HOST), 0);
  EXPECT_EQ(seen, "xxxx");
  EXPECT_EQ(aclrtFree(block) + aclrtIpcMemClose(key) + aclrtSynchronizeDevice(), 0) << recent_message();
}

TEST_F(Sharing, MistakesAreNamed) {
  char* block = allocate(64);
  EXPECT_TRUE(refused(share(key, 8), 107000, "device memory"));
  EXPECT_TRUE(refused(share(block, 4096), 107000, "needs 4096 bytes"));
  EXPECT_TRUE(refused(aclrtIpcMemGetExportKey(block, 8, key, 8, 0), 107000, "len"));
  for (const char* made_up : {"", "opapi-1-0-8", "some text", "opapi-ffffffffffffffff-0-8"}) {
    std::strcpy(key, made_up);
    EXPECT_TRUE(refused(import(), 107000, "key must"));
    EXPECT_TRUE(refused(aclrtIpcMemClose(key), 107000, "key must"));
  }
  ASSERT_EQ(share(block, 64) + aclrtFree(block), 0);
  EXPECT_TRUE(refused(import(), 107000, "still exports"));
  EXPECT_EQ(aclrtIpcMemClose(key), 0);
}

}  // namespace
}  // namespace opapi::test
