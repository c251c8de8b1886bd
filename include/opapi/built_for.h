// A project that is built for one chip defines OPAPI_BUILT_FOR as its name, and includes this before a source.
#pragma once

namespace opapi::runtime {

// The chip to emulate when OPAPI_SOC is not set. The first call counts.
void prefer_chip(const char* name);

}  // namespace opapi::runtime

#if defined(OPAPI_BUILT_FOR) && !defined(__NPU_DEVICE__)
#define OPAPI_QUOTE(word) #word
#define OPAPI_QUOTE_VALUE(macro) OPAPI_QUOTE(macro)
// Before the program's own initialisers, which may ask for the chip.
[[gnu::constructor(101)]] static void opapi_prefer_chip() {
  opapi::runtime::prefer_chip(OPAPI_QUOTE_VALUE(OPAPI_BUILT_FOR));
}
#endif
