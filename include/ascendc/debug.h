// Printing and assertions inside kernels. Output goes to stdout at once; a failed assertion ends the launch.
#pragma once

#include <cassert>
#include <initializer_list>

#include "ascendc/tensor.h"

namespace opapi::aicore {

// An argument of printf. Its own type decides how it is read, so `%d` also prints 64 bits and `%f` a half.
struct Printed {
  enum class Kind : uint8_t { kSigned, kUnsigned, kReal, kText, kAddress };

  template <class T>
  Printed(const T& value) : bytes(sizeof(T) < 4 ? 4 : sizeof(T)) {
    if constexpr (std::is_convertible_v<const T&, const char*>) {
      kind = Kind::kText;
      address = static_cast<const char*>(value);
    } else if constexpr (std::is_convertible_v<const T&, const volatile void*>) {
      kind = Kind::kAddress;
      address = const_cast<const void*>(static_cast<const volatile void*>(value));
    } else if constexpr (is_float(dtype_of<T>())) {
      kind = Kind::kReal;
      real = value;
    } else {
      kind = std::is_unsigned_v<T> ? Kind::kUnsigned : Kind::kSigned;
      integer = static_cast<int64_t>(value);
    }
  }

  Kind kind;
  size_t bytes;
  int64_t integer = 0;
  double real = 0;
  const void* address = nullptr;
};

int print(const char* format, std::initializer_list<Printed> arguments);
[[noreturn]] void fail_assertion(const char* file, int line, const char* condition, const char* format,
                                 std::initializer_list<Printed> arguments);

template <class... Arguments>
[[noreturn, gnu::cold]] void assertion_failed(const char* file, int line, const char* text, bool /*condition*/,
                                              const char* format = "", const Arguments&... arguments) {
  fail_assertion(file, line, text, format, {Printed(arguments)...});
}

void dump(Local tensor, uint32_t label, uint32_t count, const AscendC::ShapeInfo& shape);
void dump(const void* address, DType dtype, uint32_t label, uint32_t count, const AscendC::ShapeInfo& shape);

}  // namespace opapi::aicore

namespace AscendC {

template <class... Arguments>
int printf(const char* format, const Arguments&... arguments) {
  return opapi::aicore::print(format, {opapi::aicore::Printed(arguments)...});
}
template <class... Arguments>
void PRINTF(const char* format, const Arguments&... arguments) {
  AscendC::printf(format, arguments...);
}

// With a shape, each row of its last axis is a line.
template <class T>
void DumpTensor(const LocalTensor<T>& tensor, uint32_t label, uint32_t count, const ShapeInfo& shape = {}) {
  opapi::aicore::dump(tensor, label, count, shape);
}
template <class T>
void DumpTensor(const GlobalTensor<T>& tensor, uint32_t label, uint32_t count, const ShapeInfo& shape = {}) {
  opapi::aicore::dump(tensor.GetPhyAddr(), opapi::aicore::kDType<T>, label, count, shape);
}
template <class Tensor>
void DumpAccChkPoint(const Tensor& tensor, uint32_t label, uint32_t skip, uint32_t count) {
  DumpTensor(tensor[skip], label, count);
}

}  // namespace AscendC

// The address tells which memory it is in.
#define OPAPI_POINTER_DUMP(name)                                              \
  template <class T>                                                          \
  void name(const T* address, uint32_t label, uint32_t count) {               \
    opapi::aicore::dump(address, opapi::aicore::kDType<T>, label, count, {}); \
  }
OPAPI_POINTER_DUMP(asc_dump)
OPAPI_POINTER_DUMP(asc_dump_gm)
OPAPI_POINTER_DUMP(asc_dump_ubuf)
OPAPI_POINTER_DUMP(asc_dump_l1buf)
OPAPI_POINTER_DUMP(asc_dump_cbuf)
#undef OPAPI_POINTER_DUMP

#define OPAPI_FIRST_OF(first, ...) first
#define OPAPI_TEXT_OF_FIRST(first, ...) #first

// ascendc_assert(condition), or with a printf format and its arguments.
#define ascendc_assert(...)       \
  (OPAPI_FIRST_OF(__VA_ARGS__, 0) \
       ? void()                   \
       : ::opapi::aicore::assertion_failed(__FILE__, __LINE__, OPAPI_TEXT_OF_FIRST(__VA_ARGS__, 0), __VA_ARGS__))
#define ASSERT(...) \
  ((__VA_ARGS__) ? void() : ::opapi::aicore::assertion_failed(__FILE__, __LINE__, #__VA_ARGS__, false))
#define ASCENDC_ASSERT(condition, ...)                                          \
  do {                                                                          \
    if (!(condition)) {                                                         \
      __VA_ARGS__;                                                              \
      ::opapi::aicore::assertion_failed(__FILE__, __LINE__, #condition, false); \
    }                                                                           \
  } while (false)
#define KERNEL_LOG(level, ...) (AscendC::printf(__VA_ARGS__), AscendC::printf("\n"))

// In a kernel, assert also takes a message. opapi-cc has an <assert.h> of its own for this.
#if !defined(NDEBUG) && !defined(__OPAPI_CC__)
#undef assert
#define assert(...) ascendc_assert(__VA_ARGS__)
#endif
