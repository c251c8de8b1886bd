// Sorting and merging, largest score first. A sorted record has 8 bytes: the score, and from byte 4 its index.
#pragma once

#include "ascendc/admit.h"
#include "ascendc/vector_operand.h"

namespace AscendC {

inline constexpr uint8_t MRG_SORT_ELEMENT_LEN = 4;

struct MrgSort4Info {
  MrgSort4Info() = default;
  MrgSort4Info(const uint16_t lengths[MRG_SORT_ELEMENT_LEN], bool stops_when_one_ends, uint16_t valid_lists,
               uint16_t repeats)
      : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
        ifExhaustedSuspension(stops_when_one_ends),
        validBit(valid_lists),
        repeatTimes(static_cast<uint8_t>(repeats)) {}

  uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
  bool ifExhaustedSuspension = false;
  uint16_t validBit = 0;
  uint8_t repeatTimes = 1;
};

template <class T>
struct MrgSortSrcList {
  MrgSortSrcList() = default;
  MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& third,
                 const LocalTensor<T>& fourth)
      : src1(first), src2(second), src3(third), src4(fourth) {}

  LocalTensor<T> src1;
  LocalTensor<T> src2;
  LocalTensor<T> src3;
  LocalTensor<T> src4;
};

}  // namespace AscendC

namespace opapi::aicore {

inline constexpr int32_t kSortedPerRepeat = 32;
inline constexpr uint32_t kRecordBytes = 8;

// Makes `count` records and sorts each run of `run_length`. Equal scores keep their order.
void sort_records(Local dst, Local scores, Local indices, int64_t count, int64_t run_length, Local scratch = {});
void merge_records(Local dst, const Local (&lists)[4], const AscendC::MrgSort4Info& info);
void split_records(Local scores, Local indices, Local records, int64_t count);

// How many records the last merge took from a list.
uint16_t merged_count(int list);

}  // namespace opapi::aicore

namespace AscendC {

template <class T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
            int32_t repeats) {
  namespace ai = opapi::aicore;
  ai::admit<ai::rule::Sort32, T>();
  ai::sort_records(dst, scores, indices, int64_t{repeats} * ai::kSortedPerRepeat, ai::kSortedPerRepeat);
}

template <class T, bool kSortsAll>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
          const LocalTensor<T>& scratch, int32_t repeats) {
  opapi::aicore::admit<opapi::aicore::rule::Sort, T>();
  const int64_t count = int64_t{repeats} * opapi::aicore::kSortedPerRepeat;
  opapi::aicore::sort_records(dst, scores, indices, count, kSortsAll ? count : opapi::aicore::kSortedPerRepeat,
                              scratch);
}

// Sort takes plain scores, so there is nothing to prepare.
template <class T>
void Concat(LocalTensor<T>& prepared, const LocalTensor<T>& scores, const LocalTensor<T>& /*scratch*/,
            int32_t /*repeats*/) {
  prepared = scores;
}

template <class T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices, const LocalTensor<T>& records,
             int32_t repeats) {
  opapi::aicore::admit<opapi::aicore::rule::Extract, T>();
  opapi::aicore::split_records(scores, indices, records, int64_t{repeats} * opapi::aicore::kSortedPerRepeat);
}

template <class T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const MrgSort4Info& info) {
  opapi::aicore::admit<opapi::aicore::rule::MrgSort, T>();
  opapi::aicore::merge_records(dst, {lists.src1, lists.src2, lists.src3, lists.src4}, info);
}

template <class T, bool kStopsWhenOneEnds = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const uint16_t lengths[4], uint32_t taken[4],
             uint16_t valid_lists, int32_t repeats) {
  MrgSort(dst, lists, {lengths, kStopsWhenOneEnds, valid_lists, static_cast<uint16_t>(repeats)});
  for (int list = 0; list < 4 && kStopsWhenOneEnds; ++list) taken[list] = opapi::aicore::merged_count(list);
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth) {
  first = opapi::aicore::merged_count(0);
  second = opapi::aicore::merged_count(1);
  third = opapi::aicore::merged_count(2);
  fourth = opapi::aicore::merged_count(3);
}

// The elements of T that `count` records take.
template <class T>
uint32_t GetSortLen(uint32_t count) {
  return count * (opapi::aicore::kRecordBytes / sizeof(T));
}
template <class T>
uint32_t GetSortOffset(uint32_t index) {
  return GetSortLen<T>(index);
}

}  // namespace AscendC
