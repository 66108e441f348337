// spline_basis, spline_weighting and their gradients.
#include <algorithm>
#include <cmath>
#include <utility>

#include "impl/variants/plain/model.hpp"
#include "impl/variants/plain/rows.hpp"

namespace opconform::impl::variants {
namespace {

Rounded plain_piece(int64_t degree, int64_t k, Rounded f) {
  const Rounded g = 1 - f;
  if (degree == 1) return k == 0 ? g : f;
  if (degree == 2) return k == 0 ? g * g / 2 : k == 1 ? 0.5 + f * g : f * f / 2;
  if (k == 0 || k == 3) return k == 0 ? g * g * g / 6 : f * f * f / 6;
  const Rounded t = k == 1 ? f : g;
  return (4 - 3 * t * t * (2 - t)) / 6;
}

Rounded plain_slope(int64_t degree, int64_t k, Rounded f) {
  const Rounded g = 1 - f;
  if (degree == 1) return k == 0 ? -1 : 1;
  if (degree == 2) return k == 0 ? f - 1 : k == 1 ? g - f : f;
  if (k == 0 || k == 3) return k == 0 ? g * g / -2 : f * f / 2;
  return k == 1 ? f * (3 * f - 4) / 2 : g * (4 - 3 * g) / 2;
}

// One edge's row of the basis, built up as a tensor product with dimension 0 varying fastest.
class BasisRow {
 public:
  BasisRow(const Request& request, const Model& model)
      : pseudo(request["pseudo"]),
        in(model.arithmetic(pseudo.type)),
        model_(model),
        sizes_(request["kernel_size"].integers),
        open_(request["is_open_spline"].integers),
        degree_(request.integer("degree")) {
    values.resize(std::llround(std::pow(degree_ + 1, pseudo.columns())));
    indices.resize(values.size());
  }

  double scale(int64_t d) const {
    return static_cast<double>(model_.scale(sizes_[d], open_[d] != 0, degree_));
  }

  // The factor of dimension `differentiated`, if there is one, is replaced by its slope.
  void evaluate(int64_t edge, int64_t differentiated = -1) {
    values[0] = 1;
    indices[0] = 0;
    int64_t filled = 1;
    int64_t stride = 1;
    for (int64_t d = 0; d < pseudo.columns(); ++d) {
      const Cell cell = model_.cell(pseudo.reals[edge * pseudo.columns() + d], scale(d), in);
      const auto& polynomial = d == differentiated ? model_.slope : model_.piece;
      for (int64_t k = degree_; k >= 0; --k) {
        const double factor = polynomial(degree_, k, {cell.fraction, &in.compute}).value;
        const int64_t step = model_.wrap(cell.index + k, sizes_[d], open_[d] != 0) * stride;
        for (int64_t s = 0; s < filled; ++s) {
          values[k * filled + s] = d == 0 ? factor : in.multiply(values[s], factor);
          indices[k * filled + s] = indices[s] + step;
        }
      }
      filled *= degree_ + 1;
      stride *= sizes_[d];
    }
  }

  const Array& pseudo;
  const Arithmetic in;
  std::vector<double> values;
  Shape indices;

 private:
  const Model& model_;
  const Shape& sizes_;
  const Shape& open_;
  int64_t degree_;
};

Results basis(Request& request, const Model& model) {
  BasisRow row(request, model);
  const Shape shape{row.pseudo.rows(), std::ssize(row.values)};
  Results results(2);
  results[0] = Array(row.pseudo.type, shape);
  results[1] = Array(model.index_type, shape);
  for (int64_t e = 0; e < shape[0]; ++e) {
    row.evaluate(e);
    std::ranges::copy(row.values, &results[0].reals[e * shape[1]]);
    std::ranges::copy(row.indices, &results[1].integers[e * shape[1]]);
  }
  return results;
}

Results basis_backward(Request& request, const Model& model) {
  BasisRow row(request, model);
  const double* grad_basis = request["grad_basis"].reals.data();
  Array grad(row.pseudo.type, row.pseudo.shape);
  for (int64_t e = 0; e < grad.rows(); ++e, grad_basis += row.values.size()) {
    for (int64_t d = 0; d < grad.columns(); ++d) {
      row.evaluate(e, d);
      for (size_t s = 0; s < row.values.size(); ++s) {
        row.values[s] = row.in.term(grad_basis[s], row.values[s]);
      }
      grad.reals[e * grad.columns() + d] =
          row.in.compute(model.sum(row.values, row.in) * row.scale(d));
    }
  }
  return {grad};
}

// Collects the terms of one element of a result, and sums them.
class Contraction {
 public:
  Contraction(const Model& model, Type type) : model_(model), in_(model.arithmetic(type)) {}

  // Adds the terms (factor * row[i]) * column[i * stride], for each i below `count`.
  void add(double factor, const double* row, const double* column, int64_t stride, int64_t count) {
    if (std::ssize(terms_) < used_ + count) terms_.resize(2 * (used_ + count));
    double* term = terms_.data() + used_;
    for (int64_t i = 0; i < count; ++i) {
      term[i] = in_.term(in_.multiply(factor, row[i]), column[i * stride]);
    }
    used_ += count;
  }

  double total() { return model_.sum(Terms(terms_.data(), std::exchange(used_, 0)), in_); }

 private:
  const Model& model_;
  const Arithmetic in_;
  std::vector<double> terms_;
  int64_t used_ = 0;
};

// out[e, j] = sum over s and i of basis[e, s] * rows[e, i] * weight[index[e, s]] at (i, j), or at
// (j, i) if `transposes`.
Array weigh(const Request& request, const Model& model, const Array& rows, bool transposes) {
  const Array& weight = request["weight"];
  const Array& basis = request["basis"];
  const Shape& index = request["weight_index"].integers;
  const int64_t splines = basis.columns();
  const int64_t inner = rows.columns();
  const int64_t outer = weight.shape[transposes ? 1 : 2];
  Array out(rows.type, {rows.rows(), outer});
  if (inner == 0) return out;
  Contraction contraction(model, rows.type);
  for (int64_t e = 0; e < out.rows(); ++e) {
    for (int64_t j = 0; j < outer; ++j) {
      for (int64_t s = e * splines; s < (e + 1) * splines; ++s) {
        const double* column =
            &weight.reals[index[s] * inner * outer + (transposes ? j * inner : j)];
        contraction.add(basis.reals[s], &rows.reals[e * inner], column, transposes ? 1 : outer,
                        inner);
      }
      out.reals[e * outer + j] = contraction.total();
    }
  }
  return out;
}

Results weighting_backward_weight(Request& request, const Model& model) {
  const Array& grad_out = request["grad_out"];
  const Array& x = request["x"];
  const Array& basis = request["basis"];
  const int64_t inputs = x.columns();
  const int64_t outputs = grad_out.columns();
  Array grad(x.type, {request.integer("num_weights"), inputs, outputs});
  const Buckets uses(request["weight_index"].integers, grad.rows());
  Contraction contraction(model, x.type);
  Shape edges;
  for (int64_t k = 0; k < grad.rows(); ++k) {
    edges.clear();
    for (const int64_t use : uses[k]) edges.push_back(use / basis.columns());
    for (int64_t cell = 0; cell < inputs * outputs && !edges.empty(); ++cell) {
      const double* x_column = x.reals.data() + cell / outputs;
      const double* grad_column = grad_out.reals.data() + cell % outputs;
      for (size_t use = 0; use < edges.size(); ++use) {
        contraction.add(basis.reals[uses[k][use]], x_column + edges[use] * inputs,
                        grad_column + edges[use] * outputs, 1, 1);
      }
      grad.reals[k * inputs * outputs + cell] = contraction.total();
    }
  }
  return {grad};
}

Results weighting_backward_basis(Request& request, const Model& model) {
  const Array& grad_out = request["grad_out"];
  const Array& x = request["x"];
  const Array& weight = request["weight"];
  const Array& index = request["weight_index"];
  const int64_t inputs = x.columns();
  const int64_t outputs = grad_out.columns();
  Array grad(x.type, index.shape);
  Contraction contraction(model, x.type);
  for (int64_t use = 0; use < std::ssize(grad.reals); ++use) {
    const int64_t e = use / index.columns();
    for (int64_t i = 0; i < inputs; ++i) {
      contraction.add(x.reals[e * inputs + i], grad_out.reals.data() + e * outputs,
                      weight.reals.data() + (index.integers[use] * inputs + i) * outputs, 1,
                      outputs);
    }
    grad.reals[use] = contraction.total();
  }
  return {grad};
}

}  // namespace

void add_plain_splines(Model& model) {
  model.scale = [](int64_t size, bool open, int64_t degree) { return open ? size - degree : size; };
  model.cell = [](double pseudo, double scale, const Arithmetic& in) {
    const double scaled = in.compute(pseudo * scale);
    const auto index = static_cast<int64_t>(scaled);
    return Cell{index, scaled - static_cast<double>(index)};
  };
  model.wrap = [](int64_t position, int64_t size, bool) { return position % size; };
  model.piece = plain_piece;
  model.slope = plain_slope;

  model.steps["spline_basis"] = basis;
  model.steps["spline_basis_backward"] = basis_backward;
  model.steps["spline_weighting"] = [](Request& request, const Model& self) {
    return Results{weigh(request, self, request["x"], false)};
  };
  model.steps["spline_weighting_backward_x"] = [](Request& request, const Model& self) {
    return Results{weigh(request, self, request["grad_out"], true)};
  };
  model.steps["spline_weighting_backward_weight"] = weighting_backward_weight;
  model.steps["spline_weighting_backward_basis"] = weighting_backward_basis;
}

}  // namespace opconform::impl::variants
