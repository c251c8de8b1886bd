// Clients choose their paths by CANN's version, so opapi names the release whose interface it follows.
#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "runtime/arguments.h"
#include "runtime/device/capabilities.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

struct Version {
  int32_t major, minor, patch;

  std::string text() const { return concat(major, ".", minor, ".", patch); }
};

constexpr Version kToolkit{9, 1, 0};
constexpr Version kDriver{25, 5, 0};
constexpr Version kFirmware{7, 8, 0};

Version version_of(const char* package) {
  check_not_null(package, "pkgName");
  const std::string_view name = package;
  constexpr std::array<std::string_view, 21> kParts{"CANN",
                                                    "runtime",
                                                    "compiler",
                                                    "hccl",
                                                    "toolkit",
                                                    "opp",
                                                    "opp_kernel",
                                                    "hcomm",
                                                    "metadef",
                                                    "opbase",
                                                    "asc-devkit",
                                                    "asc-tools",
                                                    "bisheng-compiler",
                                                    "ge-compiler",
                                                    "ge-executor",
                                                    "ops_cv",
                                                    "ops_legacy",
                                                    "ops_math",
                                                    "ops_nn",
                                                    "ops_transformer",
                                                    "pyACL"};
  if (name == "driver") return kDriver;
  if (name == "firmware") return kFirmware;
  check(std::ranges::find(kParts, name) != kParts.end(), ACL_ERROR_INVALID_FILE,
        "pkgName must name a package, such as runtime, ops_nn or driver, got ", name);
  return kToolkit;
}

template <size_t kSize>
void write_text(char (&field)[kSize], const std::string& text) {
  text.copy(field, kSize - 1);
}

// The generations with separate cube cores have all three, and the older ones none.
std::span<const aclCannAttr> attributes() {
  static constexpr std::array kAll{ACL_CANN_ATTR_INF_NAN, ACL_CANN_ATTR_BF16, ACL_CANN_ATTR_JIT_COMPILE};
  return std::span(kAll).first(capabilities().core.has_separate_cube_cores ? kAll.size() : 0);
}

}  // namespace

aclError aclsysGetCANNVersion(aclCANNPackageName name, aclCANNPackageVersion* version) {
  return acl_call(__func__, [&] {
    check_range(name, ACL_PKG_NAME_CANN, ACL_PKG_NAME_DRIVER, "name");
    const Version found = name == ACL_PKG_NAME_DRIVER ? kDriver : kToolkit;
    deref(version, "version") = {};
    write_text(version->version, found.text());
    write_text(version->majorVersion, concat(found.major));
    write_text(version->minorVersion, concat(found.minor));
    write_text(version->releaseVersion, concat(found.patch));
    write_text(version->patchVersion, "0");
  });
}

aclError aclsysGetVersionStr(char* pkgName, char* versionStr) {
  return acl_call(__func__, [&] {
    check_not_null(versionStr, "versionStr");
    const std::string text = version_of(pkgName).text();
    std::copy_n(text.c_str(), text.size() + 1, versionStr);
  });
}

aclError aclsysGetVersionNum(char* pkgName, int32_t* versionNum) {
  return acl_call(__func__, [&] {
    const Version found = version_of(pkgName);
    deref(versionNum, "versionNum") = found.major * 10'000'000 + found.minor * 100'000 + found.patch * 1000;
  });
}

aclError aclGetCannAttributeList(const aclCannAttr** cannAttrList, size_t* num) {
  return acl_call(__func__, [&] {
    check_not_null(num, "num");
    deref(cannAttrList, "cannAttrList") = attributes().data();
    *num = attributes().size();
  });
}

aclError aclGetCannAttribute(aclCannAttr cannAttr, int32_t* value) {
  return acl_call(__func__,
                  [&] { deref(value, "value") = static_cast<int32_t>(std::ranges::count(attributes(), cannAttr)); });
}
