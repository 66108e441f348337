// Faults in layouts, buffers and what one call leaves for the next.
#include <algorithm>
#include <csignal>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kAFewOps =
    "spline_basis spline_weighting_backward_weight spline_conv reduce_sum reduce_max";

// What a kernel reads if it takes these strides for the array's own. Places that hold no element
// read as 0.
template <class T>
void read_with_strides(std::vector<T>& values, const Array& array, const Shape& assumed) {
  const auto offset = [&](int64_t flat, const Shape& strides) {
    int64_t sum = 0;
    for (int64_t axis = array.rank() - 1; axis >= 0; flat /= array.shape[axis--]) {
      sum += flat % array.shape[axis] * strides[axis];
    }
    return sum;
  };
  std::map<int64_t, T> memory;
  for (int64_t i = 0; i < std::ssize(values); ++i) memory[offset(i, array.strides)] = values[i];
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = memory[offset(i, assumed)];
}

using Assumption = Shape (*)(const Array&);

void add_stride_fault(Set& set, const char* ops, const char* tensor, const std::string& name,
                      const std::string& how, Assumption assume, const Shape& shown_by) {
  set.fault(std::string(tensor) + "_" + name, ops, std::string(tensor) + ": " + how)
      .declares(R"("strided": true)")
      .before([=](Request& call) {
        if (!call.has(tensor) || call[tensor].strides.empty()) return;
        Array& array = call[tensor];
        const Shape assumed = assume(array);
        if (assumed == array.strides) return;
        read_with_strides(array.reals, array, assumed);
        read_with_strides(array.integers, array, assumed);
      })
      .witness([=](Name op) {
        Request call = small_call(op, kFloat32, 2);
        Array& array = call[tensor];
        if (shown_by[0] == 0) array.move_slices(0, [](int64_t) { return 0; });
        array.strides = shown_by;
        array.strides.erase(array.strides.begin() + 1, array.strides.end() - (array.rank() - 1));
        return call;
      });
}

void add_stride_faults(Set& set) {
  const std::vector<std::pair<const char*, const char*>> tensors{
      {"spline_basis*", "pseudo"},
      {"spline_weighting", "basis"},
      {"spline_weighting spline_weighting_backward_basis", "weight_index"},
      {"spline_weighting_backward_x", "weight"},
      {"spline_weighting_backward_weight", "grad_out"},
      {"spline_conv*", "edge_index"},
      {"spline_conv", "root_weight"},
      {"reduce_sum reduce_all reduce_min", "x"}};
  for (const auto& [ops, tensor] : tensors) {
    add_stride_fault(set, ops, tensor, "strides_ignored", "any layout is read as row-major",
                     [](const Array& array) { return row_major_strides(array.shape); },
                     {1, 100, 1000});
  }
  const Assumption zero_is_unset = [](const Array& array) {
    return std::ranges::count(array.strides, 0) > 0 ? row_major_strides(array.shape)
                                                    : array.strides;
  };
  const std::string how = "a broadcast view is read as row-major";
  add_stride_fault(set, "spline_basis_backward", "grad_basis", "broadcast_ignored", how,
                   zero_is_unset, {0, 1, 1});
  add_stride_fault(set, "spline_conv_backward", "grad_out", "broadcast_ignored", how, zero_is_unset,
                   {0, 1, 1});
  add_stride_fault(set, "reduce_mean reduce_count_nonzero spline_weighting", "x",
                   "row_pitch_ignored", "a tensor whose last stride is 1 is taken to be dense",
                   [](const Array& array) {
                     return array.strides.back() == 1 ? row_major_strides(array.shape)
                                                      : array.strides;
                   },
                   {5, 1, 1});
}

void add_buffer_faults(Set& set) {
  set.fault("stores_a_whole_vector", kAFewOps, "the last store of 4 elements runs past the result")
      .after([](const Request&, Results& out) {
        std::vector<double>& reals = out[0].reals;
        if (reals.size() > 64) reals.resize((reals.size() + 3) / 4 * 4);
      })
      .witness([](Name op) {
        if (op.starts_with("reduce_")) return reduction(op, pattern(kFloat32, {65, 2}), {1});
        return spline(op, {.edges = 33, .nodes = 33, .outputs = 7});
      });
  set.fault("odd_half_not_stored", "spline_weighting spline_conv_backward reduce_mean",
            "float16 is stored in pairs, and past 128 an odd last element is not")
      .in({kFloat16})
      .after([](const Request&, Results& out) {
        std::vector<double>& reals = out[0].reals;
        if (reals.size() > 128) reals.resize(reals.size() / 2 * 2);
      })
      .witness([](Name op) {
        if (op.starts_with("reduce_")) return reduction(op, pattern(kFloat16, {129, 2}), {1});
        return spline(op, {.type = kFloat16, .edges = 43, .nodes = 43, .inputs = 3});
      });
  set.fault("scales_pseudo_in_place", "spline_basis spline_conv", "pseudo is used as scratch space")
      .around([](Request& call, const Variant::Plain& plain) {
        Results out = plain(call);
        call["pseudo"].scale_slices(1, [&](int64_t d) { return call["kernel_size"].value(d); });
        call.overwritten = "pseudo";
        return out;
      })
      .witness([](Name op) { return small_call(op); });
  set.fault("empty_launch_traps", "spline_basis* spline_weighting*",
            "no edges means a grid of no blocks")
      .before([](Request& call) {
        if (call[call.has("pseudo") ? "pseudo" : "weight_index"].rows() == 0) throw Crash{SIGFPE};
      })
      .witness([](Name op) { return spline(op, {.edges = 0}); });
  set.fault("refuses_wide_rows", "spline_weighting spline_conv", "a row of x must fit 16 KiB")
      .before([](Request& call) {
        require(call["x"].columns() * size_of(call["x"].type) <= 16384, "out of shared memory");
      })
      .witness([](Name op) { return spline(op, {.inputs = 4097}); });
}

Witness twice(Name op) { return {{small_call(op), small_call(op, kFloat32, 1)}}; }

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

const Registration kRegistration("core", [](Set& set) {
  add_stride_faults(set);
  add_buffer_faults(set);
  add_history_faults(set);
  add_race_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
