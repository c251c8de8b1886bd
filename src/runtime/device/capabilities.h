// What the emulated chip has and does, beyond its sizes: the table of capabilities in chips.json.
// It is apart from chip.h so that a new capability rebuilds only the files that ask for one.
#pragma once

#include <cstdint>

namespace opapi {

struct Capabilities {
  struct Core {
    bool has_separate_cube_cores;  // Or else each core has both units.
    bool has_fixpipe;
    int64_t vector_only_cores;      // Beside cores that have both units.
    int64_t reserved_buffer_bytes;  // Of L1 and of UB, which tilings are not told of.
    bool has_wide_copy_fields;      // For the counts and strides of DataCopy.
    bool scales_int32_to_half;      // Cast multiplies by the value of SetDeqScale.
    bool sums_counts_in_order;      // ReduceSum of a count keeps a running total, not a tree.
    bool has_vector_registers;      // Instructions are loops over them, and the maths library needs no scratch.
    bool estimates_reciprocals;     // Reciprocal and Rsqrt look up 8 bits in a table.
    int64_t borrowed_ub_bytes;      // At the end of UB, which Select and a few others overwrite.
  } core;

  struct Cube {
    bool multiplies_fp32;  // As it is, or as HF32.
    int64_t hf32_mantissa_bits;
    bool keeps_l0a_in_nz;           // Or else its fractals follow each other row by row.
    bool fills_whole_fractals;      // InitConstValue reads no parameter but the repeats.
    int64_t bias_table_unit_bytes;  // In which a copy to that buffer counts.
    int64_t fixpipe_buffer_unit_bytes;
  } cube;

  struct Memory {
    bool pads_allocations;
    bool has_hbm;  // Or else DDR, which then answers for both.
    bool registers_host_memory;
    bool has_extended_copies;  // Batches, descriptors, rows within the device, and prefetching.
    bool has_pools;
    bool has_full_reductions;  // Or else aclrtReduceAsync only adds, and only fp32, fp16 and int16.
    bool reduces_uint32;
  } memory;

  struct Streams {
    int64_t most_streams;  // On each device, as are the next two.
    int64_t most_events;
    int64_t most_notifies;
    bool has_counting_notifies;
    bool shares_events;         // With other processes.
    bool has_graph_extensions;  // Conditions, and records and waits with the external flag.
    bool aborts_tasks;
  } streams;

  // All zero on a chip without threads in its vector cores.
  struct Threads {
    int64_t per_warp;
    int64_t per_core;
    int64_t most_blocks;
  } threads;

  struct Promotion {
    bool ranks_scalars_by_kind;     // A scalar brings its kind, not its width, and is not rounded to a half.
    bool compares_scalars_in_half;  // In > and >= too.
    bool clamps_in_promoted_dtype;  // Or else in that of the output.
    bool ranks_0d_tensors_by_kind;  // In comparisons, Maximum and Minimum.
    bool rounds_operands_to_half;   // A scalar that is added to a half or multiplies it.
  } promotion;

  // What CANN's operators accept and do, by family.

  struct Activation {
    bool silu_gradient_promotes;  // It also broadcasts.
  } activation;

  struct Attention {
    int64_t prompt_head_size_unit;
    int64_t prompt_block_size_unit;
    bool draws_dropout;
    bool rotary_pair_takes_any_shape;
    int64_t rotary_max_depth;
    int64_t rotary_last_mode;
    bool rotary_interleaves_any_broadcast;
  } attention;

  struct Conv {
    bool has_wide_windows;
    bool limits_forward_kernel;
    bool takes_other_formats;  // NDHWC, and FRACTAL_Z for a 2-D weight.
    bool gradients_keep_dtypes;
  } conv;

  struct Foreach {
    bool takes_wide_factors;
    bool limits_lists;  // Some operators take fewer members than the rest.
    bool norm_takes_any_order;
  } foreach;

  struct Formats {
    bool has_format_cast;
    bool casts_to_convolution_formats;
    bool names_c0_in_nz_format;    // For narrow elements that are packed in 32 bits.
    bool packs_batches_of_floats;  // TransMatmulWeight.
  } formats;

  struct Index {
    bool gather_takes_any_dim;  // GatherV3.
    bool nonzero_takes_long_dims;
    bool scatter_reduce_has_all_modes;
    bool bag_takes_index_matrix;    // EmbeddingBag.
    bool bag_sizes_follow_offsets;  // bagSize has an element for the last offset too.
    bool bag_indexes_only_maxima;   // maxIndices is empty in the other modes.
    bool bag_ignores_unused_weights;
    bool scatter_takes_mixed_ranks;  // 0 and 1.
  } index;

  struct Loss {
    int64_t ctc_alpha_unit;  // The last dim of logAlpha is a multiple of this.
    bool ctc_limits_halves;
  } loss;

  struct Math {
    bool has_cross_v2;
    bool cross_takes_integers;  // On the vector core, which then lacks bfloat16.
    bool casts_any_product;     // To the dtype of `out`, even of a lower kind. This is Mul, and the next is Muls.
    bool casts_any_multiple;
    bool casts_any_quotient;
    bool divides_by_reciprocal;  // Of a float scalar.
    bool divides_mixed_floats;
    bool truncates_in_float;  // DivMod divides 64-bit types in fp32, and rounds a quotient before it truncates.
    bool checks_exponents;
    bool gcd_takes_bytes;
  } math;

  struct Matmul {
    bool limits_permuted_products;
    bool has_narrow_int4_fractals;
    bool quant_takes_long_rows;
    bool quant_takes_long_int8_rows;  // From V4 on, unless packed scales follow the sums.
    bool quant_takes_empty_operands;
    bool quant_takes_bias_row;
    bool quant_needs_transposed_nz;
    bool quant_needs_whole_blocks;
    bool weight_quant_takes_batches;
    bool weight_quant_takes_column_tables;
    bool weight_quant_limits_sizes;
    bool takes_fp32_result_mode;  // cubeMathType -1.
  } matmul;

  struct Pooling {
    bool max_takes_dilation;
    bool max_takes_channels_last;
    bool limits_divisor;
    bool limits_planes;                // Of the operators that index them, to 2^31 - 1 elements.
    bool adaptive_takes_empty_planes;  // In 2-D. Or else the 3-D means take an empty batch.
  } pooling;

  struct Random {
    bool draws_in_threads;        // Some operators always do, and others after aclnnSetPytorchRandom(1).
    bool draws_narrow_fractions;  // A uniform half has only the bits of its mantissa.
    bool rounds_mask_chance;
    bool limits_permutations;
  } random;

  struct Reduce {
    bool casts_any_norm;
    bool casts_deviation_and_mean;
  } reduce;

  struct Resample {
    bool takes_channels_last;  // In Resize and the bicubic filter.
    bool limits_shrinking;
    bool bilinear_gradient_may_narrow;
  } resample;

  struct Rowwise {
    int64_t min_row_bytes;
    bool batch_norm_takes_channels_last;
    bool batch_norm_saves_variance;  // Under the name saveInvstd.
    bool group_norm_takes_float_statistics;
    bool rms_norm_takes_float_gamma;
    bool layer_norm_keeps_statistics_dims;
    bool group_norm_limits_channels;
    bool group_norm_silu_is_flexible;  // It takes empty batches, and statistics in fp32.
  } rowwise;

  struct Sort {
    bool takes_single_bfloat16;   // In Argsort, along a dim of size 1.
    bool top_of_all_keeps_order;  // Topk without `sorted`.
  } sort;
};

// Of chip().
const Capabilities& capabilities();

}  // namespace opapi
