#include "observe/check/kernel/unwritten.h"

#include <cstring>

namespace opapi::observe {
namespace {

using aicore::kBlockBytes;
using Mark = Unwritten::Mark;

constexpr Mark kNeverRead = 255;

bool are_zero(std::span<const Mark> marks) {
  return marks.empty() || (marks[0] == 0 && std::memcmp(marks.data(), marks.data() + 1, marks.size() - 1) == 0);
}

}  // namespace

// The buffers lie one after the other, UB first.
void Unwritten::reset(const aicore::Core& core) {
  const aicore::Buffer& last = core.buffer(AscendC::Hardware::BIAS);
  buffers_ = {reinterpret_cast<uintptr_t>(core.buffer(AscendC::Hardware::UB).data),
              reinterpret_cast<uintptr_t>(last.data + last.bytes)};
  marks_.clear();
  marks_.reserve(buffers_.size());
  origins_.clear();
}

std::span<Mark> Unwritten::marks_of(Bytes bytes) {
  if (!tracks(bytes)) return {};
  if (bytes.end - buffers_.begin > marks_.size()) marks_.resize(bytes.end - buffers_.begin, kNeverRead);
  return {&marks_[bytes.begin - buffers_.begin], bytes.size()};
}

std::span<Mark> Unwritten::marks_of(const uint8_t* address, int64_t bytes) {
  return marks_of({reinterpret_cast<uintptr_t>(address), reinterpret_cast<uintptr_t>(address + bytes)});
}

Mark Unwritten::mark_of(const Action& reader, bool clobbers) {
  const auto is_same = [&](const Origin& origin) { return origin.action.site == reader.site; };
  const auto index = std::ranges::find_if(origins_, is_same) - origins_.begin();
  if (index == std::ssize(origins_) && index + 1 < kNeverRead) origins_.push_back({reader, clobbers});
  return static_cast<Mark>(index + 1);
}

bool Unwritten::is_good(Bytes bytes) { return are_zero(marks_of(bytes)); }

Mark Unwritten::read_whole(const Action& action, const Footprint& footprint) {
  const std::span<const Mark> marks = marks_of(footprint.span);
  if (marks.empty() || marks[0] == 0) return 0;
  bool has_good = false;
  footprint.for_each_run([&](Bytes run) {
    has_good = has_good || std::memchr(&marks[run.begin - footprint.span.begin], 0, run.size()) != nullptr;
  });
  if (has_good) return 0;
  return marks[0] == kNeverRead ? mark_of(action) : marks[0];
}

void Unwritten::set(const Footprint& footprint, Mark mark) {
  const std::span<Mark> marks = marks_of(footprint.span);
  if (marks.empty()) return;
  footprint.for_each_run([&](Bytes run) { std::memset(&marks[run.begin - footprint.span.begin], mark, run.size()); });
}

void Unwritten::clobber(const Action& action, Bytes bytes, std::span<const Bytes> kept) {
  const std::span<Mark> marks = marks_of(bytes);
  if (marks.empty()) return;
  if (kept.empty()) return void(std::ranges::fill(marks, mark_of(action, true)));
  const Bytes inside = bytes & kept.front();
  if (inside.size() == 0) return clobber(action, bytes, kept.subspan(1));
  clobber(action, {bytes.begin, inside.begin}, kept.subspan(1));
  clobber(action, {inside.end, bytes.end}, kept.subspan(1));
}

void Unwritten::copy(const Action& action, const uint8_t* dst, const uint8_t* src, int64_t bytes) {
  const std::span<Mark> to = marks_of(dst, bytes);
  const std::span<Mark> from = marks_of(src, bytes);
  if (to.empty()) return;
  if (are_zero(from)) return set({dst, bytes});
  std::memmove(to.data(), from.data(), bytes);
  std::ranges::replace(to, kNeverRead, mark_of(action));
}

void Unwritten::read_lanes(const Action& action, const aicore::Strided& view, int64_t width, int64_t repeat,
                           const aicore::ActiveLanes& active, std::span<Mark> marks) {
  const int64_t per_block = kBlockBytes / width;
  for (int64_t first = 0; first < active.extent; first += per_block) {
    const int64_t count = std::min(per_block, active.extent - first);
    const std::span<const Mark> block = marks_of(view.at(repeat, first), count * width);
    if (are_zero(block)) continue;
    const Mark own = mark_of(action);
    for (int64_t lane = 0; lane < count; ++lane) {
      const Mark mark = block[lane * width];
      if (mark != 0 && active.bits.has(first + lane)) marks[first + lane] = mark == kNeverRead ? own : mark;
    }
  }
}

void Unwritten::write_lanes(const aicore::Strided& view, int64_t width, int64_t repeat,
                            const aicore::ActiveLanes& active, std::span<const Mark> marks) {
  const int64_t per_block = kBlockBytes / width;
  for (int64_t first = 0; first < active.extent; first += per_block) {
    const int64_t count = std::min(per_block, active.extent - first);
    const std::span<Mark> block = marks_of(view.at(repeat, first), count * width);
    if (active.is_prefix && are_zero(marks.subspan(first, count))) {
      std::ranges::fill(block, 0);
      continue;
    }
    for (int64_t lane = 0; lane < count && !block.empty(); ++lane) {
      if (active.bits.has(first + lane)) std::memset(&block[lane * width], marks[first + lane], width);
    }
  }
}

void Unwritten::write_bits(const uint8_t* bits, const aicore::ActiveLanes& active, std::span<const Mark> marks) {
  const std::span<Mark> bytes = marks_of(bits, (active.extent + 7) / 8);
  for (size_t byte = 0; byte < bytes.size(); ++byte) bytes[byte] = std::ranges::min(marks.subspan(byte * 8, 8));
}

void Unwritten::read_bits(const Action& action, const uint8_t* bits, const aicore::ActiveLanes& active,
                          std::span<Mark> marks) {
  const std::span<const Mark> bytes = marks_of(bits, (active.extent + 7) / 8);
  for (size_t byte = 0; byte < bytes.size(); ++byte) {
    if (bytes[byte] == 0) continue;
    std::ranges::fill(marks.subspan(byte * 8, 8), bytes[byte] == kNeverRead ? mark_of(action) : bytes[byte]);
  }
}

void Unwritten::check_result(const Action& action, Bytes bytes, int64_t unit) {
  const std::span<const Mark> marks = marks_of(bytes);
  if (are_zero(marks)) return;
  for (size_t at = 0; at + unit <= marks.size(); at += unit) {
    if (std::ranges::count(marks.subspan(at, unit), 0) > 0) continue;
    const auto end = std::ranges::find(marks.subspan(at), 0) - marks.begin();
    return report(action, {bytes.begin + at, bytes.begin + end}, marks[at]);
  }
}

void Unwritten::check_whole(const Action& action, const Footprint& footprint) {
  if (read_whole(action, footprint) != 0) report(action, footprint.span, marks_of(footprint.span)[0]);
}

void Unwritten::report(const Action& action, Bytes bytes, Mark mark) const {
  const Action& reader = mark == kNeverRead ? action : origins_[mark - 1].action;
  found("unwritten local memory reaches a result", action, reader, [&] {
    const std::string read = concat(action, " reads ", local_text(bytes));
    if (mark == kNeverRead) return concat(read, ", which nothing wrote");
    if (origins_[mark - 1].clobbers) return concat(read, ", which come from the temporary space of ", reader);
    return concat(read, ", which come from unwritten memory that ", reader, " read");
  });
}

}  // namespace opapi::observe
