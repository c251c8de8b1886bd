#include "op_kernel/attention/paged_cache.h"

#include "op_kernel/common/fault.h"
#include "op_kernel/common/tiles.h"

namespace opapi::kernels {
namespace {

constexpr int64_t kStageBytes = 32768;

class Mover {
 public:
  Mover(Block& block, const PagedTiling& tiling) : block_(block), tiling_(tiling), stage_(block.stage(kStageBytes)) {}

  int64_t index(const Global& tensor, int64_t position) const {
    const Global element = tensor.run(tiling_.index_dtype, position, 1);
    return tiling_.index_dtype == DType::kI32 ? block_.get<int32_t>(element) : block_.get<int64_t>(element);
  }

  void move(const TokenLayout& layout, const Global& cache, int64_t slot, const Global& tokens, int64_t token,
            bool inward) const {
    const Global page = cache.skip(slot / tiling_.block_size * layout.block_bytes);
    for (int64_t part = 0; part < layout.parts; ++part) {
      const auto tile_of = [&](const Global& start, const TokenPlace& place, int64_t at) {
        return start.skip(at * place.token_bytes + part * place.part_bytes)
            .as(layout.dtype, layout.extent, place.steps);
      };
      const Global inside = tile_of(page, layout.inside, slot % tiling_.block_size);
      const Global outside = tile_of(tokens, layout.outside, token);
      block_.copy(inward ? inside : outside, inward ? outside : inside, stage_);
    }
  }

 private:
  Block& block_;
  const PagedTiling& tiling_;
  Stage stage_;
};

}  // namespace

// Each part has its own slots, so that no two write to one.
void scatter_tokens(Block& block, Global key_cache, Global value_cache, Global key, Global value, Global slots,
                    const PagedTiling& tiling) {
  const Mover mover(block, tiling);
  const int64_t room = tiling.blocks * tiling.block_size;
  for (int64_t token = 0; token < tiling.tokens; ++token) {
    if (const int64_t slot = mover.index(slots, token); slot >= room)
      fault_index(true, {"slotMapping"}, token, slot, {0, room});
  }
  for (int64_t token = 0; token < tiling.tokens; ++token) {
    const int64_t slot = mover.index(slots, token);
    if (slot < 0 || slot / 8 % block.parts() != block.part()) continue;
    mover.move(tiling.key, key_cache, slot, key, token, true);
    mover.move(tiling.value, value_cache, slot, value, token, true);
  }
}

void gather_tokens(Block& block, Global key, Global value, Global key_cache, Global value_cache, Global table,
                   Global lengths, Global offsets, const GatherTiling& tiling) {
  const Mover mover(block, tiling);
  const Range own = share_of(tiling.tokens, block);
  const auto at_least = [&](const Global& tensor, const char* name, int64_t position, int64_t least) {
    const int64_t number = mover.index(tensor, position);
    if (number < least)
      fault_data(true, concat(name, " must hold at least ", least, " at position ", position, ", got ", number));
    return number;
  };
  for (int64_t batch = 0, first = 0; batch < tiling.batches && first < own.end; ++batch) {
    const int64_t earlier = tiling.has_running_totals ? at_least(lengths, "seqLens", batch, 0) : 0;
    const int64_t length = at_least(lengths, "seqLens", batch + (tiling.has_running_totals ? 1 : 0), earlier) - earlier;
    const int64_t skipped = offsets ? at_least(offsets, "seqOffsetOptional", batch, 0) / tiling.block_size : 0;
    const int64_t end = first + std::min(length, own.end - first);
    for (int64_t token = std::max(first, own.begin); token < end; ++token) {
      const int64_t column = (token - first) / tiling.block_size;
      if (column >= tiling.table_width - skipped) {
        fault_data(true, concat("blockTables must have the blocks of ", length, " tokens after ", skipped,
                                " blocks for batch ", batch, ", got ", tiling.table_width, " in a row"));
      }
      const int64_t entry = batch * tiling.table_width + skipped + column;
      const int64_t page = mover.index(table, entry);
      if (page < 0 || page >= tiling.blocks) fault_index(true, {"blockTables"}, entry, page, {0, tiling.blocks});
      const int64_t slot = page * tiling.block_size + (token - first) % tiling.block_size;
      mover.move(tiling.key, key_cache, slot, key, token, false);
      mover.move(tiling.value, value_cache, slot, value, token, false);
    }
    first = end;
  }
}

}  // namespace opapi::kernels
