// The handles of binaries and of their kernels.
#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>

#include "aicore/binary/function.h"
#include "aicore/core/user_launch.h"
#include "base/handle_table.h"
#include "runtime/arguments.h"
#include "runtime/device/capabilities.h"
#include "runtime/device/context.h"
#include "runtime/stream/stream_state.h"

namespace opapi::aicore {
namespace {

using runtime::check_not_null;

constexpr uint64_t kLeastAlignment = 4;  // Of a packed argument.
constexpr size_t kMostNamesShown = 8;

// The objects in these tables, and function_handles(), need handles_lock.
constinit HandleTable<std::shared_ptr<const Library>> binaries(HandleKind::kBinary, "binary");
constinit HandleTable<FunctionPointer> functions(HandleKind::kKernelFunction, "function");
ProcessLock handles_lock;

constinit HandleTable<std::string_view> images(HandleKind::kBinaryImage, "binary description");

std::map<const DeviceSymbol*, aclrtFuncHandle>& function_handles() {
  static auto& all = *new std::map<const DeviceSymbol*, aclrtFuncHandle>;
  return all;
}

std::shared_ptr<const Library> live_binary(aclrtBinHandle handle) {
  check_not_null(handle, "binHandle");
  const std::lock_guard lock(handles_lock);
  return binaries.get(handle, ACL_ERROR_RT_INVALID_HANDLE, "binHandle");
}

void check_options(const aclrtBinaryLoadOptions* options) {
  if (options == nullptr || options->numOpt == 0) return;
  for (const auto& option : std::span(&runtime::deref(options->options, "options->options"), options->numOpt)) {
    check(option.type != ACL_RT_BINARY_LOAD_OPT_CPU_KERNEL_MODE, ACL_ERROR_API_NOT_SUPPORT,
          "opapi cannot load AI CPU kernels");
    check(option.type == ACL_RT_BINARY_LOAD_OPT_LAZY_LOAD || option.type == ACL_RT_BINARY_LOAD_OPT_MAGIC,
          ACL_ERROR_RT_PARAM_INVALID, "an option's type must be an aclrtBinaryLoadOptionType, got ",
          static_cast<int>(option.type));
  }
}

void load(std::string_view image, const aclrtBinaryLoadOptions* options, aclrtBinHandle* loaded) {
  check_not_null(loaded, "binHandle");
  check_options(options);
  runtime::current_context();
  const auto library = std::make_shared<const Library>(image);
  for (const DeviceSymbol* symbol : library->symbols()) {
    if (symbol->kernel == nullptr) {
      device_address_of(*symbol);
    } else
      try {
        check_chip(*symbol->kernel);
      } catch (const Error& error) {
        fail(ACL_ERROR_RT_PARAM_INVALID, "kernel ", symbol->name, ": ", error.what());
      }
  }
  const std::lock_guard lock(handles_lock);
  const auto [handle, slot] = binaries.create();
  slot = library;
  *loaded = handle;
}

std::string read_binary(const char* path) {
  check_not_null(path, "binPath");
  std::error_code error;
  std::string image(std::filesystem::is_regular_file(path, error) ? std::filesystem::file_size(path) : 0, '\0');
  check(!image.empty() && std::ifstream(path, std::ios::binary).read(image.data(), std::ssize(image)).good(),
        ACL_ERROR_RT_PARAM_INVALID, "binPath must name a file that can be read and is not empty, got \"", path, "\"");
  return image;
}

// Tasks and graphs that use it keep it loaded.
void unload(aclrtBinHandle handle) {
  const std::shared_ptr<const Library> library = live_binary(handle);
  runtime::settle_streams();
  const std::lock_guard lock(handles_lock);
  for (const DeviceSymbol* symbol : library->symbols()) {
    if (const auto entry = function_handles().extract(symbol)) {
      *functions.find(entry.mapped()) = nullptr;
      functions.destroy(entry.mapped(), "its binary was unloaded");
    }
  }
  binaries.get(handle, ACL_ERROR_RT_INVALID_HANDLE, "binHandle") = nullptr;
  binaries.destroy(handle, "it was already unloaded");
}

// By the linker's name, or by the plain one if only one symbol has that.
const DeviceSymbol& symbol_named(const Library& library, const char* name, bool is_kernel, const char* argument) {
  check_not_null(name, argument);
  std::vector<const DeviceSymbol*> candidates;
  std::vector<const DeviceSymbol*> matches;
  for (const DeviceSymbol* symbol : library.symbols()) {
    if ((symbol->kernel != nullptr) != is_kernel) continue;
    if (std::strcmp(symbol->linker_name, name) == 0) return *symbol;
    candidates.push_back(symbol);
    const auto is_it = [&](const DeviceSymbol* other) { return other->address == symbol->address; };
    if (std::strcmp(symbol->name, name) == 0 && std::ranges::none_of(matches, is_it)) matches.push_back(symbol);
  }
  if (matches.size() == 1) return *matches.front();
  std::vector<const DeviceSymbol*>& shown = matches.empty() ? candidates : matches;
  std::string names;
  for (size_t index = 0; index < std::min(shown.size(), kMostNamesShown); ++index) {
    names += concat(index == 0 ? ", such as " : ", ", matches.empty() ? shown[index]->name : shown[index]->linker_name);
  }
  fail(ACL_ERROR_RT_PARAM_INVALID, argument, " must name one ", is_kernel ? "kernel" : "__gm__ variable",
       " of the binary", names, ", got \"", name, "\"");
}

FunctionPointer make_function(const DeviceSymbol& symbol, std::shared_ptr<const Library> library,
                              aclrtBinHandle binary) {
  Function function{&symbol, std::move(library), binary, {}, kLeastAlignment};
  const Signature signature = symbol.signature();
  for (const Signature::Parameter& parameter : std::span(signature.parameters, signature.count)) {
    const uint64_t alignment = std::max(parameter.alignment, kLeastAlignment);
    function.places.push_back({(function.packed_bytes() + alignment - 1) / alignment * alignment, parameter.bytes});
    function.alignment = std::max(function.alignment, alignment);
  }
  return std::make_shared<const Function>(std::move(function));
}

FunctionPointer kernel_of_program(const void* stub, const char* argument) {
  check_not_null(stub, argument);
  const DeviceSymbol* symbol = symbol_at(stub);
  check(symbol != nullptr && symbol->kernel != nullptr, ACL_ERROR_RT_INVALID_DEVICE_FUNCTION, argument,
        " must be a live function or a __global__ function that opapi-cc built, got ", stub);
  return make_function(*symbol, nullptr, nullptr);
}

// A kernel has one handle. Its entry is renewed, since the program may have loaded another library in its place.
aclrtFuncHandle handle_of(FunctionPointer function) {
  const std::lock_guard lock(handles_lock);
  aclrtFuncHandle& handle = function_handles()[function->symbol];
  if (handle == nullptr) handle = functions.create().handle;
  std::swap(*functions.find(handle), function);
  return handle;
}

int64_t attribute_of(const CompiledKernel& kernel, aclrtFuncAttribute attribute) {
  const BlockShape& shape = kernel.shapes[kernel.shape_count - 1];
  check(attribute == ACL_FUNC_ATTR_KERNEL_TYPE || attribute == ACL_FUNC_ATTR_KERNEL_RATIO,
        attribute == ACL_FUNC_ATTR_KERNEL_SCHED_MODE ? ACL_ERROR_RT_FEATURE_NOT_SUPPORT : ACL_ERROR_RT_PARAM_INVALID,
        "attrType must be the kernel's type or ratio, got ", static_cast<int>(attribute));
  if (attribute == ACL_FUNC_ATTR_KERNEL_RATIO) return static_cast<int64_t>(shape.cubes << 16U | shape.vectors);
  if (!capabilities().core.has_separate_cube_cores) return ACL_KERNEL_TYPE_AICORE;
  return shape.cubes == 0 ? ACL_KERNEL_TYPE_VECTOR : shape.vectors == 0 ? ACL_KERNEL_TYPE_CUBE : ACL_KERNEL_TYPE_MIX;
}

}  // namespace

FunctionPointer live_function(const void* handle) {
  check_not_null(handle, "funcHandle");
  const std::lock_guard lock(handles_lock);
  return functions.get(handle, ACL_ERROR_RT_INVALID_HANDLE, "funcHandle");
}

FunctionPointer function_or_kernel(const void* handle_or_stub) {
  return functions.find(handle_or_stub) != nullptr ? live_function(handle_or_stub)
                                                   : kernel_of_program(handle_or_stub, "func");
}

}  // namespace opapi::aicore

using namespace opapi;
using namespace opapi::aicore;
using namespace opapi::runtime;

aclError aclrtBinaryLoadFromFile(const char* binPath, aclrtBinaryLoadOptions* options, aclrtBinHandle* binHandle) {
  return acl_call(__func__, [&] { load(read_binary(binPath), options, binHandle); });
}

aclError aclrtBinaryLoadFromData(const void* data, size_t length, const aclrtBinaryLoadOptions* options,
                                 aclrtBinHandle* binHandle) {
  return acl_call(__func__, [&] {
    check_not_null(data, "data");
    load({static_cast<const char*>(data), length}, options, binHandle);
  });
}

aclrtBinary aclrtCreateBinary(const void* data, size_t dataLen) {
  aclrtBinary created = nullptr;
  acl_call(__func__, [&] {
    check_not_null(data, "data");
    const auto [handle, image] = images.create();
    image = {static_cast<const char*>(data), dataLen};
    created = handle;
  });
  return created;
}

aclError aclrtDestroyBinary(aclrtBinary binary) {
  return acl_call(__func__, [&] {
    images.get(binary, ACL_ERROR_INVALID_PARAM, "binary");
    images.destroy(binary);
  });
}

aclError aclrtBinaryLoad(aclrtBinary binary, aclrtBinHandle* binHandle) {
  return acl_call(__func__, [&] { load(images.get(binary, ACL_ERROR_INVALID_PARAM, "binary"), nullptr, binHandle); });
}

aclError aclrtBinaryUnLoad(aclrtBinHandle binHandle) {
  return acl_call(__func__, [&] { unload(binHandle); });
}

aclError aclrtBinaryGetGlobal(aclrtBinHandle binHandle, const char* name, void** dptr, size_t* size) {
  return acl_call(__func__, [&] {
    check(dptr != nullptr || size != nullptr, ACL_ERROR_INVALID_PARAM, "dptr and size must not both be null");
    const std::shared_ptr<const Library> library = live_binary(binHandle);
    const DeviceSymbol& variable = symbol_named(*library, name, false, "name");
    if (dptr != nullptr) *dptr = device_address_of(variable);
    if (size != nullptr) *size = variable.bytes;
  });
}

aclError aclrtBinaryGetFunction(aclrtBinHandle binHandle, const char* kernelName, aclrtFuncHandle* funcHandle) {
  return acl_call(__func__, [&] {
    check_not_null(funcHandle, "funcHandle");
    const std::shared_ptr<const Library> library = live_binary(binHandle);
    *funcHandle = handle_of(make_function(symbol_named(*library, kernelName, true, "kernelName"), library, binHandle));
  });
}

aclError aclrtGetFuncBySymbol(const void* symbol, aclrtFuncHandle* funcHandle) {
  return acl_call(__func__, [&] {
    check_not_null(funcHandle, "funcHandle");
    *funcHandle = handle_of(kernel_of_program(symbol, "symbol"));
  });
}

aclError aclrtFunctionGetBinary(aclrtFuncHandle funcHandle, aclrtBinHandle* binHandle) {
  return acl_call(__func__, [&] {
    aclrtBinHandle binary = live_function(funcHandle)->binary;
    check(binary != nullptr, ACL_ERROR_RT_PARAM_INVALID, "funcHandle must come from aclrtBinaryGetFunction");
    deref(binHandle, "binHandle") = binary;
  });
}

aclError aclrtGetFunctionName(aclrtFuncHandle funcHandle, uint32_t maxLen, char* name) {
  return acl_call(__func__, [&] {
    check_not_null(name, "name");
    const std::string text = live_function(funcHandle)->symbol->linker_name;
    check(text.size() < maxLen, ACL_ERROR_RT_PARAM_INVALID, "maxLen must be at least ", text.size() + 1, ", got ",
          maxLen);
    std::memcpy(name, text.c_str(), text.size() + 1);
  });
}

aclError aclrtGetFunctionAddr(aclrtFuncHandle funcHandle, void** aicAddr, void** aivAddr) {
  return acl_call(__func__, [&] {
    check_not_null(aicAddr, "aicAddr");
    const CompiledKernel kernel = *live_function(funcHandle)->symbol->kernel;
    deref(aivAddr, "aivAddr") = reinterpret_cast<void*>(kernel.on_vector);
    *aicAddr = reinterpret_cast<void*>(kernel.on_cube);
  });
}

aclError aclrtGetFunctionAttribute(aclrtFuncHandle funcHandle, aclrtFuncAttribute attrType, int64_t* attrValue) {
  return acl_call(__func__, [&] {
    deref(attrValue, "attrValue") = attribute_of(*live_function(funcHandle)->symbol->kernel, attrType);
  });
}

aclError aclrtFunctionGetParamCount(const void* func, size_t* paramCount) {
  return acl_call(__func__, [&] { deref(paramCount, "paramCount") = function_or_kernel(func)->places.size(); });
}

aclError aclrtFunctionGetParamInfo(const void* func, size_t paramIndex, size_t* paramOffset, size_t* paramSize) {
  return acl_call(__func__, [&] {
    const FunctionPointer function = function_or_kernel(func);
    check(paramIndex < function->places.size(), ACL_ERROR_RT_PARAM_INVALID, "paramIndex must be below the kernel's ",
          function->places.size(), " parameters, got ", paramIndex);
    check(paramOffset != nullptr || paramSize != nullptr, ACL_ERROR_INVALID_PARAM,
          "paramOffset and paramSize must not both be null");
    if (paramOffset != nullptr) *paramOffset = function->places[paramIndex].offset;
    if (paramSize != nullptr) *paramSize = function->places[paramIndex].bytes;
  });
}
