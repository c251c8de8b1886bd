// What the instructions of the vector unit, the copy engine and the cube unit read and write.
#include <string_view>

#include "aicore/core/notes.h"
#include "observe/check/kernel/core_watch.h"
#include "opapi/arithmetic.h"
#include "runtime/device/capabilities.h"
#include "runtime/memory/memory.h"

namespace opapi::aicore {
namespace {

using AscendC::Hardware;
using observe::Action;
using observe::address_of;
using observe::Bytes;
using observe::CoreWatch;
using observe::Footprint;
using observe::watch;
using Mark = observe::Unwritten::Mark;

constexpr const char* kCopy = "DataCopy";
constexpr int64_t kMostBursts = 4095;

// A mask with holes counts as far as its last element.
template <class Visit>
void for_each_footprint(const Lanes& lanes, const Strided& view, DType dtype, Visit visit) {
  const auto visit_repeats = [&](int64_t first, int64_t count) {
    const int64_t bytes = ceil_div(lanes.active(first).extent * bits_of(dtype), 8);
    const Footprint::Axis repeats{count, view.repeat_pitch()};
    if (view.has_adjacent_blocks()) return visit(Footprint(view.at(first), bytes, repeats));
    const int64_t blocks = bytes / kBlockBytes;
    visit(Footprint(view.at(first), kBlockBytes, {blocks, view.block_pitch()}, repeats));
    visit(Footprint(view.at(first) + blocks * view.block_pitch(), bytes % kBlockBytes, repeats));
  };
  const int64_t last = lanes.repeats() - 1;
  if (last < 0) return;
  if (lanes.active(0).extent == lanes.active(last).extent) return visit_repeats(0, last + 1);
  visit_repeats(0, last);
  visit_repeats(last, 1);
}

// Kernels clear lanes by masking or setting their bits, or by multiplying them with zero.
bool may_clear_lanes(std::string_view name, std::span<const Operand> operands) {
  return name.starts_with("And") || name.starts_with("Or") || (name == "Muls" && operands.back().scalar_bits == 0);
}

void check_bursts(const Bursts& bursts) {
  if (bursts.count == 1 || capabilities().core.has_wide_copy_fields) return;
  note_field(kCopy, "srcStride in bytes", bursts.src_gap, UINT32_MAX);
  note_field(kCopy, "dstStride in bytes", bursts.dst_gap, UINT32_MAX);
}

Footprint source_of(const void* first, const Bursts& bursts) {
  return {first, bursts.bytes, {bursts.count, bursts.bytes + bursts.src_gap}};
}

Footprint destination_of(const void* first, const Bursts& bursts) {
  return {first, bursts.bytes, {bursts.count, bursts.bytes + bursts.dst_gap}};
}

bool is_workspace(const void* global) {
  const void* workspace = core().system_workspace;
  return workspace != nullptr && global >= workspace &&
         runtime::find_allocation(global).begin == runtime::find_allocation(workspace).begin;
}

pipe_t pipe_between(Hardware from, Hardware to) {
  if (from == Hardware::GM) return PIPE_MTE2;
  if (from == Hardware::UB) return to == Hardware::UB ? PIPE_V : PIPE_MTE3;
  return to == Hardware::FIXBUF ? PIPE_FIX : PIPE_MTE1;
}

// The library's calls have barriers of their own.
void touch_in_call(const Action& action, Use use, Local tensor, const Footprint& footprint) {
  watch().pipes.barrier(PIPE_V);
  watch().touch(action, use, tensor, footprint);
}

}  // namespace

void note_span(const char* name, const Span& span, int64_t per_repeat) {
  if (span.form == Span::Form::kCount || registers().mask_counts) return;
  note_field(name, "repeatTime", span.repeats, UINT8_MAX);
  if (span.form == Span::Form::kGivenMask && span.mask.bits == nullptr) {
    note_field(name, "mask", static_cast<int64_t>(span.mask.count), per_repeat);
  }
}

void note_elementwise(const char* name, const Span& span, std::span<const Operand> operands) {
  const Lanes lanes(name, span, widest_bits(operands));
  if (lanes.repeats() == 0) return;
  CoreWatch& core = watch();
  const Action action = core.begin(name, PIPE_V);
  Strided views[1 + Tile::kMostSources];
  bool is_bad[1 + Tile::kMostSources] = {};
  for (size_t index = operands.size(); index-- > 0;) {
    const Operand& operand = operands[index];
    if (operand.is_scalar) continue;
    views[index] = Strided(lanes, operand);
    for_each_footprint(lanes, views[index], operand.tensor.dtype, [&](const Footprint& footprint) {
      core.touch(action, index == 0 ? Use::kWrite : Use::kRead, operand.tensor, footprint);
      is_bad[index] |= index > 0 && size_of(operand.tensor.dtype) > 0 && !core.unwritten.is_good(footprint.span);
    });
  }

  const DType result = operands[0].tensor.dtype;
  if (std::ranges::count(is_bad, true) == 0 || result == DType::kI4 || may_clear_lanes(name, operands)) {
    return for_each_footprint(lanes, views[0], result, [&](const Footprint& written) { core.unwritten.set(written); });
  }
  for (int64_t repeat = 0; repeat < lanes.repeats(); ++repeat) {
    Mark marks[kRepeatBytes] = {};
    for (size_t index = 1; index < operands.size(); ++index) {
      if (!is_bad[index]) continue;
      core.unwritten.read_lanes(action, views[index], size_of(operands[index].tensor.dtype), repeat,
                                lanes.active(repeat), marks);
    }
    if (result == DType::kU1) {
      core.unwritten.write_bits(views[0].at(repeat), lanes.active(repeat), marks);
    } else {
      core.unwritten.write_lanes(views[0], size_of(result), repeat, lanes.active(repeat), marks);
    }
  }
}

void note_selected(const Lanes& lanes, const Operand& dst, const uint8_t* bits, int64_t bits_pitch, const Operand& a,
                   const Operand& b) {
  if (lanes.repeats() == 0) return;
  CoreWatch& core = watch();
  const Action action = core.begin(lanes.name(), PIPE_V);
  const int64_t width = size_of(dst.tensor.dtype);
  const Strided to(lanes, dst);
  const Strided if_set = a.is_scalar ? Strided() : Strided(lanes, a);
  const Strided if_clear = b.is_scalar ? Strided() : Strided(lanes, b);
  for_each_footprint(lanes, to, dst.tensor.dtype,
                     [&](const Footprint& written) { core.touch(action, Use::kWrite, dst.tensor, written); });
  for (int64_t repeat = 0; repeat < lanes.repeats() && width > 0; ++repeat) {
    const ActiveLanes& active = lanes.active(repeat);
    const uint8_t* const choices = bits + repeat * bits_pitch;
    Mark marks[2][kRepeatBytes] = {};
    if (!b.is_scalar) core.unwritten.read_lanes(action, if_clear, width, repeat, active, marks[0]);
    if (!a.is_scalar) core.unwritten.read_lanes(action, if_set, width, repeat, active, marks[1]);
    for (int64_t lane = 0; lane < active.extent; ++lane)
      marks[0][lane] = marks[choices[lane / 8] >> lane % 8 & 1][lane];
    core.unwritten.read_bits(action, choices, active, marks[0]);
    core.unwritten.write_lanes(to, width, repeat, active, marks[0]);
  }
}

void note_lanes(const Lanes& lanes, const Operand& operand, const Strided& view, Use use) {
  if (lanes.repeats() == 0) return;
  const Action action = watch().begin(lanes.name(), PIPE_V);
  for_each_footprint(lanes, view, operand.tensor.dtype,
                     [&](const Footprint& footprint) { watch().local(action, use, operand.tensor, footprint); });
}

// The library's calls also cut tensors at places of their own choosing, so nothing is said about alignment.
void note_rows(const char* name, Use use, Local tensor, const Stretch& rows) {
  CoreWatch& core = watch();
  touch_in_call(core.begin(name, PIPE_V), use, tensor, rows);
  if (use == Use::kWrite) core.unwritten.set(rows);
}

// The chip may also write the padding after a row, so a kernel is free to store it.
void note_row_written(const char* name, Local tensor, const uint8_t* first, int64_t bytes, int64_t pitch) {
  CoreWatch& core = watch();
  touch_in_call(core.begin(name, PIPE_V), Use::kWrite, tensor, {first, bytes});
  core.guards.touch(Use::kWrite, Footprint(first, std::max(bytes, pitch)).span);
  core.unwritten.set({first, std::max(bytes, pitch)}, core.row_mark);
}

void note_next_row() { watch().row_mark = 0; }

void note_row_read(const char* name, const Stretch& row) {
  CoreWatch& core = watch();
  core.row_mark = std::max(core.row_mark, core.unwritten.read_whole(core.begin(name, PIPE_V), row));
}

void note_clobbered(const char* call, Local scratch, int64_t bytes, std::initializer_list<Local> results) {
  CoreWatch& core = watch();
  const Action action = core.begin(call, PIPE_V);
  const Footprint space(address_of(scratch), std::clamp<int64_t>(bytes, 0, scratch.bytes));
  std::vector<Bytes> kept;
  for (const Local result : results) kept.push_back(Footprint(address_of(result), result.bytes).span);
  touch_in_call(action, Use::kWrite, scratch, space);
  core.unwritten.clobber(action, space.span, kept);
}

void note_moved(const char* name, const Stretch& dst, const Stretch& src) {
  CoreWatch& core = watch();
  core.unwritten.set(dst,
                     core.unwritten.is_good(src.span) ? 0 : core.unwritten.read_whole(core.begin(name, PIPE_V), src));
}

// Offsets are free to lead from a table to any other tensor, so its size does not count.
void note_table_entry(const char* name, Use use, int64_t lane, const Stretch& entry, const Stretch& element) {
  CoreWatch& core = watch();
  core.guards.touch(use, entry.span);
  // Remembering every entry would push out all other accesses.
  if (lane == 0) {
    core.pipes.access(core.begin(name, PIPE_V), use, entry);
  } else {
    core.pipes.check({name, nullptr, PIPE_V}, use, entry);
  }
  use == Use::kRead ? note_moved(name, element, entry) : note_moved(name, entry, element);
}

void note_reduced(const Lanes& lanes, const Strided& source, DType dtype, const ReducedLanes& part, Local dst,
                  const uint8_t* result, int64_t bytes) {
  CoreWatch& core = watch();
  const Action action = core.begin(lanes.name(), PIPE_V);
  Mark marks[kRepeatBytes] = {};
  for (int64_t repeat = part.first; repeat <= part.last; ++repeat) {
    core.unwritten.read_lanes(action, source, size_of(dtype), repeat, lanes.active(repeat), marks);
  }
  core.touch(action, Use::kWrite, dst, {result, bytes});
  core.unwritten.set({result, bytes}, *std::max_element(marks + part.begin, marks + part.end));
}

void note_copy_in(Local dst, const void* src, const Bursts& bursts, int64_t local_bytes) {
  const Action action = watch().begin(kCopy, PIPE_MTE2);
  check_bursts(bursts);
  watch().global(action, Use::kRead, source_of(src, bursts));
  watch().local(action, Use::kWrite, dst, {address_of(dst), local_bytes, {bursts.count, local_bytes + bursts.dst_gap}});
}

void note_copy_out(void* dst, Local src, const Bursts& bursts) {
  CoreWatch& core = watch();
  const Action action = core.begin(kCopy, PIPE_MTE3);
  const Footprint read = source_of(address_of(src), bursts);
  check_bursts(bursts);
  core.touch(action, Use::kRead, src, read);
  core.global(action, Use::kWrite, destination_of(dst, bursts));
  if (core.unwritten.is_good(read.span) || is_workspace(dst)) return;
  const int64_t unit = bursts.bytes % kBlockBytes == 0 ? kBlockBytes : 1;
  read.for_each_run([&](Bytes run) { core.unwritten.check_result(action, run, unit); });
}

void note_copy_local(Local dst, Local src, const Bursts& bursts) {
  CoreWatch& core = watch();
  const Action action = core.begin(kCopy, pipe_between(src.hardware(), dst.hardware()));
  check_bursts(bursts);
  core.touch(action, Use::kRead, src, source_of(address_of(src), bursts));
  core.touch(action, Use::kWrite, dst, destination_of(address_of(dst), bursts));
  for (int64_t burst = 0; burst < bursts.count; ++burst) {
    core.unwritten.copy(action, address_of(dst) + burst * (bursts.bytes + bursts.dst_gap),
                        address_of(src) + burst * (bursts.bytes + bursts.src_gap), bursts.bytes);
  }
}

void note_pointer_copy(const char* instruction, pipe_t pipe, void* dst, const void* src, const Bursts& bursts) {
  const Action action = watch().begin(instruction, pipe);
  const auto note = [&](bool is_global, Use use, const Footprint& footprint) {
    is_global ? watch().global(action, use, footprint) : watch().local(action, use, {}, footprint);
  };
  note(pipe == PIPE_MTE2, Use::kRead, source_of(src, bursts));
  note(pipe == PIPE_MTE3, Use::kWrite, destination_of(dst, bursts));
}

void note_padding(const Bursts& bursts) { note_field("DataCopyPad", "blockLen", bursts.bytes, (1 << 21) - 1); }

void note_operand(const char* instruction, pipe_t pipe, Use use, Local tensor, const Stretch& stretch) {
  const Action action = watch().begin(instruction, pipe);
  if (tensor.hardware() == Hardware::GM) return watch().global(action, use, stretch);
  watch().local(action, use, tensor, stretch);
}

void note_library_access(const char* call, Use use, Local tensor, const Stretch& stretch) {
  CoreWatch& core = watch();
  constexpr pipe_t kAsync = observe::Pipes::kAsyncMatmul;
  core.pipes.drain();
  if (core.is_in_async_call && tensor.hardware() == Hardware::GM)
    return note_operand(call, kAsync, use, tensor, stretch);
  // The cube core serves its calls in order.
  if (!core.is_in_async_call && std::string_view(call).starts_with("Matmul")) core.pipes.order(kAsync, PIPE_S);
  note_operand(call, use == Use::kWrite ? PIPE_MTE3 : PIPE_MTE2, use, tensor, stretch);
  core.pipes.drain();
}

void note_load(const char* instruction, Local dst, const Stretch& written, Local src, const Stretch& read) {
  const pipe_t pipe = pipe_between(src.hardware(), dst.hardware());
  note_operand(instruction, pipe, Use::kRead, src, read);
  note_operand(instruction, pipe, Use::kWrite, dst, written);
  note_moved(instruction, written, read);
}

// Sums are made to be stored, so what enters them counts as reaching a result.
void note_cube_input(const char* instruction, pipe_t pipe, Local tensor, const Stretch& read) {
  CoreWatch& core = watch();
  const Action action = core.begin(instruction, pipe);
  core.touch(action, Use::kRead, tensor, read);
  core.unwritten.check_whole(action, read);
}

void note_nd_to_nz(Local dst, const void* src, const AscendC::Nd2NzParams& params) {
  const Action action = watch().begin(kCopy, PIPE_MTE2);
  const int64_t width = std::max<int64_t>(size_of(dst.dtype), 1);
  const int64_t row_bytes = params.dValue * width;
  note_field(kCopy, "ndNum", params.ndNum, kMostBursts);
  if (!capabilities().core.has_wide_copy_fields) {
    constexpr int64_t kMostRows = 16384;
    note_field(kCopy, "nValue", params.nValue, kMostRows);
    note_field(kCopy, "dstNzC0Stride", params.dstNzC0Stride, kMostRows);
    note_field(kCopy, "dstNzNStride", params.dstNzNStride, kMostRows);
  }
  watch().global(action, Use::kRead,
                 {src,
                  row_bytes,
                  {params.nValue, static_cast<int64_t>(params.srcDValue) * width},
                  {params.ndNum, static_cast<int64_t>(params.srcNdMatrixStride) * width}});
  for (int64_t matrix = 0; matrix < params.ndNum; ++matrix) {
    watch().local(action, Use::kWrite, dst,
                  {address_of(dst) + matrix * params.dstNzMatrixStride * width,
                   kBlockBytes,
                   {params.nValue, params.dstNzNStride * kBlockBytes},
                   {ceil_div(row_bytes, kBlockBytes), params.dstNzC0Stride * kBlockBytes}});
  }
}

}  // namespace opapi::aicore
