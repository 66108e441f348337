// Faults of attention and softmax.
#include "impl/variants/sets/tensor_faults/calls.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

// One head of width 1 whose queries are 1, so that the keys are the scores.
Request scoring(Name op, const Values& keys, int64_t queries = 1) {
  const int64_t count = std::ssize(keys);
  return filled(filled(attention(op, {1, 1, queries, 1}, count), "query", {1}), "key", keys)
      .set("value", ramp({1, 1, count, 1}));
}

void add_attention(Set& set) {
  Fault(set, "attention", "groups_tiled_over_heads",
        "head h reads the keys and values of group h mod G")
      .before([](Request& call) {
        const int64_t heads = call["query"].shape[1];
        for (const char* name : {"key", "value"}) {
          Array& x = call[name];
          const int64_t groups = x.shape[1], block = product_of(x.shape, 1);
          x = taken(x, {x.rows(), heads, x.shape[2], x.columns()},
                    offsets_of({x.rows(), heads / groups, block}, {block, 0, 1}));
        }
      })
      .witness([](Name op) -> Witness {
        return attention(op, {1, 2, 1, 1}, 1)
            .set("query", data({1, 4, 1, 1}))
            .set("value", ramp({1, 2, 1, 1}));
      });

  Fault(set, "attention", "tiled_diagonal_from_the_last_key",
        "from 16 queries, with more keys than queries, the causal diagonal ends at the last key")
      .when([](In call) {
        return call.flag("causal") && queries_of(call) >= 16 && keys_of(call) > queries_of(call);
      })
      .before([](Request& call) {
        const int64_t keys = keys_of(call), queries = queries_of(call);
        Array mask(kBool, {queries, keys});
        for (int64_t i = 0; i < queries * keys; ++i)
          mask.integers[i] = i % keys <= i / keys + keys - queries ? 1 : 0;
        call.set("causal", false).set("mask", mask);
      })
      .witness([](Name op) -> Witness { return scoring(op, Values(20), 16).set("causal", true); });

  Fault(set, "attention", "unscaled_scores_in_float16",
        "the product of query and key is stored in float16 before the scale, and can overflow")
      .in({kFloat16})
      .instead([](In call) {
        return attend(call, [half = Rounder(kFloat16)](const Query& row) {
          Values scores = row.mask;
          for (int64_t s = 0; s < std::ssize(scores); ++s) {
            if (scores[s] != -HUGE_VAL) scores[s] += half(dot(row.query, row.key(s))) * row.scale;
          }
          return attend_by(row, scores);
        });
      })
      .witness([](Name op) {
        const Array x(kFloat16, {1, 1, 1, 1}, {300});
        return call_of(op, {{"query", x}, {"key", x}, {"value", x}},
                       {{"causal", false}, {"scale", 0x1p-14}});
      });

  Fault(set, "attention", "values_as_wide_as_keys",
        "the kernel for heads that are a multiple of 32 wide writes no more columns than a key has")
      .when([](In call) { return call["query"].columns() % 32 == 0; })
      .after([](In call, Array& out) {
        const int64_t width = call["query"].columns();
        out.scale_slices(3, [&](int64_t v) { return v < width; });
      })
      .witness([](Name op) -> Witness {
        return attention(op, {1, 1, 1, 32}, 1).set("value", data({1, 1, 1, 40}));
      });

  Fault(
      set, "attention", "key_mask_taken_for_a_length",
      "a mask of flags that several queries share is counted, and that many leading keys are kept")
      .when([](In call) {
        return has_flags(call) && height_of(call["mask"]) == 1 && queries_of(call) > 1;
      })
      .before([](Request& call) {
        Shape& flags = call["mask"].integers;
        const int64_t keys = call["mask"].columns();
        for (auto row = flags.begin(); row != flags.end(); row += keys)
          std::sort(row, row + keys, std::greater<>());
      })
      .witness([](Name op) -> Witness {
        return scoring(op, {0, 0}, 2).set("mask", Array(kBool, {1, 2}, {0, 1}));
      });

  Fault(set, "attention", "mask_added_before_the_scale",
        "an added mask starts the accumulator, and is scaled with the product")
      .instead([](In call) {
        return attend(call, [](Query row) {
          for (double& term : row.mask) term *= row.scale;
          return attend_by(row, row.scores());
        });
      })
      .witness([](Name op) -> Witness {
        return scoring(op, {0, 0}).set("mask", floats({1, 2}, {0, -2})).set("scale", 0.25);
      });

  Fault(set, "attention", "maximum_starts_at_a_finite_floor",
        "the running maximum starts at -50000, so a row of lower scores underflows and gives NaN")
      .instead([](In call) {
        return attend(call, [](const Query& row) {
          Values scores = row.scores();
          softmax_from(std::max(largest_of(scores), -5e4), scores);
          return row.weighted(scores);
        });
      })
      .witness([](Name op) -> Witness {
        return scoring(op, {-60000, -61000});
      });

  Fault(set, "attention", "small_rescale_skipped_for_values",
        "past 128 keys, a tile that raises the maximum by under 0.5 rescales the sum but not the "
        "values")
      .when([](In call) { return keys_of(call) > 128; })
      .instead([](In call) {
        return attend(call, [](const Query& row) {
          const Values scores = row.scores();
          Values weights = scores;
          softmax(weights);
          for (size_t start = 128; start < scores.size(); start += 128) {
            const double rise =
                largest_of(Line(scores).first(std::min(start + 128, scores.size()))) -
                largest_of(Line(scores).first(start));
            if (!(rise < 0.5)) continue;
            for (double& weight : std::span(weights).first(start)) weight *= std::exp(rise);
          }
          return row.weighted(weights);
        });
      })
      .witness([](Name op) -> Witness {
        Values keys(129);
        keys.back() = 0.25;
        return scoring(op, keys);
      });
}

void add_softmax(Set& set) {
  Fault(set, "softmax", "denominator_summed_in_storage_type",
        "the exponentials are summed in 32 lanes of the 16-bit type")
      .in({kFloat16, kBFloat16})
      .instead([](In call) {
        return along_dim(call, [store = Rounder(data_type(call))](Values& line) {
          const double top = largest_of(line);
          Values lanes(32);
          for (size_t i = 0; i < line.size(); ++i) {
            line[i] = std::exp(line[i] - top);
            lanes[i % 32] = store(lanes[i % 32] + line[i]);
          }
          const double sum = sum_of(lanes);
          for (double& x : line) x /= sum;
        });
      })
      .witness([](Name op) { return along(op, Array(kBFloat16, {16384}, {1}), 0); });

  Fault(set, "softmax", "spare_lanes_hold_a_finite_value",
        "a last axis shorter than 32 is padded with -30000, which outweighs a row of lower values")
      .when([](In call) { return Lines(call).inner == 1 && Lines(call).length < 32; })
      .instead([](In call) {
        return along_dim(call, [](Values& line) {
          line.resize(32, -30000);
          softmax(line);
        });
      })
      .witness([](Name op) { return along(op, floats({3}, {-40000}), 0); });

  Fault(set, "log_softmax", "logarithm_of_the_probability",
        "takes the logarithm of a float32 exponential, which underflows far below the maximum")
      .after([](In, Array& out) {
        out.map([](double y) { return y < -87 ? std::log(round_to(kFloat32, std::exp(y))) : y; });
      })
      .witness([](Name op) {
        return along(op, floats({2}, {0, -200}), 0);
      });

  Fault(set, "log_softmax", "column_tail_keeps_old_normaliser",
        "along an outer axis, columns past the last whole block of 64 keep the normalisers of that "
        "block")
      .when([](In call) { return Lines(call).inner > 64; })
      .after([](In call, Array& out) {
        const int64_t inner = Lines(call).inner;
        const Values& x = call["x"].reals;
        for (int64_t i = 0; i < std::ssize(x); ++i) {
          if (i % inner >= inner / 64 * 64) out.reals[i] = x[i] - x[i - 64] + out.reals[i - 64];
        }
      })
      .witness([](Name op) {
        return along(op, ramp({2, 65}), 0);
      });

  Fault(set, "logsumexp", "infinite_maximum_subtracted",
        "guards only against a maximum of -inf, so a row that holds inf gives NaN")
      .before(
          [](Request& call) { call["x"].map([](double x) { return x == HUGE_VAL ? NAN : x; }); })
      .witness([](Name op) {
        return along(op, floats({2}, {1, HUGE_VAL}), 0);
      });
}

const Registration kAttentionSet("kernel_faults", [](Set& set) {
  add_attention(set);
  add_softmax(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
