// One way or two in which each primitive breaks. Each joins the set of its primitive.
#include <algorithm>
#include <cmath>

#include "impl/variants/cross/cross.hpp"
#include "impl/variants/views.hpp"

namespace opconform::impl::variants {
namespace {

using Plain = Variant::Plain;
using Needs = Breakage::Needs;

const std::string kProducts = "spline_weighting* spline_conv* spline_basis_backward";
const std::string kSums = kProducts + " reduce_*sum reduce_mean";
const std::string kComparisons = "reduce_min reduce_max reduce_any reduce_all reduce_count_nonzero";

Results losing_last_term(Request& call, const Plain&) {
  Model model;
  model.sum = [](Terms terms, const Arithmetic& in) {
    return in.accumulate.sum(terms.size() > 1 ? terms.first(terms.size() - 1) : terms);
  };
  return model.run(call);
}

template <int bits>
Results cutting_factors_to(Request& call, const Plain&) {
  Model model;
  model.formats = [](Formats& use) { use.operand = Format::truncated_to(bits); };
  return model.run(call);
}

Results skipping_last_comparison(Request& call, const Plain&) {
  Model model;
  model.plan = [](const Request&, Plan& plan) {
    if (plan.offsets.size() > 1) plan.offsets.pop_back();
  };
  return model.run(call);
}

Results with_nan_false(Request& call, const Plain& plain) {
  const double loser = call.op == "reduce_max" ? -INFINITY : call.op == "reduce_min" ? INFINITY : 0;
  call["x"].map([loser](double value) { return std::isnan(value) ? loser : value; });
  return plain(call);
}

Results with_stale_index(Request& call, const Plain& plain) {
  const bool is_graph = call.has("edge_index");
  Array& index = call[is_graph ? "edge_index" : "weight_index"];
  const int64_t edge_axis = is_graph ? 1 : 0;
  const int64_t last = index.shape[edge_axis] - 1;
  index.move_slices(edge_axis, [last](int64_t e) { return e == last && e > 0 ? e - 1 : e; });
  return plain(call);
}

Results through_bfloat16(Request& call, const Plain& plain) {
  Results out = plain(call);
  for (Array& result : out) {
    if (is_real(result.type)) result.map(Rounder(kBFloat16));
  }
  return out;
}

Results ignoring_strides(Request& call, const Plain& plain) {
  for (auto& [name, array] : call.tensors) {
    if (is_real(array.type)) read_as_dense(array);
  }
  return plain(call);
}

Results leaving_last_unwritten(Request& call, const Plain& plain) {
  Results out = plain(call);
  if (!out[0].reals.empty()) out[0].reals.pop_back();
  if (!out[0].integers.empty()) out[0].integers.pop_back();
  return out;
}

// Each value gets a 12th bit.
void lengthen_values(Request& call) {
  for (auto& [name, array] : call.tensors) {
    for (double& real : array.reals) real *= 1 + 0x1p-11;
  }
}

// The first row and the last element decide a comparison, and no other element does.
void decide_at_both_ends(Request& call) {
  if (!call.op.starts_with("reduce_")) return;
  const bool seeks_least = call.op == "reduce_all" || call.op == "reduce_min";
  Array& x = call["x"];
  for (int64_t i = 0; i < x.size(); ++i) {
    x.reals[i] = (i < x.columns() || i == x.size() - 1) != seeks_least ? 1 : 0;
  }
}

void end_in_nan(Request& call) {
  decide_at_both_ends(call);
  call["x"].reals.back() = NAN;
}

const Registration kSum("sum", [](Set& set) {
  cross(set, {"last_term_lost", kSums, "a sum loses its last term", losing_last_term});
});

const Registration kProduct("product", [](Set& set) {
  cross(set, {"tf32_operands", kProducts, "float32 factors are cut to 11 bits",
              cutting_factors_to<11>, Needs::kValues, lengthen_values});
  cross(set,
        {"exponent_alone", kProducts, "a factor is cut to a power of two", cutting_factors_to<1>});
});

const Registration kComparison("comparison", [](Set& set) {
  cross(set, {"last_not_compared", kComparisons, "a row's last element is not compared",
              skipping_last_comparison, Needs::kNothing, decide_at_both_ends});
  cross(set, {"nan_is_false", kComparisons, "a comparison with NaN is false, so the NaN is lost",
              with_nan_false, Needs::kValues, end_in_nan});
});

const Registration kIndex("index", [](Set& set) {
  cross(set,
        {"last_index_stale", "spline_weighting* spline_conv*",
         "the last edge gathers and scatters by the indices of the one before", with_stale_index});
});

const Registration kCast("cast", [](Set& set) {
  cross(set,
        {"through_bfloat16", "spline_* reduce_*sum reduce_mean reduce_min reduce_max",
         "a result passes through bfloat16", through_bfloat16, Needs::kValues, lengthen_values});
});

const Registration kView("view", [](Set& set) {
  for (const auto& [name, ops] :
       {std::pair("x_strides_ignored", "reduce_*"), {"data_strides_ignored", "spline_*"}}) {
    cross(set, {name, ops, "any layout is read as row-major", ignoring_strides, Needs::kView,
                decide_at_both_ends});
  }
});

const Registration kOutput("output", [](Set& set) {
  cross(set, {"last_not_written", "spline_* reduce_*", "a result's last element is not written",
              leaving_last_unwritten});
});

}  // namespace
}  // namespace opconform::impl::variants
