// A kernel's arguments, appended one by one. A list is plain data, because the program may provide its memory.
#include <algorithm>
#include <array>
#include <cstring>
#include <new>

#include "aicore/binary/launch.h"
#include "base/per_thread.h"
#include "runtime/arguments.h"

using namespace opapi;
using namespace opapi::aicore;
using namespace opapi::runtime;

namespace {

constexpr size_t kMostArguments = 128;
constexpr size_t kOwnBufferBytes = 64 << 10;
constexpr size_t kUnit = 8;
constexpr uint64_t kSeal = 0x7473696C73677261;

struct Argument {
  uint32_t offset;
  uint32_t bytes;
  uint32_t data_offset;  // Of a placeholder, once it has a buffer; that is never 0.
  bool is_placeholder;
};

struct ArgumentList {
  // The offset of that many more bytes.
  uint32_t extend(size_t bytes) {
    check(!is_closed, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "nothing may be added after aclrtKernelArgsFinalize");
    const size_t offset = (used + kUnit - 1) / kUnit * kUnit;
    check(offset <= capacity && bytes <= capacity - offset, ACL_ERROR_RT_PARAM_INVALID, "the arguments must fit in ",
          capacity, " bytes, got ", bytes, " more at offset ", offset);
    std::memset(buffer + used, 0, offset + bytes - used);
    used = offset + bytes;
    return offset;
  }

  Argument& append(size_t bytes, bool is_placeholder) {
    check(!has_data, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "arguments must come before the buffers of placeholders");
    check(count < kMostArguments, ACL_ERROR_RT_PARAM_INVALID, "a list may have at most ", kMostArguments, " arguments");
    const uint32_t offset = extend(bytes);
    return arguments[count++] = {offset, static_cast<uint32_t>(bytes), 0, is_placeholder};
  }

  Argument& argument(aclrtParamHandle handle) {
    check_not_null(handle, "paramHandle");
    const auto index =
        (reinterpret_cast<uintptr_t>(handle) - reinterpret_cast<uintptr_t>(&arguments)) / sizeof(Argument);
    check(index < count && handle == &arguments[index], ACL_ERROR_RT_INVALID_HANDLE,
          "paramHandle must be an argument of this list, got ", handle);
    return arguments[index];
  }

  uint64_t seal;
  char* buffer;
  size_t capacity;
  size_t used = 0;
  size_t count = 0;
  bool has_data = false;
  bool is_closed = false;
  bool is_ready = false;  // It has been finalised since its last change.
  std::array<Argument, kMostArguments> arguments{};
};

struct OwnList {
  ArgumentList list;
  alignas(std::max_align_t) std::array<char, kOwnBufferBytes> buffer;
};

void check_aligned(aclrtArgsHandle handle) {
  check_not_null(handle, "argsHandle");
  // The runtime's other handles are numbers above all addresses.
  const auto address = reinterpret_cast<uintptr_t>(handle);
  check(address % alignof(ArgumentList) == 0 && address >> 56U == 0, ACL_ERROR_RT_INVALID_HANDLE,
        "argsHandle must be an address that is a multiple of ", alignof(ArgumentList), ", got ", handle);
}

ArgumentList& list_at(aclrtArgsHandle handle) {
  check_aligned(handle);
  auto& list = *static_cast<ArgumentList*>(handle);
  check(list.seal == kSeal, ACL_ERROR_RT_INVALID_HANDLE, "argsHandle must have been initialised, got ", handle);
  return list;
}

// With an argument for each parameter, each goes to its parameter's place. Otherwise the list is taken as it lies, as
// when one structure holds all the arguments.
void launch_list(const ArgumentList& list, const FunctionPointer& function, uint32_t blocks,
                 const aclrtLaunchKernelCfg* config, aclrtStream stream) {
  check(list.is_ready, ACL_ERROR_RT_PARAM_INVALID, "argsHandle needs aclrtKernelArgsFinalize after its last change");
  const std::span given(list.arguments.data(), list.count);
  const size_t given_bytes = given.empty() ? 0 : given.back().offset + given.back().bytes;
  const bool is_one_each = given.size() == function->places.size();
  check(is_one_each || given_bytes >= function->packed_bytes(), ACL_ERROR_RT_PARAM_INVALID, "argsHandle must have the ",
        function->places.size(), " arguments of ", function->symbol->name, ", got ", given.size());
  const size_t list_begin = is_one_each ? (function->packed_bytes() + kUnit - 1) / kUnit * kUnit : 0;
  std::vector<char> packed(list_begin + list.used);
  std::copy_n(list.buffer, list.used, packed.data() + list_begin);
  std::vector<aclrtPlaceHolderInfo> placeholders;
  for (size_t index = 0; index < given.size(); ++index) {
    const Argument& argument = given[index];
    const auto place = is_one_each ? function->places[index] : Function::Place{argument.offset, argument.bytes};
    std::copy_n(list.buffer + argument.offset, std::min<size_t>(argument.bytes, place.bytes), &packed[place.offset]);
    if (argument.data_offset != 0) {
      placeholders.push_back(
          {static_cast<uint32_t>(place.offset), static_cast<uint32_t>(list_begin + argument.data_offset)});
    }
  }
  launch_with_bytes(function, packed, placeholders, blocks, config, stream);
}

}  // namespace

aclError aclrtKernelArgsInit(aclrtFuncHandle funcHandle, aclrtArgsHandle* argsHandle) {
  return acl_call(__func__, [&] {
    live_function(funcHandle);
    auto& own = per_thread<OwnList>();
    deref(argsHandle, "argsHandle") = &own.list;
    own.list = {kSeal, own.buffer.data(), own.buffer.size()};
  });
}

aclError aclrtKernelArgsGetHandleMemSize(aclrtFuncHandle funcHandle, size_t* memSize) {
  return acl_call(__func__, [&] {
    live_function(funcHandle);
    deref(memSize, "memSize") = sizeof(ArgumentList);
  });
}

aclError aclrtKernelArgsGetMemSize(aclrtFuncHandle funcHandle, size_t userArgsSize, size_t* actualArgsSize) {
  return acl_call(__func__, [&] {
    check(userArgsSize <= INT32_MAX, ACL_ERROR_RT_PARAM_INVALID, "userArgsSize must be at most ", INT32_MAX, ", got ",
          userArgsSize);
    // Each argument, and each placeholder's data, may need padding.
    deref(actualArgsSize, "actualArgsSize") = userArgsSize + 2 * kUnit * (live_function(funcHandle)->places.size() + 1);
  });
}

aclError aclrtKernelArgsInitByUserMem(aclrtFuncHandle funcHandle, aclrtArgsHandle argsHandle, void* userHostMem,
                                      size_t actualArgsSize) {
  return acl_call(__func__, [&] {
    live_function(funcHandle);
    check_aligned(argsHandle);
    check_not_null(userHostMem, "userHostMem");
    new (argsHandle) ArgumentList{kSeal, static_cast<char*>(userHostMem), std::min<size_t>(actualArgsSize, INT32_MAX)};
  });
}

aclError aclrtKernelArgsAppend(aclrtArgsHandle argsHandle, void* param, size_t paramSize,
                               aclrtParamHandle* paramHandle) {
  return acl_call(__func__, [&] {
    ArgumentList& list = list_at(argsHandle);
    check_not_null(param, "param");
    check_size(paramSize);
    check_not_null(paramHandle, "paramHandle");
    Argument& argument = list.append(paramSize, false);
    std::memcpy(list.buffer + argument.offset, param, paramSize);
    *paramHandle = &argument;
  });
}

aclError aclrtKernelArgsAppendPlaceHolder(aclrtArgsHandle argsHandle, aclrtParamHandle* paramHandle) {
  return acl_call(__func__, [&] {
    check_not_null(paramHandle, "paramHandle");
    *paramHandle = &list_at(argsHandle).append(sizeof(void*), true);
  });
}

aclError aclrtKernelArgsGetPlaceHolderBuffer(aclrtArgsHandle argsHandle, aclrtParamHandle paramHandle, size_t dataSize,
                                             void** bufferAddr) {
  return acl_call(__func__, [&] {
    ArgumentList& list = list_at(argsHandle);
    Argument& argument = list.argument(paramHandle);
    check_not_null(bufferAddr, "bufferAddr");
    check_size(dataSize);
    check(argument.is_placeholder, ACL_ERROR_RT_PARAM_INVALID, "paramHandle must be a placeholder");
    argument.data_offset = list.extend(dataSize);
    list.has_data = true;
    *bufferAddr = list.buffer + argument.data_offset;
  });
}

aclError aclrtKernelArgsParaUpdate(aclrtArgsHandle argsHandle, aclrtParamHandle paramHandle, void* param,
                                   size_t paramSize) {
  return acl_call(__func__, [&] {
    ArgumentList& list = list_at(argsHandle);
    const Argument& argument = list.argument(paramHandle);
    check_not_null(param, "param");
    check(!argument.is_placeholder, ACL_ERROR_RT_PARAM_INVALID, "paramHandle must not be a placeholder");
    check(paramSize == argument.bytes, ACL_ERROR_RT_PARAM_INVALID, "paramSize must be the argument's ", argument.bytes,
          " bytes, got ", paramSize);
    std::memcpy(list.buffer + argument.offset, param, paramSize);
    list.is_ready = false;
  });
}

aclError aclrtKernelArgsFinalize(aclrtArgsHandle argsHandle) {
  return acl_call(__func__, [&] {
    ArgumentList& list = list_at(argsHandle);
    list.is_closed = list.is_ready = true;
  });
}

aclError aclrtLaunchKernelWithConfig(aclrtFuncHandle funcHandle, uint32_t numBlocks, aclrtStream stream,
                                     aclrtLaunchKernelCfg* cfg, aclrtArgsHandle argsHandle, void* reserve) {
  return acl_call(__func__, [&] {
    check(reserve == nullptr, ACL_ERROR_INVALID_PARAM, "reserve must be null, got ", reserve);
    const FunctionPointer function = live_function(funcHandle);
    launch_list(list_at(argsHandle), function, numBlocks, cfg, stream);
  });
}
