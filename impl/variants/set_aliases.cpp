#include "impl/variants/set_aliases.hpp"

#include <string_view>

namespace opconform::impl::variants {
namespace {

constexpr std::string_view kSecond =
    " "
    "adjacency_cached_by_receivers balanced_graph_not_transposed batch_axis_not_counted "
    "bias_rides_on_messages byte_lanes_drained_late bytes_joined_bitwise "
    "chain_factor_in_storage_type cube_shares_one_flag edge_key_in_32_bits "
    "empty_clusters_closed_up fixed_point_atomics found_flag_survives hub_chunks_averaged "
    "integer_total_wraps low_words_compared_signed matrix_path_flushes_operands "
    "members_in_one_word negative_high_stepped_up negative_nan_kept offset_cached_by_width "
    "one_radix_pass padding_of_128_features previous_row_reused remainder_by_reciprocal "
    "results_in_memory_order ring_of_16_seeds running_mean_meets_infinity seed_halves_folded "
    "single_output_tree spare_lanes_times_zero stops_at_infinity stream_is_node_plus_run "
    "summed_on_the_matrix_unit threads_seeded_in_a_row two_reduced_loops unaligned_head_skipped "
    "unrolled_term_mistyped upper_triangle_alone weights_cached_by_a_sample "
    "weights_kept_between_edges ";

constexpr std::string_view kThird =
    " "
    "bias_stays_bound block_floating_point block_of_nans_stays_nan bounds_cast_to_integer_x "
    "broadcast_layout_inherited cancelling_rows_skipped column_kernel_ignores_float64 "
    "compared_by_subtraction corner_tile_not_transposed cubic_from_a_table degree_between_bins "
    "dtype_left_out_of_the_key edges_trimmed_before_nodes epilogue_reads_other_buffer "
    "exponent_decremented floor_by_sign_bit floors_under_toward_zero flushes_the_first_binade "
    "gap_between_two_draws gathered_by_one_hot_product grad_out_buffer_reused "
    "horizontal_add_lane_order integer_atomic_on_floats last_seed_wraps_to_zero_state "
    "last_tile_group_not_clamped loss_scale_overflows low_half_of_a_congruential_word "
    "membership_stamp_in_a_byte nan_detected_by_a_sum norm_is_tested odd_parts_bisected_evenly "
    "one_broadcast_factor order_judged_by_its_ends paired_atomics_misaligned "
    "partials_overlap_next_row pool_threads_read_subnormals_as_zero position_packed_into_the_key "
    "product_is_tested random_node_recomputed regular_graph_guessed rejected_sample_repeats "
    "run_guessed_from_its_ends segments_from_a_running_sum shuffle_crosses_half_warps "
    "sign_bits_used_twice slots_without_tags spare_words_survive_seeding specialised_by_row_width "
    "split_into_unscaled_halves staged_for_three_dimensions step_in_storage_type "
    "stops_at_an_empty_group stored_before_chain_factor tent_peak_is_flat "
    "third_by_multiply_and_shift unit_axis_squeezed widened_with_zeros "
    "word_of_columns_exits_early zero_byte_test_incomplete ";

}  // namespace

const char* set_alias_of(const std::string& variant_name) {
  const std::string word = ' ' + variant_name.substr(variant_name.find('.') + 1) + ' ';
  if (kSecond.find(word) != std::string_view::npos) return "second";
  return kThird.find(word) != std::string_view::npos ? "third" : "core";
}

}  // namespace opconform::impl::variants
