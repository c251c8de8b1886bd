#include "ascendc/copy.h"

#include <cinttypes>
#include <cstring>
#include <utility>

#include "aicore/copy/global_memory.h"
#include "aicore/copy/read_ahead.h"
#include "aicore/core/core_state.h"
#include "aicore/core/notes.h"
#include "aicore/vector/rules.h"
#include "opapi/arithmetic.h"
#include "runtime/device/capabilities.h"

namespace opapi::aicore {
namespace {

using AscendC::Hardware;

constexpr int64_t kMostBursts = 4095;

bool is_empty(const Bursts& bursts) { return bursts.count == 0 || bursts.bytes == 0; }

uint8_t* locate_bursts(Local tensor, int64_t count, int64_t bytes, int64_t gap) {
  if (gap < 0 || gap > INT32_MAX) fault("DataCopy: a gap of %" PRId64 " bytes does not fit a local buffer", gap);
  require_aligned("DataCopy", tensor);
  if (count > kMostBursts && !capabilities().core.has_wide_copy_fields) {
    require_field("DataCopy", "blockCount", count, kMostBursts);
  }
  return locate("DataCopy", tensor, 0, count * (bytes + gap) - gap);
}

void require_address(const void* global) {
  if (global == nullptr) fault("DataCopy: the GlobalTensor has no buffer");
}

// A kernel that reads the same place again may be waiting for another core to write it.
void begin_reading(const void* global) {
  require_address(global);
  if (std::exchange(registers().last_copied_in, global) == global) poll(global);
}

// Fills bytes [begin, end) of a burst with the elements that `element` points to.
void fill_padding(uint8_t* burst, int64_t begin, int64_t end, const void* element, int64_t width) {
  for (int64_t at = begin; at < end; ++at) burst[at] = static_cast<const uint8_t*>(element)[at & (width - 1)];
}

void load_bursts(void* dst, const void* global, const Bursts& bursts) {
  const bool is_one_run = bursts.count == 1 || (bursts.src_gap == 0 && bursts.dst_gap == 0);
  is_one_run ? read_global(dst, global, bursts.count * bursts.bytes) : move_bursts(dst, global, bursts);
}

bool is_table(Local tensor) { return tensor.hardware() == Hardware::BIAS || tensor.hardware() == Hardware::FIXBUF; }
bool holds_plain_bytes(Local tensor) { return tensor.hardware() <= Hardware::L1; }

}  // namespace

void move_bursts(void* dst, const void* src, const Bursts& bursts) {
  if (bursts.src_gap == 0 && bursts.dst_gap == 0) {
    std::memmove(dst, src, bursts.count * bursts.bytes);
    return;
  }
  for (int64_t burst = 0; burst < bursts.count; ++burst) {
    std::memmove(static_cast<uint8_t*>(dst) + burst * (bursts.bytes + bursts.dst_gap),
                 static_cast<const uint8_t*>(src) + burst * (bursts.bytes + bursts.src_gap), bursts.bytes);
  }
}

void store_bursts(void* global, const void* src, const Bursts& bursts) {
  require_address(global);
  store_global(global, bursts.bytes + bursts.dst_gap, src, bursts.bytes + bursts.src_gap, bursts.bytes, bursts.count);
}

void copy_in(Local dst, const void* src, const Bursts& bursts) {
  if (is_empty(bursts)) return;
  begin_reading(src);
  uint8_t* first = locate_bursts(dst, bursts.count, bursts.bytes, bursts.dst_gap);
  if (is_watched()) note_copy_in(dst, src, bursts, bursts.bytes);
  load_bursts(first, src, bursts);
}

void copy_in_padded(Local dst, const void* src, const Bursts& bursts, const Padding& padding) {
  if (is_empty(bursts)) return;
  begin_reading(src);
  require_field("DataCopyPad", "leftPadding in bytes", padding.left, kBlockBytes);
  require_field("DataCopyPad", "rightPadding in bytes", padding.right, kBlockBytes);
  const int64_t data_end = padding.left + bursts.bytes;
  const int64_t padded = round_up(data_end + padding.right, kBlockBytes);
  uint8_t* first = locate_bursts(dst, bursts.count, padded, bursts.dst_gap);
  if (is_watched()) note_padding(bursts), note_copy_in(dst, src, bursts, padded);
  load_bursts(first + padding.left, src,
              {bursts.count, bursts.bytes, bursts.src_gap, padded - bursts.bytes + bursts.dst_gap});
  if (padded == bursts.bytes) return;

  const uint64_t value = padding.has_value ? padding.value : registers().pad_value;
  const bool repeats_first_element = padding.left == 0 && padding.right == 0;
  for (int64_t index = 0; index < bursts.count; ++index) {
    uint8_t* burst = first + index * (padded + bursts.dst_gap);
    const void* filler = repeats_first_element ? static_cast<const void*>(burst) : &value;
    fill_padding(burst, 0, padding.left, filler, padding.element_bytes);
    fill_padding(burst, data_end, padded, filler, padding.element_bytes);
  }
}

void copy_out(void* dst, Local src, const Bursts& bursts) {
  if (is_empty(bursts)) return;
  require_address(dst);
  const uint8_t* first = locate_bursts(src, bursts.count, bursts.bytes, bursts.src_gap);
  if (is_watched()) note_copy_out(dst, src, bursts);
  store_bursts(dst, first, bursts);
}

void copy_local(Local dst, Local src, const Bursts& bursts) {
  if (is_empty(bursts)) return;
  if (is_table(dst)) return copy_to_table(dst, src, bursts);
  if (!holds_plain_bytes(dst) || !holds_plain_bytes(src)) {
    fault("DataCopy: no path leads from %s to %s", name_of(src.hardware()), name_of(dst.hardware()));
  }
  uint8_t* to = locate_bursts(dst, bursts.count, bursts.bytes, bursts.dst_gap);
  const uint8_t* from = locate_bursts(src, bursts.count, bursts.bytes, bursts.src_gap);
  if (is_watched()) note_copy_local(dst, src, bursts);
  move_bursts(to, from, bursts);
}

// The cube unit's tables count in blocks of their own.
void copy_local(Local dst, Local src, const AscendC::DataCopyParams& params) {
  Bursts bursts = bursts_of(params);
  if (is_table(dst)) {
    const Capabilities::Cube& cube = capabilities().cube;
    const int64_t blocks =
        (dst.hardware() == Hardware::BIAS ? cube.bias_table_unit_bytes : cube.fixpipe_buffer_unit_bytes) / kBlockBytes;
    bursts.bytes *= blocks;
    bursts.dst_gap *= blocks;
  }
  copy_local(dst, src, bursts);
}

void set_pad_value(uint64_t bits) { registers().pad_value = bits; }

}  // namespace opapi::aicore
