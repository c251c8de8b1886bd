// What a Matmul object does, without its C++ types.
#pragma once

#include "ascendc/matmul_config.h"

namespace opapi::cube {

// The blocks of the result that an object computes.
enum class Triangle : uint8_t { kWhole, kUpper, kLower };

// Which cores of a mixed block make the calls.
enum class Caller : uint8_t {
  kCube,
  kEachVector,
  kBothVectors,  // Together, for one product.
  kAll,          // The cube core works, and the vector cores wait for it.
};

using CopyIn = void (*)(const AscendC::LocalTensor<int8_t>& l1, const void* matrix, int block_row, int block_col,
                        int rows, int cols, uint64_t info, uint64_t data);
using CopyOut = void (*)(const void* block, const AscendC::LocalTensor<int8_t>& l0c, const void* params, uint64_t info,
                         uint64_t data);

struct OperandType {
  DType dtype;
  CubeFormat format;
  LayoutMode layout;
};

// All that an object's template arguments say.
struct MatmulKind {
  OperandType a;
  OperandType b;
  OperandType c;
  DType bias;
  bool is_sparse;
  Caller caller;
  Triangle triangle;
  MatmulApiStaticTiling constants;
  CopyOut copy_out;
  CopyIn copy_a;
  CopyIn copy_b;
};

// A tensor in device memory or in a buffer of the core.
struct Place {
  Place() = default;
  template <class T>
  Place(const AscendC::GlobalTensor<T>& tensor) : global(tensor.GetPhyAddr()) {}
  template <class T>
  Place(const AscendC::LocalTensor<T>& tensor) : local(tensor) {}
  explicit Place(const void* address) : global(address) {}

  const void* global = nullptr;
  aicore::Local local;
};

struct Output {
  Place place;
  uint8_t atomic = 0;  // None, add, max or min.
  bool sequential = false;
};

struct Batch {
  int64_t count_a = 1;
  int64_t count_b = 1;
  int64_t stride_a = 0;  // Elements between members; 0 for what the layout gives.
  int64_t stride_b = 0;
  int64_t rounds = 1;
};

enum class Input : uint8_t { kA, kB, kBias, kQuant, kSparseIndex, kWorkspace, kCount };

class MatmulEngine {
 public:
  explicit MatmulEngine(const MatmulKind& kind) : kind_(kind) {}
  MatmulEngine(const MatmulEngine&) = delete;
  MatmulEngine& operator=(const MatmulEngine&) = delete;
  ~MatmulEngine();

  void init(const TCubeTiling* tiling);

  // A size of -1 stays as it is.
  void set_single_shape(int64_t m, int64_t n, int64_t k);
  void set_whole_shape(int64_t m, int64_t n, int64_t ka, int64_t kb, int64_t c_cols);

  void set(Input input, const Place& place, bool transposed = false);
  void set_scalar(Input input, uint64_t bits);
  void set_hf32(bool enabled, bool ties_to_even);
  void set_callback_info(uint64_t info);
  void set_callback_data(uint64_t data);
  void restart();

  // Computes the next block, if there is one. After an asynchronous call, each fetch may go on to the next by itself.
  bool iterate(bool accumulate, bool is_async, const aicore::Local* l0c = nullptr);
  void fetch(const Output& out, const Output* second = nullptr);
  void* fetch_into_workspace();

  void iterate_all(const Output& out, bool is_fake);
  void iterate_batch(const Output& out, const Batch& batch, bool accumulate);
  void iterate_batches_into_workspace(const Batch& batch);
  void* fetch_batch(int64_t members, const Place* copy);

 private:
  class State;
  State& state();

  const MatmulKind& kind_;
  State* state_ = nullptr;
};

// Whether this cube core has vector cores. The emulator computes their products on those, so it has nothing to do.
bool serve_vector_cores();

}  // namespace opapi::cube
