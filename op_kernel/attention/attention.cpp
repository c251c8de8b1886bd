#include "op_kernel/attention/attention.h"

#include <array>
#include <cmath>

#include "aicore/tile/matrix_vector.h"
#include "op_kernel/attention/key_cache.h"
#include "op_kernel/attention/query_rows.h"
#include "op_kernel/attention/score_terms.h"

namespace opapi::kernels {
namespace {

using tile::GlobalMatrix;

// The rows whose scores exist at once. They stay in the host's first cache from one product to the next.
constexpr int64_t kStripRows = 24;

// Of the stage through which queries come in and results go out.
constexpr int64_t kPassageBytes = 24576;

struct Arguments {
  Global out;
  Global query;
  Global query_rope;
  Global lse;
  Global max;
  Global sum;
  Global sink;
  Global query_padding;
  Global key_padding;
  Global partials;
  KeyCache::Tensors cache;
  ScoreTerms::Tensors terms;
};

// Rows that are evenly spaced both in a tile and in a tensor.
struct Run {
  int64_t first_row;
  int64_t row_step;
  Global tensor;

  // The same rows of floats that have a row for each of the tile's. With a step of 0, the first column fills them.
  Local of(const Local& floats, int64_t cols, int64_t step = 1) const {
    return floats.skip(first_row * floats.pitch())
        .as(DType::kF32, {cols, tensor.extent().rows}, {step, row_step * floats.pitch() / 4});
  }
};

// Cuts evenly spaced rows into runs that fit the passage.
template <class Visit>
void for_each_part(const Run& run, const Visit& visit) {
  const int64_t cols = run.tensor.extent().cols;
  for_each_run(
      {0, run.tensor.extent().rows}, kPassageBytes / (cols * size_of(run.tensor.dtype())),
      [&](int64_t first, int64_t count) {
        visit(Run{run.first_row + first * run.row_step, run.row_step, run.tensor.part(0, first, {cols, count})});
      });
}

template <class Visit>
void for_each_run_of(const QueryTile& tile, const TileRows& rows, DType dtype, int64_t cols, const Visit& visit) {
  if (tile.queries == 1)
    return for_each_part({0, 1, rows.start.rows(dtype, {cols, tile.heads}, rows.strides.head)}, visit);
  for (int64_t head = 0; head < tile.heads; ++head) {
    for_each_part({head, tile.heads, rows.of_head(head, dtype, {cols, tile.queries})}, visit);
  }
}

// The cube makes a strip's scores in L0C. They go to UB and become weights there, then to L1 for the cube again. The
// weighted values stay in UB, where a new maximum rescales them, and visit L0C for each product.
class AttentionKernel {
 public:
  AttentionKernel(Block& block, const AttentionTiling& tiling, const Arguments& at)
      : block_(block),
        tiling_(tiling),
        problem_(tiling.problem),
        at_(at),
        cache_(block, tiling, at.cache),
        terms_(block, problem_, at.terms, {tiling.stage_keys, kStripRows}) {
    const int64_t rows = tiling.tile_rows();
    const int64_t strip = std::min(rows, kStripRows);
    const int64_t value_depth = problem_.value_depth;
    queries_ = padded_rows(block, problem_.depth, rows, Memory::kL1);
    rope_queries_ = padded_rows(block, rope_depth(), rows, Memory::kL1);
    totals_ = block.buffer(DType::kF32, rows * (value_depth + 2), Memory::kL1);
    weight_stage_ = block.stage(strip * tiling.stage_keys * 4, Memory::kL1);

    score_stage_ = block.stage(strip * tiling.stage_keys * 4, Memory::kL0C);
    sum_stage_ = block.stage(strip * round_up(value_depth, kFractalSide) * 4, Memory::kL0C);

    const Local sums = padded_rows(block, std::max({problem_.depth, rope_depth(), value_depth}), rows, Memory::kUB);
    rows_ = {sums.part(0, 0, {value_depth, rows}), plain_rows(block, sizeof(simd::RunningSoftmax) / 4, rows)};
    scaled_stage_ = Stage(sums.as(DType::kU8, {rows * sums.pitch()}));
    scores_ = padded_rows(block, tiling.stage_keys, strip, Memory::kUB);
    factors_ = plain_rows(block, 1, rows);
    log_sums_ = plain_rows(block, 1, at.lse ? rows : 0);
    passage_ = block.stage(kPassageBytes);
  }

  void attend(int64_t item) {
    const int64_t index = item / tiling_.splits;
    const int64_t split = item % tiling_.splits;
    const QueryTile tile = tile_at(index);
    const KeyRange seen = find_visible_keys(tile, split);
    load_queries(tile);
    const QueryRows rows = rows_.part(0, tile.rows());
    rows.clear(block_);
    EarlierKeys earlier(block_, rows, totals_);
    for (int64_t first = seen.begin; first < seen.end;) {
      earlier.make_room();
      first = add_stage(tile, {0, tile.rows(), first, std::min(tiling_.stage_keys, seen.end - first)});
    }
    earlier.finish();
    if (hides_any(tile, seen) && rows.has_nan(block_)) {
      for (int64_t row = 0; row < tile.rows(); ++row) {
        if (rows.part(row, 1).has_nan(block_)) attend_to_visible_keys(tile, row);
      }
    }
    tiling_.splits == 1 ? store_result(tile) : store_partial(index, tile.rows(), split);
  }

  // Attention once more, with the maxima of the splits as scores and their sums as values.
  void merge(int64_t index) {
    const QueryTile tile = tile_at(index);
    const int64_t splits = tiling_.splits;
    for (int64_t row = 0; row < tile.rows(); ++row) {
      const Global partial = partial_of(index, row);
      const Strip strip{row, 1, 0, splits};
      visible_[row] = {{0, splits}};
      rows_.part(row, 1).clear(block_);
      block_.load(scores_.part(0, 0, {splits}), partial.run(DType::kF32, 0, splits));
      const Local sums = block_.load(passage_, partial.run(DType::kF32, splits, splits));
      block_.sync(Pipe::kLoad, Pipe::kVector);
      weigh(strip, 1);
      rows_.part(row, 1).total_splits(block_, scores_, sums);
      const Matrix layout{nullptr, DType::kF32, {splits, problem_.value_depth}, {problem_.value_depth, 1}};
      add_values(strip, GlobalMatrix(partial.skip(2 * splits * 4), layout), false);
    }
    store_result(tile);
  }

 private:
  int64_t rope_depth() const { return tiling_.key_rope.depth.size; }
  std::span<VisibleKeys> visible(int64_t first_row, int64_t rows) {
    return std::span(visible_).subspan(first_row, rows);
  }

  // The last queries come first: under a causal mask they take longest.
  QueryTile tile_at(int64_t index) const {
    const std::span sequences(tiling_.sequences(), problem_.sequence_count);
    const int64_t batch = problem_.is_packed ? std::ranges::upper_bound(sequences, index, {}, &Sequence::first_tile) -
                                                   sequences.begin() - 1
                                             : index / tiling_.tiles_for(problem_.queries);
    const Sequence sequence = sequence_of(problem_, sequences.data(), batch);
    const int64_t queries = problem_.is_packed ? sequence.queries : problem_.queries;
    const int64_t per_head = ceil_div(queries, tiling_.tile_queries);
    const int64_t own = (index - sequence.first_tile) % tiling_.tiles_for(queries);
    const int64_t first = (per_head - 1 - own % per_head) * tiling_.tile_queries;
    return {sequence,           batch, own / per_head * tiling_.tile_heads,
            tiling_.tile_heads, first, std::min(tiling_.tile_queries, queries - first)};
  }

  // The tokens that count among `total`. Padding moves them to the end, and if they then do not fit there are none.
  Range valid_tokens(int64_t length, int64_t total, const Global& padding) const {
    if (!padding) return {0, length};
    const int64_t end = total - std::max<int64_t>(block_.get<int64_t>(padding.as(DType::kI64, {1})), 0);
    return end >= length ? Range{end - length, end} : Range{0, 0};
  }

  // Returns those that any row sees.
  KeyRange find_visible_keys(const QueryTile& tile, int64_t split) {
    const std::span<VisibleKeys> rows = visible(0, tile.rows());
    terms_.find_visible(tile, valid_tokens(tile.sequence.queries, problem_.queries, at_.query_padding),
                        valid_tokens(tiling_.prefix_keys + tile.sequence.keys, problem_.keys, at_.key_padding), rows);
    const KeyRange all = keys_seen_by(rows);
    if (tiling_.splits == 1 || all.empty()) return all;
    const Range share = share_of(all.size(), split, tiling_.splits);
    const KeyRange own{all.begin + share.begin, all.begin + share.end};
    for (KeyRange& row : rows) row = row.within(own);
    return own;
  }

  bool hides_any(const QueryTile& tile, KeyRange keys) {
    const auto hides = [&](const KeyRange& row) { return row.begin != keys.begin || row.end != keys.end; };
    return terms_.leave_gaps() || std::ranges::any_of(visible(0, tile.rows()), hides);
  }

  // They are scaled on their way to L1, in the space of the sums.
  [[gnu::flatten]] void load_scaled(const QueryTile& tile, const Local& to, const TileRows& from, int64_t depth) {
    for_each_run_of(tile, from, problem_.query_dtype, depth, [&](const Run& run) {
      move_scaled(block_, run.of(to, to.extent().cols), run.tensor, problem_.rules.scale, passage_, scaled_stage_);
    });
  }

  void load_pairs(const QueryTile& tile) {
    for_each_run_of(tile, {at_.query, problem_.query, tile}, DType::kBF16, problem_.depth, [&](const Run& run) {
      const Local rows = run.of(queries_, problem_.depth);
      block_.load(rows.rows(DType::kBF16, rows.extent(), rows.pitch()), run.tensor);
    });
    block_.sync(Pipe::kLoad, Pipe::kCube);
  }

  void load_queries(const QueryTile& tile) {
    if (problem_.multiplies_pairs) return load_pairs(tile);
    load_scaled(tile, queries_, {at_.query, problem_.query, tile}, problem_.depth);
    if (at_.query_rope) load_scaled(tile, rope_queries_, {at_.query_rope, tiling_.query_rope, tile}, rope_depth());
    block_.sync(Pipe::kStore, Pipe::kVector);
    block_.sync(Pipe::kStore, Pipe::kCube);
  }

  Local scores_of(const Strip& strip) const {
    return scores_.part(0, 0, {round_up(strip.keys, simd::kWeightPadding), strip.rows});
  }

  void multiply(const Local& sums, const Local& left, const tile::Right& right, const tile::Product& product) const {
    tile::multiply(block_, {sums}, tile::as_left(left), right, product);
  }
  void multiply(const Local& sums, const Local& left, const GlobalMatrix& right, const tile::Product& product) const {
    tile::multiply_streamed(block_, {sums}, tile::as_left(left), {right}, cache_.stream_buffer(), product);
  }

  // The operands are tile::Right, or matrices in device memory.
  template <class Operand>
  [[gnu::flatten]] void add_strip(const QueryTile& tile, const Strip& strip, const KeyOperands<Operand>& operands) {
    const auto strip_of = [&](const Local& rows) {
      const int64_t words = problem_.multiplies_pairs ? problem_.depth / 2 : rows.extent().cols;
      return rows.part(0, strip.first_row, {words, strip.rows});
    };
    const Local target = scores_.part(0, 0, {round_up(strip.keys, kFractalSide), strip.rows});
    const Local scores = block_.bind(score_stage_, target);
    multiply(scores, strip_of(queries_), operands.keys,
             {strip.rows, strip.keys, problem_.depth, false, problem_.precision()});
    if (at_.query_rope) {
      multiply(scores, strip_of(rope_queries_), operands.rope_keys, {strip.rows, strip.keys, rope_depth(), true});
    }
    block_.sync(Pipe::kCube, Pipe::kFixpipe);
    block_.store(target, scores);
    block_.sync(Pipe::kFixpipe, Pipe::kVector);
    terms_.apply(tile, strip, visible(strip.first_row, strip.rows), scores_);
    weigh(strip, terms_.scale_left());
    if (problem_.rules.dropout.applies) {
      terms_.draw(tile, strip);
      terms_.drop(strip, scores_, 1);
    }
    add_values(strip, operands.values, true);
  }

  // Turns the scores into weights.
  void weigh(const Strip& strip, float scale) {
    const QueryRows rows = rows_.part(strip.first_row, strip.rows);
    const Local scores = scores_of(strip);
    block_.issue(Pipe::kVector, "SoftmaxFlash", 12 * strip.rows * strip.keys, [&](Access& access) {
      access.read(scores.part(0, 0, {strip.keys, strip.rows}));
      const simd::ScoreTile tile{visible(strip.first_row, strip.rows),
                                 {access.write(scores).as<float>(), scores.pitch() / 4},
                                 strip.first_key,
                                 strip.keys,
                                 scale};
      simd::weigh_scores(tile, access.update(rows.softmaxes).as<simd::RunningSoftmax>(),
                         {access.update(rows.panels()).as<float>(), rows.values.pitch() / 4}, rows.depth());
    });
  }

  template <class Operand>
  void add_values(const Strip& strip, const Operand& values, bool accumulates) {
    const Local target = rows_.part(strip.first_row, strip.rows).panels();
    block_.sync(Pipe::kVector, Pipe::kStore);
    const Local weights = block_.load(weight_stage_, scores_of(strip));
    const Local sums = accumulates ? block_.load(sum_stage_, target) : block_.bind(sum_stage_, target);
    block_.sync(Pipe::kStore, Pipe::kCube);
    multiply(sums, weights, values, {strip.rows, problem_.value_depth, strip.keys, accumulates});
    block_.sync(Pipe::kCube, Pipe::kFixpipe);
    block_.store(target, sums);
    block_.sync(Pipe::kFixpipe, Pipe::kVector);
    block_.sync(Pipe::kCube, Pipe::kLoad);
  }

  // Adds as many of the keys as make one stage, and returns where they end.
  int64_t add_stage(const QueryTile& tile, const Strip& most) {
    const KeyStage stage = cache_.stage_at(tile, most.first_key, most.keys);
    if (cache_.streams(most.rows)) {
      add_strip<GlobalMatrix>(tile, {most.first_row, most.rows, stage.first, stage.count}, stage);
      return stage.end();
    }
    const KeyOperands<tile::Right> loaded = cache_.load(tile, stage);
    for_each_run({most.first_row, most.first_row + most.rows}, kStripRows, [&](int64_t row, int64_t rows) {
      const Strip strip = strip_within({stage.first, stage.end()}, row, visible(row, rows));
      if (strip.keys == 0) return;
      const int64_t skipped = strip.first_key - stage.first;
      add_strip<tile::Right>(tile, strip,
                             {from_column(loaded.keys, skipped), from_column(loaded.rope_keys, skipped),
                              from_row(loaded.values, skipped)});
    });
    block_.sync(Pipe::kCube, Pipe::kLoad);
    return stage.end();
  }

  // A hidden key has the weight 0, which still makes NaN of a value that is not finite. This slower way starts the row
  // again, and reads nothing that is hidden.
  void attend_to_visible_keys(const QueryTile& tile, int64_t index) {
    const QueryRows row = rows_.part(index, 1);
    const VisibleKeys keys = visible_[index];
    row.clear(block_);
    EarlierKeys earlier(block_, row, totals_);
    for (int64_t first = keys.begin; first < keys.end && !std::isnan(block_.get<float>(row.sums_of_weights()));) {
      const int64_t most = std::min(tiling_.stage_keys, keys.end - first);
      int64_t count = 0;
      while (count < most && (keys.is_blind || terms_.shows(tile, index, first + count))) ++count;
      if (count == 0) {
        ++first;
        continue;
      }
      earlier.make_room();
      first = add_stage(tile, {index, 1, first, count});
    }
    earlier.finish();
  }

  void store_normalised(const Run& run) {
    const Extent extent = run.tensor.extent();
    const Local result = block_.bind(passage_, run.tensor);
    block_.issue(Pipe::kVector, "Mul", extent.rows * extent.cols, [&](Access& access) {
      const simd::Source factors[] = {access.read(run.of(rows_.values, extent.cols)),
                                      access.read(run.of(factors_, extent.cols, 0))};
      simd::apply(simd::Op::kMul, access.write(result), factors, extent);
    });
    store(run.tensor, result);
  }

  void store(const Global& to, const Local& from) const {
    block_.sync(Pipe::kVector, Pipe::kStore);
    block_.store(to, from);
    block_.sync(Pipe::kStore, Pipe::kVector);
    block_.sync(Pipe::kStore, Pipe::kLoad);
  }

  // The first column of `floats` has a number for each row.
  [[gnu::noinline]] void store_statistic(const QueryTile& tile, const Global& tensor, const Local& floats,
                                         int64_t copies) const {
    for_each_run_of(tile, statistics_of(tensor, problem_, tile), DType::kF32, copies,
                    [&](const Run& run) { store(run.tensor, run.of(floats, copies, copies == 1 ? 1 : 0)); });
  }

  [[gnu::flatten]] void store_result(const QueryTile& tile) {
    const Local sinks = block_.load(passage_, at_.sink.run(DType::kF32, tile.first_head, tile.heads));
    block_.sync(Pipe::kLoad, Pipe::kVector);
    rows_.part(0, tile.rows())
        .conclude(block_, {factors_, log_sums_, sinks, problem_.rules.dropout.boost(), tile.sequence.keys > 0});
    for_each_run_of(tile, {at_.out, tiling_.out, tile}, tiling_.out_dtype, problem_.value_depth,
                    [&](const Run& run) { store_normalised(run); });
    if (at_.lse) store_statistic(tile, at_.lse, log_sums_, 1);
    if (at_.max) store_statistic(tile, at_.max, rows_.softmaxes, kStatisticCopies);
    if (at_.sum) store_statistic(tile, at_.sum, rows_.sums_of_weights(), kStatisticCopies);
  }

  Global partial_of(int64_t tile, int64_t row) const {
    return at_.partials.skip((tile * tiling_.tile_rows() + row) * tiling_.partial_floats() * 4);
  }

  void store_partial(int64_t tile, int64_t rows, int64_t split) {
    const auto store_columns = [&](int64_t first, const Local& floats, int64_t count) {
      store(partial_of(tile, 0).skip(first * 4).rows(DType::kF32, {count, rows}, tiling_.partial_floats() * 4),
            floats.part(0, 0, {count, rows}));
    };
    store_columns(split, rows_.softmaxes, 1);
    store_columns(tiling_.splits + split, rows_.sums_of_weights(), 1);
    store_columns(2 * tiling_.splits + split * rows_.depth(), rows_.values, rows_.depth());
  }

  Block& block_;
  const AttentionTiling& tiling_;
  const AttentionProblem& problem_;
  const Arguments& at_;
  KeyCache cache_;
  ScoreTerms terms_;
  std::array<VisibleKeys, AttentionTiling::kMaxTileRows> visible_;  // To each row.

  // In L1.
  Local queries_;
  Local rope_queries_;
  Local totals_;
  Stage weight_stage_;

  // In L0C.
  Stage score_stage_;
  Stage sum_stage_;

  // In UB.
  QueryRows rows_;
  Stage scaled_stage_;
  Local scores_;
  Local factors_;
  Local log_sums_;
  Stage passage_;
};

}  // namespace

void attention(Block& block, Global out, Global query, Global key, Global value, Global lse, Global max, Global sum,
               Global shift, Global mask, Global drop_mask, Global sink, Global query_rope, Global key_rope,
               Global key_prefix, Global value_prefix, Global block_table, Global query_padding, Global key_padding,
               Global key_scale, Global key_offset, Global value_scale, Global value_offset, Global partials,
               const AttentionTiling& tiling) {
  const KeyCache::Tensors cache{key,         value,     key_rope,   key_prefix,  value_prefix,
                                block_table, key_scale, key_offset, value_scale, value_offset};
  const Arguments at{out,  query,         query_rope,  lse,      max,   sum,
                     sink, query_padding, key_padding, partials, cache, {shift, mask, drop_mask}};
  AttentionKernel kernel(block, tiling, at);
  const bool merges = block.tiling_key() == kAttentionMerge;
  const Range items = share_of(tiling.tiles * (merges ? 1 : tiling.splits), block);
  for (int64_t item = items.begin; item < items.end; ++item) merges ? kernel.merge(item) : kernel.attend(item);
}

}  // namespace opapi::kernels
