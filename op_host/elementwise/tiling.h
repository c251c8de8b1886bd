// A formula cut into the elementwise kernel's tiles, and several of them in one launch.
#pragma once

#include "op_host/elementwise/program.h"
#include "op_kernel/elementwise/batch.h"

namespace opapi::ops {

class TiledFormula {
 public:
  // `bytes_beside` is what the rest of the launch touches.
  explicit TiledFormula(Formula& formula, int64_t bytes_beside = 0);
  TiledFormula(const TiledFormula&) = delete;

  const Program& program() const { return program_; }
  Engine engine() const { return engine_; }
  int64_t tile_count() const { return product(tiles_); }
  int64_t work() const { return product(walk_.axes.shape) * program_.cost(); }
  void emit(void* space) const { program_.emit(space, tile_, tiles_); }

 private:
  Walk arrange(Formula& formula, int64_t bytes_beside);

  bool in_place_ = false;
  bool transposes_ = false;
  Walk walk_;
  Program program_;
  Engine engine_;
  simd::Extent tile_;
  Dims tiles_;
};

// Independent formulas, whose tiles the blocks of one launch share out.
class Batch {
 public:
  // `bytes` is about what they touch in all.
  Batch(Plan& plan, int64_t bytes) : plan_(plan), bytes_(bytes) {}

  // Takes the place of the formula's own launch().
  void add(Formula& formula);
  void launch(const char* kernel_name);

 private:
  Plan& plan_;
  int64_t bytes_;
  Engine engine_ = Engine::kVector;
  int64_t tile_count_ = 0;
  kernels::BatchTiling header_{};
  std::vector<kernels::BatchMember> members_;
  std::vector<std::byte> programs_;
  TensorList operands_;
};

}  // namespace opapi::ops
