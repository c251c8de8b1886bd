// Matrices of small whole numbers, whose products every type of the cube unit gives exactly.
#pragma once

#include <functional>

#include "aicore/on_core.h"

namespace opapi::test {

struct Dense {
  Dense(int row_count, int col_count) : rows(row_count), cols(col_count), values(rows * cols) {}
  Dense(int row_count, int col_count, unsigned seed) : Dense(row_count, col_count) {
    std::mt19937 random(seed);
    for (double& value : values) value = static_cast<int>(random() % 9) - 4;
  }

  double& at(int row, int col) { return values[row * cols + col]; }
  double at(int row, int col) const { return values[row * cols + col]; }

  Dense with(const std::function<double(int, int)>& element) const {
    Dense result(rows, cols);
    for (int i = 0; i < rows * cols; ++i) result.values[i] = element(i / cols, i % cols);
    return result;
  }
  Dense part(int row, int col, int row_count, int col_count) const {
    return Dense(row_count, col_count).with([&](int i, int j) { return at(row + i, col + j); });
  }
  Dense transposed() const {
    return Dense(cols, rows).with([&](int i, int j) { return at(j, i); });
  }
  Dense operator*(const Dense& right) const {
    return Dense(rows, right.cols).with([&](int i, int j) {
      double sum = 0;
      for (int k = 0; k < cols; ++k) sum += at(i, k) * right.at(k, j);
      return sum;
    });
  }
  // A single row is added to every row.
  Dense operator+(const Dense& other) const {
    return with([&](int i, int j) { return at(i, j) + other.at(i % other.rows, j); });
  }

  template <class T>
  std::vector<T> as() const {
    return {values.begin(), values.end()};
  }

  // Strips of `side` columns, with the rows padded to a multiple of 16.
  template <class T>
  std::vector<T> as_nz(int side = 32 / sizeof(T)) const {
    const int stored_rows = (rows + 15) / 16 * 16;
    std::vector<T> stored((cols + side - 1) / side * side * stored_rows, T(0));
    for (int i = 0; i < rows * cols; ++i) {
      stored[(i % cols / side * stored_rows + i / cols) * side + i % cols % side] = static_cast<T>(values[i]);
    }
    return stored;
  }

  int rows;
  int cols;
  std::vector<double> values;
};

template <class T>
std::vector<double> widened(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

inline void on_cube(FunctionRef<void()> kernel) { aicore::launch({.cores = aicore::CoreKind::kCube}, kernel); }

}  // namespace opapi::test
