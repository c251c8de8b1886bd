#include "op_kernel/attention/score_terms.h"

#include "op_kernel/common/fault.h"

namespace opapi::kernels {

KeyRange keys_seen_by(std::span<const VisibleKeys> rows) {
  KeyRange seen{Band::kUnlimited, 0};
  for (const KeyRange& row : rows) {
    if (!row.empty()) seen = {std::min(seen.begin, row.begin), std::max(seen.end, row.end)};
  }
  return seen;
}

Strip strip_within(KeyRange stage, int64_t first_row, std::span<const VisibleKeys> rows) {
  const KeyRange seen = keys_seen_by(rows).within(stage);
  const int64_t first = stage.begin + round_down(seen.begin - stage.begin, kFractalSide);
  return {first_row, std::ssize(rows), first, seen.empty() ? 0 : seen.end - first};
}

ScoreTerms::ScoreTerms(Block& block, const AttentionProblem& problem, const Tensors& at, Extent most)
    : block_(block),
      problem_(problem),
      at_(at),
      shift_stage_(block.stage(most.cols * 4)),
      mask_stage_(block.stage(most.cols)) {
  if (problem.rules.mask_is_triangle) {
    if (block.part() == 0) check_triangle();
    at_.mask = {};
  }
  if (!problem.rules.dropout.applies) return;
  const int64_t draws = round_up(most.cols + 8, simd::kRandomGroup);
  const int64_t bytes = round_up(most.cols, simd::kRandomGroup) / 8;
  words_ = block.buffer(DType::kU32, draws);
  drawn_ = block.buffer(DType::kU8, draws / 8);
  kept_ = block.buffer(DType::kU8, most.rows * bytes).as(DType::kU8, {bytes, most.rows});
}

// The chip reads parts of this mask, and which ones depends on its tiles. So only the triangle has a defined result.
void ScoreTerms::check_triangle() const {
  const Global corner = at_.mask.rows(DType::kU8, {kTriangleCorner, kTriangleCorner}, problem_.mask.token);
  block_.issue(Pipe::kScalar, "CheckTriangle", kTriangleCorner * kTriangleCorner, [&](Access& access) {
    const uint8_t* flags = access.read(corner).data;
    for (int64_t row = 0; row < kTriangleCorner; ++row, flags += corner.pitch()) {
      for (int64_t col = 0; col < kTriangleCorner; ++col) {
        if ((flags[col] != 0) == (col > row)) continue;
        fault_data(true,
                   concat("the attention mask of this sparseMode must be 1 above the diagonal and 0 elsewhere, got ",
                          int{flags[col]}, " at [", row, ", ", col, "]"));
      }
    }
  });
}

template <class Visit>
void ScoreTerms::for_each_row(const QueryTile& tile, int64_t first, int64_t count, const Visit& visit) {
  Row row{tile.first_head + first % tile.heads, tile.first_query + first / tile.heads};
  for (int64_t index = 0; index < count; ++index) {
    visit(index, row);
    if (++row.head == tile.first_head + tile.heads) row = {tile.first_head, row.query + 1};
  }
}

bool ScoreTerms::has_slopes() const { return problem_.rules.shift_form >= ShiftForm::kSlopes; }

int64_t ScoreTerms::first_score_of(const QueryTile& tile, Row row) const {
  const Sequence& sequence = tile.sequence;
  return sequence.first_score * problem_.heads + (row.head * sequence.queries + row.query) * sequence.keys;
}

// It may end before the keys do.
Global ScoreTerms::shift_of(const QueryTile& tile, Row row, KeyRange keys) const {
  const Sequence& sequence = tile.sequence;
  int64_t first = keys.begin;
  switch (problem_.rules.shift_form) {
    case ShiftForm::kStrided: break;
    case ShiftForm::kPackedScores: first += first_score_of(tile, row); break;
    case ShiftForm::kPackedKeys: first += sequence.first_key * problem_.heads + row.head * sequence.keys; break;
    case ShiftForm::kByDistance:
      first += sequence.lead - row.query;
      keys.end = std::min(keys.end, row.query + 1);
      if (keys.empty()) return {};
      break;
    default: return {};
  }
  return at_.shift.skip(problem_.shift.offset(tile.batch, row.head, row.query))
      .run(problem_.shift_dtype, first, keys.size());
}

Global ScoreTerms::mask_of(const QueryTile& tile, Row row, KeyRange keys) const {
  const bool is_packed = problem_.rules.mask_is_packed;
  return at_.mask
      .skip(problem_.mask.offset(tile.batch, row.head, row.query + (is_packed ? tile.sequence.first_query : 0)))
      .run(DType::kU8, keys.begin + (is_packed ? tile.sequence.first_key : 0), keys.size());
}

// Without the keys at either end that the mask or the shift hides.
VisibleKeys ScoreTerms::trimmed(const QueryTile& tile, Row row, KeyRange keys) const {
  const auto trim = [&](const Global& terms) {
    if (!terms) return keys;
    const KeyRange kept = block_.issue(Pipe::kScalar, "TrimHiddenKeys", keys.size(), [&](Access& access) {
      return simd::trim_hidden_keys(access.read(terms), keys.size());
    });
    return KeyRange{keys.begin + kept.begin, keys.begin + kept.end};
  };
  const KeyRange unmasked = trim(mask_of(tile, row, keys));
  if (unmasked.empty()) return problem_.rules.blind_rows_average ? VisibleKeys{keys, true} : VisibleKeys{};
  keys = unmasked;
  const bool may_hide = problem_.rules.shift_form < ShiftForm::kByDistance && problem_.rules.shift_factor > 0;
  return {may_hide ? trim(shift_of(tile, row, keys)) : keys};
}

void ScoreTerms::find_visible(const QueryTile& tile, Range queries, Range keys, std::span<VisibleKeys> rows) const {
  const Band& band = tile.sequence.band;
  const int64_t offset = band.ends_meet ? keys.end - queries.end : keys.begin - queries.begin;
  const bool heads_are_alike =
      problem_.shift.head == 0 && problem_.mask.head == 0 && problem_.rules.shift_form == ShiftForm::kStrided;
  for_each_row(tile, 0, tile.rows(), [&](int64_t index, Row row) {
    const int64_t diagonal = row.query + offset;
    const KeyRange in_band = KeyRange{diagonal - band.before, std::max(diagonal + band.after + 1, band.prefix)}.within(
        {keys.begin, keys.end});
    if (row.query < queries.begin || row.query >= queries.end || in_band.empty()) {
      rows[index] = {};
    } else if (!leave_gaps()) {
      rows[index] = {in_band};
    } else {
      rows[index] = heads_are_alike && row.head > tile.first_head ? rows[index - 1] : trimmed(tile, row, in_band);
    }
  });
}

bool ScoreTerms::shows(const QueryTile& tile, int64_t row, int64_t key) const {
  const VisibleKeys kept =
      trimmed(tile, {tile.first_head + row % tile.heads, tile.first_query + row / tile.heads}, {key, key + 1});
  return !kept.empty() && !kept.is_blind;
}

[[gnu::flatten]] void ScoreTerms::apply_by_row(const QueryTile& tile, const Strip& strip,
                                               std::span<const VisibleKeys> visible, const Local& scores) const {
  for_each_row(tile, strip.first_row, strip.rows, [&](int64_t index, Row row) {
    const KeyRange keys = visible[index].within({strip.first_key, strip.first_key + strip.keys});
    if (keys.empty()) return;
    simd::KeyTerms terms{
        .scale = late_scale(), .shift_factor = problem_.rules.shift_factor, .is_blind = visible[index].is_blind};
    if (has_slopes()) {
      const Global slope = at_.shift.skip(problem_.shift.offset(tile.batch, row.head, 0)).as(DType::kF32, {1});
      terms.slope = {block_.get<float>(slope), keys.begin + tile.sequence.lead - row.query,
                     problem_.rules.shift_form == ShiftForm::kRootSlopes};
    }
    const Local shift = block_.load(shift_stage_, shift_of(tile, row, keys));
    const Local mask = block_.load(mask_stage_, mask_of(tile, row, keys));
    block_.sync(Pipe::kLoad, Pipe::kVector);
    block_.issue(Pipe::kVector, "AddTerms", 2 * keys.size(), [&](Access& access) {
      terms.shift = access.read(shift);
      terms.shift_count = shift ? shift.extent().cols : 0;
      terms.mask = access.read(mask).data;
      simd::apply_terms(access.update(scores.part(keys.begin - strip.first_key, index, {keys.size()})).as<float>(),
                        keys.size(), terms);
    });
    block_.sync(Pipe::kVector, Pipe::kLoad);
  });
}

[[gnu::flatten]] void ScoreTerms::draw(const QueryTile& tile, const Strip& strip) const {
  const Dropout& dropout = problem_.rules.dropout;
  for_each_row(tile, strip.first_row, strip.rows, [&](int64_t index, Row row) {
    const int64_t first = first_score_of(tile, row) + strip.first_key;
    const int64_t skipped = first % 8;
    const int64_t count = skipped + strip.keys;
    const Local given = block_.load(mask_stage_, at_.drop_mask.run(DType::kU8, first / 8, ceil_div(count, int64_t{8})));
    block_.sync(Pipe::kLoad, Pipe::kVector);
    block_.issue(Pipe::kVector, given ? "ShiftBits" : "Philox", given ? count / 8 : 3 * count, [&](Access& access) {
      uint8_t* const bits = given ? access.read(given).data : access.write(drawn_).data;
      if (!given) {
        void* const words = access.write(words_).data;
        simd::random_words(words, dropout.stream, first - skipped, count);
        simd::shape_bits(bits, words, count, dropout.chance);
      }
      simd::copy_bits(access.write(kept_.part(0, index, {kept_.extent().cols})).data, bits, skipped, strip.keys);
    });
    block_.sync(Pipe::kVector, Pipe::kLoad);
  });
}

void ScoreTerms::drop(const Strip& strip, const Local& weights, float factor) const {
  block_.issue(Pipe::kVector, "DropOut", 2 * strip.rows * strip.keys, [&](Access& access) {
    for (int64_t row = 0; row < strip.rows; ++row) {
      const auto values = access.update(weights.part(0, row, {strip.keys}));
      simd::apply_mask(values, values, access.read(kept_.part(0, row, {kept_.extent().cols})).data, strip.keys, factor,
                       false);
    }
  });
}

}  // namespace opapi::kernels
