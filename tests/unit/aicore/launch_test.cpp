#include <atomic>
#include <numeric>
#include <set>

#include "aicore/on_core.h"
#include "runtime/thread_pool.h"

namespace opapi::test {
namespace {

using aicore::CoreKind;
using aicore::launch;
using aicore::launch_mixed;

TEST(Launch, RunsEachBlockOnceWithItsIndexAndKey) {
  for (const bool synchronises : {false, true}) {
    std::vector<int> runs(1000);
    launch({.blocks = 1000, .tiling_key = 7, .synchronises = synchronises}, [&] {
      if (TILING_KEY_IS(7) && GetBlockNum() == 1000 && g_coreType == AIV) ++runs[GetBlockIdx()];
    });
    EXPECT_THAT(runs, testing::Each(1));
  }
}

TEST(Launch, BlocksThatNeverWaitShareTheBuffersOfTheirThread) {
  std::vector<void*> buffers(48);
  launch({.blocks = 48, .synchronises = true}, [&] { buffers[GetBlockIdx()] = Ub().filled<int>(8).GetPhyAddr(); });
  EXPECT_LE(std::set(buffers.begin(), buffers.end()).size(), runtime::thread_count());
}

TEST(Launch, AFaultHasTheStatusOfItsKindOfCore) {
  const auto kernel = [] { ascendc_assert(GetBlockIdx() != 2, "block %d of %s", GetBlockIdx(), "four"); };
  EXPECT_THAT(error_of([&] { launch({.blocks = 4}, kernel); }),
              AllOf(HasSubstr("507035 vector core 2"), HasSubstr("launch_test.cpp"), HasSubstr("block 2 of four")));
  EXPECT_THAT(error_of([&] { launch({CoreKind::kCube, 4, 0, true}, kernel); }), HasSubstr("507015 cube core 2"));
}

TEST(Launch, EachBlockStartsWithFreshRegisters) {
  on_core([](Ub&) { SetSaturationFlag<SaturationMode::FLOAT>(true); });
  on_core([](Ub&) { EXPECT_FALSE(GetSaturationFlag<SaturationMode::FLOAT>()); });
}

TEST(SyncAll, OrdersPhasesAndKeepsEachCoresBuffer) {
  constexpr int kBlocks = 40;
  for (int attempt = 0; attempt < 20; ++attempt) {
    std::vector<int64_t> shared(kBlocks);
    std::atomic<int> wrong = 0;
    launch({.blocks = kBlocks, .synchronises = true}, [&] {
      const LocalTensor<int64_t> own = Ub().filled<int64_t>(4, GetBlockIdx());
      for (int round = 1; round <= 3; ++round) {
        shared[GetBlockIdx()] = round;
        SyncAll();
        wrong += std::accumulate(shared.begin(), shared.end(), int64_t{0}) != round * kBlocks ||
                 own.GetValue(0) != GetBlockIdx();
        SyncAll();
      }
    });
    ASSERT_EQ(wrong, 0);
  }
}

TEST(SyncAll, ACoreThatNeverArrivesIsADeadlock) {
  const auto kernel = [] {
    if (GetBlockIdx() != 0) SyncAll();
  };
  EXPECT_THAT(error_of([&] { launch({.blocks = 8, .synchronises = true}, kernel); }),
              HasSubstr("507035 vector core 1: deadlock: this core waits in SyncAll"));
  EXPECT_THAT(error_of([] { launch({.blocks = 5000, .synchronises = true}, [] { SyncAll(); }); }),
              HasSubstr("the launch has 5000 blocks"));
}

TEST(SyncAll, AFaultUnwindsTheCoresThatWait) {
  const auto token = std::make_shared<int>();
  const auto kernel = [&] {
    const auto held = std::make_unique<std::shared_ptr<int>>(token);
    if (GetBlockIdx() == 7) Trap();
    SyncAll();
    ADD_FAILURE() << "a core passed the barrier";
  };
  EXPECT_THAT(error_of([&] { launch({.blocks = 8, .synchronises = true}, kernel); }),
              HasSubstr("core 7: the kernel called Trap"));
  EXPECT_EQ(token.use_count(), 1);
}

TEST(MixedLaunch, NumbersItsCoresAndPassesFlagsBothWays) {
  constexpr int kBlocks = 20;
  constexpr int kRounds = 5;
  std::vector<int> produced(kBlocks);
  std::vector<int> consumed(2 * kBlocks);
  launch_mixed(
      {.blocks = kBlocks}, 2,
      [&] {
        for (int round = 1; round <= kRounds; ++round) {
          produced[GetBlockIdx()] = round;
          CrossCoreSetFlag<2, PIPE_FIX>(3);
          CrossCoreWaitFlag(4);
        }
        SyncAll<false>();
        EXPECT_THAT(consumed, testing::Each(kRounds * (kRounds + 1) / 2));
      },
      [&] {
        EXPECT_EQ(GetBlockIdx(), block_idx * GetTaskRation() + GetSubBlockIdx());
        for (int round = 1; round <= kRounds; ++round) {
          CrossCoreWaitFlag(3);
          consumed[GetBlockIdx()] += produced[GetBlockIdx() / 2];
          CrossCoreSetFlag<2, PIPE_MTE3>(4);
        }
        SyncAll<false>();
      });
}

TEST(MixedLaunch, AFlagThatOneVectorCoreOmitsIsADeadlock) {
  const auto vector = [] {
    if (GetSubBlockIdx() == 0) CrossCoreSetFlag<2, PIPE_MTE3>(5);
  };
  EXPECT_THAT(error_of([&] {
                launch_mixed(
                    {.blocks = 2}, 2, [] { CrossCoreWaitFlag(5); }, vector);
              }),
              HasSubstr("507015 cube core 0: deadlock: this core waits in CrossCoreWaitFlag for flag 5"));
}

TEST(Ordering, EachWayOfWaitingGivesItsOrder) {
  std::vector<int32_t> workspace(1024);
  GlobalTensor<int32_t> shared = global(workspace);
  std::vector<int64_t> order;
  const auto order_of = [&](FunctionRef<void(int32_t, LocalTensor<int32_t>&)> kernel) {
    order.clear();
    std::ranges::fill(workspace, 0);
    launch({.blocks = 4, .synchronises = true}, [&] {
      LocalTensor<int32_t> local = Ub().filled<int32_t>(8);
      kernel(static_cast<int32_t>(GetBlockIdx()), local);
    });
    return order;
  };

  EXPECT_THAT(order_of([&](int32_t block, LocalTensor<int32_t>& local) {
                if (block < 3) IBWait(shared, local, block + 1, 0);
                order.push_back(block);
                IBSet(shared, local, block, 0);
              }),
              ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(order_of([&](int32_t block, LocalTensor<int32_t>& local) {
                InitDetermineComputeWorkspace(shared, local);
                for (int round = 0; round < 2; ++round) {
                  WaitPreBlock(shared, local);
                  order.push_back(block);
                  NotifyNextBlock(shared, local);
                }
              }),
              ElementsAre(0, 1, 2, 3, 0, 1, 2, 3));
  EXPECT_THAT(order_of([&](int32_t block, LocalTensor<int32_t>&) {
                while (ReadGmByPassDCache(workspace.data()) != 3 - block) continue;
                order.push_back(block);
                WriteGmByPassDCache(workspace.data(), 4 - block);
              }),
              ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(order_of([&](int32_t block, LocalTensor<int32_t>&) {
                GroupBarrier<PipeMode::MTE3_MODE> barrier(reinterpret_cast<uint8_t*>(workspace.data()), 1, 1);
                if (block == 0) barrier.Wait(0);
                if (block == 0 || block == 3) order.push_back(block);
                if (block == 3) barrier.Arrive(0);
              }),
              ElementsAre(3, 0));
}

void keep_latest(int32_t* latest, int32_t count) {
  for (auto index = static_cast<int32_t>(blockIdx.x * blockDim.x + threadIdx.x); index < count;
       index += static_cast<int32_t>(gridDim.x * blockDim.x)) {
    asc_atomic_max(latest + index % 3, index);
    Simt::AtomicAdd(latest + 3, 1);
  }
}

TEST(Simt, RunsEveryThreadOfEveryCore) {
  std::vector<int32_t> latest(4);
  launch({.blocks = 5}, [&] { asc_vf_call<keep_latest>(dim3{64}, latest.data(), 1000); });
  EXPECT_THAT(latest, ElementsAre(999, 997, 998, 1000));
}

KERNEL_TEST(Simt, DividesByMagicNumbers) {
  for (const uint32_t divisor : {1U, 2U, 3U, 7U, 1000U, 0x7FFFFFFFU}) {
    uint32_t magic = 0;
    uint32_t shift = 0;
    GetUintDivMagicAndShift(magic, shift, divisor);
    for (const uint32_t value : {0U, 1U, 999U, 123456789U, 0x7FFFFFFFU}) {
      EXPECT_EQ(Simt::UintDiv(value, magic, shift), value / divisor);
    }
  }
}

}  // namespace
}  // namespace opapi::test
