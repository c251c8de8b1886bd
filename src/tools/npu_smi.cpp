// `npu-smi info`: the emulated devices. Build scripts read the chip from the third field of the seventh line.
#include <cstdio>
#include <string>
#include <string_view>

#include "acl/acl.h"

namespace {

void print_rule(char fill) { std::printf("+%s+\n", std::string(75, fill).c_str()); }

void print_row(const std::string& id, const std::string& name, const std::string& health, const std::string& detail) {
  std::printf("| %-5s %-19s | %-8s | %-34s |\n", id.c_str(), name.c_str(), health.c_str(), detail.c_str());
}

std::string attribute(uint32_t device, aclrtDevAttr attr, int64_t unit = 1) {
  int64_t value = 0;
  aclrtGetDeviceInfo(device, attr, &value);
  return std::to_string(value / unit);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || std::string_view(argv[1]) != "info") {
    std::fputs("usage: npu-smi info\nLists the emulated devices, which OPAPI_SOC and OPAPI_DEVICES choose.\n", stderr);
    return 2;
  }
  uint32_t devices = 0;
  if (aclrtGetDeviceCount(&devices) != ACL_SUCCESS) return 1;  // The runtime has logged why.
  const std::string part = std::string(aclrtGetSocName()).substr(std::string_view("Ascend").size());

  print_rule('-');
  std::printf("| %-73s |\n", "npu-smi of opapi " OPAPI_VERSION ": these devices are emulated on the CPU");
  print_rule('-');
  print_row("NPU", "Name", "Health", "Cube / vector cores");
  print_row("Chip", "", "", "Memory (MiB)");
  print_rule('=');
  for (uint32_t device = 0; device < devices; ++device) {
    print_row(std::to_string(device), part, "OK",
              attribute(device, ACL_DEV_ATTR_CUBE_CORE_NUM) + " / " + attribute(device, ACL_DEV_ATTR_VECTOR_CORE_NUM));
    print_row("0", "", "", attribute(device, ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE, 1 << 20));
    print_rule('=');
  }
}
