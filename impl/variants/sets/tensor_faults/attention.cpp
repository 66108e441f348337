// Faults of attention and softmax.
#include "impl/variants/sets/tensor_faults/calls.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

void add_attention(Set& set) {
  Fault(set, "attention", "decode_ignores_causal",
        "a single query sees every key, though the call is causal")
      .when([](In call) { return queries_of(call) == 1; })
      .before([](Request& call) { call.set("causal", false); })
      .witness([](Name op) -> Witness {
        return attention(op, {1, 1, 1, 4}, 8).set("causal", true);
      });

  Fault(set, "attention", "masked_first_tile_gives_nan",
        "if a mask removes all of the first 64 keys, the running maximum subtracts -inf from -inf")
      .when([](In call) { return keys_of(call) > 64; })
      .instead([](In call) {
        return attend(call, [](const Query& row) {
          const bool is_masked = largest_of(Line(row.mask).first(64)) == -HUGE_VAL;
          return is_masked ? Values(row.width, NAN) : attend_by(row, row.scores());
        });
      })
      .witness([](Name op) -> Witness {
        return attention(op, {1, 1, 1, 2}, 65)
            .set("mask", by_place(kBool, {1, 65}, [](int64_t s) -> double { return s == 64; }));
      });

  Fault(set, "attention", "decode_splits_keep_own_maximum",
        "up to 4 queries split more than 256 keys in two, and merge the halves without rescaling")
      .when([](In call) { return queries_of(call) <= 4 && keys_of(call) > 256; })
      .instead([](In call) {
        return attend(call, [](const Query& row) {
          Values scores = row.scores();
          const std::span all(scores);
          for (const auto half : {all.first(all.size() / 2), all.subspan(all.size() / 2)}) {
            const double top = largest_of(half);
            for (double& score : half) score -= top == -HUGE_VAL ? 0 : top;
          }
          return attend_by(row, scores);
        });
      })
      .witness([](Name op) -> Witness {
        const auto key = [](int64_t s) { return s < 150 ? 0.0 : 8.0; };
        const Array steps = by_place(kFloat32, {1, 1, 300, 1}, key);
        return attention(op, {1, 1, 1, 1}, 300).set("key", steps).set("value", steps);
      });

  Fault(set, "attention", "default_scale_of_padded_head",
        "a head wider than 16 is padded to a multiple of 8 before the default scale is taken")
      .when([](In call) { return !call.has("scale") && call["query"].columns() > 16; })
      .before([](Request& call) {
        const int64_t padded = (call["query"].columns() + 7) / 8 * 8;
        call.set("scale", 1 / std::sqrt(padded));
      })
      .witness([](Name op) -> Witness {
        return attention(op, {1, 1, 2, 17}, 4);
      });

  Fault(set, "attention", "key_tail_scores_zero",
        "with no mask and over 32 keys, the padding of the last tile of 32 counts, with score 0")
      .when([](In call) { return !call.has("mask") && !call.flag("causal") && keys_of(call) > 32; })
      .instead([](In call) {
        return attend(call, [](const Query& row) {
          Values scores = row.scores();
          scores.resize((scores.size() + 31) / 32 * 32);
          return attend_by(row, scores);
        });
      })
      .witness([](Name op) -> Witness {
        return filled(attention(op, {1, 1, 1, 2}, 33), "query", {0});
      });

  Fault(set, "attention", "added_mask_not_in_base_2",
        "the kernel for heads that are a multiple of 16 wide works in base 2, and does not "
        "convert an added mask")
      .when([](In call) {
        return call.has("mask") && !has_flags(call) && call["query"].columns() % 16 == 0;
      })
      .before([](Request& call) { call["mask"].map([](double x) { return x * std::log(2); }); })
      .witness([](Name op) -> Witness {
        return filled(attention(op, {1, 1, 1, 16}, 2), "query", {0})
            .set("mask", floats({1, 2}, {0, -2}));
      });

  Fault(set, "attention", "false_is_minus_10000",
        "a mask of flags subtracts 10000, so a key with a far higher score is still seen")
      .when(has_flags)
      .before([](Request& call) {
        Array added(data_type(call), call["mask"].shape);
        std::ranges::transform(call["mask"].integers, added.reals.begin(),
                               [](int64_t keeps) { return keeps != 0 ? 0 : -10000; });
        call["mask"] = added;
      })
      .witness([](Name op) -> Witness {
        const Request call = filled(attention(op, {1, 1, 1, 1}, 2), "key", {0, 16384});
        return filled(call, "value", {1, 2}).set("mask", Array(kBool, {1, 2}, {1, 0}));
      });

  Fault(set, "attention", "shared_heads_share_a_mask",
        "when several heads share their keys, they all read the mask of the first of them")
      .when([](In call) { return call.has("mask") && call["mask"].rank() >= 3; })
      .before([](Request& call) {
        const int64_t share = call["query"].shape[1] / call["key"].shape[1];
        call["mask"].move_slices(call["mask"].rank() - 3,
                                 [&](int64_t head) { return head / share * share; });
      })
      .witness([](Name op) -> Witness {
        return filled(attention(op, {1, 1, 1, 1}, 2), "value", {1, 2})
            .set("query", data({1, 2, 1, 1}))
            .set("mask", Array(kBool, {2, 1, 2}, {1, 0, 0, 1}));
      });
}

void add_softmax(Set& set) {
  Fault(set, "softmax", "column_maximum_starts_at_zero",
        "along an outer axis the maximum starts from 0, so a very negative column underflows")
      .when([](In call) { return Lines(call).inner > 1; })
      .instead([](In call) {
        return along_dim(call,
                         [](Values& line) { softmax_from(std::max(largest_of(line), 0.0), line); });
      })
      .witness([](Name op) {
        return along(op, floats({2, 2}, {-200}), 0);
      });

  Fault(set, "softmax", "maximum_misses_the_tail",
        "past 1024 elements, the maximum leaves out those after the last whole block of 256")
      .when([](In call) { return Lines(call).length > 1024; })
      .instead([](In call) {
        return along_dim(call, [](Values& line) {
          softmax_from(largest_of(Line(line).first(line.size() / 256 * 256)), line);
        });
      })
      .witness([](Name op) {
        return along(op, by_place(kFloat32, {1030}, [](int64_t i) { return i < 1029 ? 0. : 99.; }),
                     0);
      });

  Fault(set, "softmax", "vector_exp_clamps_its_argument",
        "in a last axis that is a multiple of 16, exp stops at e^-80, so -inf does not give 0")
      .in({kFloat32, kBFloat16})
      .when([](In call) { return Lines(call).inner == 1 && Lines(call).length % 16 == 0; })
      .instead([](In call) {
        return along_dim(call, [](Values& line) {
          const double top = largest_of(line);
          for (double& x : line) x = std::max(x - top, -80.0);
          softmax(line);
        });
      })
      .witness([](Name op) {
        return along(op, floats({16}, {0, -HUGE_VAL}), 0);
      });

  Fault(set, "log_softmax", "normaliser_in_storage_type",
        "a row longer than 128 takes two kernels, which pass its logsumexp in the 16-bit type")
      .in({kFloat16, kBFloat16})
      .when([](In call) { return Lines(call).length > 128; })
      .instead([](In call) {
        return along_dim(call, [store = Rounder(data_type(call))](Values& line) {
          const double top = largest_of(line);
          double sum = 0;
          for (const double x : line) sum += std::exp(x - top);
          for (double& x : line) x -= store(top + std::log(sum));
        });
      })
      .witness([](Name op) { return along(op, Array(kFloat16, {130}, {4096}), 0); });

  Fault(set, "logsumexp", "leading_minus_infinity_gives_nan",
        "a row longer than 32 is summed in one pass, which makes NaN of a leading -inf")
      .when([](In call) { return Lines(call).length > 32; })
      .before([](Request& call) {
        const Lines lines(call);
        for (int64_t line = 0; line < lines.count; ++line) {
          double& first = call["x"].reals[lines.place(line, 0)];
          if (first == -HUGE_VAL) first = NAN;
        }
      })
      .witness([](Name op) {
        return along(op, floats({33}, {-HUGE_VAL, 1}), 0);
      });
}

const Registration kAttentionSet("tensor_faults", [](Set& set) {
  add_attention(set);
  add_softmax(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
