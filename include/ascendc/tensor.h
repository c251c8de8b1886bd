// Typed views of a core's own buffers (LocalTensor) and of device memory (GlobalTensor).
#pragma once

#include "ascendc/core.h"

namespace AscendC {

enum class TPosition : uint8_t {
  GM,
  A1,
  A2,
  B1,
  B2,
  C1,
  C2,
  CO1,
  CO2,
  VECIN,
  VECOUT,
  VECCALC,
  LCM = VECCALC,
  SPM,
  SHM = SPM,
  TSCM,
  C2PIPE2GM,
  C2PIPE2LOCAL,
  MAX,
};
using QuePosition = TPosition;

// CO2 is in the unified buffer on the chips that have it.
constexpr Hardware GetPhyType(TPosition position) {
  switch (position) {
    case TPosition::VECIN:
    case TPosition::VECOUT:
    case TPosition::VECCALC:
    case TPosition::CO2: return Hardware::UB;
    case TPosition::A1:
    case TPosition::B1:
    case TPosition::C1:
    case TPosition::SPM:
    case TPosition::TSCM: return Hardware::L1;
    case TPosition::A2: return Hardware::L0A;
    case TPosition::B2: return Hardware::L0B;
    case TPosition::CO1: return Hardware::L0C;
    case TPosition::C2: return Hardware::BIAS;
    case TPosition::C2PIPE2GM:
    case TPosition::C2PIPE2LOCAL: return Hardware::FIXBUF;
    default: return Hardware::GM;
  }
}

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D };
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };
enum class TBufState : uint8_t { FREE, OCCUPIED, ENQUE, DEQUE };

using TBufHandle = uint8_t*;
using TTagType = int32_t;

// One buffer of a queue. A TBufHandle points to it.
struct TBufType {
  uint32_t address;
  uint32_t dataLen;
  TTagType usertag;
  TBufState state;
};

struct TBuffAddr {
  uint32_t dataLen = 0;     // Bytes.
  uint32_t bufferAddr = 0;  // Bytes from the start of the position's buffer.
  TBufHandle bufferHandle = nullptr;
  uint8_t logicPos = 0;
  uint16_t skipped_blocks = 0;  // As in Local.
};

struct ShapeInfo {
  static constexpr uint8_t kMaxRank = 8;

  ShapeInfo() = default;
  ShapeInfo(uint8_t rank, const uint32_t dims[], DataFormat format = DataFormat::ND)
      : ShapeInfo(rank, dims, rank, dims, format) {}
  ShapeInfo(uint8_t rank, const uint32_t dims[], uint8_t original_rank, const uint32_t original_dims[],
            DataFormat format)
      : shapeDim(rank), originalShapeDim(original_rank), dataFormat(format) {
    if (rank > kMaxRank || original_rank > kMaxRank) opapi::aicore::fault("ShapeInfo: a shape has at most 8 dims");
    for (int dim = 0; dim < rank; ++dim) shape[dim] = dims[dim];
    for (int dim = 0; dim < original_rank; ++dim) originalShape[dim] = original_dims[dim];
  }

  uint8_t shapeDim = 0;
  uint8_t originalShapeDim = 0;
  DataFormat dataFormat = DataFormat::ND;
  uint32_t shape[kMaxRank] = {};
  uint32_t originalShape[kMaxRank] = {};
};

inline uint64_t GetShapeSize(const ShapeInfo& info) {
  uint64_t size = 1;
  for (int dim = 0; dim < info.shapeDim; ++dim) size *= info.shape[dim];
  return size;
}

template <class T, class = void>
struct PrimitiveOf {
  using Type = T;
};
template <class Trait>
struct PrimitiveOf<Trait, std::void_t<typename Trait::LiteType>> {
  using Type = typename Trait::LiteType;
};

// The element type of a tensor of T, which is an element type or a TensorTrait.
template <class T>
using PrimT = typename PrimitiveOf<T>::Type;

}  // namespace AscendC

namespace opapi::aicore {

template <class T>
inline constexpr bool kIsInt4 = std::is_same_v<AscendC::PrimT<T>, int4b_t>;

template <class T>
inline constexpr DType kDType = kIsInt4<T> ? DType::kI4 : dtype_of<std::remove_cv_t<AscendC::PrimT<T>>>();

template <class T>
constexpr uint64_t bytes_of(uint64_t count) {
  return kIsInt4<T> ? count / 2 : count * sizeof(AscendC::PrimT<T>);
}

template <class T>
constexpr uint64_t count_of(uint64_t bytes) {
  return kIsInt4<T> ? bytes * 2 : bytes / sizeof(AscendC::PrimT<T>);
}

// A LocalTensor without its C++ type, as instructions take it.
struct Local {
  uint32_t offset = 0;
  uint32_t bytes = 0;
  AscendC::TPosition position = AscendC::TPosition::GM;
  DType dtype = DType::kUndefined;
  uint16_t skipped_blocks = 0;  // Since the start of the tensor that this one was cut from.

  constexpr AscendC::Hardware hardware() const { return AscendC::GetPhyType(position); }
};

// What an instruction does with an operand. kUnknown may read it, write it or both.
enum class Use : uint8_t { kRead, kWrite, kUnknown };

[[gnu::cold]] void note_element(const char* instruction, Local tensor, uint64_t skip, uint64_t bytes, Use use);
[[gnu::cold]] void note_element(const char* instruction, const void* global, uint64_t bytes, Use use);
[[gnu::cold]] void note_local_pointer(Local tensor);

[[noreturn, gnu::cold]] void fault_outside(const char* instruction, Local tensor, uint64_t skip, uint64_t bytes);

// The host address of `bytes` bytes that start `skip` bytes into the tensor. A fault if they leave its hardware buffer.
inline uint8_t* locate(const char* instruction, Local tensor, uint64_t skip, uint64_t bytes) {
  const Buffer& buffer = core().buffer(tensor.hardware());
  if (tensor.offset + skip + bytes > buffer.bytes) fault_outside(instruction, tensor, skip, bytes);
  return buffer.data + tensor.offset + skip;
}

template <class T>
T load_element(const uint8_t* address, uint64_t index) {
  if constexpr (kIsInt4<T>) {
    return T(*address >> (index % 2 * 4));
  } else {
    return load<T>(address);
  }
}

template <class T>
void store_element(uint8_t* address, uint64_t index, const T& value) {
  if constexpr (kIsInt4<T>) {
    const unsigned shift = index % 2 * 4;
    *address = static_cast<uint8_t>((*address & ~(0xFU << shift)) | value.storage << shift);
  } else {
    std::memcpy(address, &value, sizeof(T));
  }
}

// The chip's compiler gives a LocalTensor's address as a number, and the vendor's CPU mode as a pointer.
#if defined(__OPAPI_CC__) && !defined(ASCENDC_CPU_DEBUG)
template <class T>
using LocalAddress = uint64_t;
#else
template <class T>
using LocalAddress = T*;
#endif

// What `a + b` and its kin give for two tensors; assigning it to a third runs the instruction.
struct TensorExpression {};

}  // namespace opapi::aicore

namespace AscendC {

template <class T>
class LocalTensor {
  using Use = opapi::aicore::Use;

 public:
  using PrimType = PrimT<T>;

  LocalTensor() = default;
  explicit LocalTensor(const TBuffAddr& address) : address_(address) {}
  LocalTensor(TPosition position, uint32_t address, uint32_t count)
      : address_{bytes_of(count), address, nullptr, static_cast<uint8_t>(position)} {}

  template <class Expression, std::enable_if_t<std::is_base_of_v<opapi::aicore::TensorExpression, Expression>, int> = 0>
  LocalTensor& operator=(const Expression& expression) {
    expression.assign_to(*this);
    return *this;
  }

  operator opapi::aicore::Local() const {
    return {address_.bufferAddr, address_.dataLen, static_cast<TPosition>(address_.logicPos), opapi::aicore::kDType<T>,
            address_.skipped_blocks};
  }

  LocalTensor operator[](uint32_t index) const {
    LocalTensor rest = *this;
    const uint32_t skip = bytes_of(index);
    rest.address_.bufferAddr += skip;
    rest.address_.skipped_blocks += static_cast<uint16_t>(skip / opapi::aicore::kBlockBytes);
    rest.address_.dataLen = skip < address_.dataLen ? address_.dataLen - skip : 0;
    return rest;
  }

  template <class U>
  LocalTensor<U> ReinterpretCast() const {
    return LocalTensor<U>(address_);
  }

  opapi::aicore::LocalAddress<PrimType> GetPhyAddr(uint32_t index = 0) const {
    if (opapi::aicore::is_watched()) opapi::aicore::note_local_pointer(*this);
    return reinterpret_cast<opapi::aicore::LocalAddress<PrimType>>(opapi::aicore::locate("GetPhyAddr", *this, 0, 0) +
                                                                   bytes_of(index));
  }
  PrimType GetValue(uint32_t index) const {
    return opapi::aicore::load_element<PrimType>(element("GetValue", index, Use::kRead), index);
  }
  template <class Value>
  void SetValue(uint32_t index, const Value& value) const {
    opapi::aicore::store_element(element("SetValue", index, Use::kWrite), index, static_cast<PrimType>(value));
  }
  PrimType& operator()(uint32_t index) const {
    return *reinterpret_cast<PrimType*>(element("operator()", index, Use::kUnknown));
  }

  int32_t GetPosition() const { return address_.logicPos; }
  uint32_t GetSize() const { return static_cast<uint32_t>(opapi::aicore::count_of<T>(address_.dataLen)); }
  uint32_t GetLength() const { return address_.dataLen; }
  void SetSize(uint32_t count) { address_.dataLen = bytes_of(count); }
  void SetBufferLen(uint32_t bytes) { address_.dataLen = bytes; }
  void SetAddr(const TBuffAddr& address) { address_ = address; }
  template <class U>
  void SetAddrWithOffset(const LocalTensor<U>& source, uint32_t index) {
    address_ = source[index].address_;
  }
  void InitBuffer(uint32_t address, uint32_t count) {
    address_.bufferAddr = address;
    address_.skipped_blocks = 0;
    SetSize(count);
  }

  TBufHandle GetBufferHandle() const { return address_.bufferHandle; }
  void SetUserTag(TTagType tag) { record().usertag = tag; }
  TTagType GetUserTag() const { return record().usertag; }

  void SetShapeInfo(const ShapeInfo& info) { shapeInfo_ = info; }
  ShapeInfo GetShapeInfo() const { return shapeInfo_; }

  TBuffAddr address_;
  ShapeInfo shapeInfo_;

 private:
  static constexpr uint32_t bytes_of(uint32_t count) {
    return static_cast<uint32_t>(opapi::aicore::bytes_of<T>(count));
  }
  uint8_t* element(const char* instruction, uint32_t index, Use use) const {
    const uint64_t skip = opapi::aicore::bytes_of<T>(index);
    uint8_t* const address = opapi::aicore::locate(instruction, *this, skip, sizeof(PrimType));
    if (opapi::aicore::is_watched()) opapi::aicore::note_element(instruction, *this, skip, sizeof(PrimType), use);
    return address;
  }
  TBufType& record() const {
    if (address_.bufferHandle == nullptr) opapi::aicore::fault("only a tensor from a queue has a user tag");
    return *reinterpret_cast<TBufType*>(address_.bufferHandle);
  }
};

template <class T>
class GlobalTensor {
  using Use = opapi::aicore::Use;

 public:
  using PrimType = PrimT<T>;

  void SetGlobalBuffer(PrimType* buffer, uint64_t count = 0) {
    address_ = buffer;
    bufferSize_ = count;
  }

  GlobalTensor operator[](uint64_t index) const {
    GlobalTensor rest = *this;
    rest.SetGlobalBuffer(GetPhyAddr(index), index < bufferSize_ ? bufferSize_ - index : 0);
    return rest;
  }

  template <class U>
  GlobalTensor<U> ReinterpretCast() const {
    GlobalTensor<U> other;
    other.SetGlobalBuffer(reinterpret_cast<PrimT<U>*>(address_),
                          opapi::aicore::count_of<U>(opapi::aicore::bytes_of<T>(bufferSize_)));
    return other;
  }

  // Integer arithmetic, because kernels step backwards with indices that wrap, and offset null for absent inputs.
  PrimType* GetPhyAddr(uint64_t index = 0) const {
    return reinterpret_cast<PrimType*>(reinterpret_cast<uintptr_t>(address_) + opapi::aicore::bytes_of<T>(index));
  }
  PrimType GetValue(uint64_t index) const {
    return opapi::aicore::load_element<PrimType>(element("GetValue", index, Use::kRead), index);
  }
  void SetValue(uint64_t index, PrimType value) const {
    opapi::aicore::store_element(element("SetValue", index, Use::kWrite), index, value);
  }
  PrimType& operator()(uint64_t index) const {
    return *reinterpret_cast<PrimType*>(element("operator()", index, Use::kUnknown));
  }

  uint64_t GetSize() const { return bufferSize_; }
  void SetShapeInfo(const ShapeInfo& info) { shapeInfo_ = info; }
  ShapeInfo GetShapeInfo() const { return shapeInfo_; }

  // The chip's L2 cache changes no result.
  template <CacheRwMode kAccess = CacheRwMode::RW>
  void SetL2CacheHint(CacheMode /*mode*/) {}

  PrimType* address_ = nullptr;
  uint64_t bufferSize_ = 0;
  ShapeInfo shapeInfo_;

 private:
  uint8_t* element(const char* instruction, uint64_t index, Use use) const {
    auto* const address = reinterpret_cast<uint8_t*>(reinterpret_cast<uintptr_t>(GetPhyAddr(index)));
    if (opapi::aicore::is_watched()) opapi::aicore::note_element(instruction, address, sizeof(PrimType), use);
    return address;
  }
};

}  // namespace AscendC
