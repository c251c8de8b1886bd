#include "ascendc/sort.h"

#include <algorithm>
#include <array>
#include <vector>

#include "aicore/core/core_state.h"
#include "aicore/core/notes.h"
#include "aicore/vector/lanes.h"
#include "aicore/vector/rules.h"

namespace opapi::aicore {
namespace {

struct Record {
  uint32_t score;
  uint32_t index;
};

// Orders scores of either width as unsigned integers, largest first. The two zeros are equal.
uint32_t rank_of(uint32_t score, int64_t width) {
  constexpr uint32_t kSign = 0x80000000U;
  const uint32_t bits = score << (32 - 8 * width);
  return bits > kSign ? bits : ~bits & ~kSign;
}

int64_t score_width(const char* name, Local tensor) {
  if (tensor.dtype != DType::kF16 && tensor.dtype != DType::kF32)
    fault("%s does not take %s", name, name_of(tensor.dtype));
  return size_of(tensor.dtype);
}

// Merges once, and returns how many records each list gave.
std::array<uint16_t, 4> merge(Record* dst, const std::array<std::span<const Record>, 4>& lists, int64_t width,
                              bool stops_early) {
  constexpr uint64_t kEnded = ~uint64_t{0};
  std::array<uint16_t, 4> taken{};
  // The list's number in the low bits lets the earlier list win a tie.
  const auto head_of = [&](size_t list) {
    return taken[list] == lists[list].size() ? kEnded
                                             : uint64_t{rank_of(lists[list][taken[list]].score, width)} << 2U | list;
  };
  std::array<uint64_t, 4> heads{head_of(0), head_of(1), head_of(2), head_of(3)};
  for (uint64_t best = std::ranges::min(heads); best != kEnded; best = std::ranges::min(heads)) {
    const size_t list = best % 4;
    *dst++ = lists[list][taken[list]++];
    heads[list] = head_of(list);
    if (stops_early && heads[list] == kEnded) break;
  }
  return taken;
}

}  // namespace

void sort_records(Local dst, Local scores, Local indices, int64_t count, int64_t run_length, Local scratch) {
  const int64_t width = score_width("Sort", scores);
  const uint8_t* score_bytes = locate_elements("Sort", scores, count, Use::kRead);
  const uint32_t* index_of = elements<const uint32_t>("Sort", indices, count);
  std::vector<Record> records(count);
  std::vector<uint64_t> order(count);
  for (int64_t place = 0; place < count; ++place) {
    const uint8_t* score = score_bytes + place * width;
    records[place] = {width == 2 ? load<uint16_t>(score) : load<uint32_t>(score), index_of[place]};
    order[place] = uint64_t{rank_of(records[place].score, width)} << 32U | place;
  }
  for (int64_t start = 0; start < count; start += run_length) std::sort(&order[start], &order[start] + run_length);
  // The chip merges its runs back and forth between the two.
  if (run_length > kSortedPerRepeat) clobber("Sort", scratch, count * kRecordBytes);
  auto* sorted = elements<Record>("Sort", dst, count);
  for (int64_t place = 0; place < count; ++place) sorted[place] = records[static_cast<uint32_t>(order[place])];
}

void merge_records(Local dst, const Local (&lists)[4], const AscendC::MrgSort4Info& info) {
  const int64_t width = score_width("MrgSort", dst);
  const auto length_of = [&](size_t list) -> size_t {
    return (info.validBit >> list & 1U) * info.elementLengths[list];
  };
  const int64_t total = length_of(0) + length_of(1) + length_of(2) + length_of(3);
  for (int64_t repeat = 0; repeat < info.repeatTimes; ++repeat) {
    const int64_t skip = repeat * total;
    std::array<std::span<const Record>, 4> sources;
    for (size_t list = 0; list < sources.size(); ++list) {
      const size_t length = length_of(list);
      if (length == 0) continue;
      require_aligned("MrgSort", lists[list], kRecordBytes);
      if (is_watched()) check_apart("MrgSort", dst, total * kRecordBytes, lists[list], length * kRecordBytes);
      const Local records = lists[list].offset % kBlockBytes == 0 ? lists[list] : address_only(lists[list]);
      sources[list] = {elements<const Record>("MrgSort", records, skip + length) + skip, length};
    }
    Record* merged = elements<Record>("MrgSort", dst, skip + total) + skip;
    std::ranges::copy(merge(merged, sources, width, info.ifExhaustedSuspension), registers().merged_counts);
  }
}

void split_records(Local scores, Local indices, Local records, int64_t count) {
  const int64_t width = score_width("Extract", scores);
  const Record* from = elements<const Record>("Extract", records, count);
  uint8_t* score_bytes = locate_elements("Extract", scores, count, Use::kWrite);
  auto* index_of = elements<uint32_t>("Extract", indices, count);
  for (int64_t place = 0; place < count; ++place) {
    const Record record = from[place];
    std::memcpy(score_bytes + place * width, &record.score, width);
    index_of[place] = record.index;
  }
}

uint16_t merged_count(int list) {
  if (is_watched()) note_vector_result();
  return registers().merged_counts[list];
}

}  // namespace opapi::aicore
