#include "observe/check/kernel/pointer_guards.h"

#include <algorithm>
#include <cstring>

namespace opapi::observe {
namespace {

// A kernel that points into more buffers than this manages its memory itself.
constexpr size_t kMostGuards = 32;

const uint8_t* pointer_to(Bytes bytes) { return reinterpret_cast<const uint8_t*>(bytes.begin); }

// What is left of `watched` before `buffer` begins.
Bytes short_of(Bytes watched, Bytes buffer) {
  return (watched & buffer).size() == 0 ? watched : Bytes{watched.begin, std::max(watched.begin, buffer.begin)};
}

}  // namespace

void PointerGuards::add(const Action& action, Bytes buffer, uintptr_t limit) {
  check();
  const auto holds_it = [&](const Guard& guard) { return (guard.buffer & buffer).size() == buffer.size(); };
  if (std::ranges::any_of(guards_, holds_it)) return;
  if (guards_.size() == kMostGuards) return void(guards_.assign(1, {action, {0, UINTPTR_MAX}, {}}));
  Bytes watched{buffer.end, buffer.end < limit ? std::min(buffer.end + kBytes, limit) : buffer.end};
  for (Guard& guard : guards_) {
    guard.watched = short_of(guard.watched, buffer);
    watched = short_of(watched, guard.buffer);
  }
  guards_.push_back({action, buffer, watched});
  check();
}

void PointerGuards::touch_guards(Use use, Bytes bytes) {
  for (Guard& guard : guards_) {
    if (guard.is_suspended || (guard.watched & bytes).size() == 0) continue;
    if (use == Use::kRead) report_changes(guard, guard.watched & bytes);
    guard.is_suspended = use != Use::kRead;
  }
}

void PointerGuards::check() {
  for (Guard& guard : guards_) {
    if (guard.watched.size() == 0) continue;
    if (!guard.is_suspended) report_changes(guard, guard.watched);
    std::memcpy(guard.contents.data(), pointer_to(guard.watched), guard.watched.size());
    guard.is_suspended = false;
  }
}

void PointerGuards::report_changes(const Guard& guard, Bytes bytes) {
  const uint8_t* const now = pointer_to(bytes);
  const uint8_t* const before = &guard.contents[bytes.begin - guard.watched.begin];
  if (std::memcmp(now, before, bytes.size()) == 0) return;
  const auto first = reinterpret_cast<uintptr_t>(std::mismatch(now, now + bytes.size(), before).first);
  found("access outside a local buffer", guard.action, [&] {
    return concat("a store through the pointer from ", guard.action, " has changed ", local_text({first, first + 1}),
                  ", but the tensor's buffer is ", local_text(guard.buffer));
  });
}

}  // namespace opapi::observe
