#include "op_kernel/attention/gradient.h"

#include <array>
#include <cmath>

#include "op_kernel/attention/score_terms.h"

namespace opapi::kernels {
namespace {

using simd::KnownSoftmax;
using tile::GlobalMatrix;

struct Arguments {
  Global query_gradient;
  Global key_gradient;
  Global value_gradient;
  Global workspace;
  Global query;
  Global key;
  Global value;
  Global out_gradient;
  Global max;
  Global sum;
  Global mean_gradients;
  Global sink;
  Global sink_terms;
  ScoreTerms::Tensors terms;
};

// One split of one key head of one batch.
struct Item {
  Sequence sequence;
  int64_t batch;
  int64_t key_head;
  int64_t split;
};

// A stage of keys and values in L1, and the sums of their gradients in L0C.
struct LoadedStage {
  KeyRange range;
  tile::Right transposed_keys;
  tile::Right transposed_values;
  tile::Right keys;
  tile::Sums key_sums;
  tile::Sums value_sums;
  tile::DeepSums key_depth;
  tile::DeepSums value_depth;
};

// A stage of keys stays on the core while all queries pass by. The sums for the queries wait in the workspace.
class GradientKernel {
 public:
  GradientKernel(Block& block, const GradientTiling& tiling, const Arguments& at)
      : block_(block),
        tiling_(tiling),
        problem_(tiling.problem),
        at_(at),
        terms_(block, problem_, at.terms, {tiling.stage_keys, tiling.strip_rows}) {
    const int64_t rows = tiling.strip_rows;
    const int64_t keys = tiling.stage_keys;
    const auto floats = [&](int64_t count, Memory memory) { return block.buffer(DType::kF32, count, memory); };
    const int64_t key_floats = keys * round_up(problem_.depth, kFractalSide);
    const int64_t value_floats = keys * round_up(problem_.value_depth, kFractalSide);
    const int64_t strip_bytes = rows * std::max(round_up(problem_.depth, simd::kWeightPadding), keys) * 4;

    queries_ = padded_rows(block, problem_.depth, rows, Memory::kL1);
    out_gradients_ = padded_rows(block, problem_.value_depth, rows, Memory::kL1);
    pairs_ = floats(problem_.multiplies_pairs ? simd::packed_words(rows, problem_.depth / 2) : 0, Memory::kL1);
    transposed_keys_ = floats(simd::packed_words(keys, problem_.depth), Memory::kL1);
    transposed_values_ = floats(simd::packed_words(keys, problem_.value_depth), Memory::kL1);
    keys_ = floats(simd::packed_words(keys, problem_.depth), Memory::kL1);
    key_totals_ = floats(key_floats, Memory::kL1);
    value_totals_ = floats(value_floats, Memory::kL1);
    weight_stage_ = block.stage(rows * keys * 4, Memory::kL1);
    gradient_stage_ = block.stage(rows * keys * 4, Memory::kL1);

    key_sums_ = floats(key_floats, Memory::kL0C);
    value_sums_ = floats(value_floats, Memory::kL0C);
    product_stage_ = block.stage(strip_bytes, Memory::kL0C);

    weights_ = padded_rows(block, keys, rows, Memory::kUB);
    gradients_ = padded_rows(block, keys, rows, Memory::kUB);
    inward_ = block.stage(strip_bytes);
    outward_ = block.stage(strip_bytes);
    notes_ = block.stage(rows * GradientTiling::kNoteBytes);
    statistics_ = plain_rows(block, rows, 3);
    zero_ = floats(1, Memory::kUB);
    block.set(zero_, 0.0F);
  }

  void run(int64_t index) {
    const int64_t head = index / tiling_.splits;
    const int64_t batch = head / problem_.key_heads;
    const Item item{sequence_of(problem_, tiling_.sequences(), batch), batch, head % problem_.key_heads,
                    index % tiling_.splits};
    for_each_strip(item, [&](const QueryTile& tile, const Global& own) { prepare(tile, own); });
    for_each_run({0, item.sequence.keys}, tiling_.stage_keys, [&](int64_t first, int64_t count) {
      add_stage(item, {first, first + count});
    });
    for_each_strip(item, [&](const QueryTile& tile, const Global& own) {
      const Global target = rows_of(tile, at_.query_gradient, tiling_.query_gradient, problem_.depth);
      move_scaled(block_, target, sums_of(tile, own).part(0, 0, target.extent()), problem_.rules.scale, inward_,
                  outward_);
      block_.sync(Pipe::kStore, Pipe::kVector);
    });
  }

 private:
  // Calls visit(tile, its place in the workspace).
  template <class Visit>
  void for_each_strip(const Item& item, const Visit& visit) const {
    const int64_t queries = item.sequence.queries;
    const int64_t per_head = ceil_div(queries, tiling_.strip_rows);
    Global own = at_.workspace.skip(block_.part() * tiling_.block_bytes());
    for (int64_t strip = item.split; strip < problem_.group() * per_head; strip += tiling_.splits) {
      const int64_t first = strip % per_head * tiling_.strip_rows;
      visit(QueryTile{item.sequence, item.batch, item.key_head * problem_.group() + strip / per_head, 1, first,
                      std::min(tiling_.strip_rows, queries - first)},
            own);
      own = own.skip(tiling_.strip_bytes());
    }
  }

  Global rows_of(const QueryTile& tile, const Global& tensor, const HeadStrides& strides, int64_t cols) const {
    return TileRows(tensor, strides, tile).of_head(0, problem_.query_dtype, {cols, tile.queries});
  }
  Global sums_of(const QueryTile& tile, const Global& own) const {
    return own.as(DType::kF32, {tiling_.sum_pitch() / 4, tile.queries});
  }
  // What each query sees, and then each one's softmax.
  Global notes_of(const QueryTile& tile, const Global& own) const {
    return own.run(DType::kU8, tiling_.strip_rows * tiling_.sum_pitch(), tile.queries * GradientTiling::kNoteBytes);
  }
  static Local softmaxes_in(const Local& notes, int64_t rows) {
    return notes.skip(rows * sizeof(VisibleKeys)).as(DType::kU8, {rows * int64_t{sizeof(KnownSoftmax)}});
  }

  template <class Target>
  void clear(const Target& floats) const {
    block_.store(floats, zero_.as(DType::kF32, floats.extent(), {0, 0}));
  }

  // Does once for each strip what no stage of keys changes.
  void prepare(const QueryTile& tile, const Global& own) {
    const int64_t rows = tile.queries;
    const std::span visible = std::span(visible_).first(rows);
    terms_.find_visible(tile, {0, tile.sequence.queries}, {0, tile.sequence.keys}, visible);
    const auto column = [&](const TileRows& tensor) { return tensor.of_head(0, DType::kF32, {1, rows}); };
    const auto statistic = [&](int64_t index) { return statistics_.part(0, index, {rows}).as(DType::kF32, {1, rows}); };
    block_.load(statistic(0), column(statistics_of(at_.max, problem_, tile)));
    block_.load(statistic(1), column(statistics_of(at_.sum, problem_, tile)));
    block_.load(statistic(2), column({at_.mean_gradients, tiling_.per_query, tile}));
    const float sink = at_.sink ? block_.get<float>(at_.sink.run(DType::kF32, tile.first_head, 1)) : 0;
    const Local notes = block_.bind(notes_, notes_of(tile, own));
    block_.sync(Pipe::kLoad, Pipe::kVector);
    block_.issue(Pipe::kVector, "Reciprocal", 4 * rows, [&](Access& access) {
      const auto* const maxima = access.read(statistic(0)).as<float>();
      const auto* const sums = access.read(statistic(1)).as<float>();
      auto* const means = access.update(statistic(2)).as<float>();
      std::ranges::copy(visible, access.write(notes).as<VisibleKeys>());
      auto* const softmaxes = access.write(softmaxes_in(notes, rows)).as<KnownSoftmax>();
      for (int64_t row = 0; row < rows; ++row) {
        softmaxes[row] = {maxima[row], sums[row] == 0 ? 0 : 1 / sums[row], means[row]};
        if (at_.sink) means[row] *= -std::exp(std::min(sink - maxima[row], 0.0F)) * softmaxes[row].inverse_sum;
      }
    });
    block_.sync(Pipe::kVector, Pipe::kStore);
    block_.store(notes_of(tile, own), notes);
    block_.store(column({at_.sink_terms, tiling_.per_query, tile}), statistic(2));
    clear(sums_of(tile, own));
    block_.sync(Pipe::kStore, Pipe::kLoad);
  }

  void add_stage(const Item& item, KeyRange keys) {
    const auto matrix = [&](const Global& tensor, const HeadStrides& strides, DType dtype, int64_t depth) {
      return GlobalMatrix(tensor.skip(strides.offset(item.batch, item.key_head, item.sequence.first_key + keys.begin)),
                          {nullptr, dtype, {keys.size(), strides.token / size_of(dtype)}, {depth, 1}});
    };

    const GlobalMatrix key = matrix(at_.key, tiling_.key, problem_.key_dtype, problem_.depth);
    const GlobalMatrix value = matrix(at_.value, tiling_.value, problem_.key_dtype, problem_.value_depth);
    const tile::Sums key_sums = tile::place_sums(key_sums_, keys.size(), problem_.depth);
    const tile::Sums value_sums = tile::place_sums(value_sums_, keys.size(), problem_.value_depth);
    LoadedStage stage{keys,
                      tile::load_right(block_, transposed_keys_, key.transposed(), problem_.precision()),
                      tile::load_right(block_, transposed_values_, value.transposed(), problem_.precision()),
                      tile::load_right(block_, keys_, key, tile::Precision::kFloat),
                      key_sums,
                      value_sums,
                      {block_, key_sums, key_totals_},
                      {block_, value_sums, value_totals_}};
    clear(key_sums.words);
    clear(value_sums.words);
    block_.sync(Pipe::kLoad, Pipe::kCube);
    block_.sync(Pipe::kStore, Pipe::kCube);
    for_each_strip(item, [&](const QueryTile& tile, const Global& own) { add_strip(tile, own, stage); });
    stage.key_depth.finish();
    stage.value_depth.finish();

    const DType dtype = tiling_.splits > 1 ? DType::kF32 : problem_.key_dtype;
    const Global key_target = at_.key_gradient.skip(item.split * tiling_.key_split_bytes);
    const Global value_target = at_.value_gradient.skip(item.split * tiling_.value_split_bytes);
    block_.sync(Pipe::kCube, Pipe::kFixpipe);
    tile::store_sums(block_, matrix(key_target, tiling_.key_gradient, dtype, problem_.depth), key_sums);
    tile::store_sums(block_, matrix(value_target, tiling_.value_gradient, dtype, problem_.value_depth), value_sums);
    block_.sync(Pipe::kFixpipe, Pipe::kStore);
    block_.sync(Pipe::kFixpipe, Pipe::kLoad);
  }

  // Loads an input's rows into `floats`, times a factor, and multiplies them by `right` into `target`.
  void load_and_multiply(const Local& target, const Local& floats, const Global& rows, float factor,
                         const tile::Right& right, int64_t keys) {
    const auto [depth, count] = rows.extent();
    move_scaled(block_, floats, rows, factor, inward_, outward_);
    block_.sync(Pipe::kStore, Pipe::kCube);
    tile::Left left = tile::as_left(floats);
    if (problem_.multiplies_pairs) {
      const Matrix layout = Matrix::strided(nullptr, rows.dtype(), count, depth, rows.steps().row);
      left = tile::load_left(block_, pairs_, GlobalMatrix(rows, layout), tile::Precision::kPairs);
      block_.sync(Pipe::kLoad, Pipe::kCube);
    }
    const Local sums = block_.bind(product_stage_, target);
    tile::multiply(block_, {sums}, left, right, {count, keys, depth, false, problem_.precision()});
    block_.sync(Pipe::kCube, Pipe::kFixpipe);
    block_.store(target, sums);
    block_.sync(Pipe::kFixpipe, Pipe::kCube);
    block_.sync(Pipe::kFixpipe, Pipe::kLoad);
  }

  void add_strip(const QueryTile& tile, const Global& own, LoadedStage& stage) {
    const int64_t rows = tile.queries;
    const Local notes = block_.load(notes_, notes_of(tile, own));
    block_.issue(Pipe::kScalar, "GetValue", rows,
                 [&](Access& access) { std::copy_n(access.read(notes).as<VisibleKeys>(), rows, visible_.begin()); });
    const Strip strip = strip_within(stage.range, 0, std::span(visible_).first(rows));
    if (strip.keys == 0) return;
    const int64_t skipped = strip.first_key - stage.range.begin;

    // The scale goes where attention put it, so that the scores come out the same.
    const Local queries = queries_.part(0, 0, {queries_.extent().cols, rows});
    const Local out_gradients = out_gradients_.part(0, 0, {out_gradients_.extent().cols, rows});
    const Extent scores{round_up(strip.keys, kFractalSide), rows};
    load_and_multiply(weights_.part(0, 0, scores), queries, rows_of(tile, at_.query, problem_.query, problem_.depth),
                      problem_.rules.scale, from_column(stage.transposed_keys, skipped), strip.keys);
    load_and_multiply(gradients_.part(0, 0, scores), out_gradients,
                      rows_of(tile, at_.out_gradient, tiling_.out_gradient, problem_.value_depth), 1,
                      from_column(stage.transposed_values, skipped), strip.keys);
    block_.sync(Pipe::kFixpipe, Pipe::kVector);
    differentiate(tile, strip, scores, softmaxes_in(notes, rows));
    block_.sync(Pipe::kVector, Pipe::kStore);

    const Global query_sums = sums_of(tile, own);
    const Local passing = block_.load(inward_, query_sums);
    block_.sync(Pipe::kLoad, Pipe::kStore);
    const Local sums = block_.load(product_stage_, passing);
    const Local weights = block_.load(weight_stage_, weights_.part(0, 0, scores));
    const Local gradients = block_.load(gradient_stage_, gradients_.part(0, 0, scores));
    block_.sync(Pipe::kStore, Pipe::kCube);
    const auto add_by_key = [&](const tile::Sums& all, tile::DeepSums& deep, const Local& left, const Local& right,
                                int64_t depth) {
      deep.make_room();
      tile::multiply(block_, {all.words.part(0, skipped, {all.words.extent().cols, strip.keys})},
                     {left, 1, left.pitch() / 4}, tile::as_right(right), {strip.keys, depth, rows, true});
    };
    add_by_key(stage.value_sums, stage.value_depth, weights, out_gradients, problem_.value_depth);
    add_by_key(stage.key_sums, stage.key_depth, gradients, queries, problem_.depth);
    tile::multiply(block_, {sums}, tile::as_left(gradients), from_row(stage.keys, skipped),
                   {rows, problem_.depth, strip.keys, true});
    block_.sync(Pipe::kCube, Pipe::kFixpipe);
    block_.store(query_sums, sums);
    block_.sync(Pipe::kFixpipe, Pipe::kLoad);
  }

  // Turns the scores into the weights that the values got, and the weights' gradients into the scores'.
  void differentiate(const QueryTile& tile, const Strip& strip, Extent scores, const Local& softmaxes) {
    const Dropout& dropout = problem_.rules.dropout;
    const std::span visible = std::span(visible_).first(strip.rows);
    terms_.apply(tile, strip, visible, weights_);
    if (dropout.applies) {
      terms_.draw(tile, strip);
      terms_.drop(strip, gradients_, dropout.boost());
    }
    block_.issue(Pipe::kVector, "SoftmaxGrad", 14 * strip.rows * strip.keys, [&](Access& access) {
      const auto floats = [&](const Local& rows) {
        return simd::Accumulator{access.update(rows.part(0, 0, scores)).as<float>(), rows.pitch() / 4};
      };
      simd::differentiate_scores({visible, floats(weights_), strip.first_key, strip.keys, terms_.scale_left()},
                                 access.read(softmaxes).as<KnownSoftmax>(), floats(gradients_));
    });
    if (dropout.applies) terms_.drop(strip, weights_, dropout.boost());
  }

  Block& block_;
  const GradientTiling& tiling_;
  const AttentionProblem& problem_;
  const Arguments& at_;
  ScoreTerms terms_;
  std::array<VisibleKeys, GradientTiling::kMaxStripRows> visible_;

  // In L1.
  Local queries_;
  Local out_gradients_;
  Local pairs_;
  Local transposed_keys_;
  Local transposed_values_;
  Local keys_;
  Local key_totals_;
  Local value_totals_;
  Stage weight_stage_;
  Stage gradient_stage_;

  // In L0C.
  Local key_sums_;
  Local value_sums_;
  Stage product_stage_;

  // In UB.
  Local weights_;
  Local gradients_;
  Stage inward_;
  Stage outward_;
  Stage notes_;
  Local statistics_;
  Local zero_;
};

}  // namespace

void attention_gradient(Block& block, Global query_gradient, Global key_gradient, Global value_gradient,
                        Global workspace, Global query, Global key, Global value, Global out_gradient, Global max,
                        Global sum, Global mean_gradients, Global shift, Global mask, Global drop_mask, Global sink,
                        Global sink_terms, const GradientTiling& tiling) {
  const Arguments at{query_gradient,
                     key_gradient,
                     value_gradient,
                     workspace,
                     query,
                     key,
                     value,
                     out_gradient,
                     max,
                     sum,
                     mean_gradients,
                     sink,
                     sink_terms,
                     {shift, mask, drop_mask}};
  GradientKernel kernel(block, tiling, at);
  const Range items = share_of(tiling.items(), block);
  for (int64_t item = items.begin; item < items.end; ++item) kernel.run(item);
}

}  // namespace opapi::kernels
