#include "acl/acl.h"
#include "aicore/on_core.h"

namespace opapi::test {
namespace {

using testing::Each;

TEST(Pipe, ADoubleBufferedKernelAdds) {
  constexpr uint32_t kTile = 256;
  std::vector<float> x = counting<float>(kTile * 24);
  std::vector<float> sums(x.size());
  aicore::launch({.blocks = 4}, [&] {
    TPipe pipe;
    TQue<QuePosition::VECIN, 2> in;
    TQue<QuePosition::VECOUT, 2> out;
    pipe.InitBuffer(in, 2, kTile * sizeof(float));
    pipe.InitBuffer(out, 2, kTile * sizeof(float));
    for (uint64_t at = GetBlockIdx() * kTile; at < x.size(); at += GetBlockNum() * kTile) {
      const LocalTensor<float> loaded = in.AllocTensor<float>();
      DataCopy(loaded, global(x)[at], kTile);
      in.EnQue(loaded);
      const LocalTensor<float> operand = in.DeQue<float>();
      LocalTensor<float> result = out.AllocTensor<float>();
      result = operand + operand;
      out.EnQue(result);
      in.FreeTensor(operand);
      result = out.DeQue<float>();
      DataCopy(global(sums)[at], result, kTile);
      out.FreeTensor(result);
    }
  });
  for (size_t index = 0; index < x.size(); ++index) ASSERT_EQ(sums[index], 2 * x[index]);
}

KERNEL_TEST(Pipe, QueuesAreFirstInFirstOutAndPoolsShareSpace) {
  TPipe pipe;
  TQue<TPosition::VECIN, 2> queue;
  pipe.InitBuffer(queue, 2, 40);
  const auto first = queue.AllocTensor<half>();
  const auto second = queue.AllocTensor<half>();
  EXPECT_EQ(second.GetPhyAddr() - first.GetPhyAddr(), 32);
  queue.EnQue(second);
  queue.EnQue(first);
  EXPECT_EQ(queue.DeQue<half>().GetPhyAddr(), second.GetPhyAddr());

  TBufPool<TPosition::VECCALC> pools[2];
  TBuf<> scratch[2];
  pipe.InitBufPool(pools[0], 256);
  pipe.InitBufPool(pools[1], 128, pools[0]);
  pools[0].InitBuffer(scratch[0], 256);
  pools[1].InitBuffer(scratch[1], 64);
  EXPECT_EQ(scratch[0].Get<half>().GetPhyAddr(), first.GetPhyAddr(64));
  EXPECT_EQ(scratch[1].Get<half>().GetPhyAddr(), first.GetPhyAddr(64));
}

KERNEL_TEST(Pipe, ALibraryMayClaimWholeBuffersAgainAndOutliveThePipe) {
  TPipe pipe;
  TBuf<TPosition::A1> left;
  TBuf<TPosition::B1> right;
  TBuf<TPosition::C2PIPE2GM> tables;
  pipe.InitBuffer(left, 512 * 1024);
  pipe.InitBuffer(right, 512 * 1024);
  pipe.InitBuffer(tables, 7 * 1024);
  pipe.Destroy();
  left.Get<uint8_t>().SetValue(512 * 1024 - 1, 9);
  EXPECT_EQ(right.Get<uint8_t>().GetValue(512 * 1024 - 1), 9);
}

TEST(Guards, MistakesAreFaultsThatNameTheirCause) {
  using Queue = TQue<TPosition::VECIN, 1>;
  const auto with_queue = [](FunctionRef<void(TPipe&, Queue&)> misuse) {
    return fault_of([&](Ub&) {
      TPipe pipe;
      Queue queue;
      pipe.InitBuffer(queue, 2, 64 * 1024);
      misuse(pipe, queue);
    });
  };
  EXPECT_THAT(with_queue([](TPipe& pipe, Queue& queue) { pipe.InitBuffer(queue, 2, 40000); }),
              HasSubstr("507035 vector core 0: UB has 196608 bytes, but the kernel allocates 80000 after 131072"));
  EXPECT_THAT(with_queue([](TPipe&, Queue& queue) { queue.DeQue<float>(); }), HasSubstr("the queue is empty"));
  EXPECT_THAT(with_queue([](TPipe&, Queue& queue) {
                for (int taken = 0; taken < 3; ++taken) queue.AllocTensor<float>();
              }),
              HasSubstr("none of the queue's 2 buffers is free"));
  EXPECT_THAT(with_queue([](TPipe&, Queue& queue) {
                for (int taken = 0; taken < 2; ++taken) queue.EnQue(queue.AllocTensor<float>());
              }),
              HasSubstr("depth of 1"));

  std::vector<float> host(64);
  const LocalTensor<float> last(TPosition::VECCALC, 196608 - 128, 32);
  const LocalTensor<float> start(TPosition::VECCALC, 0, 32);
  const auto outside = HasSubstr("lie outside UB");
  EXPECT_THAT(fault_of([&](Ub&) { DataCopy(last, global(host), 64); }), outside);
  EXPECT_THAT(fault_of([&](Ub&) { last.SetValue(32, 1); }), outside);
  EXPECT_THAT(fault_of([&](Ub&) { Add(start, start, last, 33); }), outside);
  EXPECT_THAT(fault_of([&](Ub&) { Exp(last, start, 16, 1, {4, 1, 8, 8}); }), outside);
  EXPECT_THAT(fault_of([&](Ub& ub) { Gather(start, last, ub.filled<uint32_t>(8, 128), 0, 8); }), outside);
  EXPECT_THAT(fault_of([&](Ub&) { Add(start, start, start, -1); }), HasSubstr("a count of -1"));
  EXPECT_THAT(fault_of([&](Ub&) { Abs(start, LocalTensor<float>(), 8); }), HasSubstr("has no buffer"));
  EXPECT_THAT(fault_of([&](Ub&) { DataCopy(start, GlobalTensor<float>(), 8); }), HasSubstr("has no buffer"));
  EXPECT_THAT(fault_of([&](Ub& ub) { Exp(ub.filled<int>(8), ub.filled<int>(8), 8); }), HasSubstr("Exp got int32_t"));
}

KERNEL_TEST(DataCopy, DropsAPartialBlockAndSkipsGaps) {
  std::vector<int64_t> source = counting<int64_t>(32, 1);
  const auto local = ub.filled<int64_t>(12);
  DataCopy(local, global(source), 7);
  EXPECT_THAT(values_of(local), ElementsAre(1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0, 0));
  DataCopy(local, global(source), {2, 1, 2, 1});
  EXPECT_THAT(values_of(local), ElementsAre(1, 2, 3, 4, 0, 0, 0, 0, 13, 14, 15, 16));
}

KERNEL_TEST(DataCopyPad, FillsWholeBlocksInAndWritesExactBytesOut) {
  std::vector<int64_t> source = counting<int64_t>(32, 1);
  const auto local = ub.filled<int64_t>(8);
  DataCopyPad(local, global(source), {2, 16, 8, 0, 0}, {true, 1, 0, -1});
  EXPECT_THAT(values_of(local), ElementsAre(-1, 1, 2, -1, -1, 4, 5, -1));
  DataCopyPad(local, global(source), DataCopyParams{2, 16, 8, 0}, {});
  EXPECT_THAT(values_of(local), ElementsAre(1, 2, 1, 1, 4, 5, 4, 4));

  std::vector<int64_t> result(6);
  DataCopyPad(global(result), local, {2, 16, 0, 8, 0});
  EXPECT_THAT(result, ElementsAre(1, 2, 0, 4, 5, 0));
}

KERNEL_TEST(DataCopy, TakesSlices) {
  std::vector<int64_t> source = counting<int64_t>(3 * 11);
  const auto local = ub.filled<int64_t>(16);
  const SliceInfo from[] = {{1, 10, 2, 1, 11}, {0, 2, 1, 1, 3}};
  const SliceInfo to[] = {{0, 7, 0, 1, 8}, {0, 1, 0, 1, 2}};
  DataCopy(local, global(source), to, from, 2);
  EXPECT_THAT(values_of(local), ElementsAre(1, 2, 3, 4, 7, 8, 9, 10, 23, 24, 25, 26, 29, 30, 31, 32));
}

TEST(Layouts, GiveTheOffsetOfAPosition) {
  // A 6 x 20 matrix in tiles of 2 x 4.
  const auto tiled =
      MakeLayout(MakeShape(MakeShape(2, 3), MakeShape(4, 5)), MakeStride(MakeStride(4, 40), MakeStride(1, 8)));
  for (int row = 0; row < 6; ++row) {
    for (int col = 0; col < 20; ++col) {
      ASSERT_EQ(tiled(MakeCoord(row, col)), row / 2 * 40 + col / 4 * 8 + row % 2 * 4 + col % 4);
      ASSERT_EQ(Crd2Idx(col * 6 + row, tiled), tiled(MakeCoord(row, col)));
    }
  }
  using Constant = Layout<Shape<Int<3>, Int<7>>, Stride<Int<7>, Int<1>>>;
  static_assert(is_layout<Constant>::value && decltype(Constant()(Coord<Int<2>, Int<5>>()))::value == 19);
}

KERNEL_TEST(TilingData, IsCopiedInParts) {
  struct Pair {
    int32_t values[2];
  } source{{3, 4}};
  COPY_TILING_WITH_STRUCT(Pair, &source, pair);
  COPY_TILING_WITH_ARRAY(int32_t, 2, &source.values, values);
  source = {};
  EXPECT_THAT(pair->values, ElementsAre(3, 4));
  EXPECT_THAT(*values, ElementsAre(3, 4));
  EXPECT_TRUE(TILING_KEY_LIST(5, 0));
  EXPECT_FALSE(TILING_KEY_LIST(5, 6));
}

KERNEL_TEST(Copies, InCounterModeTakeTheMaskForEachRepeat) {
  constexpr int kCount = 83;
  const auto src = ub.with(counting<int32_t>(1024));
  const auto dst = ub.filled<int32_t>(3 * 96, -1);
  SetMaskCount();
  SetVectorMask<int32_t, MaskMode::COUNTER>(kCount);
  Copy<int32_t, false>(dst, src, MASK_PLACEHOLDER, 3, {1, 4, 12, 1});
  std::vector<int32_t> expected(dst.GetSize(), -1);
  for (int repeat = 0; repeat < 3; ++repeat) {
    for (int at = 0; at < kCount; ++at) expected[repeat * 96 + at] = repeat * 8 + at / 8 * 32 + at % 8;
  }
  EXPECT_EQ(values_of(dst), expected);
}

// Arrays that outgrow the host's caches are read ahead and streamed.
TEST(Copies, OfLargeArraysKeepEveryByte) {
  constexpr uint32_t kBytes = 13U << 20U;
  std::vector<uint8_t> values = random_values<uint8_t>(65521, 0, 256);
  while (values.size() < kBytes) values.push_back(values[values.size() - 65521]);
  ASSERT_EQ(aclInit(nullptr), ACL_SUCCESS);
  ASSERT_EQ(aclrtSetDevice(0), ACL_SUCCESS);
  GlobalTensor<uint8_t> arrays[2];
  for (GlobalTensor<uint8_t>& array : arrays) {
    ASSERT_EQ(aclrtMalloc(reinterpret_cast<void**>(&array.address_), kBytes, ACL_MEM_MALLOC_HUGE_FIRST), ACL_SUCCESS);
  }
  std::ranges::copy(values, arrays[0].GetPhyAddr());
  for (const uint32_t tile : {257U, 777U, 8192U, 40001U}) {
    std::fill_n(arrays[1].GetPhyAddr(), kBytes, 0);
    aicore::launch({.blocks = 3}, [&] {
      const LocalTensor<uint8_t> buffer(TPosition::VECCALC, 32, tile);
      for (uint32_t at = GetBlockIdx() * tile; at < kBytes; at += GetBlockNum() * tile) {
        const DataCopyExtParams burst(1, std::min(tile, kBytes - at), 0, 0, 0);
        DataCopyPad(buffer, arrays[0][at], burst, {});
        DataCopyPad(arrays[1][at], buffer, burst);
      }
    });
    EXPECT_EQ(std::memcmp(values.data(), arrays[1].GetPhyAddr(), kBytes), 0) << "tiles of " << tile;
  }
  for (const GlobalTensor<uint8_t>& array : arrays) aclrtFree(array.GetPhyAddr());
  aclFinalize();
}

TEST(Atomics, CopiesOfAllCoresCombine) {
  std::vector<float> sums(3000);
  std::vector<int16_t> largest(16, -5);
  int32_t count = 0;
  aicore::launch({.blocks = 40, .synchronises = true}, [&] {
    Ub ub;
    if (GetBlockIdx() == 0) InitGlobalMemory(global(sums), sums.size(), 0.5F);
    SyncAll();
    SetAtomicAdd<float>();
    DataCopy(global(sums), ub.filled<float>(3000, 2), 3000);
    SetAtomicMax<int16_t>();
    DataCopy(global(largest), ub.filled<int16_t>(16, static_cast<int16_t>(GetBlockIdx() % 7)), 16);
    SetAtomicNone();
    AtomicAdd(&count, 2);
  });
  EXPECT_THAT(sums, Each(80.5F));
  EXPECT_THAT(largest, Each(6));
  EXPECT_EQ(count, 80);
}

KERNEL_TEST(ListTensorDesc, DecodesShapesAndAddresses) {
  float data[2];
  const auto address = [&](int index) { return reinterpret_cast<uint64_t>(data + index); };
  const uint64_t with_shapes[] = {56, 2, 3, 4, 2 | uint64_t{1} << 32U, 5, 6, address(0), address(1)};
  const ListTensorDesc list(with_shapes);
  uint64_t dims[2];
  TensorDesc<float> second;
  second.SetShapeAddr(dims);
  list.GetDesc(second, 1);
  EXPECT_EQ(list.GetSize(), 2);
  EXPECT_THAT(dims, ElementsAre(5, 6));
  EXPECT_EQ(second.GetDataObj().GetSize(), 30);
  EXPECT_EQ(second.GetDataPtr(), data + 1);

  const uint64_t addresses_only[] = {24, uint64_t{2} << 32U, 0xFFFFFFFF, address(1), address(0)};
  EXPECT_EQ(ListTensorDesc(addresses_only).GetSize(), 2);
  EXPECT_EQ(ListTensorDesc(addresses_only).GetDataPtr<float>(1), data);
}

KERNEL_TEST(Debug, PrintsByTheTypesOfItsArguments) {
  testing::internal::CaptureStdout();
  AscendC::printf("%d %u %x %5.2f %s %% %n\n", int64_t{1} << 40, 7U, -1, half(1.5), "text");
  DumpTensor(ub.with<half>({1, 2.5}), 9, 2);
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "1099511627776 7 ffffffff  1.50 text % %n\n"
            "DumpTensor: desc=9, addr=0, data_type=float16, position=UB, dump_size=2\n[1.000000, 2.500000]\n");
}

}  // namespace
}  // namespace opapi::test
