// The checks of FlashAttentionScore and of its gradient, in all their versions.
#include "op_host/attention/flash.ops.h"
#include "op_host/attention/layouts.h"
#include "op_host/common/elementwise/copy.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

using Arguments = FlashAttentionArguments;
using kernels::Sequence;
using kernels::ShiftForm;

int64_t key_heads_of(const Arguments& given, int64_t depth) {
  const std::string_view layout = given.input_layout;
  require_rank(given.key, given.query.rank(), given.query.rank());
  if (layout.back() != 'H') return given.key.size(static_cast<int>(layout.find('N')));
  require(given.key.size(2) % depth == 0, given.key, " needs a last dim that is a multiple of the head size, ", depth,
          ", got shape ", given.key.shape);
  return given.key.size(2) / depth;
}

// Like `model`, but for its depth.
Tensor view_like(const Tensor& tensor, const Tensor& model, std::string_view layout) {
  require_same_dtype(tensor, model);
  const Tensor view = by_heads(tensor, layout, model.size(1));
  require(view.size(0) == model.size(0) && view.size(2) == model.size(2), tensor, " must have the ", model.size(0),
          " batches and ", model.size(2), " tokens of ", model, ", got shape ", tensor.shape);
  return view;
}

void add_operands(Attention& attention, const Arguments& given) {
  const std::string_view layout = given.input_layout;
  attention.query = by_heads(given.query, layout, given.head_num);
  const int64_t depth = attention.query.size(3);
  const int64_t key_heads = key_heads_of(given, depth);
  require(given.head_num % key_heads == 0, "headNum must be a multiple of the ", key_heads, " heads of ", given.key,
          ", got ", given.head_num);
  attention.key = by_heads(given.key, layout, key_heads);
  require(attention.key.size(0) == attention.query.size(0) && attention.key.size(3) == depth, given.key,
          " must have the batches and the head size of query, ", given.query.shape, ", got shape ", given.key.shape);
  limit_scores(attention.query, attention.key.size(2));
  attention.value = view_like(given.value, attention.key, layout);
  require(attention.value.size(3) <= depth, "value may have at most the head size of query, ", depth, ", got ",
          attention.value.size(3));
  Dims shape = attention.query.shape;
  shape[3] = attention.value.size(3);
  require_shape(given.out, shape_in(layout, shape));
  attention.out = view_like(given.out, attention.query, layout);
}

// Zeros may follow the last end.
std::vector<int64_t> packed_lengths(const MaybeInts& ends, const char* name, const Tensor& tokens) {
  require(ends.has_value(), name, " is needed with inputLayout TND");
  size_t count = ends->size();
  while (count > 1 && (*ends)[count - 1] == 0) --count;
  std::vector<int64_t> lengths = lengths_from_ends(ends->first(count), name);
  require((*ends)[count - 1] <= tokens.size(0), name, " may end at the ", tokens.size(0), " tokens of ", tokens,
          " at most, got ", (*ends)[count - 1]);
  lengths.resize(ends->size());
  return lengths;
}

void add_sequences(Attention& attention, const Arguments& given) {
  attention.is_packed = given.input_layout == "TND";
  attention.sequences = {{attention.query.size(2), attention.key.size(2)}};
  if (!attention.is_packed) return;
  const std::vector<int64_t> queries = packed_lengths(given.query_ends, "actualSeqQLenOptional", given.query);
  const std::vector<int64_t> keys = packed_lengths(given.key_ends, "actualSeqKvLenOptional", given.key);
  require(keys.size() == queries.size(), "actualSeqKvLenOptional must have the ", queries.size(),
          " entries of actualSeqQLenOptional, got ", keys.size());
  attention.sequences = pack_sequences(queries, keys);
}

// What all sequences have together, in the fields that count the earlier ones.
Sequence total_of(const Attention& attention) {
  const Sequence& last = attention.sequences.back();
  const int64_t copies = attention.is_packed ? 1 : attention.batches();
  return {.first_query = last.first_query + last.queries,
          .first_key = last.first_key + last.keys,
          .first_score = last.first_score + copies * last.queries * last.keys};
}

void add_shift(Plan& plan, Attention& attention, const Arguments& given) {
  const int64_t type = given.pse_type;
  require(type >= 0 && type <= 3, "pseType must be in [0, 3], got ", type);
  require(given.shift || type == 1, "pseType must be 1 without a pse tensor, got ", type);
  if (!given.shift) return;
  const Tensor& shift = *given.shift;
  if (type >= 2) return add_slopes(attention, shift, type, given.q_start_idx, given.kv_start_idx);
  require_same_dtype(shift, given.query);
  attention.rules.shift_factor = type == 1 ? attention.rules.scale : 1;
  const int64_t heads = given.head_num;
  if (attention.is_packed && shift.rank() == 1) {
    const Sequence total = total_of(attention);
    const bool by_key = shift.size(0) == heads * total.first_key;
    require(by_key || shift.size(0) == heads * total.first_score, shift,
            " must have an element for each key or each score", " of each head, ", heads * total.first_key, " or ",
            heads * total.first_score, ", got ", shift.size(0));
    attention.rules.shift_form = by_key ? ShiftForm::kPackedKeys : ShiftForm::kPackedScores;
    attention.shift = contiguous(plan, shift).reshape({1, 1, 1, shift.size(0)});
    return;
  }
  constexpr int64_t kLastRows = 1024;  // Of a long ALiBi table, which stand for all of it.
  const int64_t queries = attention.most_queries();
  const int64_t keys = attention.most_keys();
  const bool fits = shift.rank() == 4 && (shift.size(0) == 1 || shift.size(0) == attention.batches()) &&
                    shift.size(1) == heads && shift.size(3) == keys;
  const bool is_whole = fits && !attention.is_packed && (shift.size(2) == queries || shift.size(2) == 1);
  const bool is_square =
      std::ranges::all_of(attention.sequences, [](const Sequence& it) { return it.queries == it.keys; });
  require(is_whole || (fits && shift.size(2) == kLastRows && is_square && (attention.is_packed || queries > kLastRows)),
          shift, " must cover 1 or ", attention.batches(), " batches, ", heads, " heads, 1 or ", queries,
          " queries and ", keys, " keys, or be the last 1024 rows of a square table, got shape ", shift.shape);
  attention.shift = is_whole ? shift : shift.narrow(2, kLastRows - 1, 1);
  if (is_whole) return;
  attention.rules.shift_form = ShiftForm::kByDistance;
  for (Sequence& sequence : attention.sequences) sequence.lead = keys - 1;
}

void add_full_mask(Attention& attention, const Tensor& mask) {
  const int64_t batches = attention.batches();
  const int64_t heads = attention.query.size(1);
  const int64_t queries = attention.most_queries();
  const int64_t keys = attention.most_keys();
  const Sequence total = total_of(attention);
  const Dims shapes[] = {
      {queries, keys}, {1, 1, queries, keys}, {batches, 1, queries, keys}, {batches, heads, queries, keys}};
  if (std::ranges::find(shapes, mask.shape) == std::end(shapes)) {
    require(attention.is_packed && mask.shape == Dims{total.first_query, total.first_key}, mask, " must have shape ",
            shapes[0], ", ", shapes[1], ", ", shapes[2], " or ", shapes[3], ", got ", mask.shape);
    attention.rules.mask_is_packed = true;
  }
  attention.mask = mask.rank() == 2 ? mask.unsqueeze(0).unsqueeze(0) : mask;
}

void add_prefixes(Attention& attention, const MaybeInts& prefixes) {
  require(prefixes && std::ssize(*prefixes) == attention.batches(), "prefixOptional must have an entry for each of ",
          attention.batches(), " batches with sparseMode 6, got ", prefixes ? prefixes->size() : 0);
  const Sequence first = attention.sequences[0];
  attention.sequences.resize(prefixes->size(), first);
  for (int64_t batch = 0; batch < std::ssize(*prefixes); ++batch) {
    Sequence& sequence = attention.sequences[batch];
    const int64_t prefix = (*prefixes)[batch];
    const int64_t least = std::max<int64_t>(sequence.keys - sequence.queries, 0);
    require(prefix >= least && prefix <= sequence.keys, "prefixOptional must be in [", least, ", ", sequence.keys,
            "] for batch ", batch, ", got ", prefix);
    sequence.band.prefix = prefix;
    if (!attention.is_packed) sequence.first_score = batch * sequence.queries * sequence.keys;
  }
}

// A band must leave some query a key. In packed sequences it must leave each one a key.
void check_band(const Attention& attention, const Arguments& given) {
  for (const Sequence& sequence : attention.sequences) {
    if (sequence.queries == 0 || sequence.keys == 0) continue;
    const kernels::Band& band = sequence.band;
    const int64_t diagonal = band.ends_meet ? sequence.keys - sequence.queries : 0;
    const int64_t last = sequence.queries - 1;
    const bool reaches = diagonal + band.after + (attention.is_packed ? 0 : last) >= 0 &&
                         diagonal - band.before + (attention.is_packed ? last - 1 : 0) < sequence.keys;
    require(reaches && band.before + band.after >= 0, "sparseMode ", given.sparse_mode, " with preTokens ",
            given.pre_tokens, " and nextTokens ", given.next_tokens, " leaves queries without a key, among ",
            sequence.queries, " queries and ", sequence.keys, " keys");
  }
}

// Without a mask, sparseMode and the band count for nothing.
void add_mask(Attention& attention, const Arguments& given) {
  if (!given.atten_mask) return;
  const int64_t mode = given.sparse_mode;
  const bool is_known = attention.is_packed ? mode <= kBandThenCausal && mode != kPrefix : mode <= kCompressedPrefix;
  require(mode >= 0 && is_known, "sparseMode must be in [0, 6], or with inputLayout TND in [0, 8] and not 5, got ",
          mode);
  if (mode <= kAllMask || mode == kPrefix) {
    add_full_mask(attention, *given.atten_mask);
    attention.rules.blind_rows_average = given.inner_precise != 2;
  } else {
    add_triangle(attention, *given.atten_mask, mode);
  }
  constexpr SparseMode kOfMostSequences[] = {kDefaultMask, kAllMask,         kLeftUpCausal,    kRightDownCausal, kBand,
                                             kAllMask,     kRightDownCausal, kRightDownCausal, kLeftUpCausal};
  std::vector<Sequence>& sequences = attention.sequences;
  for (Sequence& sequence : sequences)
    sequence.band = band_of(kOfMostSequences[mode], given.pre_tokens, given.next_tokens);
  if (mode == kCompressedPrefix) return add_prefixes(attention, given.prefix);
  if (mode >= kCausalThenBand) {
    Sequence* cut = nullptr;  // The last or the first with queries, whose others are on another device.
    for (Sequence& sequence : sequences) {
      if (sequence.queries > 0 && (cut == nullptr || mode == kCausalThenBand)) cut = &sequence;
      if (mode == kBandThenCausal && &sequence != cut && attention.rules.shift_form >= ShiftForm::kSlopes)
        sequence.lead = 0;
    }
    if (cut == nullptr) return;
    require(given.pre_tokens >= cut->keys, "preTokens must be at least the ", cut->keys,
            " keys of the sequence that sparseMode ", mode, " cuts, got ", given.pre_tokens);
    require(mode == kBandThenCausal || given.next_tokens <= 0,
            "nextTokens must not be positive with sparseMode 7, got ", given.next_tokens);
    cut->band = band_of(kBand, given.pre_tokens, given.next_tokens);
  }
  check_band(attention, given);
}

// A chip that cannot draw its own bits has no dropout without a mask.
void add_dropout(Attention& attention, const Arguments& given) {
  require(given.keep_prob > 0 && given.keep_prob <= 1, "keepProb must be in (0, 1], got ", given.keep_prob);
  const bool draws = capabilities().attention.draws_dropout && given.keep_prob < 1;
  attention.rules.dropout = {given.drop_mask || draws,
                             given.keep_prob,
                             {static_cast<uint64_t>(given.seed), static_cast<uint64_t>(given.offset)}};
  if (!given.drop_mask) return;
  const int64_t bytes = ceil_div(total_of(attention).first_score * given.head_num, int64_t{8});
  require(given.drop_mask->numel() >= bytes, *given.drop_mask, " must have a bit for each score, so at least ", bytes,
          " elements, got shape ", given.drop_mask->shape);
  attention.drop_mask = given.drop_mask;
}

// As [batch, head, query, 8], for a row-major tensor.
Tensor statistic_view(const Attention& attention, const Tensor& statistic) {
  const Dims& shape = attention.query.shape;
  if (!attention.is_packed) return statistic;
  return statistic.reshape({1, shape[2], shape[1], kernels::kStatisticCopies}).transpose(1, 2);
}

void check_statistics(Attention& attention, const Arguments& given) {
  const Dims& shape = attention.query.shape;
  const std::string_view layout = given.softmax_layout.value_or("");
  require(layout.empty() || layout == "same_as_input", "the softmax layout must be empty or same_as_input, got ",
          layout);
  attention.packs_statistics = attention.is_packed && layout.empty();
  for (const Tensor* statistic : {&given.max, &given.sum}) {
    if (attention.is_packed && statistic->shape == Dims{shape[1], shape[2], kernels::kStatisticCopies}) continue;
    require_shape(*statistic, shape_in(attention.is_packed ? "TND" : "BNSD",
                                       {shape[0], shape[1], shape[2], kernels::kStatisticCopies}));
  }
}

// The rope's part follows each row's own.
Tensor joined(Plan& plan, const Tensor& own, const Tensor& rope) {
  Dims shape = own.shape;
  shape[3] += rope.size(3);
  const Tensor whole = plan.temporary(shape, own.dtype);
  copy(plan, whole.narrow(3, 0, own.size(3)), own);
  copy(plan, whole.narrow(3, own.size(3), rope.size(3)), rope);
  return whole;
}

void join_ropes(Plan& plan, Attention& attention, const Arguments& given) {
  require(given.query_rope.has_value() == given.key_rope.has_value(),
          "the ropes of query and key must be given together");
  if (!given.query_rope) return;
  const Tensor of_query = view_like(*given.query_rope, attention.query, given.input_layout);
  const Tensor of_key = view_like(*given.key_rope, attention.key, given.input_layout);
  require(of_key.size(3) == of_query.size(3), of_key, " must have the head size of ", of_query, ", ", of_query.size(3),
          ", got ", of_key.size(3));
  attention.query = joined(plan, attention.query, of_query);
  attention.key = joined(plan, attention.key, of_key);
}

Attention describe(Plan& plan, const Arguments& given) {
  Attention attention{.rules = {.scale = static_cast<float>(given.scale_value)}, .sink = given.sink};
  add_operands(attention, given);
  add_sequences(attention, given);
  check_statistics(attention, given);
  add_shift(plan, attention, given);
  add_mask(attention, given);
  add_dropout(attention, given);
  if (given.sink) require_shape(*given.sink, {given.head_num});
  join_ropes(plan, attention, given);
  require(attention.query.size(3) <= kMaxAttentionDepth, "query may have a head size of ", kMaxAttentionDepth,
          " at most, got ", attention.query.size(3));
  return attention;
}

// For the tokens that no sequence has.
void clear_after(Plan& plan, const Tensor& view, int64_t used) {
  if (used < view.size(2)) fill(plan, view.narrow(2, used, view.size(2) - used), 0);
}

void run_forward(Plan& plan, Attention attention, const Arguments& given) {
  const int64_t used = total_of(attention).first_query;
  const Tensor out = attention.out;
  produce_contiguous(plan, given.max, DType::kF32, [&](const Tensor& max) {
    produce_contiguous(plan, given.sum, DType::kF32, [&](const Tensor& sum) {
      attention.max = statistic_view(attention, max);
      attention.sum = statistic_view(attention, sum);
      if (used > 0) attend(plan, attention);
      for (const Tensor& view : {out, *attention.max, *attention.sum}) clear_after(plan, view, used);
    });
  });
}

void run_backward(Plan& plan, Attention attention, const Arguments& given) {
  const auto view_of = [&](const Tensor& gradient, const Tensor& model, int64_t heads) {
    require_same_dtype(gradient, model);
    require_shape(gradient, model.shape);
    return by_heads(gradient, given.input_layout, heads);
  };
  const int64_t key_heads = attention.key.size(1);
  const Tensor of_out = view_of(*given.dy, given.out, given.head_num);
  const Tensor of_query = view_of(*given.dq_out, given.query, given.head_num);
  const Tensor of_key = view_of(*given.dk_out, given.key, key_heads);
  const Tensor of_value = view_of(*given.dv_out, given.value, key_heads);
  if (given.dsink_out && given.sink) require_shape(*given.dsink_out, given.sink->shape);
  attention.max = statistic_view(attention, contiguous(plan, given.max));
  attention.sum = statistic_view(attention, contiguous(plan, given.sum));

  const auto whole = [&](const Tensor& own, const Tensor& model) {
    return given.query_rope ? plan.temporary(model.shape, model.dtype) : own;
  };
  const Tensor of_whole_query = whole(of_query, attention.query);
  const Tensor of_whole_key = whole(of_key, attention.key);
  const Sequence total = total_of(attention);
  const int64_t queries = total.first_key > 0 ? total.first_query : 0;
  const int64_t keys = queries > 0 ? total.first_key : 0;
  attention.out = attention.out.narrow(2, 0, queries);
  attention.key = attention.key.narrow(2, 0, keys);
  attention.value = attention.value.narrow(2, 0, keys);
  if (queries > 0) {
    differentiate(plan, attention,
                  {of_out.narrow(2, 0, queries), of_whole_query.narrow(2, 0, queries), of_whole_key.narrow(2, 0, keys),
                   of_value.narrow(2, 0, keys), given.dsink_out});
  }
  clear_after(plan, of_whole_query, queries);
  clear_after(plan, of_whole_key, keys);
  clear_after(plan, of_value, keys);
  if (given.dsink_out && (queries == 0 || !given.sink)) fill(plan, *given.dsink_out, 0);
  if (given.dpse_out) fill(plan, *given.dpse_out, 0);
  if (!given.query_rope) return;
  const auto split = [&](const Tensor& both, const Tensor& own, const MaybeTensor& of_rope, const Tensor& rope) {
    const int64_t depth = own.size(3);
    copy(plan, own, both.narrow(3, 0, depth));
    if (of_rope) copy(plan, view_of(*of_rope, rope, own.size(1)), both.narrow(3, depth, both.size(3) - depth));
  };
  split(of_whole_query, of_query, given.dq_rope_out, *given.query_rope);
  split(of_whole_key, of_key, given.dk_rope_out, *given.key_rope);
}

void clear_outputs(Plan& plan, const Arguments& given) {
  if (!given.dy) {
    for (const Tensor* output : {&given.out, &given.max, &given.sum}) fill(plan, *output, 0);
  }
  for (const MaybeTensor* output : {&given.dq_out, &given.dk_out, &given.dv_out, &given.dq_rope_out, &given.dk_rope_out,
                                    &given.dpse_out, &given.dsink_out}) {
    if (*output) fill(plan, **output, 0);
  }
}

}  // namespace

void FlashAttention(Plan& plan, const Arguments& given) {
  const std::string_view layout = given.input_layout;
  require(layout == "BSH" || layout == "SBH" || layout == "BSND" || layout == "BNSD" || layout == "TND",
          "inputLayout must be BSH, SBH, BSND, BNSD or TND, got ", layout);
  require(given.head_num > 0, "headNum must be positive, got ", given.head_num);
  require_same_dtype(given.key, given.query);
  if (given.query.empty() || given.key.empty() || given.value.empty()) return clear_outputs(plan, given);
  Attention attention = describe(plan, given);
  given.dy ? run_backward(plan, std::move(attention), given) : run_forward(plan, std::move(attention), given);
}

}  // namespace opapi::ops
