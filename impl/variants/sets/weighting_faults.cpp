// Faults in the weighting and its three gradients that need some structure in the input.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kReadBasis = "spline_weighting spline_weighting_backward_[xw]*";
constexpr const char* kWeightGradientOps = "spline_weighting_backward_weight spline_conv_backward";

// Edits each row of the basis, beside its indices.
std::function<void(Request&)> each_row(void (*edit)(Terms basis, std::span<const int64_t> index)) {
  return [edit](Request& call) {
    Array& basis = call["basis"];
    const auto width = static_cast<size_t>(basis.columns());
    for (size_t start = 0; start < basis.reals.size(); start += width) {
      edit({&basis.reals[start], width}, {&call["weight_index"].integers[start], width});
    }
  };
}

void add_basis_assumptions(Set& set) {
  set.fault("factor_on_partial_sum", "spline_weighting spline_weighting_backward_x spline_conv",
            "each basis value multiplies the running sum, not its own term")
      .at("spline_weighting spline_weighting_backward_x")
      .before(each_row([](Terms basis, std::span<const int64_t>) {
        std::partial_sum(basis.rbegin(), basis.rend(), basis.rbegin(), std::multiplies<>());
      }))
      .witness([](Name op) { return spline(op); });
  set.fault("negative_basis_skipped", kReadBasis, "the test for a zero basis value is b <= 0")
      .before([](Request& call) { call["basis"].map([](double b) { return b <= 0 ? 0 : b; }); })
      .witness([](Name op) { return filled(spline(op), "basis", {-1}); });
  set.fault("tiny_basis_skipped", kReadBasis, "basis values under 1e-7 count as zero")
      .in({kFloat32})
      .before([](Request& call) {
        call["basis"].map([](double b) { return std::abs(b) < 1e-7 ? 0 : b; });
      })
      .witness([](Name op) { return filled(spline(op), "basis", {0x1p-24}); });
  set.fault("repeated_index_overwrites", "spline_weighting spline_conv",
            "a row is scattered by assignment, so a repeated index keeps its last value")
      .at("spline_weighting")
      .before(each_row([](Terms basis, std::span<const int64_t> index) {
        std::map<int64_t, double*> written;
        for (size_t s = 0; s < basis.size(); ++s) {
          if (double* earlier = std::exchange(written[index[s]], &basis[s])) *earlier = 0;
        }
      }))
      .witness([](Name op) { return spline(op, {.kernel = 1, .open = false}); });
  set.fault("unit_basis_shortcut", "spline_weighting",
            "a row that starts with 1 is taken as one-hot")
      .before(each_row([](Terms basis, std::span<const int64_t>) {
        if (basis[0] == 1) std::ranges::fill(basis.subspan(1), 0);
      }))
      .witness([](Name op) { return filled(spline(op), "basis", {1}); });
}

void add_layout_faults(Set& set) {
  set.fault("weight_row_stride", "spline_weighting spline_weighting_backward_[xb]* spline_conv",
            "a weight's rows are taken to be as long as its columns")
      .before([](Request& call) {
        const Array right = call["weight"];
        const int64_t inputs = right.shape[1];
        const int64_t outputs = right.shape[2];
        for (int64_t i = 0; i < right.size(); ++i) {
          const int64_t wrong = i + i / outputs % inputs * (inputs - outputs);
          call["weight"].reals[i] = right.reals[wrong % right.size()];
        }
      })
      .witness([](Name op) { return spline(op); });
  set.fault("index_not_checked", "spline_weighting*", "an index one past the end is accepted")
      .declares(R"("validates": true)")
      .admits([](Request& call) {
        const bool has_weight = call.has("weight") && call["weight"].rank() > 0;
        const int64_t end = has_weight ? call["weight"].rows() : call.integer("num_weights");
        call["weight_index"].map_integers(
            [end](int64_t index) { return index == end ? 0 : index; });
      })
      .witness([](Name op) { return filled(spline(op), "weight_index", {5}); });
  set.fault("negative_index_wraps", "spline_weighting",
            "only the upper bound of an index is checked")
      .declares(R"("validates": true)")
      .admits([](Request& call) {
        call["weight_index"].map_integers(
            [](int64_t index) { return std::max<int64_t>(index, 0); });
      })
      .witness([](Name op) { return filled(spline(op), "weight_index", {-1}); });
}

void add_weight_gradient_faults(Set& set) {
  set.fault("lanes_collide", kWeightGradientOps,
            "neighbouring edges in one vector that share a weight lose an update")
      .at("spline_weighting_backward_weight")
      .before([](Request& call) {
        Array& basis = call["basis"];
        const Shape& index = call["weight_index"].integers;
        const int64_t width = basis.columns();
        for (int64_t i = 0; i < basis.rows() / 16 * 16 * width; ++i) {
          if (i / width % 16 != 15 && index[i] == index[i + width]) basis.reals[i] = 0;
        }
      })
      .witness([](Name op) { return spline(op, {.edges = 16, .kernel = 2}); });
  set.fault("crowded_weight_loses_updates", kWeightGradientOps,
            "a weight's list of uses holds 4096 entries")
      .at("spline_weighting_backward_weight")
      .before([](Request& call) {
        Shape uses(call.integer("num_weights"));
        double* basis = call["basis"].reals.data();
        for (const int64_t index : call["weight_index"].integers) *basis++ *= ++uses[index] <= 4096;
      })
      .witness([](Name op) { return spline(op, {.edges = 4100, .kernel = 2}); });
  set.fault("unused_weights_stale", kWeightGradientOps,
            "a weight that no edge uses keeps its gradient from the last call of that shape")
      .at("spline_weighting_backward_weight")
      .after([last = Array()](const Request& call, Results& out) mutable {
        if (last.shape == out[0].shape) {
          const int64_t width = last.shape[1] * last.shape[2];
          for (const int64_t k : call["weight_index"].integers) {
            std::copy_n(out[0].reals.begin() + k * width, width, last.reals.begin() + k * width);
          }
          out[0].reals = last.reals;
        }
        last = out[0];
      })
      .witness([](Name op) {
        return Witness({spline(op), spline(op, {.edges = 1})});
      });
  set.fault("sized_by_largest_index", "spline_weighting_backward_weight",
            "the gradient ends at the last weight in use")
      .before([](Request& call) {
        const Shape& index = call["weight_index"].integers;
        if (!index.empty()) call.set("num_weights", std::ranges::max(index) + 1);
      })
      .witness([](Name op) {
        return filled(spline(op), "weight_index", {0, 1});
      });
}

const Registration kRegistration("core", [](Set& set) {
  add_basis_assumptions(set);
  add_layout_faults(set);
  add_weight_gradient_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
