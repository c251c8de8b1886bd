// Tables with a row for each Ascend C instruction: a call, and what the vendor's page says that it gives.
// `codegen/api_table.py --check` fails for a public function that no macro ending in ROW calls in its first argument.
#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "acl/acl.h"
#include "aicore/on_core.h"
#include "support/environment.h"

namespace opapi::test {

// What each element of a result holds before a row runs.
inline constexpr int kOld = 7;

struct Row {
  const char* call;
  FunctionRef<void()> run;
  FunctionRef<double(int)> element;
  double slack = 0;  // For a formula that cancels or has many steps: a further error, relative to 1 or the result.
};

// `element` is element `i` of the table's result.
#define ROW(call, element, ...)                                                        \
  Row {                                                                                \
#call, [&] { call; }, [&]([[maybe_unused]] int i) { return element; }, __VA_ARGS__ \
  }

// Integers are exact, halves within 1 ulp, and floats within 4.
template <class T>
bool is_close(T actual, double expected, double slack) {
  if constexpr (std::is_integral_v<T>) {
    return actual == expected;
  } else {
    if (std::isnan(expected)) return std::isnan(static_cast<float>(actual));
    if (static_cast<float>(actual) == static_cast<float>(T(static_cast<float>(expected)))) return true;
    constexpr bool kIsHalf = std::is_same_v<T, half>;
    const double error = std::ldexp(1, std::max(std::ilogb(expected), kIsHalf ? -14 : -126) - (kIsHalf ? 10 : 21));
    return std::isfinite(expected) &&
           std::abs(static_cast<float>(actual) - expected) <= error + slack * std::max(1.0, std::abs(expected));
  }
}

// Each row starts with fresh registers.
template <class T, template <class> class Tensor>
void expect_rows(const Tensor<T>& result, std::initializer_list<Row> rows) {
  T* const elements = const_cast<T*>(result.GetPhyAddr());
  const auto count = static_cast<int>(result.GetSize());
  for (const Row& row : rows) {
    InitSocState();
    std::fill_n(elements, count, T(kOld));
    EXPECT_EQ(error_of(row.run), "no error") << row.call;
    for (int i = 0; i < count; ++i) {
      if (is_close(elements[i], row.element(i), row.slack)) continue;
      ADD_FAILURE() << row.call << " on " << name_of(dtype_of<T>()) << ": element " << i << " is "
                    << testing::PrintToString(static_cast<double>(elements[i])) << ", not "
                    << testing::PrintToString(row.element(i));
      break;
    }
  }
}

// For calls that give one number, which must be exact. They run in order.
struct ValueRow {
  const char* call;
  double actual;
  double expected;
};

#define VALUE_ROW(call, expected) \
  ValueRow { #call, static_cast < double>(call), static_cast < double>(expected) }

inline void expect_values(std::initializer_list<ValueRow> rows) {
  for (const ValueRow& row : rows) EXPECT_EQ(row.actual, row.expected) << row.call;
}

// A source tensor, with a copy of its numbers for the reference.
template <class T>
class Input : public LocalTensor<T> {
 public:
  Input(const LocalTensor<T>& tensor) : LocalTensor<T>(tensor), numbers_(values_of<double>(tensor)) {}

  double at(int index) const { return numbers_.at(index); }

  // Of `count` elements that lie `step` apart.
  double sum(int first, int count, int step = 1) const {
    double total = 0;
    for (int index = 0; index < count; ++index) total += at(first + index * step);
    return total;
  }
  double max(int first, int count, int step = 1) const { return at(first + step * extreme(1, first, count, step)); }
  double min(int first, int count, int step = 1) const { return at(first + step * extreme(-1, first, count, step)); }

  // The first of them that is largest when multiplied by `sign`.
  int extreme(int sign, int first, int count, int step = 1) const {
    int best = 0;
    for (int index = 1; index < count; ++index) {
      if (sign * at(first + index * step) > sign * at(first + best * step)) best = index;
    }
    return best;
  }

 private:
  std::vector<double> numbers_;
};

// Whole numbers in [low, high), whose sums are exact and which often tie.
template <class T>
std::vector<T> whole_numbers(size_t count, int low, int high, unsigned seed = 1) {
  std::vector<T> values;
  for (const double value : random_values<double>(count, low, high, seed)) {
    values.push_back(static_cast<T>(static_cast<int>(std::floor(value))));
  }
  return values;
}

inline double sum_over(int count, FunctionRef<double(int)> term) {
  double sum = 0;
  for (int index = 0; index < count; ++index) sum += term(index);
  return sum;
}

// The first aclInit after an aclFinalize does.
inline void reread_environment() {
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(aclInit(nullptr), ACL_SUCCESS);
    EXPECT_EQ(aclFinalize(), ACL_SUCCESS);
  }
}

inline void with_chip(const char* soc, FunctionRef<void()> run) {
  {
    const ScopedVariable chosen("OPAPI_SOC", soc);
    reread_environment();
    EXPECT_EQ(error_of(run), "no error") << soc;
  }
  reread_environment();
}

// A KERNEL_TEST on the 950, which has the most calls and types.
#define KERNEL_TEST_ON_950(suite, name)                                \
  void kernel_##suite##_##name(Ub& ub);                                \
  TEST(suite, name) {                                                  \
    with_chip("Ascend950", [] { on_core(&kernel_##suite##_##name); }); \
  }                                                                    \
  void kernel_##suite##_##name(Ub& ub)

}  // namespace opapi::test
