// The vector unit's reductions: of pairs, blocks, repeats, or everything. Sums add in the chip's order.
#pragma once

#include "ascendc/admit.h"
#include "ascendc/vector_operand.h"

namespace AscendC {

enum class ReduceType { NONE = -1, SUM, MAX, MIN };

// An index is stored as the bits of an unsigned integer; the lowest one wins a tie.
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

}  // namespace AscendC

namespace opapi::aicore {

enum class ReduceGroup : uint8_t { kPair, kBlock, kRepeat, kAll };

struct Reduction {
  const char* name;
  AscendC::ReduceType type;
  ReduceGroup group;
  AscendC::ReduceOrder order = AscendC::ReduceOrder::ORDER_ONLY_VALUE;
  Local work{};  // For the results of the repeats.
};

// `dst_stride` counts in the results of one repeat.
void reduce(const Reduction& reduction, const Span& span, Local dst, int32_t dst_stride, const Operand& src);

// The value and index that the last reduction left in the core.
uint64_t reduced_value();
uint64_t reduced_index();

template <class T>
T from_low_bits(uint64_t bits) {
  return load<T>(&bits);
}

constexpr AscendC::ReduceOrder order_for(bool with_index) {
  return with_index ? AscendC::ReduceOrder::ORDER_VALUE_INDEX : AscendC::ReduceOrder::ORDER_ONLY_VALUE;
}

}  // namespace opapi::aicore

namespace AscendC {

template <ReduceType kType, class T, class U, bool kSetsMask = true>
void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<U>& src, opapi::aicore::Mask mask, int32_t repeats,
                  int32_t dst_stride, int32_t block_stride, int32_t repeat_stride,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {
  namespace ai = opapi::aicore;
  ai::admit<ai::rule::ReduceRepeat, T, U>();
  ai::reduce({"ReduceRepeat", kType, ai::ReduceGroup::kRepeat, kType == ReduceType::SUM ? ai::order_for(false) : order},
             ai::repeated<kSetsMask>(mask, repeats), dst, dst_stride, {src, block_stride, repeat_stride});
}

// A block or pair without active elements leaves its place in dst as it is.
template <ReduceType kType, class T, class U, bool kSetsMask = true>
void ReduceDataBlock(const LocalTensor<T>& dst, const LocalTensor<U>& src, opapi::aicore::Mask mask, int32_t repeats,
                     int32_t dst_stride, int32_t block_stride, int32_t repeat_stride) {
  namespace ai = opapi::aicore;
  ai::admit<ai::rule::ReduceDataBlock, T, U>();
  ai::reduce({"ReduceDataBlock", kType, ai::ReduceGroup::kBlock}, ai::repeated<kSetsMask>(mask, repeats), dst,
             dst_stride, {src, block_stride, repeat_stride});
}

template <ReduceType kType, class T, class U, bool kSetsMask = true>
void ReducePairElem(const LocalTensor<T>& dst, const LocalTensor<U>& src, opapi::aicore::Mask mask, int32_t repeats,
                    int32_t dst_stride, int32_t block_stride, int32_t repeat_stride) {
  namespace ai = opapi::aicore;
  ai::admit<ai::rule::ReducePairElem, T, U>();
  ai::reduce({"ReducePairElem", kType, ai::ReduceGroup::kPair}, ai::repeated<kSetsMask>(mask, repeats), dst, dst_stride,
             {src, block_stride, repeat_stride});
}

// The older names. Those of blocks and pairs take the repeats before the mask.
#define OPAPI_WHOLE_REDUCTION(Name, type)                                                                             \
  template <class T, bool kSetsMask = true>                                                                           \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, opapi::aicore::Mask mask, int32_t repeats,          \
            int32_t dst_stride, int32_t block_stride, int32_t repeat_stride,                                          \
            ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                                                     \
    ReduceRepeat<ReduceType::type, T, T, kSetsMask>(dst, src, mask, repeats, dst_stride, block_stride, repeat_stride, \
                                                    order);                                                           \
  }
#define OPAPI_PARTIAL_REDUCTION(Name, Newer, type)                                                              \
  template <class T, bool kSetsMask = true>                                                                     \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, opapi::aicore::Mask mask,    \
            int32_t dst_stride, int32_t block_stride, int32_t repeat_stride) {                                  \
    Newer<ReduceType::type, T, T, kSetsMask>(dst, src, mask, repeats, dst_stride, block_stride, repeat_stride); \
  }
OPAPI_WHOLE_REDUCTION(WholeReduceSum, SUM)
OPAPI_WHOLE_REDUCTION(WholeReduceMax, MAX)
OPAPI_WHOLE_REDUCTION(WholeReduceMin, MIN)
OPAPI_PARTIAL_REDUCTION(BlockReduceSum, ReduceDataBlock, SUM)
OPAPI_PARTIAL_REDUCTION(BlockReduceMax, ReduceDataBlock, MAX)
OPAPI_PARTIAL_REDUCTION(BlockReduceMin, ReduceDataBlock, MIN)
OPAPI_PARTIAL_REDUCTION(PairReduceSum, ReducePairElem, SUM)
#undef OPAPI_WHOLE_REDUCTION
#undef OPAPI_PARTIAL_REDUCTION

template <class T, bool kSetsMask = true>
void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, int32_t mask,
                     int32_t /*dst_block_stride*/, int32_t block_stride, int32_t dst_stride, int32_t repeat_stride) {
  WholeReduceSum<T, kSetsMask>(dst, src, mask, repeats, dst_stride, block_stride, repeat_stride);
}

template <class T, bool kSetsMask = true>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work, int32_t count) {
  namespace ai = opapi::aicore;
  ai::admit<ai::rule::ReduceSum, T>();
  ai::reduce({"ReduceSum", ReduceType::SUM, ai::ReduceGroup::kAll, ai::order_for(false), work},
             ai::first<kSetsMask>(count), dst, 0, src);
}
template <class T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,
               opapi::aicore::Mask mask, int32_t repeats, int32_t repeat_stride) {
  namespace ai = opapi::aicore;
  ai::admit_masked<ai::rule::ReduceSum, T>();
  ai::reduce({"ReduceSum", ReduceType::SUM, ai::ReduceGroup::kAll, ai::order_for(false), work},
             ai::repeated<true>(mask, repeats), dst, 0, {src, 1, repeat_stride});
}

#define OPAPI_EXTREME_REDUCTION(Name, type)                                                                         \
  template <class T>                                                                                                \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work, int32_t count,        \
            bool with_index = false) {                                                                              \
    namespace ai = opapi::aicore;                                                                                   \
    ai::admit<ai::rule::Name, T>();                                                                                 \
    ai::reduce({#Name, ReduceType::type, ai::ReduceGroup::kAll, ai::order_for(with_index), work}, ai::first(count), \
               dst, 0, src);                                                                                        \
  }                                                                                                                 \
  template <class T>                                                                                                \
  void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,                       \
            opapi::aicore::Mask mask, int32_t repeats, int32_t repeat_stride, bool with_index = false) {            \
    namespace ai = opapi::aicore;                                                                                   \
    ai::admit_masked<ai::rule::Name, T>();                                                                          \
    ai::reduce({#Name, ReduceType::type, ai::ReduceGroup::kAll, ai::order_for(with_index), work},                   \
               ai::repeated<true>(mask, repeats), dst, 0, {src, 1, repeat_stride});                                 \
  }
OPAPI_EXTREME_REDUCTION(ReduceMax, MAX)
OPAPI_EXTREME_REDUCTION(ReduceMin, MIN)
#undef OPAPI_EXTREME_REDUCTION

// The result of the last reduction over all of its repeats.
template <class T>
T GetReduceRepeatSumSpr() {
  opapi::aicore::admit<opapi::aicore::rule::GetReduceRepeatSumSpr, T>();
  return opapi::aicore::from_low_bits<T>(opapi::aicore::reduced_value());
}
template <class T = int64_t>
T GetAccVal() {
  return GetReduceRepeatSumSpr<T>();
}
template <class T>
void GetReduceRepeatMaxMinSpr(T& value) {
  opapi::aicore::admit<opapi::aicore::rule::GetReduceRepeatMaxMinSpr, T>();
  value = opapi::aicore::from_low_bits<T>(opapi::aicore::reduced_value());
}
template <class T>
void GetReduceRepeatMaxMinSpr(T& value, T& index) {
  GetReduceRepeatMaxMinSpr(value);
  index = opapi::aicore::from_low_bits<T>(opapi::aicore::reduced_index());
}
template <class T, class... Index>
void GetReduceMaxMinCount(T& value, Index&... index) {
  GetReduceRepeatMaxMinSpr(value, index...);
}

}  // namespace AscendC
