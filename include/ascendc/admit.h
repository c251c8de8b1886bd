// Holds a call to its row of rule_table.h: as it is compiled if the chip is known by then, and else as it runs.
#pragma once

#include "ascendc/rule_table.h"
#include "ascendc/tensor.h"

namespace opapi::aicore {

struct ModesOfChips {
  Modes on[kChipColumns] = {};
  bool are_all_taken = true;
};

constexpr ModesOfChips modes_of_chips(const Rule& rule, const Usage& usage, int only_column) {
  ModesOfChips modes;
  for (int column = 0; column < kChipColumns; ++column) {
    if (only_column >= 0 && column != only_column) continue;
    modes.on[column] = modes_taken(rule.takes[column], usage);
    modes.are_all_taken = modes.are_all_taken && modes.on[column] == kEveryMode;
  }
  return modes;
}

// The fault that says what the running chip takes instead.
[[noreturn, gnu::cold]] void refuse_usage(const Rule& rule, const Usage& usage, int mode);

// Some instructions keep a few values in the last 8 KiB of UB, whatever the kernel has there.
void borrow_end_of_ub(const char* name);

enum class NoMode : uint8_t {};
template <class Mode>
inline constexpr const char* kModeNames = "";

#ifdef OPAPI_ON_CHIP
constexpr int kCompiledColumn = OPAPI_ON_CHIP(0, 1, 2);
#else
constexpr int kCompiledColumn = -1;
#endif

// Every call starts with this. It leaves no code where the chip is sure to take the call.
template <class Call, class To, class From = To, bool kHasCount = true, class Mode = NoMode>
void admit([[maybe_unused]] Mode mode = {}) {
  constexpr Usage kUsage{kDType<From>, kDType<To>, kHasCount, kModeNames<Mode>};
  constexpr ModesOfChips kModes = modes_of_chips(Call::kRule, kUsage, kCompiledColumn);
  Call::template require < kCompiledColumn<0 || kModes.on[kCompiledColumn < 0 ? 0 : kCompiledColumn] != 0, To, From>();
  if constexpr (!kModes.are_all_taken) {
    const Modes modes = kModes.on[kCompiledColumn < 0 ? chip_column() : kCompiledColumn];
    if ((modes >> (static_cast<unsigned>(mode) & 7U) & 1U) == 0) {
      refuse_usage(Call::kRule, kUsage, static_cast<int>(mode));
    }
  }
}

// For the form with a mask, repeats and strides.
template <class Call, class To, class From = To, class Mode = NoMode>
void admit_masked(Mode mode = {}) {
  admit<Call, To, From, false>(mode);
}

// For a call that runs on every chip here, and is denied only to a source that names its chip.
template <class Call, class T>
void admit_compiled() {
  if constexpr (kCompiledColumn >= 0) admit<Call, T>();
}

}  // namespace opapi::aicore
