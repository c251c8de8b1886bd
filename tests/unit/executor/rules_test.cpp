#include "executor/rules.h"

#include "support/operators.h"

namespace opapi::test {
namespace {

using enum DType;

Tensor view(const Dims& shape, const Dims& strides, DType dtype = kF32) {
  return {.shape = shape, .strides = strides, .dtype = dtype};
}

TEST(Promotion, FollowsTheDocumentedTable) {
  const DType rows[][3] = {{kI8, kU8, kI16},     {kF16, kBF16, kF32},      {kI64, kF16, kF16},
                           {kBool, kU8, kU8},    {kU8, kI32, kI32},        {kF64, kC64, kC128},
                           {kF16, kC32, kC32},   {kF32, kC32, kC64},       {kI64, kC32, kC32},
                           {kBF16, kF64, kF64},  {kU16, kU16, kU16},       {kBF16, kC64, kC64},
                           {kC64, kC128, kC128}, {kU32, kF32, kUndefined}, {kU64, kBool, kUndefined}};
  for (const auto& [a, b, result] : rows) {
    EXPECT_EQ(promote_types(a, b), result) << name_of(a) << " " << name_of(b);
    EXPECT_EQ(promote_types(b, a), result) << name_of(b) << " " << name_of(a);
  }
}

TEST(Promotion, ScalarsCountByKindAndChip) {
  const struct {
    const char* soc;
    DType tensor;
    Scalar scalar;
    DType out;
    DType result;
  } rows[] = {
      {"Ascend910B3", kF16, 0.1, kF16, kF16},   {"Ascend950", kF16, 0.1, kF16, kF32},
      {"Ascend950", kF16, 0.5, kF16, kF16},     {"Ascend910B3", kI32, 0.5, kF64, kF64},
      {"Ascend910B3", kI32, 0.5, kF32, kF32},   {"Ascend950", kI32, 0.5, kF64, kF32},
      {"Ascend950", kI8, int64_t{3}, kI8, kI8}, {"Ascend950", kBool, int16_t{3}, kI64, kI16},
  };
  for (const auto& row : rows) {
    const Npu npu(row.soc);
    EXPECT_EQ(promote(view({}, {}, row.tensor), row.scalar, view({}, {}, row.out)), row.result)
        << row.soc << " " << name_of(row.tensor);
  }
}

TEST(Views, ReshapeWithoutACopyWhereTheStridesAllow) {
  const Tensor padded_rows = view({4, 2, 3}, {10, 3, 1});
  EXPECT_EQ(padded_rows.reshape({2, 2, 6}).strides, (Dims{20, 10, 1}));
  EXPECT_EQ(padded_rows.reshape({4, 3, 2}).strides, (Dims{10, 2, 1}));
  EXPECT_FALSE(padded_rows.can_reshape({24}));
  EXPECT_FALSE(padded_rows.can_reshape({8, 3}));
  EXPECT_FALSE(padded_rows.can_reshape({4, 5}));
  EXPECT_FALSE(view({2, 3}, {1, 2}).can_reshape({6}));
  EXPECT_EQ(view({2, 1, 3}, {0, 7, 0}).reshape({6}).strides, Dims{0});
}

}  // namespace
}  // namespace opapi::test
