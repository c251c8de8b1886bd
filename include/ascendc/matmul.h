// The objects of the Matmul API. Kernels get them from lib/matmul_intf.h.
#pragma once

#include "ascendc/cube.h"
#include "ascendc/pipe.h"
#include "opapi/matmul_engine.h"

namespace AscendC {

template <opapi::cube::CopyOut kCopyOut = nullptr, opapi::cube::CopyIn kCopyA = nullptr,
          opapi::cube::CopyIn kCopyB = nullptr>
struct MatmulCallBackFunc {
  static constexpr opapi::cube::CopyOut DataCopyOutPtr = kCopyOut;
  static constexpr opapi::cube::CopyIn CopyA1Ptr = kCopyA;
  static constexpr opapi::cube::CopyIn CopyB1Ptr = kCopyB;
};

// What a callback that copies a block out of L0C is told. Lengths and gaps in L0C count 32-byte blocks.
struct DataCopyOutParams {
  uint8_t quantMode = 0;
  uint16_t cBurstNum = 0;
  uint16_t burstLen = 0;
  uint16_t srcStride = 0;
  uint32_t dstStride = 0;
  uint16_t oriNSize = 0;
  bool enUnitFlag = false;
  uint64_t quantScalar = 0;
  int curM = 0;
  int curN = 0;
};

namespace Impl {

inline constexpr int32_t QUEUE_DEPTH = 1;

namespace Detail {

#define OPAPI_MATMUL_POLICY(Name, triangle)                              \
  template <const auto& kConfig, class... Types>                         \
  struct Name {                                                          \
    using BuiltIn = Name;                                                \
    static constexpr auto kTriangle = ::opapi::cube::Triangle::triangle; \
  }
OPAPI_MATMUL_POLICY(MatmulPolicy, kWhole);
OPAPI_MATMUL_POLICY(NBuffer33MatmulPolicy, kWhole);
OPAPI_MATMUL_POLICY(TrianUpperMatmulPolicy, kUpper);
OPAPI_MATMUL_POLICY(TrianLowerMatmulPolicy, kLower);
#undef OPAPI_MATMUL_POLICY

}  // namespace Detail
}  // namespace Impl
}  // namespace AscendC

#define MATMUL_POLICY_DEFAULT_OF(Default) \
  template <const auto&, class...>        \
  class MATMUL_POLICY = ::AscendC::Impl::Detail::Default

namespace opapi::cube {

// What a vector core's object writes between the first two is done by the cube core, at any time until the third.
[[gnu::cold]] void note_async_call_begins();
[[gnu::cold]] void note_async_call_ends();
[[gnu::cold]] void note_async_calls_awaited();

template <class Type>
inline constexpr OperandType kOperandType{aicore::kDType<typename Type::T>, Type::format, Type::layout};

constexpr MatmulApiStaticTiling constants_of(const MatmulApiStaticTiling& tiling) { return tiling; }
constexpr MatmulApiStaticTiling constants_of(const MatmulConfig& config) {
  MatmulApiStaticTiling tiling = AscendC::GetMatmulApiTiling<void, void, void, void>(config);
  tiling.stepM = tiling.stepN = tiling.iterateOrder = -1;
  return tiling;
}

constexpr bool is_known_format(CubeFormat format) { return format < CubeFormat::ZN || format > CubeFormat::NN; }

template <bool kFromVectorCores, class A, class B, class C, class Bias, const auto& kSettings, class Callbacks,
          class Policy>
class MatmulObject {
  static constexpr MatmulConfig kConfig = AscendC::ToMatmulConfig(kSettings);
  template <class T>
  using Global = AscendC::GlobalTensor<T>;
  template <class T>
  using Local = AscendC::LocalTensor<T>;

 public:
  using SrcAT = typename A::T;
  using SrcBT = typename B::T;
  using SrcT = SrcAT;
  using DstT = typename C::T;
  using BiasT = typename Bias::T;
  using L0cT = typename AscendC::GetMmDstType<SrcAT>::Type;

  static_assert(aicore::kCubeMultiplies<L0cT, SrcAT, SrcBT>,
                "A and B must both be half, bfloat16_t, float, int8_t or int4b_t");
  static_assert(std::is_same_v<DstT, L0cT> || sizeof(DstT) == 1 || is_half(aicore::kDType<DstT>),
                "C must have the type of the sums, half, bfloat16_t or int8_t");
  static_assert(is_known_format(A::format) && is_known_format(B::format) && is_known_format(C::format),
                "a Matmul takes no matrix in the formats ZN, ZZ and NN");
  static_assert(std::is_same_v<typename Policy::BuiltIn, Policy>,
                "a MatmulPolicy of the kernel's own is not supported");
  static_assert(!kConfig.intraBlockPartSum && kConfig.bmmOutMode == SINGLE_BATCH,
                "intraBlockPartSum and bmmOutMode are not supported");

  static constexpr bool kFreesCubeCore = kFromVectorCores && !kConfig.enableMixDualMaster;

  void Init(const TCubeTiling* tiling, AscendC::TPipe* /*pipe*/ = nullptr) { engine_.init(tiling); }
  void End() { engine_.restart(); }

  void SetOrgShape(int m, int n, int k) { SetOrgShape(m, n, k, k); }
  void SetOrgShape(int m, int n, int ka, int kb, int c_cols = 0) { engine_.set_whole_shape(m, n, ka, kb, c_cols); }
  void SetSingleShape(int m, int n, int k) { engine_.set_single_shape(m, n, k); }
  void SetTail(int m = -1, int n = -1, int k = -1) { engine_.set_single_shape(m, n, k); }

  void SetTensorA(const Global<SrcAT>& a, bool transposed = false) { engine_.set(Input::kA, a, transposed); }
  void SetTensorA(const Local<SrcAT>& a, bool transposed = false) { engine_.set(Input::kA, a, transposed); }
  void SetTensorA(SrcAT value) { engine_.set_scalar(Input::kA, aicore::bits_of_value(value)); }
  void SetTensorB(const Global<SrcBT>& b, bool transposed = false) { engine_.set(Input::kB, b, transposed); }
  void SetTensorB(const Local<SrcBT>& b, bool transposed = false) { engine_.set(Input::kB, b, transposed); }
  void SetTensorB(SrcBT value) { engine_.set_scalar(Input::kB, aicore::bits_of_value(value)); }
  void SetSparseIndex(const Global<uint8_t>& indices) { engine_.set(Input::kSparseIndex, indices); }

  void SetBias(const Global<BiasT>& bias) { engine_.set(Input::kBias, bias); }
  void SetBias(const Local<BiasT>& bias) { engine_.set(Input::kBias, bias); }
  void DisableBias() { engine_.set(Input::kBias, {}); }
  void ClearBias() { DisableBias(); }

  void SetQuantScalar(uint64_t parameter) { engine_.set_scalar(Input::kQuant, parameter); }
  void SetQuantVector(const Global<uint64_t>& parameters) { engine_.set(Input::kQuant, parameters); }
  void SetQuantVector(const Local<uint64_t>& parameters) { engine_.set(Input::kQuant, parameters); }
  void SetHF32(bool enabled = false, int32_t ties_away = 0) { engine_.set_hf32(enabled, ties_away == 0); }

  template <class T>
  void SetWorkspace(const Global<T>& workspace) {
    engine_.set(Input::kWorkspace, workspace);
  }
  template <class T>
  void SetWorkspace(const T* workspace, int /*count*/) {
    engine_.set(Input::kWorkspace, Place(workspace));
  }
  // The emulator converts formats without scratch.
  void SetLocalWorkspace(const Local<uint8_t>& /*scratch*/) {}

  void SetUserDefInfo(uint64_t info) { engine_.set_callback_info(info); }
  void SetSelfDefineData(uint64_t data) { engine_.set_callback_data(data); }
  void SetSubBlockIdx(uint8_t index) { sub_block_ = index; }
  uint8_t GetSubBlockIdx() const { return static_cast<uint8_t>(sub_block_ < 0 ? get_subblockid() : sub_block_); }

  // Every call has finished when it returns, so only the checker cares about the waits.
  template <bool kSync = true>
  bool Iterate(bool accumulate = false) {
    return engine_.iterate(accumulate, kFromVectorCores && !kSync);
  }
  template <bool kSync = true, class T>
  bool Iterate(bool accumulate, const Local<T>& l0c) {
    static_assert(std::is_same_v<T, L0cT>, "a tensor in L0C must have the type of the sums");
    const aicore::Local sums = l0c;
    return engine_.iterate(accumulate, false, &sums);
  }

  template <bool kSync = true>
  void GetTensorC(const Local<DstT>& c, uint8_t atomic = 0, bool sequential = false) {
    engine_.fetch({c, atomic, sequential || !kSync});
  }
  template <bool kSync = true>
  void GetTensorC(const Global<DstT>& c, uint8_t atomic = 0, bool sequential = false) {
    engine_.fetch({c, atomic, sequential});
  }
  template <bool kSync = true>
  void GetTensorC(const Global<DstT>& c, const Local<DstT>& copy, uint8_t atomic = 0, bool sequential = false) {
    const Output second{copy, 0, sequential || !kSync};
    engine_.fetch({c, atomic, sequential}, &second);
  }
  template <bool kSync = true>
  Global<DstT> GetTensorC(uint8_t /*atomic*/ = 0, bool /*sequential*/ = false) {
    return result_at(engine_.fetch_into_workspace());
  }
  void AsyncGetTensorC(const Local<DstT>& c) { GetTensorC<false>(c); }
  void WaitGetTensorC() {}

  template <bool kSync = true>
  void IterateAll(const Global<DstT>& c, uint8_t atomic = 0, bool sequential = false, bool /*will_wait*/ = false,
                  bool is_fake = false) {
    run<kSync>([&] { engine_.iterate_all({c, atomic, sequential}, is_fake); });
  }
  template <bool kSync = true>
  void IterateAll(const Local<DstT>& c, uint8_t atomic = 0) {
    engine_.iterate_all({c, atomic}, false);
  }
  void WaitIterateAll() {
    if (aicore::is_watched()) note_async_calls_awaited();
  }

  // `Tensor` is GlobalTensor or LocalTensor. Vector cores give the counts here, and cube cores to SetBatchNum.
  template <bool kSync = true, bool kWillWait = false, template <class> class Tensor, bool kMixed = kFromVectorCores,
            std::enable_if_t<kMixed, int> = 0>
  void IterateBatch(const Tensor<DstT>& c, uint32_t count_a, uint32_t count_b, bool sequential, uint32_t stride_a = 0,
                    uint32_t stride_b = 0, uint32_t /*stride_c*/ = 0, bool accumulate = false, uint8_t atomic = 0) {
    run<kSync || !std::is_same_v<Tensor<DstT>, Global<DstT>>>([&] {
      engine_.iterate_batch({c, atomic, sequential}, {count_a, count_b, stride_a, stride_b}, accumulate);
    });
  }
  template <template <class> class Tensor, bool kMixed = kFromVectorCores, std::enable_if_t<!kMixed, int> = 0>
  void IterateBatch(const Tensor<DstT>& c, bool accumulate, uint8_t atomic, bool sequential, uint32_t stride_a = 0,
                    uint32_t stride_b = 0, uint32_t /*stride_c*/ = 0) {
    engine_.iterate_batch({c, atomic, sequential}, {count_a_, count_b_, stride_a, stride_b}, accumulate);
  }
  void SetBatchNum(int32_t count_a, int32_t count_b) {
    count_a_ = count_a;
    count_b_ = count_b;
  }

  template <bool kSync = true, bool kWillWait = false>
  void IterateNBatch(uint32_t rounds, uint32_t count_a, uint32_t count_b, bool /*sequential*/, uint32_t stride_a = 0,
                     uint32_t stride_b = 0, uint32_t /*stride_c*/ = 0) {
    static_assert(kConfig.isNBatch, "IterateNBatch needs MatmulConfig::isNBatch");
    engine_.iterate_batches_into_workspace({count_a, count_b, stride_a, stride_b, rounds});
  }
  template <bool kSync = true>
  Global<DstT> GetBatchTensorC(uint32_t count_a, uint32_t count_b, bool /*sequential*/ = false) {
    return result_at(engine_.fetch_batch(count_a > count_b ? count_a : count_b, nullptr));
  }
  template <bool kSync = true>
  void GetBatchTensorC(const Local<DstT>& c, uint32_t count_a, uint32_t count_b, bool /*sequential*/ = false) {
    const Place copy = c;
    engine_.fetch_batch(count_a > count_b ? count_a : count_b, &copy);
  }
  template <bool kSync = true, class... Arguments>
  auto GetBatchC(const Arguments&... arguments) {
    return GetBatchTensorC<kSync>(arguments...);
  }
  void WaitIterateBatch() { WaitIterateAll(); }

 private:
  static constexpr Caller kCaller = !kFromVectorCores             ? Caller::kCube
                                    : kConfig.enableMixDualMaster ? Caller::kAll
                                    : A::ibShare && B::ibShare    ? Caller::kBothVectors
                                                                  : Caller::kEachVector;
  static constexpr MatmulKind kKind{kOperandType<A>,
                                    kOperandType<B>,
                                    kOperandType<C>,
                                    aicore::kDType<BiasT>,
                                    B::isSparse,
                                    kCaller,
                                    Policy::kTriangle,
                                    constants_of(kSettings),
                                    Callbacks::DataCopyOutPtr,
                                    Callbacks::CopyA1Ptr,
                                    Callbacks::CopyB1Ptr};

  template <bool kSync, class Call>
  static void run(Call call) {
    const bool is_noted = !kSync && kCaller == Caller::kEachVector && aicore::is_watched();
    if (is_noted) note_async_call_begins();
    call();
    if (is_noted) note_async_call_ends();
  }

  static Global<DstT> result_at(void* address) {
    Global<DstT> result;
    result.SetGlobalBuffer(static_cast<DstT*>(address));
    return result;
  }

  MatmulEngine engine_{kKind};
  int32_t sub_block_ = -1;
  int32_t count_a_ = 0;  // 0 for the tiling's.
  int32_t count_b_ = 0;
};

// Initialises each object that a tiling follows. Returns whether all of them leave the cube core free.
inline bool register_objects() { return true; }
template <class Object>
bool register_objects(Object& /*object*/) {
  return Object::kFreesCubeCore;
}
template <class Object, class... Rest>
bool register_objects(Object& object, const TCubeTiling* tiling, Rest&&... rest) {
  object.Init(tiling);
  return register_objects(rest...) && Object::kFreesCubeCore;
}

}  // namespace opapi::cube

namespace AscendC {

// The object whose calls a cube core makes.
template <class A, class B, class C, class Bias = C, const auto& MM_CFG = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>, MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)>
class MatmulImpl : public opapi::cube::MatmulObject<false, A, B, C, Bias, MM_CFG, Callbacks,
                                                    MATMUL_POLICY<MM_CFG, void, A, B, C, Bias, Callbacks>> {};

// The object whose calls vector cores make.
template <class A, class B, class C, class Bias = C, const auto& MM_CFG = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>, MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)>
class MatmulClient : public opapi::cube::MatmulObject<true, A, B, C, Bias, MM_CFG, Callbacks,
                                                      MATMUL_POLICY<MM_CFG, void, A, B, C, Bias, Callbacks>> {};

}  // namespace AscendC
