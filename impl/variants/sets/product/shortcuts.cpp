// Products that are skipped, regrouped or used as a mask.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kReadBasis = "spline_weighting spline_weighting_backward_[xw]*";

// The last vector of a row runs into the next row, and its spare lanes meet weights of zero.
void add_spare_lanes(const Request& call, Results& out) {
  const Array& x = call["x"];
  if (x.columns() < 8) return;
  const int64_t spare = -x.columns() & 7;
  out[0].scale_slices(0, [&](int64_t e) {
    if (e + 1 == x.rows()) return 1.0;
    const auto lanes = std::span(x.reals).subspan((e + 1) * x.columns(), spare);
    return std::ranges::all_of(lanes, [](double lane) { return std::isfinite(lane); }) ? 1.0 : NAN;
  });
}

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
  set.fault("cancelling_rows_skipped", "spline_basis_backward",
            "from 64 edges on, a row of grad_basis that sums to 0 is taken to be all zeros")
      .before([](Request& call) {
        Array& grad = call["grad_basis"];
        if (grad.rows() < 64) return;
        grad.scale_slices(0, [&](int64_t e) {
          const auto row = grad.reals.begin() + e * grad.columns();
          return std::accumulate(row, row + grad.columns(), 0.0) != 0;
        });
      })
      .witness([](Name op) {
        return filled(spline(op, {.edges = 64}), "grad_basis", {1, -1});
      });
  set.fault("spare_lanes_times_zero", "spline_weighting",
            "past 8 inputs, lanes that lie in the next edge's row are masked by a product with 0")
      .after(add_spare_lanes)
      .witness([](Name op) {
        Request call = spline(op, {.inputs = 9});
        call["x"].reals[9] = NAN;
        return call;
      });
}

const Registration kShortcutsSet("product", add_basis_assumptions);

}  // namespace
}  // namespace opconform::impl::variants
