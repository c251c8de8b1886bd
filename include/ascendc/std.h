// The standard library as kernels name it (AscendC::Std), and the shapes and layouts that are built on its tuples.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "ascendc/tensor.h"

namespace AscendC {
namespace Std {

using std::add_const, std::add_const_t, std::add_cv, std::add_cv_t, std::add_lvalue_reference,
    std::add_lvalue_reference_t, std::add_pointer, std::add_pointer_t, std::add_rvalue_reference,
    std::add_rvalue_reference_t, std::add_volatile, std::add_volatile_t;
using std::bool_constant, std::conditional, std::conditional_t, std::decay, std::decay_t, std::enable_if,
    std::enable_if_t, std::false_type, std::integral_constant, std::true_type, std::void_t;
using std::declval, std::forward, std::index_sequence, std::integer_sequence, std::make_index_sequence,
    std::make_integer_sequence, std::move;
using std::forward_as_tuple, std::get, std::make_tuple, std::tie, std::tuple, std::tuple_element, std::tuple_element_t,
    std::tuple_size, std::tuple_size_v;
using std::is_array, std::is_array_v, std::is_base_of, std::is_base_of_v, std::is_class, std::is_class_v, std::is_const,
    std::is_const_v, std::is_convertible, std::is_convertible_v, std::is_function, std::is_function_v, std::is_integral,
    std::is_integral_v, std::is_lvalue_reference, std::is_lvalue_reference_v, std::is_pointer, std::is_pointer_v,
    std::is_reference, std::is_reference_v, std::is_rvalue_reference, std::is_rvalue_reference_v, std::is_same,
    std::is_same_v, std::is_union, std::is_union_v, std::is_void, std::is_void_v;
using std::remove_const, std::remove_const_t, std::remove_cv, std::remove_cv_t, std::remove_pointer,
    std::remove_pointer_t, std::remove_reference, std::remove_reference_t, std::remove_volatile, std::remove_volatile_t;

template <class T>
using remove_cvref = remove_cv<remove_reference_t<T>>;
template <class T>
using remove_cvref_t = typename remove_cvref<T>::type;

template <class T, class... Choices>
struct is_one_of : bool_constant<(is_same_v<T, Choices> || ...)> {};
template <class T, class... Choices>
inline constexpr bool is_one_of_v = is_one_of<T, Choices...>::value;

template <class T>
struct is_floating_point : is_one_of<remove_cv_t<T>, half, bfloat16_t, float, double, long double> {};
template <class T>
inline constexpr bool is_floating_point_v = is_floating_point<T>::value;

template <class T>
struct is_tuple : false_type {};
template <class... Parts>
struct is_tuple<tuple<Parts...>> : true_type {};
template <class T>
inline constexpr bool is_tuple_v = is_tuple<remove_cvref_t<T>>::value;

template <size_t kValue>
using Int = integral_constant<size_t, kValue>;

template <class T, class U>
constexpr T min(const T& a, const U& b) {
  return static_cast<T>(b) < a ? static_cast<T>(b) : a;
}
template <class T, class U>
constexpr T max(const T& a, const U& b) {
  return a < static_cast<T>(b) ? static_cast<T>(b) : a;
}
template <class T>
constexpr T abs(const T& value) {
  return value < 0 ? -value : value;
}
template <class T>
T sqrt(const T& value) {
  return static_cast<T>(__builtin_sqrt(value));
}
template <class T, class U>
constexpr auto ceil_division(const T& value, const U& unit) {
  return (value + unit - 1) / unit;
}
template <class T, class U>
constexpr auto ceil_align(const T& value, const U& unit) {
  return ceil_division(value, unit) * unit;
}

}  // namespace Std

using Std::Int;
using TrueType = std::true_type;
using FalseType = std::false_type;

template <class T, class U>
struct IsSameType : std::is_same<T, U> {};
template <bool kCondition, class IfTrue, class IfFalse>
struct Conditional : std::conditional<kCondition, IfTrue, IfFalse> {};

template <class T, class... Choices>
constexpr bool SupportType() {
  return Std::is_one_of_v<T, Choices...>;
}

template <class... Sizes>
using Shape = std::tuple<Sizes...>;
template <class... Steps>
using Stride = std::tuple<Steps...>;
template <class... Indices>
using Coord = std::tuple<Indices...>;

template <class... Sizes>
constexpr Shape<Sizes...> MakeShape(const Sizes&... sizes) {
  return {sizes...};
}
template <class... Steps>
constexpr Stride<Steps...> MakeStride(const Steps&... steps) {
  return {steps...};
}
template <class... Indices>
constexpr Coord<Indices...> MakeCoord(const Indices&... indices) {
  return {indices...};
}

}  // namespace AscendC

namespace opapi::aicore {

template <class Sizes>
constexpr auto product_of(const Sizes& sizes) {
  if constexpr (AscendC::Std::is_tuple_v<Sizes>) {
    return std::apply([](const auto&... parts) { return (product_of(parts) * ... * 1); }, sizes);
  } else {
    return sizes * 1;
  }
}

// From axis kAxis on. One number for several axes counts through them with the first as the fastest.
template <size_t kAxis = 0, class Position, class Sizes, class Steps>
constexpr auto offset_of(const Position& position, const Sizes& sizes, const Steps& steps) {
  if constexpr (!AscendC::Std::is_tuple_v<Sizes>) {
    return position * steps;
  } else if constexpr (kAxis == std::tuple_size_v<Sizes>) {
    return 0;
  } else if constexpr (AscendC::Std::is_tuple_v<Position>) {
    return offset_of(std::get<kAxis>(position), std::get<kAxis>(sizes), std::get<kAxis>(steps)) +
           offset_of<kAxis + 1>(position, sizes, steps);
  } else {
    const auto size = product_of(std::get<kAxis>(sizes));
    const auto within = kAxis + 1 == std::tuple_size_v<Sizes> ? position * 1 : position % size;
    return offset_of(within, std::get<kAxis>(sizes), std::get<kAxis>(steps)) +
           offset_of<kAxis + 1>(position / size, sizes, steps);
  }
}

template <class T>
inline constexpr bool kIsConstant = std::is_empty_v<T>;
template <class... Parts>
inline constexpr bool kIsConstant<std::tuple<Parts...>> = (kIsConstant<Parts> && ...);

}  // namespace opapi::aicore

namespace AscendC {

// An Int if all that goes into it is.
template <class Position, class Sizes, class Steps>
constexpr auto Crd2Idx(const Position& position, const Sizes& sizes, const Steps& steps) {
  if constexpr (opapi::aicore::kIsConstant<std::tuple<Position, Sizes, Steps>>) {
    return Int<opapi::aicore::offset_of(Position{}, Sizes{}, Steps{})>{};
  } else {
    return opapi::aicore::offset_of(position, sizes, steps);
  }
}

template <class ShapeType, class StrideType>
struct Layout {
  constexpr Layout(const ShapeType& sizes = {}, const StrideType& steps = {}) : shape_(sizes), stride_(steps) {}

  constexpr const ShapeType& GetShape() const { return shape_; }
  constexpr const StrideType& GetStride() const { return stride_; }
  constexpr auto GetSize() const { return opapi::aicore::product_of(shape_); }
  template <class Position>
  constexpr auto operator()(const Position& position) const {
    return Crd2Idx(position, shape_, stride_);
  }

 private:
  ShapeType shape_;
  StrideType stride_;
};

template <class ShapeType, class StrideType>
constexpr Layout<ShapeType, StrideType> MakeLayout(const ShapeType& shape, const StrideType& stride) {
  return {shape, stride};
}

template <class Position, class Sizes, class Steps>
constexpr auto Crd2Idx(const Position& position, const Layout<Sizes, Steps>& layout) {
  return layout(position);
}

template <class T>
struct is_layout : FalseType {};
template <class Sizes, class Steps>
struct is_layout<Layout<Sizes, Steps>> : TrueType {};

// In place of an element type, it tells the chip that a tensor needs no ShapeInfo.
template <class T>
struct TensorTrait {
  using LiteType = T;
};

}  // namespace AscendC
