// What one call leaves for the next, and races that make like calls differ.
#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/plain/rows.hpp"
#include "impl/variants/reductions.hpp"

namespace opconform::impl::variants {
namespace {

Witness twice(Name op) { return {{small_call(op), small_call(op, kFloat32, 1)}}; }

void specialise_by_row_width(Model& model) {
  const auto compiled_degree = std::make_shared<int64_t>();
  model.admit = [compiled_degree, width = int64_t{0}](Request& call) mutable {
    const int64_t wanted = call["grad_basis"].columns();
    if (std::exchange(width, wanted) != wanted) *compiled_degree = call.integer("degree");
  };
  for (auto* polynomial : {&model.piece, &model.slope}) {
    *polynomial = [compiled_degree, plain = *polynomial](int64_t, int64_t k, Rounded f) {
      return plain(*compiled_degree, k, f);
    };
  }
}

void add_history_faults(Set& set) {
  set.fault("result_not_cleared", "spline_weighting_backward_* spline_conv* reduce_sum",
            "a result of the last call's shape is added to that call's")
      .after([last = Array()](const Request&, Results& out) mutable {
        if (last.shape == out[0].shape && last.type == out[0].type) {
          std::ranges::transform(out[0].reals, last.reals, out[0].reals.begin(), std::plus<>());
        }
        last = out[0];
      })
      .witness(twice);
  set.fault("weights_cached", "spline_weighting spline_weighting_backward_[xb]* spline_conv*",
            "weights are packed again only when their shape changes")
      .before([last = Array()](Request& call) mutable {
        if (last.shape == call["weight"].shape && last.type == call["weight"].type) {
          call.set("weight", last);
        }
        last = call["weight"];
      })
      .witness(twice);
  set.fault("plan_cached_by_shape", "reduce_sum reduce_any reduce_min",
            "a compiled plan is looked up by the shapes of x and the result, not by dims")
      .plan([key = Shape(), last = Plan()](const Request& call, Plan& plan) mutable {
        if (key == call["x"].shape && last.shape == plan.shape && !last.offsets.empty())
          plan = last;
        key = call["x"].shape;
        last = plan;
      })
      .witness([](Name op) {
        const Array x(kFloat32, {2, 2}, {0, 0, 1, 1});
        return Witness({reduction(op, x, {0}), reduction(op, x, {1})});
      });
  set.fault("scratch_tail_is_stale", "reduce_sum spline_weighting",
            "terms are padded to 8 in a scratch buffer that a longer call has left dirty")
      .with([](Model& model) {
        model.sum = [scratch = std::vector<double>()](Terms terms, const Arithmetic& in) mutable {
          const size_t padded = (terms.size() + 7) / 8 * 8;
          scratch.resize(std::max(scratch.size(), padded));
          std::ranges::copy(terms, scratch.begin());
          return in.accumulate.sum(std::span(scratch).first(padded));
        };
      })
      .witness([](Name op) {
        if (op == "spline_weighting") return Witness({spline(op, {.inputs = 4}), spline(op)});
        return Witness(
            {reduction(op, pattern(kFloat32, {8})), reduction(op, pattern(kFloat32, {3}))});
      });
  set.fault("pool_exhausted", "spline_weighting reduce_max",
            "the 65th call gets a buffer still in use")
      .after([calls = 0](const Request&, Results& out) mutable {
        if (++calls % 65 == 0) out[0] = Array(out[0].type, out[0].shape);
      })
      .witness([](Name op) { return Witness(std::vector(65, small_call(op))); });
  set.fault("found_flag_survives", "reduce_any",
            "past 16,384 elements, blocks share a flag that is cleared only for a new length")
      .in({kFloat32, kFloat16, kBool})
      .after([length = int64_t{0}, found = int64_t{0}](const Request& call, Results& out) mutable {
        const int64_t size = call["x"].size();
        if (size <= 16384 || out[0].size() != 1) return;
        if (std::exchange(length, size) != size) found = 0;
        out[0].integers[0] = found |= out[0].integers[0];
      })
      .witness([](Name op) {
        return Witness(
            {reduction(op, Array(kBool, {16385}, {1})), reduction(op, Array(kBool, {16385}, {0}))});
      });
  set.fault("weights_cached_by_a_sample", "spline_weighting_backward_x",
            "transposed weights are cached under their shape and first 16 values")
      .before([cached = Array()](Request& call) mutable {
        Array& weight = call["weight"];
        const auto sample = std::span(weight.reals).first(std::min<int64_t>(16, weight.size()));
        const bool hits = weight.type == cached.type && weight.shape == cached.shape &&
                          std::equal(sample.begin(), sample.end(), cached.reals.begin());
        hits ? weight = cached : cached = weight;
      })
      .witness([](Name op) {
        Request updated = spline(op);
        updated["weight"].reals.back() += 1;
        return Witness({spline(op), updated});
      });
  set.fault("adjacency_cached_by_receivers", "spline_conv",
            "compressed rows are rebuilt only when the node count or row 0 of edge_index changes")
      .before([key = Shape(), cached = Array()](Request& call) mutable {
        Shape wanted = receivers(call).integers;
        wanted.push_back(call["x"].rows());
        const bool hits = std::exchange(key, wanted) == wanted;
        hits ? call["edge_index"] = cached : cached = call["edge_index"];
      })
      .witness([](Name op) {
        const Request first = filled(spline(op), "x", {1, 2, 3, 4, 5, 6});
        Request rewired = first;
        rewired["edge_index"].integers.back() = 0;
        return Witness({first, rewired});
      });
  set.fault("specialised_by_row_width", "spline_basis_backward",
            "polynomials are recompiled only for a new row width, which degrees 1 and 3 can share")
      .with(specialise_by_row_width)
      .witness([](Name op) {
        return Witness({spline(op, {.dimensions = 2}), spline(op, {.kernel = 7, .degree = 3})});
      });
  set.fault("bias_stays_bound", "spline_conv",
            "a call without a bias keeps the last call's, if that has the same width and type")
      .before([bound = Array()](Request& call) mutable {
        const Array last = std::exchange(bound, call.has("bias") ? call["bias"] : Array());
        const bool fits = last.type == call["x"].type && last.size() == call["weight"].columns();
        if (!call.has("bias") && fits && last.size() > 0) call.set("bias", last);
      })
      .witness([](Name op) {
        return Witness({spline(op), without(spline(op), "bias")});
      });
  set.fault("dtype_left_out_of_the_key", "reduce_mean",
            "the last kernel is reused for the same shape, type and axes, whatever the dtype")
      .before([key = std::tuple(Shape(), kBool, std::vector<bool>()),
               compiled = kBool](Request& call) mutable {
        const std::tuple wanted(call["x"].shape, call["x"].type, reduced_axes(call));
        if (std::exchange(key, wanted) != wanted) compiled = call.dtype(call["x"].type);
        call.set("dtype", std::string(name_of(compiled)));
      })
      .witness([](Name op) {
        return Witness({small_call(op), as(small_call(op), "float16")});
      });
}

void add_race_faults(Set& set) {
  set.fault("order_varies", "spline_weighting_backward_weight spline_conv reduce_sum",
            "sums of over 32 terms use atomics, though the contract says deterministic")
      .in({kFloat32})
      .with([](Model& model) {
        model.sum = [](Terms terms, const Arithmetic& in) {
          if (terms.size() > 32) {
            std::rotate(terms.begin(), terms.begin() + noise() % terms.size(), terms.end());
          }
          return in.accumulate.sum(terms);
        };
      })
      .witness([](Name op) {
        Request call = op == "reduce_sum" ? reduction(op, pattern(kFloat32, {999}))
                                          : spline(op, {.edges = 999});
        call["x"].map([](double value) { return value / 7.0F; });
        call["x"].map(Rounder(kFloat32));
        return Witness(std::vector(8, call), [](const std::vector<Results>& calls) {
          return std::ranges::all_of(
              calls, [&](const Results& out) { return out[0].reals == calls[0][0].reals; });
        });
      });
  set.fault("update_lost_in_a_race", "spline_weighting_backward_weight spline_conv reduce_sum",
            "one in four sums of over 1024 terms loses one, under deterministic = false")
      .declares(R"("deterministic": false)")
      .with([](Model& model) {
        model.sum = [](Terms terms, const Arithmetic& in) {
          if (terms.size() > 1024 && noise() % 4 == 0) terms[noise() % terms.size()] = 0;
          return in.accumulate.sum(terms);
        };
      })
      .witness([](Name op) {
        if (op == "reduce_sum") return reduction(op, pattern(kFloat32, {64, 1025}), {1});
        return spline(op, {.edges = 4000, .outputs = 16});
      });
}

const Registration kCachesSet("history", [](Set& set) {
  add_history_faults(set);
  add_race_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
