// Correct variants: polynomial forms, the cell at a knot, and ways to order a convolution.
#include <array>
#include <cmath>

#include "impl/variants/catalogue.hpp"
#include "impl/variants/plain/rows.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kEvaluating = "spline_basis* spline_conv*";

// By degree and piece, from the cubic coefficient down, and times the degree's factorial.
using Coefficients = std::array<double, 4>;
constexpr std::array<std::array<Coefficients, 4>, 3> kPieces{
    {{{{0, 0, -1, 1}, {0, 0, 1, 0}}},
     {{{0, 1, -2, 1}, {0, -2, 2, 1}, {0, 1, 0, 0}}},
     {{{-1, 3, -3, 1}, {3, -6, 0, 4}, {-3, 3, 3, 1}, {1, 0, 0, 0}}}}};
constexpr std::array<double, 4> kFactorials{1, 1, 2, 6};

std::function<void(Model&)> evaluated_by(Rounded (*form)(const Coefficients&, double, Rounded)) {
  return [form](Model& model) {
    model.piece = [form](int64_t degree, int64_t k, Rounded f) {
      return form(kPieces[degree - 1][k], kFactorials[degree], f);
    };
    model.slope = [form](int64_t degree, int64_t k, Rounded f) {
      const Coefficients& c = kPieces[degree - 1][k];
      return form({0, 3 * c[0], 2 * c[1], c[2]}, kFactorials[degree], f);
    };
  };
}

Rounded cox_de_boor(int64_t degree, int64_t k, Rounded f) {
  if (k < 0 || k > degree) return f.constant(0);
  if (degree == 0) return f.constant(1);
  const Rounded rising = (f + static_cast<double>(degree - k)) * cox_de_boor(degree - 1, k - 1, f);
  const Rounded falling = (static_cast<double>(k + 1) - f) * cox_de_boor(degree - 1, k, f);
  return (rising + falling) / static_cast<double>(degree);
}

void add_basis_forms(Set& set) {
  set.correct("expanded_polynomials", kEvaluating, "sums the powers of the fraction, then divides")
      .in({kFloat32, kFloat64})
      .with(evaluated_by([](const Coefficients& c, double divisor, Rounded f) {
        return (c[0] * f * f * f + c[1] * f * f + c[2] * f + c[3]) / divisor;
      }));
  set.correct("horner", kEvaluating,
              "Horner's rule, with the divisor rounded into the coefficients")
      .in({kFloat32, kFloat16})
      .with(evaluated_by([](const Coefficients& c, double divisor, Rounded f) {
        Rounded value = 0;
        for (const double coefficient : c) value = value * f + f.constant(coefficient / divisor);
        return value;
      }));
  set.correct("cox_de_boor", "spline_basis*", "the recursion over degrees").with([](Model& model) {
    model.piece = cox_de_boor;
    model.slope = [](int64_t degree, int64_t k, Rounded f) {
      return cox_de_boor(degree - 1, k - 1, f) - cox_de_boor(degree - 1, k, f);
    };
  });
  set.correct("lower_cell_at_knots", kEvaluating, "a knot belongs to the cell that ends there")
      .in({kFloat32, kBFloat16})
      .with([](Model& model) {
        model.cell = [plain = model.cell](double pseudo, double scale, const Arithmetic& in) {
          const Cell cell = plain(pseudo, scale, in);
          return cell.fraction == 0 && cell.index > 0 ? Cell{cell.index - 1, 1} : cell;
        };
      });
  set.correct("fused_fraction", "spline_basis*",
              "the fraction is one FMA, and may fall just below 0")
      .in({kFloat32, kFloat64})
      .with([](Model& model) {
        model.cell = [](double pseudo, double scale, const Arithmetic& in) {
          const double cell = std::floor(in.compute(pseudo * scale));
          return Cell{static_cast<int64_t>(cell), in.compute(std::fma(pseudo, scale, -cell))};
        };
      });
}

// The sum over an inner range is formed first, and its factor applied afterwards.
Results factored_weighting(const Request& call, const Model& model, bool sums_inputs_first) {
  const Array& x = call["x"];
  const Array& weight = call["weight"];
  const Array& basis = call["basis"];
  const Shape& index = call["weight_index"].integers;
  const int64_t inputs = x.columns();
  const int64_t splines = basis.columns();
  Array out(x.type, {x.rows(), weight.columns()});
  const Arithmetic in = model.arithmetic(x.type);
  std::vector<double> inner(sums_inputs_first ? inputs : splines);
  std::vector<double> outer(sums_inputs_first ? splines : inputs);
  for (int64_t flat = 0; flat < std::ssize(out.reals) && !inner.empty(); ++flat) {
    const int64_t e = flat / out.columns();
    const double* column = weight.reals.data() + flat % out.columns();
    const double* x_row = x.reals.data() + e * inputs;
    const double* basis_row = basis.reals.data() + e * splines;
    for (size_t a = 0; a < outer.size(); ++a) {
      for (size_t b = 0; b < inner.size(); ++b) {
        const auto [s, i] = sums_inputs_first ? std::pair(a, b) : std::pair(b, a);
        const double entry = column[(index[e * splines + s] * inputs + i) * out.columns()];
        inner[b] = in.term(sums_inputs_first ? x_row[i] : basis_row[s], entry);
      }
      outer[a] = in.term(model.sum(inner, in), sums_inputs_first ? basis_row[a] : x_row[a]);
    }
    out.reals[flat] = model.sum(outer, in);
  }
  return {out};
}

std::function<void(Model&)> factored(bool sums_inputs_first) {
  return [sums_inputs_first](Model& model) {
    model.steps["spline_weighting"] = [sums_inputs_first](Request& call, const Model& self) {
      return factored_weighting(call, self, sums_inputs_first);
    };
  };
}

void add_convolution_orders(Set& set) {
  constexpr const char* kForward = "spline_weighting spline_conv";
  set.correct("matrix_products_first", kForward,
              "multiplies x by each weight, then weighs the products")
      .in({kFloat32, kFloat16})
      .with(factored(true));
  set.correct("blended_weight_first", kForward,
              "blends an edge's weights into one matrix, then multiplies")
      .in({kFloat32, kBFloat16})
      .with(factored(false));
  set.correct("unfused_convolution", "spline_conv*", "stores the result of every stage")
      .in({kFloat16, kBFloat16})
      .at("spline_basis spline_basis_backward spline_weighting spline_weighting_backward_x "
          "spline_weighting_backward_basis scatter_rows divide_rows dense_product")
      .after([](const Request&, Results& out) { out[0].map(Rounder(out[0].type)); });
  set.correct("stored_reciprocal", "spline_conv*", "multiplies by 1 / degree, kept as a tensor")
      .in({kBFloat16})
      .at("in_degree")
      .after([](const Request&, Results& out) {
        out[0].map([](double degree) { return 1 / round_to(kBFloat16, 1 / degree); });
      });
  set.correct("mean_folded_into_basis", "spline_conv", "scales each edge's basis by 1 / degree")
      .in({kFloat32, kFloat16})
      .with([](Model& model) {
        model.divide = [](double total, double, const Arithmetic&) { return total; };
      })
      .at("spline_weighting")
      .before([](Request& call) {
        if (!call.flag("norm")) return;
        const Shape targets = receivers(call).integers;
        std::map<int64_t, float> degrees;
        for (const int64_t node : targets) ++degrees[node];
        call["basis"].scale_slices(0, [&](int64_t e) { return 1 / degrees[targets[e]]; });
        call["basis"].map(Rounder(kFloat32));
      });
}

const Registration kCorrectSplinesSet("correct", [](Set& set) {
  add_basis_forms(set);
  add_convolution_orders(set);
});

}  // namespace
}  // namespace opconform::impl::variants
