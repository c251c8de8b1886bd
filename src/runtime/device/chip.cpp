#include "runtime/device/chip.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <nlohmann/json.hpp>

#include "acl/acl_base.h"
#include "base/error.h"
#include "runtime/device/named_chip.h"

namespace opapi {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Core, has_separate_cube_cores, has_fixpipe, vector_only_cores,
                                   reserved_buffer_bytes, has_wide_copy_fields, scales_int32_to_half,
                                   sums_counts_in_order, has_vector_registers, estimates_reciprocals, borrowed_ub_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Cube, multiplies_fp32, hf32_mantissa_bits, keeps_l0a_in_nz,
                                   fills_whole_fractals, bias_table_unit_bytes, fixpipe_buffer_unit_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Memory, pads_allocations, has_hbm, registers_host_memory,
                                   has_extended_copies, has_pools, has_full_reductions, reduces_uint32)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Streams, most_streams, most_events, most_notifies,
                                   has_counting_notifies, shares_events, has_graph_extensions, aborts_tasks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Threads, per_warp, per_core, most_blocks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Promotion, ranks_scalars_by_kind, compares_scalars_in_half,
                                   clamps_in_promoted_dtype, ranks_0d_tensors_by_kind, rounds_operands_to_half)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Activation, silu_gradient_promotes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Attention, prompt_head_size_unit, prompt_block_size_unit,
                                   draws_dropout, rotary_pair_takes_any_shape, rotary_max_depth, rotary_last_mode,
                                   rotary_interleaves_any_broadcast)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Conv, has_wide_windows, limits_forward_kernel, takes_other_formats,
                                   gradients_keep_dtypes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Foreach, takes_wide_factors, limits_lists, norm_takes_any_order)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Formats, has_format_cast, casts_to_convolution_formats,
                                   names_c0_in_nz_format, packs_batches_of_floats)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Index, gather_takes_any_dim, nonzero_takes_long_dims,
                                   scatter_reduce_has_all_modes, bag_takes_index_matrix, bag_sizes_follow_offsets,
                                   bag_indexes_only_maxima, bag_ignores_unused_weights, scatter_takes_mixed_ranks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Loss, ctc_alpha_unit, ctc_limits_halves)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Math, has_cross_v2, cross_takes_integers, casts_any_product,
                                   casts_any_multiple, casts_any_quotient, divides_by_reciprocal, divides_mixed_floats,
                                   truncates_in_float, checks_exponents, gcd_takes_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Matmul, limits_permuted_products, has_narrow_int4_fractals,
                                   quant_takes_long_rows, quant_takes_long_int8_rows, quant_takes_empty_operands,
                                   quant_takes_bias_row, quant_needs_transposed_nz, quant_needs_whole_blocks,
                                   weight_quant_takes_batches, weight_quant_takes_column_tables,
                                   weight_quant_limits_sizes, takes_fp32_result_mode)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Pooling, max_takes_dilation, max_takes_channels_last, limits_divisor,
                                   limits_planes, adaptive_takes_empty_planes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Random, draws_in_threads, draws_narrow_fractions, rounds_mask_chance,
                                   limits_permutations)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Reduce, casts_any_norm, casts_deviation_and_mean)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Resample, takes_channels_last, limits_shrinking,
                                   bilinear_gradient_may_narrow)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Rowwise, min_row_bytes, batch_norm_takes_channels_last,
                                   batch_norm_saves_variance, group_norm_takes_float_statistics,
                                   rms_norm_takes_float_gamma, layer_norm_keeps_statistics_dims,
                                   group_norm_limits_channels, group_norm_silu_is_flexible)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities::Sort, takes_single_bfloat16, top_of_all_keeps_order)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Capabilities, core, cube, memory, streams, threads, promotion, activation, attention,
                                   conv, foreach, formats, index, loss, math, matmul, pooling, random, reduce, resample,
                                   rowwise, sort)

namespace {

constexpr std::string_view kProfiles =
#include "chips.json.inc"
    ;

Chip make_chip(Arch arch, const nlohmann::json& family, const std::string& name) {
  const nlohmann::json& part = family.at("parts").at(name);
  return {.name = name,
          .short_name = family.at("short_name"),
          .arch = arch,
          .npu_arch = family.at("npu_arch"),
          .cube_cores = part.at("cube_cores"),
          .vector_cores = part.at("vector_cores"),
          .aicpu_cores = part.at("aicpu_cores"),
          .ub_bytes = family.at("ub_bytes"),
          .l1_bytes = family.at("l1_bytes"),
          .l0a_bytes = family.at("l0a_bytes"),
          .l0b_bytes = family.at("l0b_bytes"),
          .l0c_bytes = family.at("l0c_bytes"),
          .bias_table_bytes = family.at("bias_table_bytes"),
          .fixpipe_buffer_bytes = family.at("fixpipe_buffer_bytes"),
          .l2_bytes = part.at("l2_mib").get<int64_t>() << 20,
          .memory_bytes = part.at("memory_mib").get<int64_t>() << 20,
          .system_workspace_bytes = family.at("system_workspace_bytes")};
}

// Every Chip is one of these.
struct Profile : Chip {
  std::string model;
  Capabilities capabilities;
};

// Each capability has a value for each Arch.
nlohmann::json column_of(nlohmann::json table, size_t index) {
  for (nlohmann::json& group : table) {
    for (nlohmann::json& values : group) values = values.at(index);
  }
  return table;
}

// A family or a part may list the capabilities in which it differs.
nlohmann::json with_differences(nlohmann::json column, const nlohmann::json& owner) {
  column.merge_patch(owner.value("differences", nlohmann::json::object()));
  return column;
}

// The first families are those of Arch, in its order. Each later one is "like" one of them, except in what it lists.
std::map<std::string, Profile> read_profiles() {
  const nlohmann::json file = nlohmann::json::parse(kProfiles);
  const nlohmann::json& families = file.at("families");
  std::map<std::string, Profile> chips;
  for (const nlohmann::json& listed : families) {
    const std::string model_name = listed.at(listed.contains("like") ? "like" : "short_name");
    size_t index = 0;
    while (families.at(index).at("short_name") != model_name) ++index;
    nlohmann::json family = families.at(index);
    family.update(listed);
    const nlohmann::json column = with_differences(column_of(file.at("capabilities"), index), family);
    const auto common = column.get<Capabilities>();
    for (const auto& [name, part] : family.at("parts").items()) {
      chips[name] = {make_chip(static_cast<Arch>(index), family, name), model_name,
                     part.contains("differences") ? with_differences(column, part).get<Capabilities>() : common};
    }
    for (const auto& alias : family.at("aliases").items()) chips[alias.key()] = chips.at(alias.value());
  }
  return chips;
}

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

}  // namespace

const Capabilities& capabilities_of(const Chip& part) { return static_cast<const Profile&>(part).capabilities; }

const std::string& model_of(const Chip& part) { return static_cast<const Profile&>(part).model; }

const Capabilities& capabilities() { return capabilities_of(chip()); }

const Chip& chip_named(std::string_view name) {
  static const auto& chips = *new auto(read_profiles());
  std::string accepted;
  for (const auto& [known, profile] : chips) {
    if (std::ranges::equal(name, known, same_letter)) return profile;
    accepted += concat(accepted.empty() ? "" : ", ", known);
  }
  fail(ACL_ERROR_INVALID_PARAM, "OPAPI_SOC names no known chip, got \"", name, "\"; it must be one of ", accepted);
}

}  // namespace opapi
