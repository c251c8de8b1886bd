// The checks of FusedInferAttentionScore and of its two forerunners, and their many ways to lay out the same views.
#include "op_host/attention/fused_infer.ops.h"
#include "op_host/attention/layouts.h"
#include "op_host/attention/quantisation.h"
#include "op_host/attention/tiling_status.h"
#include "op_host/common/elementwise/copy.h"
#include "runtime/device/capabilities.h"

namespace opapi::ops {
namespace {

using Arguments = FusedInferAttentionScoreArguments;
using kernels::Sequence;

struct KeyValue {
  Tensor key;
  Tensor value;
};

// Builds the views of one call, a group of arguments at a time.
class Inference {
 public:
  Inference(Plan& plan, const Arguments& given, bool is_prompt) : plan_(plan), given_(given) {
    add_query();
    decodes_ = !is_prompt && !a_.is_packed && !given.query_rope && a_.query.size(2) == 1;
    add_caches();
    add_ropes();
    check_head_sizes();
    add_outputs();
    a_.is_packed ? add_packed_sequences() : add_padded_sequences();
    add_paddings();
    add_shared_prefix();
    add_shift();
    add_mask();
    if (given.learnable_sink) require_shape(*given.learnable_sink, {given.num_heads});
    a_.sink = given.learnable_sink;
    add_dequantisation(plan, a_, given, layout_, keys_);
  }

  void launch() {
    const Tensor out = a_.out;
    if (scales_result(given_)) a_.out = plan_.temporary(out.shape, DType::kF32);
    caches_.size() > 1 ? attend_each_batch() : attend(plan_, a_);
    if (scales_result(given_)) scale_result(plan_, out, a_.out, given_);
  }

 private:
  bool is_paged() const { return given_.block_table.has_value(); }

  void add_query() {
    constexpr std::string_view kLayouts[] = {"BSH",       "BSND",      "BNSD",     "NSD",       "TND",
                                             "NTD",       "BNSD_BSND", "BSH_BNSD", "BSND_BNSD", "BSH_NBSD",
                                             "BSND_NBSD", "BNSD_NBSD", "TND_NTD",  "NTD_TND"};
    const std::string_view both = given_.input_layout;
    require(std::ranges::count(kLayouts, both) > 0,
            "inputLayout must be BSH, BSND, BNSD, NSD, TND or NTD, or a pair such as BNSD_BSND, got ", both);
    layout_ = both.substr(0, both.find('_'));
    out_layout_ = both.substr(both.find('_') + 1);
    const int64_t heads = given_.num_heads;
    require(heads > 0 && heads <= 256, "numHeads must be in [1, 256], got ", heads);
    require(given_.inner_precise >= 0 && given_.inner_precise <= 3, "innerPrecise must be in [0, 3], got ",
            given_.inner_precise);
    a_.is_packed = layout_.find('T') != std::string_view::npos;
    a_.query = by_heads(given_.query, layout_, heads);
    a_.rules.scale = static_cast<float>(given_.scale_value);
    require(a_.query.size(0) <= 65536, given_.query, " may have 65536 batches at most, got shape ", given_.query.shape);
    key_heads_ = given_.num_key_value_heads == 0 ? heads : given_.num_key_value_heads;
    const int64_t most = a_.is_packed || given_.query_rope ? 256 : 64;
    require(key_heads_ > 0 && heads % key_heads_ == 0 && heads / key_heads_ <= most,
            "numKeyValueHeads must divide numHeads, ", heads, ", at most ", most, " times, got ", key_heads_);
  }

  // A page is [token, head * depth] or [head, token, depth], or [head, depth / n, token, n] with n elements in 32
  // bytes.
  Tensor cache_view(const Tensor& cache) const {
    require(bits_of(cache.dtype) >= 8 || cache.is_contiguous(), cache, " must be contiguous if it is ", cache.dtype);
    if (!is_paged()) return by_heads(cache, layout_, key_heads_);
    if (cache.rank() < 5) {
      return by_heads(cache, cache.rank() == 3 || layout_.starts_with("BS") ? "BSH" : "BNSD", key_heads_);
    }
    require(cache.rank() == 5 && cache.size(1) == key_heads_ && size_of(cache.dtype) <= 2 &&
                cache.size(4) * size_of(cache.dtype) == 32,
            cache, " must have ", key_heads_,
            " heads and a last dim of 32 bytes if it is cut into fractals, got shape ", cache.shape);
    return cache.transpose(2, 3);
  }

  static void require_same_tokens(const Tensor& view, const Tensor& key) {
    require(view.size(0) == key.size(0) && view.size(2) == key.size(2), view, " must have the ", key.size(0), " by ",
            key.size(2), " tokens of ", key, ", got ", view.size(0), " by ", view.size(2));
  }

  KeyValue key_value_views(const Tensor& key, const Tensor& value) const {
    const Tensor& first = given_.key[0];
    require_same_dtype(key, first);
    require_same_dtype(value, first);
    const KeyValue views{cache_view(key), cache_view(value)};
    require(depth_of(views.key) == a_.query.size(3), key, " must have the head size of query, ", a_.query.size(3),
            ", got ", depth_of(views.key));
    require_same_tokens(views.value, views.key);
    const int64_t depth = depth_of(views.value);
    require(depth > 0 && depth <= a_.query.size(3) && (caches_.empty() || depth == depth_of(caches_[0].value)), value,
            " must have one head size, and at most that of query, ", a_.query.size(3), ", got ", depth);
    return views;
  }

  void add_caches() {
    const TensorList& keys = given_.key;
    const int64_t batches = a_.query.size(0);
    require(keys.size() == 1 || (std::ssize(keys) == batches && batches <= 256 && !is_paged()),
            "key must hold one tensor, or without a block table one for each of up to 256 batches, got ", keys.size(),
            " for ", batches, " batches");
    require(given_.value.size() == keys.size(), "value must hold as many tensors as key, ", keys.size(), ", got ",
            given_.value.size());
    for (size_t index = 0; index < keys.size(); ++index) {
      caches_.push_back(key_value_views(keys[index], given_.value[index]));
      require(is_paged() || caches_.back().key.size(0) * std::ssize(keys) == batches, keys[index], " must have ",
              batches / std::ssize(keys), " batches, got shape ", keys[index].shape);
    }
    a_.key = caches_[0].key;
    a_.value = caches_[0].value;
    limit_scores(a_.query, a_.key.size(2));
  }

  void add_ropes() {
    require(given_.query_rope.has_value() == given_.key_rope.has_value(),
            "queryRopeOptional and keyRopeOptional must be given together");
    if (!given_.query_rope) return;
    require(caches_.size() == 1 && !given_.key_shared_prefix, "a rope cannot be used with a list of keys or a prefix");
    if (given_.query.dtype != DType::kI8) require_same_dtype(*given_.query_rope, given_.query);
    require_same_dtype(*given_.key_rope, *given_.query_rope);
    a_.query_rope = by_heads(*given_.query_rope, layout_, given_.num_heads);
    a_.key_rope = cache_view(*given_.key_rope);
    require_same_tokens(*a_.query_rope, a_.query);
    require_same_tokens(*a_.key_rope, a_.key);
    for (const Tensor* rope : {&*a_.query_rope, &*a_.key_rope}) {
      require(depth_of(*rope) == 64, *rope, " must have a head size of 64, got ", depth_of(*rope));
    }
    require(a_.query.size(3) == 128 || a_.query.size(3) == 512,
            "query must have a head size of 128 or 512 with a rope, got ", a_.query.size(3));
  }

  void check_head_sizes() const {
    const int64_t depth = a_.query.size(3);
    require(depth <= 512, "query may have a head size of 512 at most, got ", depth);
    const int64_t prompt_unit = decodes_ ? 1 : capabilities().attention.prompt_head_size_unit;
    const bool has_bytes = a_.key.dtype == DType::kI8 || given_.attention_out.dtype == DType::kI8;
    const bool has_nibbles = a_.key.dtype == DType::kI4 || a_.key.dtype == DType::kI32;
    const int64_t unit = has_nibbles ? 64 : has_bytes && prompt_unit > 1 ? 32 : prompt_unit;
    for (const int64_t size : {depth, depth_of(a_.value)}) {
      require(size % unit == 0, "query and value need head sizes that are a multiple of ", unit, " with ",
              a_.query.size(2), " tokens and keys of ", a_.key.dtype, ", got ", size);
    }
    require(!decodes_ || given_.query.dtype != DType::kI8, "query needs several tokens, or a rope, if it is DT_INT8");
  }

  void add_outputs() {
    Dims shape = a_.query.shape;
    shape[3] = depth_of(a_.value);
    require_shape(given_.attention_out, shape_in(out_layout_, shape));
    a_.out = by_heads(given_.attention_out, out_layout_, given_.num_heads);
    if (!given_.softmax_lse_flag) return;
    const std::string_view layout = a_.is_packed ? "TND" : "BNSD";
    shape[3] = 1;
    // Without the flag, callers pass a placeholder of any dtype.
    require(given_.softmax_lse->dtype == DType::kF32, "softmaxLse must have the dtype DT_FLOAT, got ",
            given_.softmax_lse->dtype);
    require_shape(*given_.softmax_lse, shape_in(layout, shape));
    a_.lse = by_heads(*given_.softmax_lse, layout, given_.num_heads);
  }

  static int64_t length_of_batch(const MaybeInts& lengths, const char* name, int64_t batch, int64_t batches,
                                 int64_t limit) {
    if (!lengths) return limit;
    require(lengths->size() == 1 || std::ssize(*lengths) >= batches, name, " must have one length, or at least ",
            batches, ", got ", lengths->size());
    const int64_t length = (*lengths)[lengths->size() == 1 ? 0 : batch];
    require(length >= 0 && length <= limit, name, " must hold lengths in [0, ", limit, "], got ", length, " for batch ",
            batch);
    return length;
  }

  // Returns the keys that a batch has room for.
  int64_t add_block_table(int64_t batches) {
    const Tensor& table = *given_.block_table;
    const int64_t size = given_.block_size;
    const bool is_plain = !a_.is_packed && !a_.query_rope;
    const int64_t fractal = a_.key.dtype == DType::kI8 ? 32 : 16;
    const int64_t unit = std::max(is_plain && !decodes_ ? capabilities().attention.prompt_block_size_unit : 1, fractal);
    const int64_t most = is_plain ? 512 : 1024;
    require(size > 0 && size <= most && size % unit == 0, "blockSize must be a multiple of ", unit, " in [", unit, ", ",
            most, "], got ", size);
    require(a_.key.size(2) == size, a_.key, " must have blockSize, ", size, ", tokens in each block, got ",
            a_.key.size(2));
    require(table.rank() == 2 && (table.size(0) == batches || (a_.is_packed && table.size(0) > batches)), table,
            " must have a row for each of ", batches, " batches, got shape ", table.shape);
    require(given_.actual_seq_lengths_kv.has_value(), "actualSeqLengthsKvOptional is needed with a block table");
    a_.block_table = table;
    return table.size(1) * size;
  }

  int64_t keys_of_batch(int64_t batch, int64_t batches, int64_t room) const {
    return length_of_batch(given_.actual_seq_lengths_kv, "actualSeqLengthsKvOptional", batch, batches, room);
  }

  void add_padded_sequences() {
    const int64_t batches = a_.query.size(0);
    const int64_t queries = a_.query.size(2);
    const int64_t paged_room = is_paged() ? add_block_table(batches) : 0;
    int64_t blocks = 0;
    for (int64_t batch = 0; batch < batches; ++batch) {
      const int64_t room = is_paged() ? paged_room : caches_[batch % caches_.size()].key.size(2);
      const int64_t keys = keys_of_batch(batch, batches, room);
      const int64_t own =
          queries > 1 ? length_of_batch(given_.actual_seq_lengths, "actualSeqLengthsOptional", batch, batches, queries)
                      : 1;
      a_.sequences.push_back({own, keys});
      keys_ = std::max(keys_, is_paged() ? round_up(keys, given_.block_size) : room);
      if (is_paged()) blocks += ceil_div(keys, given_.block_size);
    }
    require(blocks <= a_.key.size(0), a_.key, " must have the ", blocks, " blocks that the batches need together, got ",
            a_.key.size(0));
  }

  static std::vector<int64_t> packed_lengths(const MaybeInts& ends, const char* name, const Tensor& view) {
    require(ends.has_value(), name, " is needed with packed sequences");
    require(ends->back() == view.size(2), name, " must end with the ", view.size(2), " tokens of ", view, ", got ",
            ends->back());
    return lengths_from_ends(*ends, name);
  }

  // The keys' lengths are running totals too, unless they are paged.
  void add_packed_sequences() {
    const std::vector<int64_t> queries =
        packed_lengths(given_.actual_seq_lengths, "actualSeqLengthsOptional", a_.query);
    const int64_t batches = std::ssize(queries);
    std::vector<int64_t> keys;
    if (is_paged()) {
      const int64_t room = add_block_table(batches);
      for (int64_t batch = 0; batch < batches; ++batch) keys.push_back(keys_of_batch(batch, batches, room));
    } else {
      keys = packed_lengths(given_.actual_seq_lengths_kv, "actualSeqLengthsKvOptional", a_.key);
      require(keys.size() == queries.size(), "actualSeqLengthsKvOptional must have the ", batches,
              " entries of actualSeqLengthsOptional, got ", keys.size());
    }
    a_.sequences = pack_sequences(queries, keys);
    keys_ = a_.most_keys();
  }

  bool has_plain_cache() const { return !is_paged() && !a_.is_packed && caches_.size() == 1; }

  void add_paddings() {
    const auto padding_size = [](const MaybeTensor& padding, bool applies) -> MaybeTensor {
      if (!applies || !padding) return std::nullopt;
      require(padding->numel() == 1, *padding, " must have one element, got shape ", padding->shape);
      return padding->reshape({1});
    };
    a_.query_padding = padding_size(given_.query_padding_size, given_.actual_seq_lengths && a_.query.size(2) > 1);
    a_.key_padding =
        padding_size(given_.kv_padding_size, given_.actual_seq_lengths_kv && (has_plain_cache() || !decodes_));
    require(!is_padded() || has_plain_cache(),
            "queryPaddingSizeOptional and kvPaddingSizeOptional cannot be used with a block table, a list of keys or "
            "packed sequences");
  }

  bool is_padded() const { return a_.query_padding || a_.key_padding; }

  void add_shared_prefix() {
    const MaybeTensor& key = given_.key_shared_prefix;
    require(key.has_value() == given_.value_shared_prefix.has_value(),
            "keySharedPrefixOptional and valueSharedPrefixOptional must be given together");
    if (!key) return;
    require(has_plain_cache() && !is_padded(), *key,
            " cannot be used with a block table, a list of keys, packed sequences or padding");
    const KeyValue prefix = key_value_views(*key, *given_.value_shared_prefix);
    const MaybeInts& length = given_.actual_shared_prefix_len;
    require(prefix.key.size(0) == 1, *key, " must have one batch, got shape ", key->shape);
    require(!length || length->size() == 1, "actualSharedPrefixLenOptional must have one length, got ",
            length ? length->size() : 0);
    const int64_t tokens = length_of_batch(length, "actualSharedPrefixLenOptional", 0, 1, prefix.key.size(2));
    a_.key_prefix = prefix.key.narrow(2, 0, tokens);
    a_.value_prefix = prefix.value.narrow(2, 0, tokens);
    keys_ += tokens;
  }

  // `view` is [batch, head, query, key].
  Tensor per_score(const Tensor& given, const Tensor& view, int64_t heads) const {
    const int64_t queries = a_.is_packed ? a_.most_queries() : a_.query.size(2);
    require((view.size(0) == 1 || view.size(0) == a_.batches()) && view.size(1) == heads && view.size(2) >= queries &&
                view.size(3) >= keys_,
            given, " must cover 1 or ", a_.batches(), " batches, ", heads, " heads, ", queries, " queries and ", keys_,
            " keys, got shape ", given.shape);
    return view;
  }

  void add_shift() {
    const int64_t type = given_.pse_type;
    require(type == 0 || type == 2 || type == 3, "pseType must be 0, 2 or 3, got ", type);
    if (!given_.pse_shift) return;
    const Tensor& shift = *given_.pse_shift;
    if (type != 0) return add_slopes(a_, shift, type, given_.q_start_idx, given_.kv_start_idx);
    const DType dtype = given_.query.dtype == DType::kI8 ? DType::kF16 : given_.query.dtype;
    require(shift.dtype == dtype, shift, " must be ", dtype, ", got ", shift.dtype);
    require(!a_.is_packed, shift, " cannot be used with packed sequences");
    require_rank(shift, 4, 4);
    a_.shift = per_score(shift, shift, given_.num_heads);
  }

  void add_mask() {
    const int64_t mode = decodes_ ? kAllMask : given_.sparse_mode;
    const MaybeTensor& mask = given_.atten_mask;
    require(mode >= kDefaultMask && mode <= kBand, "sparseMode must be in [0, 4], got ", mode);
    require(mask || decodes_ || mode == kDefaultMask, "attenMaskOptional is needed with sparseMode ", mode);
    if (!mask) return;
    if (mode > kAllMask) {
      add_triangle(a_, *mask, mode);
    } else {
      require_rank(*mask, 2, 4);
      const Tensor batched = mask->rank() == 2 ? mask->unsqueeze(decodes_ ? 1 : 0) : *mask;
      a_.mask = per_score(*mask, batched.rank() == 3 ? batched.unsqueeze(1) : batched, 1);
      a_.rules.blind_rows_average = given_.inner_precise < 2;
    }
    if (mode == kDefaultMask && is_padded()) return;
    for (Sequence& sequence : a_.sequences) sequence.band = band_of(mode, given_.pre_tokens, given_.next_tokens);
  }

  // For a list with a tensor of keys for each batch.
  void attend_each_batch() const {
    for (int64_t batch = 0; batch < std::ssize(caches_); ++batch) {
      const auto cut = [&](Tensor& tensor) { tensor = tensor.size(0) > 1 ? tensor.narrow(0, batch, 1) : tensor; };
      Attention one = a_;
      one.key = caches_[batch].key;
      one.value = caches_[batch].value;
      one.sequences = {a_.sequences[batch]};
      std::vector<MaybeTensor*> others{&one.lse, &one.shift, &one.mask};
      for (std::optional<Dequantisation>* factors : {&one.key_factors, &one.value_factors}) {
        if (!*factors) continue;
        cut((*factors)->scale);
        others.push_back(&(*factors)->offset);
      }
      cut(one.query);
      cut(one.out);
      for (MaybeTensor* tensor : others) {
        if (*tensor) cut(**tensor);
      }
      attend(plan_, std::move(one));
    }
  }

  Plan& plan_;
  const Arguments& given_;
  Attention a_;
  std::string_view layout_;
  std::string_view out_layout_;
  std::vector<KeyValue> caches_;
  int64_t key_heads_ = 0;
  int64_t keys_ = 0;      // What a mask or a shift must cover.
  bool decodes_ = false;  // One query, for which the sparse modes do not count.
};

void infer(Plan& plan, const Arguments& given, bool is_prompt) {
  if (given.query.empty()) return;
  check(given.softmax_lse || !given.softmax_lse_flag, ACLNN_ERR_PARAM_NULLPTR,
        "softmaxLse must not be null if softmaxLseFlag is set");
  as_tiling([&] { Inference(plan, given, is_prompt).launch(); });
}

}  // namespace

void FusedInferAttentionScore(Plan& plan, const Arguments& given) { infer(plan, given, false); }

void PromptFlashAttention(Plan& plan, const PromptFlashAttentionArguments& given) {
  infer(plan,
        {.query = given.query,
         .key = {given.key},
         .value = {given.value},
         .pse_shift = given.pse_shift,
         .atten_mask = given.atten_mask,
         .actual_seq_lengths = given.actual_seq_lengths,
         .actual_seq_lengths_kv = given.actual_seq_lengths_kv,
         .deq_scale1 = given.deq_scale1,
         .quant_scale1 = given.quant_scale1,
         .deq_scale2 = given.deq_scale2,
         .quant_scale2 = given.quant_scale2,
         .quant_offset2 = given.quant_offset2,
         .num_heads = given.num_heads,
         .scale_value = given.scale_value,
         .pre_tokens = given.pre_tokens,
         .next_tokens = given.next_tokens,
         .input_layout = given.input_layout,
         .num_key_value_heads = given.num_key_value_heads,
         .sparse_mode = given.sparse_mode,
         .inner_precise = given.inner_precise,
         .attention_out = given.attention_out},
        true);
}

void IncreFlashAttention(Plan& plan, const IncreFlashAttentionArguments& given) {
  const std::string_view layout = given.input_layout;
  as_tiling([&] {
    require(layout == "BSH" || layout == "BSND" || layout == "BNSD", "inputLayout must be BSH, BSND or BNSD, got ",
            layout);
    require_rank(given.query, static_cast<int>(layout.size()), static_cast<int>(layout.size()));
    require(given.query.empty() || given.query.size(static_cast<int>(layout.find('S'))) == 1,
            "query must have one token, got shape ", given.query.shape);
  });
  infer(plan,
        {.query = given.query,
         .key = given.key,
         .value = given.value,
         .pse_shift = given.pse_shift,
         .atten_mask = given.atten_mask,
         .actual_seq_lengths_kv = given.actual_seq_lengths,
         .deq_scale1 = given.dequant_scale1,
         .quant_scale1 = given.quant_scale1,
         .deq_scale2 = given.dequant_scale2,
         .quant_scale2 = given.quant_scale2,
         .quant_offset2 = given.quant_offset2,
         .antiquant_scale = given.antiquant_scale,
         .antiquant_offset = given.antiquant_offset,
         .block_table = given.blocktable,
         .kv_padding_size = given.kv_padding_size,
         .num_heads = given.num_heads,
         .scale_value = given.scale_value,
         .input_layout = layout,
         .num_key_value_heads = given.num_key_value_heads,
         .inner_precise = given.inner_precise,
         .block_size = given.block_size,
         .attention_out = given.attention_out},
        false);
}

}  // namespace opapi::ops
