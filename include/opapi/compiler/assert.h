// opapi-cc's <assert.h>. On a core, a failed assertion ends the launch instead of the process, and may have a message.
#pragma GCC system_header
#include_next <assert.h>

#undef assert
#if defined(NDEBUG)
#define assert(...) void()
#elif defined(__NPU_HOST__)
#define assert(...) \
  (OPAPI_FIRST_OF(__VA_ARGS__, 0) ? void() : __assert_fail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#else
#define assert(...) ascendc_assert(__VA_ARGS__)
#endif
