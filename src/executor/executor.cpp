#include "executor/executor.h"

#include "acl/error_codes/rt_error_codes.h"
#include "aicore/tile/launch.h"
#include "executor/rules.h"
#include "opapi/arithmetic.h"
#include "opapi/kernel_launch.h"
#include "runtime/log.h"
#include "runtime/memory/memory.h"
#include "runtime/observation/observer.h"

namespace opapi {
namespace {

const char* name_of(Engine engine) {
  switch (engine) {
    case Engine::kVector: return "AI core (vector)";
    case Engine::kCube: return "AI core (cube)";
    case Engine::kMixed: return "AI core (mixed)";
    default: return "AI CPU";
  }
}

bool is_aligned(const Buffer& buffer) {
  return (reinterpret_cast<uintptr_t>(buffer.address) & (buffer.alignment - 1U)) == 0;
}

// The chip's copy engines start at any byte, which the host's loops may not.
bool needs_copy(const Buffer& buffer) { return buffer.is_copied_aside || (!is_aligned(buffer) && buffer.bytes > 0); }

// Stands in for an argument during one run.
class Copy {
 public:
  explicit Copy(const Buffer& buffer) : home_(buffer.address + buffer.first_byte), first_byte_(buffer.first_byte) {
    constexpr int64_t kPadding = 64;  // As after an allocation.
    bytes_.reserve(buffer.bytes - first_byte_ + kPadding);
    bytes_.assign(home_, buffer.address + buffer.bytes);
    if (buffer.role != Role::kIn) before_ = bytes_;
  }

  uint8_t* address() { return reinterpret_cast<uint8_t*>(reinterpret_cast<uintptr_t>(bytes_.data()) - first_byte_); }

  // Only what changed: the gaps of a view may belong to another output.
  void write_back() const {
    for (size_t at = 0; at < before_.size(); ++at) {
      if (bytes_[at] != before_[at]) home_[at] = bytes_[at];
    }
  }

 private:
  uint8_t* home_;
  int64_t first_byte_;
  std::vector<uint8_t> bytes_;
  std::vector<uint8_t> before_;
};

// If no output has elements or learns its size, only those launches stay that merely check the inputs. The others
// might loop along the other axes of an empty tensor, which may be of any length.
void drop_futile_launches(Blueprint& blueprint, std::span<Buffer> buffers) {
  const auto is_output = [](const Buffer& it) { return it.role == Role::kOut || it.role == Role::kInOut; };
  const auto is_users = [](const Blueprint::Launch& it) { return it.author == Author::kUser; };
  if (std::ranges::any_of(buffers, [&](const Buffer& it) { return is_output(it) && it.bytes > 0; }) ||
      !blueprint.size_reports.empty() || std::ranges::any_of(blueprint.launches, is_users)) {
    return;
  }
  const auto is_product = [&](const Blueprint::Word& word) {
    if (word.base < 0) return false;
    const Buffer& buffer = buffers[word.base];
    return is_output(buffer) || (buffer.role == Role::kTemporary && buffer.bytes > 0);
  };
  std::span<const Blueprint::Word> words = blueprint.words;
  for (auto at = std::ssize(blueprint.launches) - 1; at >= 0; --at) {
    const size_t first = blueprint.launches[at].first_word;
    if (std::ranges::any_of(words.subspan(first), is_product))
      blueprint.launches.erase(blueprint.launches.begin() + at);
    words = words.first(first);
  }
  for (Buffer& buffer : buffers) buffer.first_launch = buffer.last_launch = -1;
}

}  // namespace

void require_device_memory(const Buffer& buffer) {
  if (buffer.bytes == 0) return;
  const void* address = buffer.address;
  check(address != nullptr, ACLNN_ERR_PARAM_NULLPTR, buffer.name, " needs ", buffer.bytes,
        " bytes of device memory, got a null address");
  const runtime::Allocation allocation = runtime::find_allocation(address);
  if (!runtime::device_reaches(allocation.kind)) [[unlikely]] {
    const char* what = allocation.kind == runtime::MemoryKind::kFreed        ? "was freed"
                       : allocation.kind == runtime::MemoryKind::kPinnedHost ? "is pinned host memory"
                                                                             : "is host memory or was freed";
    fail(ACLNN_ERR_PARAM_INVALID, buffer.name, " must be in device memory, got ", address, ", which ", what);
  }
  const uint64_t needed = reinterpret_cast<uintptr_t>(address) - allocation.begin + buffer.bytes;
  require(needed <= (observe::checking() ? allocation.requested : allocation.usable), buffer.name,
          " must lie inside its allocation: ", needed, " bytes needed, ", allocation.requested, " allocated");
  require(is_aligned(buffer) || (buffer.role != Role::kTemporary && !observe::checking()), buffer.name,
          " must be aligned to ", buffer.alignment, " bytes, got ", address);
}

void Executor::reset(const OperatorInfo& info, Author author) {
  info_ = &info;
  blueprint_ = std::make_shared<Blueprint>();
  blueprint_->author = author;
  blueprint_->words.reserve(16);
  blueprint_->arguments.reserve(4);
  blueprint_->dims.reserve(32);
  buffers_.clear();
  checked_epoch_ = runtime::memory_epoch();
  addresses_checked_ = true;
  repeatable = false;
  repeat_obstacle = nullptr;
}

int32_t Executor::add_argument(const Buffer& buffer, const Tensor& view) {
  const auto slot = static_cast<int32_t>(buffers_.size());
  Buffer& added = buffers_.emplace_back(buffer);
  // A user's plan may move the view later.
  if (buffer.bytes > 0 && blueprint_->author == Author::kLibrary)
    added.first_byte = view.offset * bits_of(view.dtype) / 8;
  std::vector<int64_t>& dims = blueprint_->dims;
  blueprint_->arguments.resize(slot);
  blueprint_->arguments.push_back({.offset = view.offset,
                                   .first_dim = dims.size(),
                                   .rank = view.rank(),
                                   .dtype = view.dtype,
                                   .is_opaque = size_of(view.dtype) == 0 || is_private(view.format)});
  dims.insert(dims.end(), view.shape.begin(), view.shape.end());
  dims.insert(dims.end(), view.strides.begin(), view.strides.end());
  place(added, added.address);
  return slot;
}

int32_t Executor::add_temporary(int64_t bytes) {
  buffers_.push_back({.bytes = bytes});
  return static_cast<int32_t>(buffers_.size() - 1);
}

void Executor::use_as_storage(int32_t slot, int64_t bytes) {
  Buffer& buffer = buffers_[slot];
  buffer.bytes = std::max(buffer.bytes, bytes);
  if (buffer.role == Role::kTemporary) return;
  blueprint_->arguments[slot].is_opaque = true;
  place(buffer, buffer.address);
}

void Executor::place(Buffer& buffer, void* address) {
  buffer.address = static_cast<uint8_t*>(address);
  if (address == nullptr) {
    addresses_checked_ = false;
  } else {
    require_device_memory(buffer);
  }
}

Executor::Word Executor::word_for(const Tensor& tensor) {
  Buffer& buffer = buffers_[tensor.buffer];
  const auto launch = static_cast<int32_t>(blueprint_->launches.size());
  buffer.views_in_last_launch = buffer.last_launch == launch ? buffer.views_in_last_launch + 1 : 1;
  buffer.last_launch = launch;
  if (buffer.first_launch < 0) buffer.first_launch = launch;
  return {tensor.buffer, tensor.offset * bits_of(tensor.dtype) / 8};
}

// A descriptor for AscendC::ListTensorDesc: the offset of the addresses, the shapes or their absence, the addresses.
void Executor::add_list(std::span<const Tensor> list, bool with_shapes) {
  std::vector<Word>& words = blueprint_->words;
  const auto add = [&](int64_t value) { words.push_back({Word::kLiteral, value}); };
  const int64_t first = std::ssize(words);
  add(0);
  if (with_shapes && !list.empty()) {
    for (int64_t i = 0; i < std::ssize(list); ++i) {
      add((i == 0 ? std::ssize(list) : i) << 32 | list[i].rank());
      for (const int64_t size : list[i].shape) add(size);
    }
  } else {
    add(std::ssize(list) << 32);
    add(UINT32_MAX);
  }
  words[first].offset = (std::ssize(words) - first) * 8;
  for (const Tensor& tensor : list) words.push_back(word_for(tensor));
}

void* Executor::add_launch(const Kernel& kernel, Tiling tiling, std::span<const KernelArgument> arguments, size_t bytes,
                           Author author) {
  std::vector<Word>& words = blueprint_->words;
  std::vector<std::byte>& tiling_data = blueprint_->tiling_data;
  const int64_t tiling_offset = std::ssize(tiling_data);
  tiling_data.resize(tiling_offset + round_up(static_cast<int64_t>(bytes), alignof(std::max_align_t)));
  void* space = tiling_data.data() + tiling_offset;
  if (tiling.blocks <= 0) return space;

  const size_t first_word = words.size();
  for (const KernelArgument& argument : arguments) {
    const bool has_address = !argument.is_list && !argument.tensors.empty();
    words.push_back(has_address ? word_for(argument.tensors[0]) : Word{Word::kLiteral, 0});
  }
  words.push_back({Word::kTilingData, tiling_offset});
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].is_list) continue;
    words[first_word + i] = {Word::kWords, std::ssize(words) * 8};
    add_list(arguments[i].tensors, author == Author::kUser);
  }
  blueprint_->launches.push_back({kernel, tiling, first_word, author});
  return space;
}

void Executor::finish() {
  Blueprint& blueprint = *blueprint_;
  drop_futile_launches(blueprint, buffers_);
  for (const Blueprint::SizeReport& report : blueprint.size_reports) {
    buffers_[report.size].last_launch = static_cast<int32_t>(blueprint.launches.size());
  }
  blueprint.workspace_bytes = plan_workspace(buffers_);
  blueprint.written.clear();
  for (int32_t slot = 0; slot < std::ssize(buffers_); ++slot) {
    if (buffers_[slot].role == Role::kOut || buffers_[slot].role == Role::kInOut) blueprint.written.push_back(slot);
  }
  find_intersections();
  blueprint.intersections = intersections_;
  keep_apart();
}

size_t Executor::plan_bytes() const { return std::span(buffers_).size_bytes() + blueprint_->bytes(); }

void Executor::adopt(const Executor& other) {
  info_ = other.info_;
  blueprint_ = other.blueprint_;
  buffers_ = other.buffers_;
  checked_epoch_ = runtime::memory_epoch();
  addresses_checked_ = true;
  repeatable = false;
  repeat_obstacle = other.repeat_obstacle;
}

void Executor::rebind(Buffer& buffer, void* address) {
  if (buffer.address != address) addresses_checked_ = false;
  buffer.address = static_cast<uint8_t*>(address);
}

void Executor::require_workspace(void* workspace) const {
  auto* start = static_cast<uint8_t*>(workspace);
  require_device_memory(
      {.address = start, .bytes = blueprint_->workspace_bytes, .name = {"workspace"}, .alignment = 8});
}

void Executor::bind(void* workspace, uint64_t workspace_size) {
  check(workspace != nullptr || workspace_size == 0, ACLNN_ERR_PARAM_NULLPTR,
        "workspace must not be null when workspaceSize is ", workspace_size);
  if (workspace_bytes() > 0) {
    require(workspace_size >= workspace_bytes(), "workspaceSize must be at least the ", workspace_bytes(),
            " bytes that ", info_->phase_one, " asked for, got ", workspace_size);
    auto* start = static_cast<uint8_t*>(workspace);
    require_workspace(start);
    for (Buffer& buffer : buffers_) {
      if (buffer.role == Role::kTemporary) buffer.address = start + buffer.workspace_offset;
    }
  }
  if (const uint64_t epoch = runtime::memory_epoch(); !addresses_checked_ || epoch != checked_epoch_) {
    for (const Buffer& buffer : buffers_) {
      if (buffer.role != Role::kTemporary) require_device_memory(buffer);
    }
    if (!addresses_checked_) {
      require(overlaps_as_planned() || repeat_obstacle == nullptr, "the tensors must overlap as they did in ",
              info_->phase_one, ", because ", repeat_obstacle != nullptr ? repeat_obstacle : "");
      keep_apart();
    }
    checked_epoch_ = epoch;
    addresses_checked_ = true;
  }
  workspace_ = workspace;
  for (const Blueprint::SizeReport& report : blueprint_->size_reports) announce(report);
  if (observe::checking()) report_unsafe_overlaps();
  resolve_words();
}

void Executor::resolve_words() {
  const std::span<const Word> words = blueprint_->words;
  resolved_.resize(words.size());
  for (size_t i = 0; i < words.size(); ++i) {
    const auto [slot, offset] = words[i];
    const void* base = nullptr;
    if (slot >= 0) base = buffers_[slot].address;
    if (slot == Word::kWords) base = resolved_.data();
    if (slot == Word::kTilingData) base = blueprint_->tiling_data.data();
    resolved_[i] = reinterpret_cast<uint8_t*>(reinterpret_cast<uintptr_t>(base) + offset);
  }
}

void Executor::run_launch(const Launch& launch) const {
  const Kernel& kernel = launch.kernel;
  uint8_t* const* arguments = resolved_.data() + launch.first_word;
  if (kernel.tile_entry != nullptr) {
    const Tiling& tiling = launch.tiling;
    const bool reads_copies = observe::checking_built_ins() && std::ranges::any_of(buffers_, &Buffer::is_copied_aside);
    return tile::launch({kernel.name, kernel.engine, tiling.blocks, tiling.parts_per_block, tiling.key,
                         kernel.synchronises, reads_copies},
                        [&](tile::Block& block) { kernel.tile_entry(arguments, block); });
  }
  if (kernel.engine == Engine::kAiCpu) {
    return aicpu::launch(launch.tiling.blocks * launch.tiling.parts_per_block, launch.tiling.key,
                         [&](aicpu::Shard shard) { kernel.entry(arguments, &shard); });
  }
  const aicore::PendingLaunch users_kernel({.blocks = launch.tiling.blocks, .tiling_key = launch.tiling.key});
  kernel.entry(arguments, nullptr);
}

void Executor::run_traced(const Launch& launch) const {
  observe::observers().watch_kernel(
      {launch.kernel.name, name_of(launch.kernel.engine), launch.tiling.key, launch.tiling.blocks},
      [&] { run_launch(launch); });
}

// A user's kernel may poll device memory.
bool Executor::may_block() const {
  return std::ranges::count(blueprint_->launches, Author::kUser, &Launch::author) > 0;
}

// A queued or recorded task runs long after its launch checked the addresses.
void Executor::require_memory_still_there() const {
  try {
    for (const Buffer& buffer : buffers_) {
      if (buffer.role != Role::kTemporary) require_device_memory(buffer);
    }
    require_workspace(workspace_);
  } catch (const Error& error) {
    fail(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, info_->phase_two, ": ", error.what());
  }
}

void Executor::run_on_copies() const {
  Executor moved(*this);
  std::vector<Copy> copies;
  for (Buffer& buffer : moved.buffers_) {
    if (needs_copy(buffer)) buffer.address = copies.emplace_back(buffer).address();
  }
  moved.resolve_words();
  moved.run_launches();
  for (const Copy& copy : copies) copy.write_back();
}

void Executor::run() const {
  if (checked_epoch_ != runtime::memory_epoch()) [[unlikely]] {
    require_memory_still_there();
  }
  if (std::ranges::any_of(buffers_, needs_copy)) [[unlikely]] {
    return run_on_copies();
  }
  run_launches();
}

void Executor::run_launches() const {
  if (observe::checking()) warn_of_half_overflow();
  for (const Launch& launch : blueprint_->launches) {
    log_message(LogLevel::kDebug, info_->phase_two, ": kernel ", launch.kernel.name, " on ",
                name_of(launch.kernel.engine), ", tiling key ", launch.tiling.key, ", blocks ", launch.tiling.blocks,
                ", workspace ", workspace_bytes(), " bytes");
    try {
      observe::observing() ? run_traced(launch) : run_launch(launch);
    } catch (const Error& error) {
      fail(error.status(), info_->phase_two, ", kernel ", launch.kernel.name, ": ", error.what());
    }
  }
  for (const Blueprint::SizeReport& report : blueprint_->size_reports) deliver(report);
}

std::unique_ptr<runtime::Task> Executor::clone() const {
  auto copy = std::make_unique<Executor>(*this);
  copy->resolve_words();
  return copy;
}

}  // namespace opapi
