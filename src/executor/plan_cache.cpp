#include "executor/plan_cache.h"

#include <atomic>
#include <bit>
#include <cstring>
#include <mutex>

#include "base/process_lock.h"
#include "runtime/config/environment.h"

namespace opapi {
namespace {

constexpr int kEntryBits = 10;
constexpr size_t kMaxPlanBytes = 26 << 10;  // So the cache holds about 30 MiB at worst.

struct Entry {
  std::vector<uint64_t> signature;
  Executor executor;
};

// Trivially destructible, because programs call operators from their static destructors.
struct Place {
  ProcessLock lock;
  Entry* entry = nullptr;
};

Place g_places[1U << kEntryBits];
std::atomic<uint64_t> g_generation;

Place& place_for(uint64_t hash) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return g_places[(hash ^ hash >> 29U) * kGoldenRatio >> (64 - kEntryBits)];
}

}  // namespace

void forget_plans() { ++g_generation; }

inline void Signature::add(uint64_t word) {
  if (word_count_ == kMaxWords) [[unlikely]] {
    usable_ = false;
    return;
  }
  words_[word_count_++] = word;
  hash_ = std::rotl(hash_, 7) + word;
}

void Signature::add_bytes(const void* data, size_t bytes) {
  add(bytes);
  for (size_t at = 0; at < bytes && usable_; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(data) + at, std::min(sizeof(word), bytes - at));
    add(word);
  }
}

// Null is an absent argument.
template <class T>
inline const T* Signature::find(const HandleTable<T>& table, const void* handle) {
  const T* object = table.find(handle);
  if (object == nullptr) [[unlikely]] {
    add(UINT64_MAX);
    usable_ &= handle == nullptr;
  }
  return object;
}

inline void Signature::add_tensor(const void* handle) {
  const TensorDescriptor* tensor = find(g_tensors, handle);
  if (tensor == nullptr) return;
  const Tensor& view = tensor->view;
  const int storage_rank = tensor->storage_shape.size();
  const int words = 2 + 2 * view.rank() + storage_rank;
  if (tensor_count_ == kMaxTensors || word_count_ + words > kMaxWords) {
    usable_ = false;
    return;
  }
  tensors_[tensor_count_++] = {static_cast<const aclTensor*>(handle), tensor->address};
  uint64_t* next = words_ + word_count_;
  uint64_t hash = hash_;
  const auto put = [&](uint64_t word) {
    *next++ = word;
    hash = std::rotl(hash, 7) + word;
  };
  put(static_cast<uint8_t>(view.dtype) | static_cast<uint8_t>(view.format) << 8U | view.rank() << 16U |
      storage_rank << 24U);
  put(view.offset);
  for (int axis = 0; axis < view.rank(); ++axis) {
    put(view.shape[axis]);
    put(view.strides[axis]);
  }
  for (const int64_t size : tensor->storage_shape) put(size);
  word_count_ += words;
  hash_ = hash;
}

inline void Signature::add_scalar(const void* handle) {
  const Scalar* scalar = find(g_scalars, handle);
  if (scalar == nullptr) return;
  uint64_t value[2];
  std::memcpy(value, scalar->data(), sizeof(value));
  add(static_cast<uint8_t>(scalar->dtype));
  add(value[0]);
  if (scalar->dtype == DType::kC128) add(value[1]);
}

inline void Signature::add_argument(const Argument& argument) {
  const auto* handle = reinterpret_cast<const void*>(argument.bits);
  const auto add_array = [&](const auto& table) {
    if (const auto* array = find(table, handle)) add_bytes(array->data(), array->size() * sizeof(array->front()));
  };
  const auto add_list = [&](const auto& table, void (Signature::*add_member)(const void*)) {
    if (const auto* list = find(table, handle)) {
      add(list->size());
      for (const void* member : *list) (this->*add_member)(member);
    }
  };
  switch (argument.kind) {
    case Argument::kValue: return add(argument.bits);
    case Argument::kTensor: return add_tensor(handle);
    case Argument::kScalar: return add_scalar(handle);
    case Argument::kIntArray: return add_array(g_int_arrays);
    case Argument::kFloatArray: return add_array(g_float_arrays);
    case Argument::kBoolArray: return add_array(g_bool_arrays);
    case Argument::kTensorList: return add_list(g_tensor_lists, &Signature::add_tensor);
    case Argument::kScalarList: return add_list(g_scalar_lists, &Signature::add_scalar);
    case Argument::kText:
      return handle == nullptr ? add(UINT64_MAX) : add_bytes(handle, std::strlen(static_cast<const char*>(handle)));
  }
}

Signature::Signature(const OperatorInfo& info, std::initializer_list<Argument> arguments) {
  add(reinterpret_cast<uintptr_t>(&info));
  add(runtime::settings_epoch() + g_generation.load(std::memory_order_acquire));
  for (const Argument& argument : arguments) add_argument(argument);
}

bool Signature::recall(Executor& executor) const {
  if (!usable_) return false;
  {
    Place& place = place_for(hash_);
    const std::lock_guard guard(place.lock);
    if (place.entry == nullptr || !std::ranges::equal(place.entry->signature, std::span(words_, word_count_))) {
      return false;
    }
    executor.adopt(place.entry->executor);
  }
  // The arguments are the first buffers, in the order of the signature.
  const std::span<Buffer> buffers = executor.buffers();
  for (int i = 0; i < tensor_count_; ++i) {
    buffers[i].handle = tensors_[i].handle;
    executor.place(buffers[i], tensors_[i].address);
  }
  return executor.overlaps_as_planned();
}

void Signature::remember(const Executor& executor) const {
  if (!usable_ || executor.plan_bytes() > kMaxPlanBytes) return;
  Place& place = place_for(hash_);
  const std::lock_guard guard(place.lock);
  if (place.entry == nullptr) place.entry = new Entry;
  place.entry->signature.clear();  // Matches nothing if the copy below fails.
  place.entry->executor.adopt(executor);
  place.entry->signature.assign(words_, words_ + word_count_);
}

}  // namespace opapi
