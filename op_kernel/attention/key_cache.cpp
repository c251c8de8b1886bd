#include "op_kernel/attention/key_cache.h"

#include "op_kernel/common/fault.h"

namespace opapi::kernels {
namespace {

// Of the buffer through which streamed keys and values pass.
constexpr int64_t kStreamWords = 32768;

}  // namespace

KeyCache::KeyCache(Block& block, const AttentionTiling& tiling, const Tensors& at)
    : block_(block),
      tiling_(tiling),
      at_(at),
      is_staged_(block.tiling_key() == kAttentionStaged),
      can_stream_(is_float(tiling.key.dtype) && !tiling.problem.multiplies_pairs) {
  const auto floats = [&](int64_t count) { return block.buffer(DType::kF32, count, Memory::kL1); };
  const auto packed = [&](const CacheLayout& layout) {
    return floats(simd::packed_words(tiling.stage_keys, layout.depth.size));
  };
  keys_ = is_staged_ ? packed(tiling.key) : floats(kStreamWords);
  if (is_staged_) values_ = packed(tiling.value);
  if (is_staged_ && at.key_rope) rope_keys_ = packed(tiling.key_rope);
  const int64_t factors = std::max({tiling.stage_keys, tiling.key.depth.size, tiling.value.depth.size});
  if (at.key_scale) scales_ = floats(factors);
  if (at.key_offset) offsets_ = floats(factors);
}

KeyStage KeyCache::stage_at(const QueryTile& tile, int64_t first, int64_t count) const {
  const bool in_prefix = first < tiling_.prefix_keys;
  int64_t page = in_prefix ? 0 : tile.batch;
  int64_t token = in_prefix ? first : tile.sequence.first_key + first - tiling_.prefix_keys;
  if (in_prefix) count = std::min(count, tiling_.prefix_keys - first);
  if (at_.block_table) {
    const int64_t entry = tile.batch * tiling_.table_width + first / tiling_.page_size;
    page = block_.get<int32_t>(at_.block_table.run(DType::kI32, entry, 1));
    if (page < 0 || page >= tiling_.pages) fault_index(true, {"blockTableOptional"}, entry, page, {0, tiling_.pages});
    token = first % tiling_.page_size;
    count = std::min(count, tiling_.page_size - token);
  }
  const int64_t key_head = tile.first_head / tiling_.problem.group();
  const auto rows_of = [&](const Global& tensor, const CacheLayout& layout) {
    if (!tensor) return tile::GlobalMatrix();
    const Axis tokens{count, layout.strides.token * 8 / bits_of(layout.dtype)};
    return tile::GlobalMatrix(tensor.skip(layout.strides.offset(page, key_head, token)),
                              {nullptr, layout.dtype, tokens, layout.depth});
  };
  const tile::GlobalMatrix keys =
      in_prefix ? rows_of(at_.key_prefix, tiling_.key_prefix) : rows_of(at_.key, tiling_.key);
  return {{keys.transposed(), rows_of(at_.key_rope, tiling_.key_rope).transposed(),
           in_prefix ? rows_of(at_.value_prefix, tiling_.value_prefix) : rows_of(at_.value, tiling_.value)},
          first,
          count,
          key_head,
          page,
          token};
}

KeyOperands<tile::Right> KeyCache::load(const QueryTile& tile, const KeyStage& stage) const {
  const auto widened = [&](const Local& buffer, const tile::GlobalMatrix& source) {
    return source ? tile::load_right(block_, buffer, source, tile::Precision::kFloat) : tile::Right();
  };
  const KeyOperands<tile::Right> loaded{tile::load_right(block_, keys_, stage.keys, tiling_.problem.precision()),
                                        widened(rope_keys_, stage.rope_keys), widened(values_, stage.values)};
  if (at_.key_scale) {
    dequantise(loaded.keys, stage.keys, false, {at_.key_scale, at_.key_offset, tiling_.key_factors}, tile, stage);
    dequantise(loaded.values, stage.values, true, {at_.value_scale, at_.value_offset, tiling_.value_factors}, tile,
               stage);
  }
  block_.sync(Pipe::kLoad, Pipe::kCube);
  return loaded;
}

void KeyCache::dequantise(const tile::Right& loaded, const tile::GlobalMatrix& source, bool keys_are_rows,
                          const Factors& factors, const QueryTile& tile, const KeyStage& stage) const {
  const FactorLayout& layout = factors.layout;
  const Extent extent{source.cols().size, source.rows().size};
  const bool by_row = layout.by_token == keys_are_rows;
  const int64_t count = by_row ? extent.rows : extent.cols;
  const int64_t start = layout.by_page ? layout.strides.offset(stage.page, stage.key_head, stage.token)
                                       : layout.strides.offset(tile.batch, stage.key_head, stage.first);
  const auto table = [&](const Local& buffer, const Global& tensor) {
    const Local floats = buffer.run(DType::kF32, 0, count);
    block_.load(floats, tensor.skip(start).as(layout.dtype, {count}, {layout.by_token ? 1 : layout.step, 0}));
    return floats;
  };
  const Local scales = table(scales_, factors.scale);
  const Local offsets = table(offsets_, factors.offset);
  block_.issue(Pipe::kLoad, "AntiQuant", extent.rows * extent.cols * 4, [&](Access& access) {
    simd::dequantise({access.update(loaded.words).as<float>(), loaded.depth_stride, loaded.panel_stride}, extent,
                     {access.read(scales).as<float>(), access.read(offsets).as<float>(), by_row});
  });
}

}  // namespace opapi::kernels
