#include "op_kernel/linalg/aicpu/factorisations.h"

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/elementwise/formula.h"
#include "op_host/linalg/factorisations.ops.h"

namespace opapi::ops {
namespace {

constexpr int64_t kMaxCholeskySide = 8192;

Tensor transposed(const Tensor& matrices) { return matrices.transpose(-1, -2); }

// The batch dims of `matrices`, and then `inner`.
Dims batched(const Tensor& matrices, std::initializer_list<int64_t> inner) {
  Dims shape = std::span(matrices.shape).first(matrices.rank() - 2);
  for (const int64_t size : inner) shape.push_back(size);
  return shape;
}

void require_square(const Tensor& matrices) {
  require_rank(matrices, 2, kMaxDims);
  require(matrices.size(-1) == matrices.size(-2), matrices, " must be square in its last two dims, got ",
          matrices.shape);
}

DType working_dtype(DType dtype) { return is_complex(dtype) ? DType::kC128 : is_half(dtype) ? DType::kF32 : dtype; }

// The copy of a batch that a kernel overwrites.
class Work {
 public:
  Work(Plan& plan, const Tensor& input, DType dtype, bool full = false)
      : plan_(plan),
        tiling_{product(batched(input, {})),
                input.size(-2),
                input.size(-1),
                input.size(-2),
                dtype,
                full,
                input.dtype != DType::kF64 && input.dtype != DType::kC128} {
    // Columns that lie a large power of two apart would share a few sets of the host's caches.
    if (tiling_.rows > 0 && tiling_.rows % 128 == 0) tiling_.pitch += 16;
    matrices_ =
        transposed(plan.temporary(batched(input, {tiling_.cols, tiling_.pitch}), dtype)).narrow(-2, 0, tiling_.rows);
    copy(plan, matrices_, input);
  }

  const Tensor& matrices() const { return matrices_; }
  void mirror() { tiling_.mirrored = true; }

  // A batch like this one, stored by columns.
  Tensor temporary(int64_t rows, int64_t cols) const {
    return transposed(plan_.temporary(batched(matrices_, {cols, rows}), tiling_.dtype));
  }

  template <auto kKernel, class... Outputs>
  void launch(const char* name, const Outputs&... outputs) const {
    constexpr int64_t kSetUp = 512;  // What any matrix costs, in additions.
    const int64_t each = std::min<int64_t>(tiling_.rows * tiling_.cols, 1 << 14) * 16 + kSetUp;
    plan_.launch(aicpu_kernel<kKernel>(name),
                 {blocks_for(tiling_.batches, std::min<int64_t>(tiling_.batches, 1 << 20) * each)},
                 {outputs..., matrices_}, tiling_);
  }

 private:
  Plan& plan_;
  kernels::FactorTiling tiling_;
  Tensor matrices_;
};

struct Determinants {
  Tensor signs;
  Tensor logs;
};

Determinants determinants(Plan& plan, const Tensor& self, std::initializer_list<const Tensor*> outputs) {
  require_square(self);
  const Dims batch = batched(self, {});
  for (const Tensor* out : outputs) {
    require_castable(self.dtype, *out);
    require_shape(*out, batch);
  }
  const Determinants found{plan.temporary(batch, is_complex(self.dtype) ? DType::kC128 : DType::kF64),
                           plan.temporary(batch, DType::kF64)};
  Work(plan, transposed(self), working_dtype(self.dtype))
      .launch<kernels::log_determinant>("LogMatrixDeterminant", found.signs, found.logs);
  return found;
}

void factor_qr(Plan& plan, const Tensor& self, bool full, const std::optional<Tensor>& q, const Tensor& r) {
  require_rank(self, 2, 8);
  const int64_t rows = self.size(-2);
  const int64_t inner = full ? rows : std::min(rows, self.size(-1));
  if (q) require_shape(*q, batched(self, {rows, inner}));
  require_shape(r, batched(self, {inner, self.size(-1)}));
  if (inner == 0) return;
  const Work work(plan, self, working_dtype(self.dtype), full);
  const std::optional<Tensor> basis = q ? std::optional(work.temporary(rows, inner)) : std::nullopt;
  work.launch<kernels::qr>("Qr", basis);
  if (q) copy(plan, *q, *basis);
  copy(plan, r, work.matrices().narrow(-2, 0, inner));
}

}  // namespace

void Inverse(Plan& plan, const Tensor& self, const Tensor& out) {
  require_castable(self.dtype, out);
  require_shape(out, self.shape);
  if (self.empty()) return;
  require_square(self);
  // The inverse of the transpose is the transpose of the inverse.
  const Work work(plan, transposed(self), working_dtype(self.dtype));
  produce_contiguous(plan, out, work.matrices().dtype,
                     [&](const Tensor& target) { work.launch<kernels::inverse>("MatrixInverse", target); });
}

void Logdet(Plan& plan, const Tensor& self, const Tensor& out) {
  const Determinants found = determinants(plan, self, {&out});
  Formula f(plan, found.signs.dtype);
  f.write(out, call(Op::kLog, f(found.signs)) + found.logs);
}

void Slogdet(Plan& plan, const Tensor& self, const Tensor& signOut, const Tensor& logOut) {
  const Determinants found = determinants(plan, self, {&signOut, &logOut});
  copy(plan, signOut, found.signs);
  copy(plan, logOut, found.logs);
}

void LinalgCholesky(Plan& plan, const Tensor& self, bool upper, const Tensor& out) {
  require_rank(self, 2, 8);
  require_same_dtype(out, self);
  require_shape(out, self.shape);
  if (self.empty()) return;
  require_square(self);
  require(self.size(-1) <= kMaxCholeskySide, self, " must have sides up to ", kMaxCholeskySide, ", got ", self.shape);
  // Small matrices are transposed faster in the kernel than by a copy.
  const bool by_rows = upper || self.size(-1) <= 16;
  Work work(plan, by_rows ? transposed(self) : self, DType::kF32);
  if (by_rows && !upper) work.mirror();
  work.launch<kernels::cholesky>("Cholesky");
  copy(plan, by_rows ? transposed(out) : out, work.matrices());
}

void Qr(Plan& plan, const Tensor& self, bool some, const Tensor& Q, const Tensor& R) {
  factor_qr(plan, self, !some, Q, R);
}

// Mode 1 is complete, mode 2 gives only R, and any other is reduced.
void LinalgQr(Plan& plan, const Tensor& self, int64_t mode, const Tensor& Q, const Tensor& R) {
  require(mode != 2 || Q.shape == Dims{0}, Q, " must have shape [0] in mode 2, got ", Q.shape);
  factor_qr(plan, self, mode == 1, mode == 2 ? std::nullopt : std::optional(Q), R);
}

void Svd(Plan& plan, const Tensor& input, bool fullMatrices, bool computeUV, const Tensor& sigma, const Tensor& u,
         const Tensor& v) {
  for (const Tensor* out : {&sigma, &u, &v}) require_same_dtype(*out, input);
  require_rank(input, 2, 8);
  const int64_t rows = input.size(-2);
  const int64_t cols = input.size(-1);
  const int64_t size = std::min(rows, cols);
  require_shape(sigma, batched(input, {size}));
  if (computeUV) {
    require_shape(u, batched(input, {rows, fullMatrices ? rows : size}));
    require_shape(v, batched(input, {cols, fullMatrices ? cols : size}));
  }
  if (sigma.empty() && (!computeUV || (u.empty() && v.empty()))) return;

  // The transpose of a wide matrix has the conjugates of its factors, in the other order.
  const bool is_wide = rows < cols;
  const Work work(plan, is_wide ? transposed(input) : input, promote_types(input.dtype, DType::kF64), fullMatrices);
  const Tensor values = plan.temporary(sigma.shape, DType::kF64);
  const Tensor* const outputs[] = {is_wide ? &v : &u, is_wide ? &u : &v};
  std::optional<Tensor> bases[2];
  for (int i = 0; computeUV && i < 2; ++i) bases[i] = work.temporary(outputs[i]->size(-2), outputs[i]->size(-1));
  work.launch<kernels::svd>("Svd", values, bases[0], bases[1]);
  copy(plan, sigma, values);
  for (int i = 0; computeUV && i < 2; ++i) {
    Formula f(plan, bases[i]->dtype);
    f.write(*outputs[i], is_wide && is_complex(input.dtype) ? call(Op::kConj, f(*bases[i])) : f(*bases[i]));
  }
}

}  // namespace opapi::ops
