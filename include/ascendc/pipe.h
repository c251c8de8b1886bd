// How a kernel divides its core's buffers: TPipe and TBufPool hand out space to queues (TQue) and scratch (TBuf).
#pragma once

#include "ascendc/sync.h"
#include "ascendc/tensor.h"

namespace opapi::aicore {

// Where `bytes` go when they do not fit after the `used` bytes of a buffer: a fault, unless they claim all of a buffer
// that is already claimed whole, as libraries that manage addresses themselves do.
uint32_t place_overflow(AscendC::Hardware hardware, uint64_t used, uint64_t bytes);

enum class QueueStep : uint8_t { kAlloc, kEnQue, kDeQue, kFree };

// `buffer` still has the state from before the step. Data flows from one position to the other.
[[gnu::cold]] void note_queue(QueueStep step, const AscendC::TBufType& buffer, AscendC::TPosition from,
                              AscendC::TPosition to);
[[gnu::cold]] void note_buffer(AscendC::TPosition position, uint32_t offset, uint32_t bytes, const void* queue_record);
[[gnu::cold]] void note_buffers_released();
[[gnu::cold]] void note_events_freed(const AscendC::TBufType* buffers, uint32_t count);

inline void release_buffers() {
  if (is_watched()) note_buffers_released();
}

constexpr uint64_t whole_blocks(uint64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes; }

// Takes `bytes` from a buffer of which `used` are gone, and returns their offset.
inline uint32_t claim(AscendC::Hardware hardware, uint32_t& used, uint64_t bytes) {
  if (used + bytes > core().buffer(hardware).bytes) return place_overflow(hardware, used, bytes);
  const uint32_t offset = used;
  used += static_cast<uint32_t>(bytes);
  return offset;
}

// What TPipe and TBufPool share. `Owner::take(hardware, bytes)` finds the space.
template <class Owner, uint32_t kRecordCount>
class BufferSource {
 public:
  template <class Queue>
  bool InitBuffer(Queue& queue, uint8_t count, uint32_t bytes) {
    if (records_used_ + count > kRecordCount) fault("InitBuffer: queues have at most %u buffers in all", kRecordCount);
    const uint64_t each = whole_blocks(bytes);
    const uint32_t offset = take(Queue::kPosition, each * count);
    auto* const first = reinterpret_cast<AscendC::TBufHandle>(records_ + records_used_);
    queue.InitStartBufHandle(first, count, bytes);
    for (uint32_t index = 0; index < count; ++index) {
      queue.InitBufHandle(this, index, first + index * sizeof(AscendC::TBufType),
                          offset + index * static_cast<uint32_t>(each), static_cast<uint32_t>(each));
    }
    records_used_ += count;
    return true;
  }

  template <class Scratch>
  bool InitBuffer(Scratch& scratch, uint32_t bytes) {
    const uint64_t size = whole_blocks(bytes);
    scratch.place(take(Scratch::kPosition, size), static_cast<uint32_t>(size));
    return true;
  }

  template <class Pool>
  bool InitBufPool(Pool& pool, uint32_t bytes) {
    const uint64_t size = whole_blocks(bytes);
    pool.tBufPoolImpl.place(take(Pool::poolPos, size), static_cast<uint32_t>(size));
    return true;
  }

  template <class Pool, class Other>
  bool InitBufPool(Pool& pool, uint32_t bytes, Other& shared) {
    const auto& space = shared.tBufPoolImpl;
    if (bytes > space.bytes) fault("InitBufPool: %u bytes cannot share a pool of %u", bytes, space.bytes);
    pool.tBufPoolImpl.place(space.begin, static_cast<uint32_t>(whole_blocks(bytes)));
    return true;
  }

 protected:
  uint32_t records_used_ = 0;
  AscendC::TBufType records_[kRecordCount];  // Written as they are handed out, so that a pipe costs nothing to make.

 private:
  uint32_t take(AscendC::TPosition position, uint64_t bytes) {
    return static_cast<Owner*>(this)->take(AscendC::GetPhyType(position), bytes);
  }
};

// The range of a buffer that a pool divides.
struct PoolSpace {
  uint32_t begin = 0;
  uint32_t bytes = 0;
  uint32_t next = 0;

  void place(uint32_t offset, uint32_t size) { *this = {offset, size, offset}; }
};

}  // namespace opapi::aicore

namespace AscendC {

// Tunes the chip's bookkeeping of a queue; it changes no result.
struct TQueConfig {
  bool nd2nz = false;
  bool nz2nd = false;
  bool scmBlockGroup = false;
  uint32_t bufferLen = 0;
  uint32_t bufferNumber = 0;
  uint32_t consumerSize = 0;
  TPosition consumer[8] = {};
  bool enableStaticEvtId = false;
  bool enableLoopQueue = false;
};

template <TPosition kFrom, TPosition kTo, int32_t kDepth, auto kConfig = 0>
class TQueBind {
  using Step = opapi::aicore::QueueStep;

 public:
  static constexpr TPosition kPosition = kTo == TPosition::GM || kTo == TPosition::CO2 ? kFrom : kTo;

  template <class T>
  LocalTensor<T> AllocTensor() {
    for (uint32_t tried = 0; tried < count_; ++tried) {
      TBufType& buffer = buffers_[cursor_];
      cursor_ = cursor_ + 1 == count_ ? 0 : cursor_ + 1;
      if (buffer.state != TBufState::FREE) continue;
      advance(buffer, Step::kAlloc, TBufState::OCCUPIED);
      return LocalTensor<T>(GetBufferAddr(reinterpret_cast<TBufHandle>(&buffer)));
    }
    opapi::aicore::fault("AllocTensor: none of the queue's %u buffers is free", count_);
  }
  template <class T>
  void AllocTensor(LocalTensor<T>& tensor) {
    tensor = AllocTensor<T>();
  }

  void FreeBuffer(TBufHandle buffer) { advance(record("FreeTensor", buffer), Step::kFree, TBufState::FREE); }
  template <class T>
  void FreeTensor(const LocalTensor<T>& tensor) {
    FreeBuffer(tensor.GetBufferHandle());
  }

  // A queue of depth 0 works in place: it only orders the pipes, and the kernel keeps the tensor.
  bool EnQue(TBufHandle buffer) { return push(buffer, kFrom, kTo); }
  template <class T>
  bool EnQue(const LocalTensor<T>& tensor) {
    return EnQue(tensor.GetBufferHandle());
  }
  template <TPosition kUserFrom, TPosition kUserTo, class T>
  bool EnQue(const LocalTensor<T>& tensor) {
    return push(tensor.GetBufferHandle(), kUserFrom, kUserTo);
  }

  TBufHandle DeQue() { return pop(kFrom, kTo); }
  template <class T>
  LocalTensor<T> DeQue() {
    return LocalTensor<T>(GetBufferAddr(DeQue()));
  }
  template <TPosition kUserFrom, TPosition kUserTo, class T>
  LocalTensor<T> DeQue() {
    return LocalTensor<T>(GetBufferAddr(pop(kUserFrom, kUserTo)));
  }
  template <class T>
  void DeQue(LocalTensor<T>& tensor) {
    static_assert(kDepth == 0, "DeQue in place needs a queue of depth 0");
    advance(record("DeQue", tensor.GetBufferHandle()), Step::kDeQue, TBufState::DEQUE);
  }

  bool VacantInQue() const { return length_ < kDepth; }
  bool HasTensorInQue() const { return length_ > 0; }
  int32_t GetTensorCountInQue() const { return length_; }
  bool HasIdleBuffer() const {
    for (uint32_t index = 0; index < count_; ++index) {
      if (buffers_[index].state == TBufState::FREE) return true;
    }
    return false;
  }
  template <class T>
  TBufState GetState(const LocalTensor<T>& tensor) const {
    return record("GetState", tensor.GetBufferHandle()).state;
  }

  // Waits for the pipes that used the freed buffers.
  void FreeAllEvent() {
    if (opapi::aicore::is_watched()) opapi::aicore::note_events_freed(buffers_, count_);
  }

  TBuffAddr GetBufferAddr(TBufHandle handle) const {
    const TBufType& buffer = record("GetBufferAddr", handle);
    return {buffer.dataLen, buffer.address, handle, static_cast<uint8_t>(kPosition)};
  }

  void InitStartBufHandle(TBufHandle first, uint8_t count, uint32_t /*bytes*/) {
    *this = {};
    buffers_ = reinterpret_cast<TBufType*>(first);
    count_ = count;
  }
  template <class Pool>
  void InitBufHandle(Pool* /*pool*/, uint32_t /*index*/, TBufHandle handle, uint32_t address, uint32_t bytes) {
    record("InitBufHandle", handle) = {address, bytes, -1, TBufState::FREE};
    if (opapi::aicore::is_watched()) opapi::aicore::note_buffer(kPosition, address, bytes, handle);
  }

 private:
  static constexpr int32_t kCapacity = kDepth > 0 ? kDepth : 1;

  static TBufType& record(const char* call, TBufHandle handle) {
    if (handle == nullptr) opapi::aicore::fault("%s: the tensor does not come from a queue", call);
    return *reinterpret_cast<TBufType*>(handle);
  }

  static void advance(TBufType& buffer, Step step, TBufState state, TPosition from = kFrom, TPosition to = kTo) {
    if (opapi::aicore::is_watched()) opapi::aicore::note_queue(step, buffer, from, to);
    buffer.state = state;
  }

  bool push(TBufHandle buffer, TPosition from, TPosition to) {
    advance(record("EnQue", buffer), Step::kEnQue, TBufState::ENQUE, from, to);
    if constexpr (kDepth > 0) {
      if (!VacantInQue()) opapi::aicore::fault("EnQue: the queue already holds its depth of %d tensors", kDepth);
      waiting_[(head_ + length_++) % kDepth] = buffer;
    }
    return true;
  }

  TBufHandle pop(TPosition from, TPosition to) {
    if (length_ == 0) opapi::aicore::fault("DeQue: the queue is empty");
    TBufHandle buffer = waiting_[head_];
    head_ = (head_ + 1) % kCapacity;
    --length_;
    advance(record("DeQue", buffer), Step::kDeQue, TBufState::DEQUE, from, to);
    return buffer;
  }

  TBufType* buffers_ = nullptr;
  uint32_t count_ = 0;
  uint32_t cursor_ = 0;
  int32_t head_ = 0;
  int32_t length_ = 0;
  TBufHandle waiting_[kCapacity] = {};
};

// The position that fills a queue at `position`, or with `is_source` false, the one that drains it.
constexpr TPosition GetBufferLogicPos(TPosition position, bool is_source) {
  switch (position) {
    case TPosition::A2: return is_source ? TPosition::A1 : position;
    case TPosition::B2: return is_source ? TPosition::B1 : position;
    case TPosition::C2: return is_source ? TPosition::C1 : position;
    case TPosition::CO1: return is_source ? position : TPosition::CO2;
    case TPosition::CO2:
    case TPosition::VECOUT: return is_source ? position : TPosition::GM;
    default: return is_source ? TPosition::GM : position;
  }
}

template <TPosition kAt, int32_t kDepth, auto kConfig = 0>
class TQue : public TQueBind<GetBufferLogicPos(kAt, true), GetBufferLogicPos(kAt, false), kDepth, kConfig> {};

template <TPosition kFrom, int32_t kDepth = 1, auto kConfig = 0>
using TSCM = TQueBind<kFrom, TPosition::TSCM, kDepth, kConfig>;

template <TPosition kAt = TPosition::LCM>
class TBuf {
 public:
  static constexpr TPosition kPosition = kAt;

  template <class T>
  LocalTensor<T> Get() const {
    return LocalTensor<T>(TBuffAddr{bytes_, offset_, nullptr, static_cast<uint8_t>(kAt)});
  }
  template <class T>
  LocalTensor<T> Get(uint32_t count) const {
    return GetWithOffset<T>(count, 0);
  }
  template <class T>
  LocalTensor<T> GetWithOffset(uint32_t count, uint32_t skip_bytes) const {
    return LocalTensor<T>(kAt, offset_ + skip_bytes, count);
  }

  // Generic kernels treat scratch as a queue that always gives the same tensor.
  template <class T>
  LocalTensor<T> AllocTensor() const {
    return Get<T>();
  }
  template <class T>
  LocalTensor<T> DeQue() const {
    return Get<T>();
  }
  template <class T>
  void EnQue(const LocalTensor<T>& /*tensor*/) const {}
  template <class T>
  void FreeTensor(const LocalTensor<T>& /*tensor*/) const {}

  void place(uint32_t offset, uint32_t bytes) {
    offset_ = offset;
    bytes_ = bytes;
    if (opapi::aicore::is_watched()) opapi::aicore::note_buffer(kAt, offset, bytes, nullptr);
  }
  void InitStartBufHandle(TBufHandle /*first*/, uint8_t /*count*/, uint32_t bytes) { bytes_ = bytes; }
  template <class Pool>
  void InitBufHandle(Pool* /*pool*/, uint32_t /*index*/, TBufHandle /*handle*/, uint32_t address, uint32_t bytes) {
    place(address, bytes);
  }

 private:
  uint32_t offset_ = 0;
  uint32_t bytes_ = 0;
};

template <TPosition kAt, uint32_t kBufferLimit = 4>
class TBufPool : public opapi::aicore::BufferSource<TBufPool<kAt, kBufferLimit>, kBufferLimit> {
 public:
  static constexpr TPosition poolPos = kAt;

  void Reset() {
    opapi::aicore::release_buffers();
    this->records_used_ = 0;
    tBufPoolImpl.next = tBufPoolImpl.begin;
  }

  uint32_t take(Hardware /*hardware*/, uint64_t bytes) {
    const uint32_t offset = tBufPoolImpl.next;
    const uint32_t left = tBufPoolImpl.begin + tBufPoolImpl.bytes - offset;
    if (bytes > left) {
      opapi::aicore::fault("TBufPool: %llu bytes are needed, but %u of its %u are left",
                           static_cast<unsigned long long>(bytes), left, tBufPoolImpl.bytes);
    }
    tBufPoolImpl.next += static_cast<uint32_t>(bytes);
    return offset;
  }

  opapi::aicore::PoolSpace tBufPoolImpl;
};

// The members of a pool class whose InitBuffer the kernel writes itself.
#define EXTERN_IMPL_BUFPOOL(Pool, position, buffer_limit)                                                             \
 public:                                                                                                              \
  static constexpr AscendC::TPosition poolPos = position;                                                             \
  void Init() { Reset(); }                                                                                            \
  void Reset() { opapi::aicore::release_buffers(), SetCurAddr(tBufPoolImpl.begin), SetCurBufSize(0); }                \
  AscendC::TBufHandle GetBufHandle(uint8_t index) { return reinterpret_cast<AscendC::TBufHandle>(records_ + index); } \
  uint32_t GetCurAddr() const { return tBufPoolImpl.next; }                                                           \
  void SetCurAddr(uint32_t address) { tBufPoolImpl.next = address; }                                                  \
  uint8_t GetCurBufSize() const { return records_used_; }                                                             \
  void SetCurBufSize(uint8_t count) { records_used_ = count; }                                                        \
  opapi::aicore::PoolSpace tBufPoolImpl;                                                                              \
                                                                                                                      \
 private:                                                                                                             \
  uint8_t records_used_ = 0;                                                                                          \
  AscendC::TBufType records_[buffer_limit]

class TPipe : public opapi::aicore::BufferSource<TPipe, 64> {
 public:
  TPipe() : outer_(GetTPipePtr()) { opapi::aicore::core().pipe = this; }
  TPipe(const TPipe&) = default;
  TPipe& operator=(const TPipe&) = default;
  ~TPipe() {
    opapi::aicore::release_buffers();
    if (GetTPipePtr() == this) opapi::aicore::core().pipe = outer_;
  }

  void Init() {
    Reset();
    opapi::aicore::core().pipe = this;
  }
  void Reset() {
    Destroy();
    records_used_ = 0;
    std::memset(used_, 0, sizeof(used_));
  }

  // These release the pipe's events. Its tensors stay usable.
  void Destroy() {
    opapi::aicore::release_buffers();
    std::memset(events_, 0, sizeof(events_));
  }
  void DestroyWithoutPipeAll() { Destroy(); }

  // The lowest id that is not allocated.
  TEventID FetchEventID(HardEvent event) const {
    const auto id = static_cast<TEventID>(__builtin_ctz(~uint32_t{events_[static_cast<int>(event)]}));
    if (id > EVENT_ID7) opapi::aicore::fault("all 8 ids of HardEvent %d are allocated", static_cast<int>(event));
    return id;
  }
  template <HardEvent kEvent>
  TEventID FetchEventID() const {
    return FetchEventID(kEvent);
  }
  template <HardEvent kEvent>
  TEventID AllocEventID() {
    const TEventID id = FetchEventID(kEvent);
    events_[static_cast<int>(kEvent)] |= 1U << id;
    return id;
  }
  template <HardEvent kEvent>
  void ReleaseEventID(TEventID id) {
    events_[static_cast<int>(kEvent)] &= ~(1U << (id & 7U));
  }

  template <TPosition kAt>
  TBuffAddr GetAbsAddr(int32_t offset, int32_t bytes) const {
    return {static_cast<uint32_t>(bytes), static_cast<uint32_t>(offset), nullptr, static_cast<uint8_t>(kAt)};
  }
  template <TPosition kAt, class T>
  LocalTensor<T> GetAbsAddr(int32_t index, int32_t count) const {
    return LocalTensor<T>(kAt, static_cast<uint32_t>(opapi::aicore::bytes_of<T>(index)), count);
  }
  uint8_t* GetBaseAddr(int8_t position) const {
    if (opapi::aicore::is_watched()) opapi::aicore::note_local_pointer({});
    return opapi::aicore::core().buffer(GetPhyType(static_cast<TPosition>(position))).data;
  }

  uint32_t take(Hardware hardware, uint64_t bytes) {
    return opapi::aicore::claim(hardware, used_[static_cast<int>(hardware)], bytes);
  }
  uint32_t used(Hardware hardware) const { return used_[static_cast<int>(hardware)]; }

 private:
  TPipe* outer_;
  uint32_t used_[opapi::aicore::kBufferCount] = {};
  uint8_t events_[static_cast<int>(HardEvent::MAX)] = {};  // A bit per allocated id.
};

}  // namespace AscendC
