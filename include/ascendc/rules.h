// What a row of rule_table.h holds, and how its cells are read.
#pragma once

#include "opapi/dtype.h"

// opapi-cc defines __OPAPI_CHIP__ for --npu-arch. A chip picks its column, in the order of opapi::Arch.
#ifndef __OPAPI_CHIP__
#elif __OPAPI_CHIP__ == 2002
#define OPAPI_ON_CHIP(cell, on_910b, on_950) cell
#elif __OPAPI_CHIP__ == 2201
#define OPAPI_ON_CHIP(on_310p, cell, on_950) cell
#elif __OPAPI_CHIP__ == 3510
#define OPAPI_ON_CHIP(on_310p, on_910b, cell) cell
#endif

#define OPAPI_LATE "~"
#define OPAPI_COUNTED "; with a count also "

// A cube core skips vector instructions, and so the vendor's compiler overlooks them in its code.
#if defined(OPAPI_ON_CHIP) && !defined(__DAV_CUBE__)
#define OPAPI_RULE_ASSERTION(name, ...)                                    \
  static_assert(kIsListed || OPAPI_ON_CHIP(__VA_ARGS__)[0] == *OPAPI_LATE, \
                "On the " OPAPI_ON_CHIP("310P", "910B", "950") ", " name " takes " OPAPI_ON_CHIP(__VA_ARGS__));
#else
#define OPAPI_RULE_ASSERTION(...)
#endif

#define OPAPI_RULE_ROW(Call, name, on_310p, on_910b, on_950, ...)               \
  struct Call {                                                                 \
    static constexpr Rule kRule{name, {on_310p, on_910b, on_950}, __VA_ARGS__}; \
    template <bool kIsListed, class... Types>                                   \
    static constexpr void require() {                                           \
      OPAPI_RULE_ASSERTION(name, on_310p, on_910b, on_950)                      \
    }                                                                           \
  };
#define OPAPI_NAMED_RULE(Call, name, ...) OPAPI_RULE_ROW(Call, name, __VA_ARGS__, )
#define OPAPI_RULE(Call, ...) OPAPI_NAMED_RULE(Call, #Call, __VA_ARGS__)

namespace opapi::aicore {

inline constexpr int kChipColumns = 3;

// Of a destination and a source.
enum class Overlap : uint8_t {
  kWholeRepeats,  // A repeat overlaps wholly or not at all, and none reads what an earlier one wrote.
  kExact,         // They may be the same tensor.
  kNone,
  kNoneButTolerated,  // The page forbids it, but published kernels pass one tensor as both.
  kAny,
};

// The operands that must start on a 32-byte block.
enum class Alignment : uint8_t { kAll, kSources, kResults };

// The temporary space that a library call uses, in copies of its source, or of one row of it.
struct ScratchCopies {
  uint8_t of_floats = 0;
  uint8_t of_halves = 0;

  constexpr uint32_t of(int64_t element_bytes) const { return element_bytes == 4 ? of_floats : of_halves; }
};

struct Rule {
  const char* name;
  const char* takes[kChipColumns];
  Overlap overlap = Overlap::kWholeRepeats;
  ScratchCopies scratch{};
  Alignment alignment = Alignment::kAll;
};

// What one call asks of the chip.
struct Usage {
  DType from;
  DType to;
  bool has_count = true;
  const char* mode_names = "";  // In the order of the mode's enum, each followed by a space.
};

// A bit for each mode, and this one if the cell lists the types at all.
using Modes = uint16_t;
inline constexpr Modes kListed = 0x8000;
inline constexpr Modes kEveryMode = 0xFFFF;

constexpr const char* cpp_name_of(DType dtype) {
  switch (dtype) {
    case DType::kBool: return "bool";
    case DType::kI4: return "int4b_t";
    case DType::kI8: return "int8_t";
    case DType::kU8: return "uint8_t";
    case DType::kI16: return "int16_t";
    case DType::kU16: return "uint16_t";
    case DType::kI32: return "int32_t";
    case DType::kU32: return "uint32_t";
    case DType::kI64: return "int64_t";
    case DType::kU64: return "uint64_t";
    case DType::kF16: return "half";
    case DType::kBF16: return "bfloat16_t";
    case DType::kF32: return "float";
    case DType::kF64: return "double";
    default: return "this type";
  }
}

// The rest of `text` after `start`, or null.
constexpr const char* after(const char* text, const char* start) {
  for (; text != nullptr && *start != 0; ++text, ++start) {
    if (*text != *start) return nullptr;
  }
  return text;
}

// The rest of an entry after its types, or null if they are others.
constexpr const char* after_types(const char* entry, const Usage& usage) {
  const char* const source = after(entry, cpp_name_of(usage.from));
  if (const char* const target = after(source, " to ")) return after(target, cpp_name_of(usage.to));
  if (usage.from != usage.to) return nullptr;
  if (source != nullptr) return source;
  if (const char* const rest = after(entry, "any type")) return rest;
  int bits = 0;
  while (*entry >= '0' && *entry <= '9') bits = 10 * bits + *entry++ - '0';
  return bits == bits_of(usage.from) ? after(entry, "-bit types") : nullptr;
}

// Of the words up to a closing bracket.
constexpr Modes modes_named(const char* words, const char* names) {
  Modes modes = kListed;
  for (int mode = 0; *names != 0; ++mode) {
    int length = 0;
    while (names[length] != ' ') ++length;
    for (const char* word = words; *word != ')'; ++word) {
      int same = 0;
      while (same < length && word[same] == names[same]) ++same;
      if (same == length) modes = static_cast<Modes>(modes | 1U << mode);
    }
    names += length + 1;
  }
  return modes;
}

constexpr Modes modes_taken(const char* cell, const Usage& usage) {
  for (const char* entry = *cell == *OPAPI_LATE ? cell + 1 : cell; entry != nullptr;) {
    if (const char* const rest = after_types(entry, usage)) {
      return *rest == ' ' ? modes_named(rest, usage.mode_names) : kEveryMode;
    }
    while (*entry != 0 && *entry != ',' && *entry != ';') ++entry;
    entry = after(entry, *entry == ';' && usage.has_count ? OPAPI_COUNTED : ", ");
  }
  return 0;
}

// Of the running chip.
[[gnu::pure]] int chip_column();

}  // namespace opapi::aicore
