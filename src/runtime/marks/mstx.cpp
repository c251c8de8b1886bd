// The mstx functions. They return no status, so a mistake only leaves a message.
#include <mutex>

#include "base/handle_table.h"
#include "mstx/ms_tools_ext.h"
#include "runtime/arguments.h"
#include "runtime/marks/marks.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constinit HandleTable<std::string> domains(HandleKind::kMarkDomain, "domain");
ProcessLock names_lock;

std::string name_of_domain(mstxDomainHandle_t domain) {
  const std::lock_guard lock(names_lock);
  return domain == nullptr ? kDefaultDomain : domains.get(domain, ACL_ERROR_INVALID_PARAM, "domain");
}

void mark(const char* call, mstxDomainHandle_t domain, const char* message, aclrtStream stream) {
  acl_call(call, [&] { mark_instant(&deref(message, "message"), name_of_domain(domain), stream); });
}

mstxRangeId begin(const char* call, mstxDomainHandle_t domain, const char* message, aclrtStream stream) {
  mstxRangeId range = MSTX_INVALID_ID;
  acl_call(call, [&] { range = begin_range(&deref(message, "message"), name_of_domain(domain), stream); });
  return range;
}

}  // namespace

void mstxMarkA(const char* message, aclrtStream stream) { mark(__func__, nullptr, message, stream); }

mstxRangeId mstxRangeStartA(const char* message, aclrtStream stream) {
  return begin(__func__, nullptr, message, stream);
}

void mstxRangeEnd(mstxRangeId id) {
  acl_call(__func__, [&] { end_range(id); });
}

mstxDomainHandle_t mstxDomainCreateA(const char* name) {
  void* found = nullptr;
  acl_call(__func__, [&] {
    check_not_null(name, "name");
    const std::lock_guard lock(names_lock);
    domains.for_each([&](void* handle, const std::string& known) { found = known == name ? handle : found; });
    if (found != nullptr) return;
    const auto [handle, text] = domains.create();
    text = name;
    found = handle;
  });
  return static_cast<mstxDomainHandle_t>(found);
}

void mstxDomainDestroy(mstxDomainHandle_t domain) { domains.destroy(domain); }

void mstxDomainMarkA(mstxDomainHandle_t domain, const char* message, aclrtStream stream) {
  mark(__func__, domain, message, stream);
}

mstxRangeId mstxDomainRangeStartA(mstxDomainHandle_t domain, const char* message, aclrtStream stream) {
  return begin(__func__, domain, message, stream);
}

void mstxDomainRangeEnd(mstxDomainHandle_t /*domain*/, mstxRangeId id) { mstxRangeEnd(id); }
