// The elementwise kernel on random shapes, strides and dtypes, against plain loops.
#include <numeric>
#include <random>

#include "aclnnop/aclnn_add.h"
#include "aclnnop/aclnn_copy.h"
#include "aclnnop/aclnn_mul.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::ElementsAre;

int64_t count_of(const Sizes& shape) { return std::accumulate(shape.begin(), shape.end(), 1L, std::multiplies()); }

class Views : public testing::Test {
 protected:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random() % limit); }

  Sizes draw_shape() {
    Sizes shape(below(9));
    int64_t room = below(8) == 0 ? 60000 : 3000;
    for (int64_t& size : shape) {
      size = 1 + below(below(3) == 0 ? std::min<int64_t>(room, 300) : std::min<int64_t>(room, 4));
      room /= size;
    }
    std::shuffle(shape.begin(), shape.end(), random);
    return shape;
  }

  // Axes in any order, with gaps and an offset.
  Layout draw_layout(const Sizes& shape) {
    std::vector<size_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (below(2) == 0) std::shuffle(order.begin(), order.end(), random);
    Layout layout{Sizes(shape.size()), below(3) * below(9)};
    int64_t stride = below(5) == 0 ? 2 : 1;
    for (const size_t axis : order) {
      layout.strides[axis] = stride;
      stride *= shape[axis] + (below(5) == 0 ? 1 : 0);
    }
    return layout;
  }

  // Small enough that every dtype holds their sums exactly.
  Values draw_values(const Sizes& shape) {
    Values values(count_of(shape));
    for (double& value : values) value = static_cast<double>(below(30));
    return values;
  }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

  Npu npu;
  std::mt19937 random{7};
};

Values broadcast(const Values& values, const Sizes& from, const Sizes& to) {
  Values result(count_of(to));
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    int64_t source = 0;
    for (int64_t rest = i, step = 1, back = 1; back <= std::ssize(from); rest /= to.end()[-back], ++back) {
      source += rest % to.end()[-back] % from.end()[-back] * step;
      step *= from.end()[-back];
    }
    result[i] = values[source];
  }
  return result;
}

TEST_F(Views, AddBroadcastsAndConvertsWithoutWorkspace) {
  const std::vector inputs{ACL_FLOAT, ACL_FLOAT, ACL_FLOAT16, ACL_BF16, ACL_DOUBLE, ACL_INT8, ACL_INT32, ACL_INT64};
  for (int round = 0; round < 300; ++round) {
    const Sizes shape = draw_shape();
    Sizes smaller(shape.begin() + (below(3) == 0 ? below(std::ssize(shape) + 1) : 0), shape.end());
    for (int64_t& size : smaller) size = below(4) == 0 ? 1 : size;
    Values sums = draw_values(shape);
    const Values added = draw_values(smaller);
    const DeviceTensor self(pick(inputs), shape, sums, draw_layout(shape));
    const DeviceTensor other(pick(inputs), smaller, added, draw_layout(smaller));
    const DeviceTensor out(pick(std::vector{ACL_FLOAT, ACL_FLOAT16, ACL_DOUBLE}), shape, {}, draw_layout(shape));
    const auto alpha = static_cast<double>(1 + below(2));

    const Outcome outcome = ACLNN(npu, Add, self, other, scalar(alpha, ACL_INT32), out);
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_EQ(outcome.workspace, 0);
    const Values spread = broadcast(added, smaller, shape);
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += alpha * spread[i];
    ASSERT_EQ(out.values(), sums) << "round " << round;
  }
}

TEST_F(Views, CopyWithinOneBufferReadsBeforeItWrites) {
  for (int round = 0; round < 200; ++round) {
    const Sizes shape{1 + below(40), 1 + below(40), 1 + below(3)};
    const Sizes whole{16 * count_of(shape) + 32};
    const DeviceTensor memory(pick(std::vector{ACL_INT8, ACL_FLOAT16, ACL_FLOAT, ACL_INT64}), whole,
                              draw_values(whole));
    const DeviceTensor from(memory, shape, draw_layout(shape));
    const DeviceTensor to(memory, shape, draw_layout(shape));
    const Values expected = from.values();
    ASSERT_TRUE(succeeded(ACLNN(npu, InplaceCopy, to, from)));
    ASSERT_EQ(to.values(), expected) << "round " << round;
  }
}

TEST_F(Views, InterleavedHalvesNeedNoWorkspace) {
  const DeviceTensor rows(ACL_FLOAT, {2, 4}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Outcome outcome =
      ACLNN(npu, InplaceMul, DeviceTensor(rows, {2, 2}, {{4, 1}, 0}), DeviceTensor(rows, {2, 2}, {{4, 1}, 2}));
  EXPECT_EQ(outcome.workspace, 0);
  EXPECT_THAT(rows.values(), ElementsAre(3, 8, 3, 4, 35, 48, 7, 8));
}

TEST_F(Views, ResultExistsInThePromotedTypeBeforeItIsCast) {
  const DeviceTensor bytes(ACL_INT8, {1}, {100});
  const DeviceTensor halves(ACL_FLOAT16, {2}, {2048, 1});
  const DeviceTensor out(ACL_FLOAT, {1});
  ASSERT_TRUE(succeeded(ACLNN(npu, Add, bytes, bytes, scalar(1, ACL_INT8), out)));
  EXPECT_THAT(out.values(), ElementsAre(-56));
  ASSERT_TRUE(
      succeeded(ACLNN(npu, Add, DeviceTensor(halves, {1}, {}), DeviceTensor(halves, {1}, {{1}, 1}), scalar(1), out)));
  EXPECT_THAT(out.values(), ElementsAre(2048));
}

TEST_F(Views, OutputTooLargeForTheCachesIsStreamedFromAnyAlignment) {
  constexpr int64_t kRows = 1100;
  constexpr int64_t kCols = 3001;
  for (const aclDataType dtype : {ACL_FLOAT, ACL_INT64}) {
    const Values row = draw_values({kCols});
    const DeviceTensor factors(dtype, {kCols}, row);
    const DeviceTensor out(dtype, {kRows, kCols}, {}, {{kCols + 2, 1}, 3});
    const DeviceTensor many(factors, {kRows, kCols}, {{0, 1}});
    ASSERT_TRUE(succeeded(ACLNN(npu, Mul, many, many, out)));
    const Values got = out.values();
    int64_t wrong = 0;
    for (int64_t i = 0; i < kRows * kCols; ++i) wrong += got[i] != row[i % kCols] * row[i % kCols] ? 1 : 0;
    EXPECT_EQ(wrong, 0);
  }
}

}  // namespace
}  // namespace opapi::test
