// What a kernel's scalar code calls: arithmetic, facts about the core, atomics, SIMT and printing.
#include "aicore/rows/table.h"
#include "c_api/asc_simd.h"
#include "lib/matmul_intf.h"

namespace opapi::test {
namespace {

TEST(ScalarRows, Arithmetic) {
  const auto layout = MakeLayout(MakeShape(3, 5), MakeStride(10, 2));
  const uint32_t dims[] = {2, 3, 4};
  uint32_t magic = 0;
  uint32_t shift = 0;
  expect_values({
      VALUE_ROW(AlignUp(33, 16), 48),
      VALUE_ROW(Ceil(33, 16), 3),
      VALUE_ROW(ConstCeil(32, 16), 2),
      VALUE_ROW(DivCeil(1, 16), 1),
      VALUE_ROW(CeilDiv(5, 2U), 3),
      VALUE_ROW(CeilAlign(5, 16U), 16),
      VALUE_ROW(CeilAlign(70001, 16), 70016),
      VALUE_ROW(CeilDivision(17, 16), 2),
      VALUE_ROW(CeilDivision(17, 0), 0),
      VALUE_ROW(GetBitCount<1>(0xF01), 5),
      VALUE_ROW(ScalarGetCountOfValue<0>(0xF01), 59),
      VALUE_ROW(bcnt0(0), 64),
      VALUE_ROW(bcnt1(0b1011), 3),
      VALUE_ROW(CountLeadingZero(0), 64),
      VALUE_ROW(ScalarCountLeadingZero(0xFF), 56),
      VALUE_ROW(clz(1), 63),
      VALUE_ROW(CountBitsCntSameAsSignBit(0x0100000000000020), 6),
      VALUE_ROW(CountBitsCntSameAsSignBit(-2), 62),
      VALUE_ROW(CountBitsCntSameAsSignBit(0), -1),
      VALUE_ROW(GetSFFValue<1>(0x1000000000000100), 8),
      VALUE_ROW(ScalarGetSFFValue<0>(UINT64_MAX), -1),
      VALUE_ROW(sff0(0b0111), 3),
      VALUE_ROW(sff1(0b1100), 2),
      VALUE_ROW(Std::abs(-3), 3),
      VALUE_ROW(Std::min(3, -4), -4),
      VALUE_ROW(Std::max(3, -4), 3),
      VALUE_ROW(Std::sqrt(6.25F), 2.5),
      VALUE_ROW(Std::ceil_division(int64_t{1} << 40, 3), 366503875926),
      VALUE_ROW(Std::ceil_align(10, 4), 12),
      VALUE_ROW((SupportType<half, float, half>()), true),
      VALUE_ROW((SupportType<int, float, half>()), false),
      VALUE_ROW(MakeLayout(MakeShape(3, 5), MakeStride(10, 2)).GetSize(), 15),
      VALUE_ROW(Crd2Idx(MakeCoord(2, 3), layout), 26),
      VALUE_ROW(GetShapeSize(ShapeInfo(3, dims)), 24),
      VALUE_ROW((GetUintDivMagicAndShift(magic, shift, 7U), Simt::UintDiv(123456789U, magic, shift)), 17636684),
  });
}

void increase(int* count, int step) { *count += step; }

KERNEL_TEST(ScalarRows, OfTheCore) {
  uint8_t spaces[2] = {};
  const auto address = [](const void* pointer) { return reinterpret_cast<intptr_t>(pointer); };
  TPipe pipe;
  TBuf<> taken;
  pipe.InitBuffer(taken, 1024);
  LocalTensor<float> rest;
  int count = 0;
  const int64_t start = GetSystemCycle();
  expect_values({
      VALUE_ROW(GetDataBlockSizeInBytes(), 32),
      VALUE_ROW(GetVecLen(), 256),
      VALUE_ROW(GetUBSizeInBytes(), 192 * 1024),
      VALUE_ROW(GetPhyType(TPosition::B2), Hardware::L0B),
      VALUE_ROW(GetBufferLogicPos(TPosition::VECOUT, false), TPosition::GM),
      VALUE_ROW(GetTPipePtr() == &pipe, true),
      VALUE_ROW((PopStackBuffer<float, TPosition::VECCALC>(rest), rest.GetPhyAddr() - taken.Get<float>().GetPhyAddr()),
                256),
      VALUE_ROW((SetSysWorkspace(spaces), SetSysWorkspace(spaces + 1), GetSysWorkSpacePtr() - spaces), 0),
      VALUE_ROW((SetSysWorkspaceForce(spaces + 1), GetSysWorkSpacePtr() - spaces), 1),
      VALUE_ROW(address(GetUserWorkspace(spaces + 1)) - address(spaces + 1), 16 << 20),
      VALUE_ROW((Async<EngineType::AIV, increase>(&count, 1), Async<EngineType::AIC, increase>(&count, 10), count), 1),
      VALUE_ROW(start > 0 && GetSystemCycle() >= start, true),
      VALUE_ROW((ICachePreLoad(1), icache_preload(1), GetICachePreloadStatus()), 0),
      VALUE_ROW(error_of([] { Trap(); }).starts_with("507035"), true),
  });
}

TEST(ScalarRows, OfTheLastVectorCoreOfThreeMixedBlocks) {
  int runs = 0;
  const auto on_vector_core = [&] {
    if (aicore::core().block != 2 || aicore::core().sub_block != 1) return;
    ++runs;
    expect_values({
        VALUE_ROW(GetBlockIdx(), 5),
        VALUE_ROW(GetBlockNum(), 3),
        VALUE_ROW(GetSubBlockIdx(), 1),
        VALUE_ROW(GetSubBlockNum(), 2),
        VALUE_ROW(GetTaskRatio(), 2),
        VALUE_ROW(GetTaskRation(), 2),
        VALUE_ROW(get_block_idx(), 2),
        VALUE_ROW(get_block_num(), 3),
        VALUE_ROW(get_subblockid(), 1),
        VALUE_ROW(get_subblockdim(), 2),
        VALUE_ROW(asc_get_block_idx(), 2),
        VALUE_ROW(asc_get_block_num(), 3),
        VALUE_ROW(asc_get_sub_block_id(), 1),
        VALUE_ROW(asc_get_sub_block_num(), 2),
    });
  };
  aicore::launch_mixed(
      {.blocks = 3}, 2, [] {}, on_vector_core);
  EXPECT_EQ(runs, 1);
}

// The call must return the 12 that the cell held, and leave `stored` there.
#define ATOMIC_ROW(call, stored) VALUE_ROW((cell = 12, (call) == 12 ? cell : 0xBAD), stored)

KERNEL_TEST(ScalarRows, Atomics) {
  uint32_t cell = 0;
  expect_values({
      ATOMIC_ROW(AtomicAdd(&cell, 5), 17),          ATOMIC_ROW(AtomicMax(&cell, 20), 20),
      ATOMIC_ROW(AtomicMin(&cell, 5), 5),           ATOMIC_ROW(AtomicExch(&cell, 5), 5),
      ATOMIC_ROW(AtomicCas(&cell, 12, 5), 5),       ATOMIC_ROW(AtomicCas(&cell, 11, 5), 12),
      ATOMIC_ROW(ReadGmByPassDCache(&cell), 12),    VALUE_ROW((WriteGmByPassDCache(&cell, 5), cell), 5),
      ATOMIC_ROW(asc_atomic_add(&cell, 5), 17),     ATOMIC_ROW(asc_atomic_sub(&cell, 5), 7),
      ATOMIC_ROW(asc_atomic_exch(&cell, 5), 5),     ATOMIC_ROW(asc_atomic_max(&cell, 5), 12),
      ATOMIC_ROW(asc_atomic_min(&cell, 5), 5),      ATOMIC_ROW(asc_atomic_and(&cell, 5), 4),
      ATOMIC_ROW(asc_atomic_or(&cell, 5), 13),      ATOMIC_ROW(asc_atomic_xor(&cell, 5), 9),
      ATOMIC_ROW(asc_atomic_inc(&cell, 12), 0),     ATOMIC_ROW(asc_atomic_dec(&cell, 5), 5),
      ATOMIC_ROW(asc_atomic_cas(&cell, 11, 5), 12), ATOMIC_ROW(Simt::AtomicAdd(&cell, 6), 18),
      ATOMIC_ROW(Simt::AtomicSub(&cell, 6), 6),     ATOMIC_ROW(Simt::AtomicExch(&cell, 3), 3),
      ATOMIC_ROW(Simt::AtomicMax(&cell, 20), 20),   ATOMIC_ROW(Simt::AtomicMin(&cell, 20), 12),
      ATOMIC_ROW(Simt::AtomicAnd(&cell, 6), 4),     ATOMIC_ROW(Simt::AtomicOr(&cell, 6), 14),
      ATOMIC_ROW(Simt::AtomicXor(&cell, 6), 10),    ATOMIC_ROW(Simt::AtomicInc(&cell, 13), 13),
      ATOMIC_ROW(Simt::AtomicDec(&cell, 12), 11),   ATOMIC_ROW(Simt::AtomicCas(&cell, 12, 5), 5),
  });
}

void on_thread(int* runs) {
  ++*runs;
  if (threadIdx.x != 3 || threadIdx.y != 1 || threadIdx.z != 2) return;
  *runs += 1000;
  expect_values({
      VALUE_ROW(Simt::GetThreadIdx(), 3),
      VALUE_ROW(Simt::GetThreadIdx<1>(), 1),
      VALUE_ROW(Simt::GetThreadIdx<2>(), 2),
      VALUE_ROW(Simt::GetThreadNum(), 8),
      VALUE_ROW(Simt::GetThreadNum<1>(), 2),
      VALUE_ROW(Simt::GetThreadNum<2>(), 3),
      VALUE_ROW(Simt::GetBlockIdx(), 4),
      VALUE_ROW(Simt::GetBlockNum(), 6),
      VALUE_ROW(Simt::GetWarpSize(), 32),
  });
}

TEST(ScalarRows, OfAThreadOfTheFifthCoreOfSix) {
  int runs[2] = {};
  aicore::launch({.blocks = 6}, [&] {
    if (GetBlockIdx() != 4) return;
    expect_values({
        VALUE_ROW((asc_vf_call<on_thread>({8, 2, 3}, runs), runs[0]), 1048),
        VALUE_ROW((Simt::VF_CALL<on_thread>({8, 2, 3}, runs + 1), runs[1]), 1048),
    });
  });
  EXPECT_THAT(runs, testing::Each(1048));
}

struct TextRow {
  FunctionRef<void()> print;
  const char* ending;
};

#define TEXT_ROW(call, ending) \
  TextRow {                    \
    [&] { call; }, ending      \
  }

void expect_texts(std::initializer_list<TextRow> rows) {
  for (const TextRow& row : rows) {
    testing::internal::CaptureStdout();
    row.print();
    EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::EndsWith(row.ending));
  }
}

KERNEL_TEST(ScalarRows, Printing) {
  std::vector<int32_t> memory = counting<int32_t>(16, 50);
  const auto local = ub.with(counting<int32_t>(16));
  const LocalTensor<int32_t> in_l1(TPosition::A1, 0, 8);
  std::ranges::copy(counting<int32_t>(8, 20), in_l1.GetPhyAddr());
  expect_texts({
      TEXT_ROW(AscendC::printf("%d %s", -3, "text"), "-3 text"),
      TEXT_ROW(PRINTF("%x %.1f", 255, half(1.5)), "ff 1.5"),
      TEXT_ROW(DumpTensor(local, 9, 2), "desc=9, addr=0, data_type=int32, position=UB, dump_size=2\n[0, 1]\n"),
      TEXT_ROW(DumpTensor(global(memory), 9, 2), "position=GM, dump_size=2\n[50, 51]\n"),
      TEXT_ROW(DumpAccChkPoint(local, 9, 8, 2), "position=UB, dump_size=2\n[8, 9]\n"),
      TEXT_ROW(asc_dump(memory.data(), 9, 1), "position=GM, dump_size=1\n[50]\n"),
      TEXT_ROW(asc_dump_gm(memory.data(), 9, 2), "position=GM, dump_size=2\n[50, 51]\n"),
      TEXT_ROW(asc_dump_ubuf(local.GetPhyAddr(), 9, 2), "position=UB, dump_size=2\n[0, 1]\n"),
      TEXT_ROW(asc_dump_l1buf(in_l1.GetPhyAddr(), 9, 2), "position=L1, dump_size=2\n[20, 21]\n"),
      TEXT_ROW(asc_dump_cbuf(in_l1.GetPhyAddr(), 9, 1), "position=L1, dump_size=1\n[20]\n"),
  });
}

}  // namespace
}  // namespace opapi::test
