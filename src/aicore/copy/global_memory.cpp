#include "aicore/copy/global_memory.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "aicore/copy/read_ahead.h"
#include "aicore/core/core_state.h"
#include "aicore/core/notes.h"
#include "aicore/vector/rules.h"
#include "ascendc/admit.h"
#include "base/process_lock.h"

namespace opapi::aicore {
namespace {

// An atomic copy locks the stretch of memory that it is in.
constexpr int64_t kStretchBytes = 4096;
struct alignas(64) StretchLock : ProcessLock {};
StretchLock stretch_locks[64];

// Output that is too large for the host's caches goes past them, which spares reading the lines that it replaces.
constexpr int64_t kStreamedRunBytes = 512;
constexpr int64_t kStreamedLaunchBytes = int64_t{1} << 20U;

// A wild pointer must fault before a lock is taken. The value does not matter, so neither does a race.
[[gnu::noinline, gnu::no_sanitize_thread]] void touch(const volatile uint8_t* address) {
  [[maybe_unused]] const uint8_t value = *address;
}

void combine_atomically(uint8_t* dst, const uint8_t* src, int64_t bytes, const Registers& state) {
  const DType dtype = state.atomic_dtype;
  const simd::Op op = state.atomic == Atomic::kAdd   ? simd::Op::kAdd
                      : state.atomic == Atomic::kMax ? simd::Op::kMax
                                                     : simd::Op::kMin;
  if (!simd::is_native(dtype) || !simd::has_instruction(op, simd::lane_of(dtype))) {
    fault("DataCopy: atomic copies do not take %s", name_of(dtype));
  }
  const int64_t width = size_of(dtype);
  for (int64_t done = 0; done + width <= bytes;) {
    const auto address = reinterpret_cast<uintptr_t>(dst + done);
    const int64_t room = kStretchBytes - static_cast<int64_t>(address % kStretchBytes);
    const int64_t count = std::max<int64_t>(std::min(room, bytes - done) / width, 1);
    const simd::Source sources[] = {{dst + done, dtype}, {src + done, dtype}};
    touch(dst + done), touch(dst + done + count * width - 1);
    const std::lock_guard lock(stretch_locks[address / kStretchBytes % std::size(stretch_locks)]);
    simd::apply(op, {dst + done, dtype}, sources, {count});
    done += count * width;
  }
}

bool should_stream(const void* dst, int64_t bytes, int64_t rows, Registers& state) {
  if (bytes < kStreamedRunBytes) return false;
  state.bytes_copied_out += bytes * rows;
  if (state.bytes_copied_out * core().block_count < kStreamedLaunchBytes) return false;
  const bool is_large = is_in_large_array(dst);
  state.has_streamed = state.has_streamed || is_large;
  return is_large;
}

}  // namespace

void store_global(void* dst, int64_t dst_pitch, const void* src, int64_t src_pitch, int64_t bytes, int64_t rows) {
  Registers& state = registers();
  if (dst_pitch == bytes && src_pitch == bytes) bytes *= std::exchange(rows, 1);
  if (state.atomic == Atomic::kNone && should_stream(dst, bytes, rows, state)) {
    if (rows == 1) return stream_global(dst, src, bytes);
    return simd::convert({dst, DType::kU8, true, dst_pitch}, {src, DType::kU8, false, src_pitch}, {bytes, rows});
  }
  for (int64_t row = 0; row < rows; ++row) {
    uint8_t* to = static_cast<uint8_t*>(dst) + row * dst_pitch;
    const uint8_t* from = static_cast<const uint8_t*>(src) + row * src_pitch;
    if (state.atomic == Atomic::kNone) {
      std::memcpy(to, from, bytes);
    } else {
      combine_atomically(to, from, bytes, state);
    }
  }
}

void set_atomic(Atomic mode, DType dtype) {
  if (mode == Atomic::kAdd) admit(rule::SetAtomicAdd::kRule, dtype);
  if (mode == Atomic::kMax) admit(rule::SetAtomicMax::kRule, dtype);
  if (mode == Atomic::kMin) admit(rule::SetAtomicMin::kRule, dtype);
  core_state().publish_writes();
  registers().atomic = mode;
  set_atomic_type(dtype);
}

void set_atomic_type(DType dtype) { registers().atomic_dtype = dtype; }

void fill_global(void* dst, uint64_t count, const void* element, DType dtype) {
  // The values pass through UB, which a cube core lacks, so the chip skips the call there.
  if (count == 0 || core().kind == CoreKind::kCube) return;
  if (dst == nullptr) fault("InitGlobalMemory: the GlobalTensor has no buffer");
  const auto cols = static_cast<int64_t>(count);
  if (is_watched()) note_library_access("InitGlobalMemory", Use::kWrite, {}, {dst, cols * size_of(dtype)});
  simd::convert({dst, dtype, should_stream(dst, cols * size_of(dtype), 1, registers())}, {element, dtype, true},
                {cols});
}

}  // namespace opapi::aicore
