#include "runtime/memory/shared_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>
#include <vector>

#include "acl/acl_base.h"
#include "base/error.h"
#include "runtime/memory/heap.h"

namespace opapi::runtime {
namespace {

// A token is the process, its descriptor, and a random number that tells the file from later ones in that place.
constexpr unsigned kNonceBits = 22;
constexpr unsigned kDescriptorBits = 20;

// The file starts with the admitted processes, up to the first zero.
constexpr uint64_t kListBytes = kLargestHostPage;
constexpr size_t kMostAdmitted = 4096;
constexpr int32_t kEveryProcess = -1;

uint64_t low_bits(uint64_t value, unsigned count) { return value & ((uint64_t{1} << count) - 1); }
uint64_t process_of(uint64_t token) { return token >> (kNonceBits + kDescriptorBits); }

std::string file_name(const char* purpose, uint64_t nonce) { return concat("opapi-", purpose, "-", nonce); }

void check_host_call(bool succeeded, const char* action) {
  if (!succeeded) fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "cannot ", action, ": ", std::generic_category().message(errno));
}

bool leads_to(const std::string& link, const std::string& name) {
  std::error_code error;
  return std::filesystem::read_symlink(link, error) == concat("/memfd:", name, " (deleted)");
}

std::vector<int32_t> admitted_to(int file) {
  std::vector<int32_t> processes(kMostAdmitted);
  check_host_call(pread(file, processes.data(), kMostAdmitted * sizeof(int32_t), 0) >= 0, "read shared memory");
  processes.erase(std::ranges::find(processes, 0), processes.end());
  return processes;
}

void add_admitted(int file, std::span<const int32_t> added) {
  std::vector<int32_t> processes = admitted_to(file);
  for (const int32_t process : added) {
    if (std::ranges::count(processes, process) == 0) processes.push_back(process);
    check(processes.size() <= kMostAdmitted, ACL_ERROR_RT_PARAM_INVALID, "at most ", kMostAdmitted,
          " processes may be admitted");
  }
  check_host_call(pwrite(file, processes.data(), processes.size() * sizeof(int32_t), 0) >= 0, "write shared memory");
}

}  // namespace

SharedFile::Descriptor::~Descriptor() {
  if (number >= 0) close(number);
}

SharedFile::SharedFile(const char* purpose, uint64_t bytes)
    : nonce_(low_bits(std::random_device()(), kNonceBits)), bytes_(bytes) {
  file_.number = memfd_create(file_name(purpose, nonce_).c_str(), MFD_CLOEXEC);
  check_host_call(file_.number >= 0 && fchmod(file_.number, S_IRUSR | S_IWUSR) == 0 &&
                      ftruncate(file_.number, static_cast<off_t>(kListBytes + bytes)) == 0,
                  "make shared memory, which takes a file descriptor");
  check(file_.number >> kDescriptorBits == 0, ACL_ERROR_RT_MEMORY_ALLOCATION, "the process has too many open files");
}

SharedFile::SharedFile(const char* purpose, uint64_t token, const char* argument)
    : nonce_(low_bits(token, kNonceBits)) {
  // The name is checked first, so that a stale token never opens some other file, and then again on what was opened.
  const std::string link = concat("/proc/", process_of(token), "/fd/", low_bits(token >> kNonceBits, kDescriptorBits));
  const std::string name = file_name(purpose, nonce_);
  if (leads_to(link, name)) {
    file_.number = open(link.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    check_host_call(file_.number >= 0, "open shared memory");
  }
  const off_t end = lseek(file_.number, 0, SEEK_END);
  check(leads_to(concat("/proc/self/fd/", file_.number), name) && end > static_cast<off_t>(kListBytes),
        ACL_ERROR_RT_PARAM_INVALID, argument, " must name memory that a running process of this user still exports");
  bytes_ = end - kListBytes;
  const auto is_us = [us = getpid()](int32_t process) { return process == kEveryProcess || process == us; };
  check(is_from_this_process(token) || std::ranges::any_of(admitted_to(file_.number), is_us),
        ACL_ERROR_RT_DRV_INTERNAL_ERROR, "the exporter of ", argument, " has not admitted process ", getpid(),
        "; it must set that id, or export with the flag that disables the check");
}

uint64_t SharedFile::token() const {
  return (static_cast<uint64_t>(getpid()) << kDescriptorBits | static_cast<uint64_t>(file_.number)) << kNonceBits |
         nonce_;
}

bool SharedFile::is_from_this_process(uint64_t token) { return process_of(token) == static_cast<uint64_t>(getpid()); }

void SharedFile::admit_all() const { add_admitted(file_.number, {&kEveryProcess, 1}); }

void SharedFile::admit(std::span<const int32_t> processes) const {
  check(!processes.empty(), ACL_ERROR_INVALID_PARAM, "the number of process ids must be greater than 0, got 0");
  for (const int32_t process : processes) {
    check(process > 0, ACL_ERROR_RT_PARAM_INVALID, "a process id must be greater than 0, got ", process);
  }
  add_admitted(file_.number, processes);
}

void* SharedFile::map(void* address) const {
  void* mapped = mmap(address, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | (address != nullptr ? MAP_FIXED : 0),
                      file_.number, kListBytes);
  check_host_call(mapped != MAP_FAILED, "map shared memory");
  return mapped;
}

}  // namespace opapi::runtime
