#include "aicore/binary/library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "base/function_ref.h"
#include "runtime/arguments.h"
#include "runtime/config/environment.h"
#include "runtime/device/context.h"
#include "runtime/memory/address_map.h"

namespace opapi::aicore {
namespace {

#ifdef __aarch64__
constexpr uint16_t kHostMachine = EM_AARCH64;
#else
constexpr uint16_t kHostMachine = EM_X86_64;
#endif
constexpr uint16_t kNpuMachine = 0x1029;
constexpr std::string_view kNoteSection = ".note.opapi";
constexpr char kNoteOwner[] = "opapi";
constexpr const char* kAdvice =
    "; compile the kernels' source with `opapi-cc -shared` or `opapi-cc -c`, and load that file";

void check_host_call(bool succeeded, const char* action) {
  if (!succeeded) fail(ACL_ERROR_RT_FILE_WRITE, "cannot ", action, ": ", std::generic_category().message(errno));
}

// Debuggers and the linker are other processes, and reach the file by this path too.
std::string path_of(int file) { return concat("/proc/", getpid(), "/fd/", file); }

// It is in no folder, so nothing is left behind.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {}) : file_(memfd_create("opapi-binary", MFD_CLOEXEC)) {
    check_host_call(file_ >= 0, "make a file in memory");
    for (ssize_t written = 0; !contents.empty(); contents.remove_prefix(written)) {
      if ((written = write(file_, contents.data(), contents.size())) < 0) close(file_);
      check_host_call(written >= 0, "write a file in memory");
    }
  }
  ~MemoryFile() {
    if (file_ >= 0) close(file_);
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  int number() const { return file_; }
  int release() { return std::exchange(file_, -1); }

  std::string beginning() const {
    std::string text(1000, '\0');
    text.resize(std::max<ssize_t>(pread(file_, text.data(), text.size(), 0), 0));
    return text;
  }

 private:
  int file_;
};

// Returns whether it is an object file, which needs linking.
bool check_image(std::string_view image) {
  Elf64_Ehdr header{};
  check(image.size() >= sizeof header && image.starts_with(ELFMAG), ACL_ERROR_RT_PARAM_INVALID,
        "the binary must be an ELF file", kAdvice);
  std::memcpy(&header, image.data(), sizeof header);
  check(header.e_machine != kNpuMachine, ACL_ERROR_RT_PARAM_INVALID,
        "the binary is NPU machine code, which opapi cannot run", kAdvice);
  check(
      header.e_shoff <= image.size() && uint64_t{header.e_shnum} * header.e_shentsize <= image.size() - header.e_shoff,
      ACL_ERROR_RT_PARAM_INVALID, "the binary is cut short, at ", image.size(), " bytes");
  check(header.e_machine == kHostMachine && image.find(kNoteSection) != std::string_view::npos,
        ACL_ERROR_RT_PARAM_INVALID, "the binary has no kernel that opapi-cc built for this host", kAdvice);
  return header.e_type == ET_REL;
}

void link_object(std::string_view image, const MemoryFile& output) {
  const MemoryFile input(image);
  const MemoryFile messages;
  Dl_info runtime{};
  dladdr(reinterpret_cast<void*>(&check_image), &runtime);
  const std::string_view chosen = runtime::variable("OPAPI_CXX");
  std::array<std::string, 7> words{std::string(chosen.empty() ? "g++" : chosen),
                                   "-shared",
                                   "-Wl,-Bsymbolic",
                                   path_of(input.number()),
                                   runtime.dli_fname,
                                   "-o",
                                   path_of(output.number())};
  std::array<char*, words.size() + 1> arguments{};
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, messages.number(), STDERR_FILENO);
  pid_t linker = 0;
  const int error = posix_spawnp(&linker, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;  // It stays so if the program reaps its children itself; loading then tells.
  while (error == 0 && waitpid(linker, &status, 0) < 0 && errno == EINTR) continue;
  check(error == 0 && status == 0, ACL_ERROR_RT_PARAM_INVALID, "an object file needs ", words[0],
        " to link it, unlike a library from `opapi-cc -shared`, and that failed: ",
        error != 0 ? std::generic_category().message(error) : messages.beginning());
}

// Calls visit(base, symbol), where `base` is the load address of the program or library that has it.
using VisitSymbol = FunctionRef<void(uintptr_t base, const DeviceSymbol& symbol)>;

void visit_notes(uintptr_t base, const Elf64_Phdr& segment, VisitSymbol visit) {
  const auto padded = [&](uint64_t bytes) { return segment.p_align == 8 ? (bytes + 7) & ~7UL : (bytes + 3) & ~3UL; };
  const auto* notes = reinterpret_cast<const char*>(base + segment.p_vaddr);
  for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= segment.p_memsz;) {
    const auto& note = *reinterpret_cast<const Elf64_Nhdr*>(notes + at);
    const char* owner = notes + at + sizeof note;
    const char* distance = notes + padded(at + sizeof note + note.n_namesz);
    at = padded(distance - notes + note.n_descsz);
    if (at <= segment.p_memsz && note.n_namesz == sizeof kNoteOwner &&
        std::memcmp(owner, kNoteOwner, sizeof kNoteOwner) == 0) {
      visit(base, *reinterpret_cast<const DeviceSymbol*>(distance + *reinterpret_cast<const int32_t*>(distance)));
    }
  }
}

void for_each_symbol(VisitSymbol visit) {
  const auto visit_module = [](dl_phdr_info* module, size_t /*size*/, void* visitor) {
    for (const Elf64_Phdr& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type == PT_NOTE) visit_notes(module->dlpi_addr, segment, *static_cast<VisitSymbol*>(visitor));
    }
    return 0;
  };
  // A child that was forked during the walk would find the loader's lock taken.
  static ProcessLock walk_lock;
  const std::lock_guard lock(walk_lock);
  dl_iterate_phdr(visit_module, &visit);
}

void forget_variable(const DeviceSymbol& variable) {
  const std::lock_guard lock(runtime::memory_lock());
  if (runtime::Region* region = runtime::region_at(reinterpret_cast<uintptr_t>(variable.address))) {
    runtime::remove_region(*region);
    runtime::advance_memory_epoch();
  }
}

}  // namespace

Library::Library(std::string_view image) {
  const bool is_object = check_image(image);
  MemoryFile file(is_object ? std::string_view() : image);
  if (is_object) link_object(image, file);
  handle_ = dlopen(path_of(file.number()).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle_ == nullptr) fail(ACL_ERROR_RT_PARAM_INVALID, "cannot load the binary: ", dlerror());
  file_ = file.release();
  link_map* loaded = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, &loaded);
  for_each_symbol([&](uintptr_t base, const DeviceSymbol& symbol) {
    if (base == loaded->l_addr) symbols_.push_back(&symbol);
  });
}

Library::~Library() {
  for (const DeviceSymbol* symbol : symbols_) {
    if (symbol->kernel == nullptr) forget_variable(*symbol);
  }
  const auto address = symbols_.empty() ? nullptr : symbols_.front();
  dlclose(handle_);
  // Some libraries cannot be unloaded. The loader knows one by its path, which no later file may then have.
  if (Dl_info remains{}; dladdr(address, &remains) == 0) close(file_);
}

const DeviceSymbol* symbol_at(const void* address) {
  const DeviceSymbol* found = nullptr;
  for_each_symbol([&](uintptr_t /*base*/, const DeviceSymbol& symbol) {
    if (found == nullptr && symbol.address == address) found = &symbol;
  });
  return found;
}

void* device_address_of(const DeviceSymbol& variable) {
  const auto begin = reinterpret_cast<uintptr_t>(variable.address);
  const runtime::Allocation allocation{begin, variable.bytes, variable.bytes, runtime::MemoryKind::kDevice,
                                       runtime::current_context().device};
  const std::lock_guard lock(runtime::memory_lock());
  runtime::Region* known = runtime::region_at(begin);
  known != nullptr ? known->write(allocation) : static_cast<void>(runtime::add_region(allocation));
  return variable.address;
}

}  // namespace opapi::aicore
