// What the conformance rows cannot see: workspaces, overlaps and threads.
#include <cmath>
#include <random>

#include "aclnnop/aclnn_flash_attention_score.h"
#include "aclnnop/aclnn_flash_attention_score_grad.h"
#include "aclnnop/aclnn_rotary_position_embedding.h"
#include "support/attention.h"

namespace opapi::test {
namespace {

using testing::ElementsAre;

Values random_values(int64_t count, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(-2, 2);
  Values values(count);
  for (double& value : values) value = uniform(random);
  return values;
}

TEST(Attention, WorkspaceDoesNotGrowWithTheSequence) {
  Npu npu;
  const auto workspace = [&](int64_t queries, int64_t keys) {
    const DeviceTensor query(ACL_FLOAT16, {1, queries, 2, 16});
    const DeviceTensor cache(ACL_FLOAT16, {1, keys, 1, 16});
    const DeviceTensor shift(ACL_FLOAT16, {keys});
    const DeviceTensor out(ACL_FLOAT16, {1, queries, 2, 16});
    const DeviceTensor repeated(shift, {1, 2, queries, keys}, {{0, 0, 0, 1}});
    const Outcome outcome = npu.call(attention(query, list({&cache}), list({&cache}), repeated, {2, 1}, out),
                                     aclnnFusedInferAttentionScoreV2);
    EXPECT_TRUE(succeeded(outcome));
    return outcome.workspace;
  };
  EXPECT_EQ(workspace(2000, 2000), 0);
  EXPECT_EQ(workspace(1, 30000), workspace(1, 60000));
}

TEST(Attention, ResultDoesNotDependOnTheThreads) {
  const auto result = [](const char* threads, int64_t queries) {
    const ScopedVariable count("OPAPI_THREADS", threads);
    Npu npu;
    const DeviceTensor query(ACL_FLOAT16, {1, queries, 2, 64}, random_values(queries * 128, 1));
    const DeviceTensor cache(ACL_FLOAT16, {1, 900, 1, 64}, random_values(900 * 64, 2));
    const DeviceTensor out(ACL_FLOAT16, {1, queries, 2, 64});
    EXPECT_TRUE(succeeded(npu.call(attention(query, list({&cache}), list({&cache}), nullptr, {2, 1}, out),
                                   aclnnFusedInferAttentionScoreV2)));
    return out.values();
  };
  for (const int64_t queries : {1, 100}) EXPECT_EQ(result("1", queries), result("5", queries));
}

struct Problem {
  int64_t queries;
  int64_t keys;
  int64_t heads;  // Which share one key head.
  int64_t depth;
};

Values result_at_check_level(const char* level, Problem size) {
  const ScopedVariable checking("OPAPI_CHECK", level);
  Npu npu;
  const auto random = [](const Sizes& shape) {
    return DeviceTensor(ACL_FLOAT16, shape, random_values(shape[1] * shape[2] * shape[3], shape[1]));
  };
  const DeviceTensor query = random({1, size.queries, size.heads, size.depth});
  const DeviceTensor cache = random({1, size.keys, 1, size.depth});
  const DeviceTensor shift = random({1, size.heads, size.queries, size.keys});
  const DeviceTensor out(ACL_FLOAT16, {1, size.queries, size.heads, size.depth});
  const Outcome outcome = npu.call(attention(query, list({&cache}), list({&cache}), shift, {size.heads, 1}, out),
                                   aclnnFusedInferAttentionScoreV2);
  EXPECT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.log, testing::HasSubstr("AI core (mixed)"));
  return out.values();
}

// The tiles that fill UB and L1 most, streamed values that outgrow their buffer, split keys, and carried sums.
TEST(Attention, LargeTilesFitTheCoresAndGiveTheSameBitsWhenWatched) {
  const Problem problems[] = {
      {1, 300, 64, 512}, {1, 1300, 4, 512}, {72, 40, 64, 128}, {2400, 20, 2, 144}, {1, 90000, 5, 4}};
  for (const Problem size : problems) {
    EXPECT_TRUE(result_at_check_level("all", size) == result_at_check_level("0", size))
        << size.queries << " queries and " << size.keys << " keys";
  }
}

// Every key is the same one, and so many heads leave the keys in one piece.
TEST(Attention, MeanOfTenMillionEqualValuesIsThatValue) {
  constexpr int64_t kHeads = 13;
  const Sizes cache{1, 10'000'000, kHeads, 1};
  Npu npu;
  const DeviceTensor query(ACL_FLOAT16, {1, 1, kHeads, 1});
  const DeviceTensor row(ACL_FLOAT16, {1}, {1365.0 / 4096});
  const DeviceTensor repeated(row, cache, {{0, 0, 0, 1}});
  const DeviceTensor out(ACL_FLOAT16, {1, 1, kHeads, 1});
  ASSERT_TRUE(succeeded(npu.call(attention(query, list({&repeated}), list({&repeated}), nullptr, {kHeads, kHeads}, out),
                                 aclnnFusedInferAttentionScoreV2)));
  EXPECT_THAT(out.values(), testing::Each(1365.0 / 4096));
}

// Each query sees another third of the keys. Those that none sees hold NaN or infinity, and all other values are 3.
TEST(Attention, HiddenKeysAndValuesNeverReachTheResult) {
  constexpr int64_t kKeys = 300;
  Npu npu;
  for (const int64_t queries : {1, 30}) {
    Values keys = random_values(kKeys * 16, 4);
    Values values(kKeys * 16, 3);
    Values shifts;
    for (int64_t query = 0; query < queries; ++query) {
      for (int64_t key = 0; key < kKeys; ++key) shifts.push_back(key % 50 == 7 || key % 3 != query % 3 ? -INFINITY : 0);
    }
    keys[57 * 16] = values[107 * 16 + 2] = NAN;
    values[157 * 16 + 5] = INFINITY;
    const DeviceTensor query(ACL_FLOAT16, {1, queries, 1, 16}, random_values(queries * 16, 5));
    const DeviceTensor key(ACL_FLOAT16, {1, kKeys, 1, 16}, keys);
    const DeviceTensor value(ACL_FLOAT16, {1, kKeys, 1, 16}, values);
    const DeviceTensor shift(ACL_FLOAT16, {1, 1, queries, kKeys}, shifts);
    const DeviceTensor out(ACL_FLOAT16, {1, queries, 1, 16});
    ASSERT_TRUE(succeeded(
        npu.call(attention(query, list({&key}), list({&value}), shift, {1, 1}, out), aclnnFusedInferAttentionScoreV2)));
    EXPECT_THAT(out.values(), testing::Each(3));
  }
}

TEST(Attention, OutputMayOverwriteTheCache) {
  Npu npu;
  const DeviceTensor cache(ACL_FLOAT16, {1, 300, 1, 16}, random_values(300 * 16, 3));
  const DeviceTensor apart(ACL_FLOAT16, {1, 300, 1, 16});
  for (const DeviceTensor* out : {&apart, &cache}) {
    ASSERT_TRUE(succeeded(npu.call(attention(cache, list({&cache}), list({&cache}), nullptr, {1, 1}, *out),
                                   aclnnFusedInferAttentionScoreV2)));
  }
  EXPECT_EQ(cache.values(), apart.values());
}

// The result and the three gradients, one after the other.
Values trained(const char* variable, const char* setting, Problem problem) {
  const ScopedVariable scoped(variable, setting);
  Npu npu;
  const auto random = [&](int64_t heads, int64_t tokens, unsigned seed) {
    return DeviceTensor(ACL_FLOAT, {1, heads, tokens, problem.depth},
                        random_values(heads * tokens * problem.depth, seed));
  };
  const auto of_queries = [&](unsigned seed) { return random(problem.heads, problem.queries, seed); };
  const auto of_keys = [&](unsigned seed) { return random(1, problem.keys, seed); };
  const DeviceTensor query = of_queries(1), key = of_keys(2), value = of_keys(3), dy = of_queries(4);
  const DeviceTensor out = of_queries(5), dq = of_queries(6), dk = of_keys(7), dv = of_keys(8);
  const DeviceTensor max(ACL_FLOAT, {1, problem.heads, problem.queries, 8});
  const DeviceTensor sum(ACL_FLOAT, {1, problem.heads, problem.queries, 8});
  char layout[] = "BNSD";
  EXPECT_TRUE(succeeded(ACLNN(npu, FlashAttentionScore, query, key, value, nullptr, nullptr, nullptr, nullptr, nullptr,
                              0.1, 1, 0, 0, problem.heads, layout, 0, 0, max, sum, nullptr, out)));
  EXPECT_TRUE(
      succeeded(ACLNN(npu, FlashAttentionScoreGrad, query, key, value, dy, nullptr, nullptr, nullptr, nullptr, max, sum,
                      nullptr, out, nullptr, 0.1, 1, 0, 0, problem.heads, layout, 0, 0, dq, dk, dv, nullptr)));
  Values all;
  for (const DeviceTensor* result : {&out, &dq, &dk, &dv}) std::ranges::copy(result->values(), std::back_inserter(all));
  return all;
}

// Split queries with carried sums, and the depths at which L0C and L1 are fullest.
TEST(Attention, GradientsDependNeitherOnThreadsNorOnTheChecker) {
  const Problem problems[] = {
      {1100, 140, 2, 16}, {70, 130, 1, 96}, {70, 130, 1, 192}, {40, 40, 1, 384}, {20, 20, 1, 768}};
  for (const Problem size : problems) {
    const Values alone = trained("OPAPI_THREADS", "1", size);
    EXPECT_TRUE(trained("OPAPI_THREADS", "5", size) == alone) << size.depth;
    EXPECT_TRUE(trained("OPAPI_CHECK", "all", size) == alone) << size.depth;
  }
}

TEST(Attention, MaxWorkspaceCoversEveryLength) {
  Npu npu;
  const DeviceTensor query(ACL_FLOAT16, {1, 1, 64, 512});
  const DeviceTensor cache(ACL_FLOAT16, {1, 8192, 1, 512});
  const DeviceTensor out(ACL_FLOAT16, {1, 1, 64, 512});
  const auto workspace = [&](auto phase_one, int64_t keys) {
    char layout[] = "BSND";
    uint64_t size = 0;
    aclOpExecutor* executor = nullptr;
    EXPECT_EQ(phase_one(query, list({&cache}), list({&cache}), {}, {}, {}, ints({keys}), {}, {}, {}, {}, {}, {}, {}, {},
                        {}, {}, {}, {}, {}, {}, {}, {}, {}, 64, 1, 0, 0, layout, 1, 0, 0, 0, 0, false, 0, 0, out,
                        nullptr, &size, &executor),
              0);
    EXPECT_EQ(aclDestroyAclOpExecutor(executor), 0);
    return size;
  };
  const uint64_t longest = workspace(aclnnFusedInferAttentionScoreV2GetWorkspaceSize, 8192);
  EXPECT_GT(longest, workspace(aclnnFusedInferAttentionScoreV2GetWorkspaceSize, 1));
  EXPECT_LE(longest, workspace(aclnnFusedInferAttentionScoreV2GetMaxWorkspaceSize, 1));
}

// A quarter turn of two rows that are eight elements apart.
Outcome turn_strided_rows(bool in_place, Values& result) {
  Npu npu;
  const DeviceTensor x(ACL_FLOAT, {1, 2, 1, 4}, {1, 2, 3, 4, 5, 6, 7, 8}, {{16, 8, 8, 1}});
  const DeviceTensor same(x, {1, 2, 1, 4}, {{16, 8, 8, 1}});
  const DeviceTensor apart(ACL_FLOAT, {1, 2, 1, 4});
  const DeviceTensor cos(ACL_FLOAT, {1, 2, 1, 4});
  const DeviceTensor sin(ACL_FLOAT, {1, 2, 1, 4}, Values(8, 1));
  const DeviceTensor& out = in_place ? same : apart;
  const Outcome outcome = ACLNN(npu, RotaryPositionEmbedding, x, cos, sin, 0, out);
  result = out.values();
  return outcome;
}

TEST(Rotary, InPlaceOnAStridedViewWorksButIsReported) {
  Values result;
  EXPECT_TRUE(succeeded(turn_strided_rows(true, result)));
  EXPECT_THAT(result, ElementsAre(-3, -4, 1, 2, -7, -8, 5, 6));
  const ScopedVariable checking("OPAPI_CHECK", "1");
  EXPECT_TRUE(refused(turn_strided_rows(true, result), 507035, {"x and out overlap"}));
  EXPECT_TRUE(succeeded(turn_strided_rows(false, result)));
  EXPECT_THAT(result, ElementsAre(-3, -4, 1, 2, -7, -8, 5, 6));
}

}  // namespace
}  // namespace opapi::test
