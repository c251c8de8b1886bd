#include "aicore/core/source_line.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <sstream>
#include <vector>

#include "base/text.h"

namespace opapi::aicore {
namespace {

// What a program prints; nothing if it cannot be run.
std::string output_of(std::vector<std::string> command) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return {};
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const bool started = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::string text;
  char chunk[4096];
  for (ssize_t count = 0; (count = read(ends[0], chunk, sizeof(chunk))) != 0;) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0) text.append(chunk, count);
  }
  close(ends[0]);
  if (started) waitpid(child, nullptr, 0);
  return text;
}

const link_map* module_at(uintptr_t address) {
  Dl_info info;
  void* module = nullptr;
  dladdr1(reinterpret_cast<void*>(address), &info, &module, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(module);
}

bool is_users_line(std::string_view line) {
  const std::string_view folder = line.substr(0, line.rfind('/'));
  const auto ends_folder = [&](const char* ours) { return folder.ends_with(ours); };
  return !line.starts_with("??") && !line.ends_with(":?") && folder.find("/include/c++/") == std::string_view::npos &&
         std::ranges::none_of(std::array{"include/ascendc", "include/c_api", "include/opapi"}, ends_folder);
}

}  // namespace

bool is_kernel_code(uintptr_t address) {
  const link_map* const module = module_at(address);
  if (module == nullptr || module == module_at(reinterpret_cast<uintptr_t>(&output_of))) return false;
  const auto is_named = [&](const char* name) {
    return std::string_view(module->l_name).find(name) != std::string::npos;
  };
  return std::ranges::none_of(std::array{"/libc.so", "/libm.so", "/libasan.so", "/libtsan.so"}, is_named);
}

std::string source_line(std::span<const uintptr_t> returns) {
  const auto innermost = std::ranges::find_if(returns, is_kernel_code);
  if (innermost == returns.end()) return "an unknown line";
  const link_map* const users = module_at(*innermost);
  std::vector<std::string> offsets;
  for (const uintptr_t address : returns) {
    if (module_at(address) != users) continue;
    offsets.push_back(concat(reinterpret_cast<const void*>(address - 1 - users->l_addr)));  // Inside the call.
  }
  const bool is_program = *users->l_name == '\0';
  std::vector<std::string> command{"addr2line", "-i", "-e",
                                   is_program ? concat("/proc/", getpid(), "/exe") : users->l_name};
  command.insert(command.end(), offsets.begin(), offsets.end());
  std::istringstream lines(output_of(command));
  for (std::string line; std::getline(lines, line);) {
    if (is_users_line(line)) return line.substr(0, line.find(" (discriminator"));
  }
  return concat(is_program ? program_invocation_short_name : users->l_name, "+", offsets[0]);
}

}  // namespace opapi::aicore
