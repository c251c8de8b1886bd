// The `__gm__` variables of the program itself, named by their addresses.
#include "aicore/binary/library.h"
#include "runtime/arguments.h"
#include "runtime/memory/transfer.h"

using namespace opapi;
using namespace opapi::aicore;
using namespace opapi::runtime;

namespace {

const DeviceSymbol& variable_at(const void* address) {
  check_not_null(address, "symbol");
  const DeviceSymbol* symbol = symbol_at(address);
  check(symbol != nullptr && symbol->kernel == nullptr, ACL_ERROR_RT_INVALID_SYMBOL,
        "symbol must be the address of a __gm__ variable that is not const, got ", address);
  return *symbol;
}

void* part_of(const void* symbol, size_t count, size_t offset, aclrtMemcpyKind kind, aclrtMemcpyKind direction) {
  check(kind == direction || kind == ACL_MEMCPY_DEFAULT, ACL_ERROR_INVALID_PARAM, "kind must be ",
        static_cast<int>(direction), " or ACL_MEMCPY_DEFAULT, got ", static_cast<int>(kind));
  const DeviceSymbol& variable = variable_at(symbol);
  check(offset <= variable.bytes && count <= variable.bytes - offset, ACL_ERROR_INVALID_PARAM,
        "count and offset must lie in the ", variable.bytes, " bytes of ", variable.name, ", got ", count, " at ",
        offset);
  return static_cast<char*>(device_address_of(variable)) + offset;
}

Copy upload(const void* symbol, const void* src, size_t count, size_t offset, aclrtMemcpyKind kind) {
  return {part_of(symbol, count, offset, kind, ACL_MEMCPY_HOST_TO_DEVICE), count, src, count, count, 1};
}

Copy download(void* dst, size_t most, const void* symbol, size_t count, size_t offset, aclrtMemcpyKind kind) {
  return {dst, most, part_of(symbol, count, offset, kind, ACL_MEMCPY_DEVICE_TO_HOST), count, count, 1};
}

}  // namespace

aclError aclrtGetSymbolAddress(const void* symbol, void** devPtr) {
  return acl_call(__func__, [&] { deref(devPtr, "devPtr") = device_address_of(variable_at(symbol)); });
}

aclError aclrtGetSymbolSize(const void* symbol, size_t* size) {
  return acl_call(__func__, [&] { deref(size, "size") = variable_at(symbol).bytes; });
}

aclError aclrtMemcpyToSymbol(const void* symbol, const void* src, size_t count, size_t offset, aclrtMemcpyKind kind) {
  return acl_call(__func__, [&] {
    if (count > 0) run_blocking(upload(symbol, src, count, offset, kind));
  });
}

aclError aclrtMemcpyToSymbolAsync(const void* symbol, const void* src, size_t count, size_t offset,
                                  aclrtMemcpyKind kind, aclrtStream stream) {
  return acl_call(__func__, [&] {
    if (count > 0) upload(symbol, src, count, offset, kind).submit_to(stream);
  });
}

aclError aclrtMemcpyFromSymbol(void* dst, size_t dstMax, const void* symbol, size_t count, size_t offset,
                               aclrtMemcpyKind kind) {
  return acl_call(__func__, [&] {
    if (count > 0) run_blocking(download(dst, dstMax, symbol, count, offset, kind));
  });
}

aclError aclrtMemcpyFromSymbolAsync(void* dst, size_t dstMax, const void* symbol, size_t count, size_t offset,
                                    aclrtMemcpyKind kind, aclrtStream stream) {
  return acl_call(__func__, [&] {
    if (count > 0) download(dst, dstMax, symbol, count, offset, kind).submit_to(stream);
  });
}
