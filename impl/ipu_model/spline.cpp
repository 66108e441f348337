// The spline ops in the order that the IPU's codelets use, with every operation and every running
// sum rounded to the element type.
#include <algorithm>
#include <cmath>

#include "impl/cpu/common/spline_arguments.hpp"
#include "impl/ipu_model/kernels.hpp"

namespace opconform::impl::ipu {
namespace {

// Both are [edges, columns].
struct Basis {
  int64_t columns;
  std::vector<double> values;
  std::vector<int64_t> indices;
};

// The pieces are expanded, so their errors are absolute: piece 1 of degree 1 is not simply f.
Rounded piece(int degree, int64_t k, Rounded f) {
  if (degree == 1) return k == 0 ? 1 - f : (1 - f) + -1 + 2 * f;
  if (degree == 2) {
    if (k == 0) return 0.5 * f * f - f + 0.5;
    return k == 1 ? f - f * f + 0.5 : 0.5 * f * f;
  }
  if (k == 0) return (1 - f) * (1 - f) * (1 - f) / 6;
  if (k == 1) return (3 * f * f * f - 6 * f * f + 4) / 6;
  if (k == 2) return (-3 * f * f * f + 3 * f * f + 3 * f + 1) / 6;
  return f * f * f / 6;
}

// Widens the first `done` columns of a row by one axis, which becomes the slowest.
void add_axis(FloatUnit& unit, int degree, const SplineAxis& axis, double pseudo, int64_t done,
              double* values, int64_t* indices) {
  const double scaled = unit.round(pseudo * static_cast<double>(axis.scale));
  const int64_t cell = std::isnan(scaled) ? 0 : static_cast<int64_t>(scaled);
  const Rounded fraction(unit, scaled - std::floor(scaled));
  for (int64_t k = degree; k >= 0; --k) {
    const Rounded factor = piece(degree, k, fraction);
    for (int64_t column = 0; column < done; ++column) {
      values[k * done + column] = (values[column] * factor).value();
      indices[k * done + column] = indices[column] + (cell + k) % axis.size * axis.stride;
    }
  }
}

Basis basis_of(FloatUnit& unit, const BasisArguments& spline) {
  require_unit_interval<double>(spline.pseudo.reals());
  const std::vector<double> pseudo = load(spline.pseudo);
  const int64_t size = spline.edges * spline.columns;
  Basis basis{spline.columns, std::vector<double>(size, 1), std::vector<int64_t>(size)};
  const double* coordinate = pseudo.data();
  for (int64_t row = 0; row < size; row += spline.columns) {
    int64_t done = 1;
    for (const SplineAxis& axis : spline.axes) {
      add_axis(unit, spline.degree, axis, *coordinate++, done, &basis.values[row],
               &basis.indices[row]);
      done *= spline.degree + 1;
    }
  }
  return basis;
}

class Weighting {
 public:
  Weighting(FloatUnit& unit, const View& weight, Basis basis)
      : unit_(unit),
        weight_(load(weight)),
        basis_(std::move(basis)),
        in_channels_(weight.shape[1]),
        out_channels_(weight.shape[2]) {}

  // One accumulator for each output channel; basis columns outside, input channels inside.
  void message(int64_t edge, const double* x, double* out) {
    std::fill_n(out, out_channels_, 0);
    for (int64_t term = edge * basis_.columns; term < (edge + 1) * basis_.columns; ++term) {
      const double* weight = weight_.data() + basis_.indices[term] * in_channels_ * out_channels_;
      for (int64_t i = 0; i < in_channels_; ++i) {
        const double scaled = unit_.round(basis_.values[term] * x[i]);
        for (int64_t o = 0; o < out_channels_; ++o) {
          out[o] = unit_.round(out[o] + unit_.round(*weight++ * scaled));
        }
      }
    }
  }

 private:
  FloatUnit& unit_;
  std::vector<double> weight_;
  Basis basis_;
  int64_t in_channels_;
  int64_t out_channels_;
};

std::vector<double> aggregate(FloatUnit& unit, const ConvArguments& a,
                              const std::vector<double>& x) {
  const std::vector<int64_t> ends = a.edge_index.integers();
  require_indices_below<int64_t>("edge_index", ends, a.nodes);
  Weighting weighting(unit, a.weight, basis_of(unit, a.spline));
  std::vector<double> out(a.nodes * a.out_channels);
  std::vector<double> degrees(a.nodes);
  std::vector<double> message(a.out_channels);
  for (int64_t edge = 0; edge < a.spline.edges; ++edge) {
    const int64_t sender = ends[a.spline.edges + edge];
    weighting.message(edge, x.data() + sender * a.in_channels, message.data());
    double* sum = out.data() + ends[edge] * a.out_channels;
    for (int64_t o = 0; o < a.out_channels; ++o) sum[o] = unit.round(sum[o] + message[o]);
    ++degrees[ends[edge]];
  }
  for (size_t i = 0; a.norm && i < out.size(); ++i) {
    out[i] = unit.round(out[i] / std::max(degrees[i / a.out_channels], 1.0));
  }
  return out;
}

// A matrix product, which unlike the spline codelets has float32 partials.
void add_root_term(FloatUnit& unit, const ConvArguments& a, const std::vector<double>& x,
                   std::vector<double>& out) {
  const std::vector<double> root = load(*a.root_weight);
  for (int64_t flat = 0; flat < std::ssize(out); ++flat) {
    const int64_t node = flat / a.out_channels;
    const int64_t o = flat % a.out_channels;
    double partial = 0;
    for (int64_t i = 0; i < a.in_channels; ++i) {
      const double product = x[node * a.in_channels + i] * root[i * a.out_channels + o];
      partial = FloatUnit::to_single(partial + FloatUnit::to_single(product));
    }
    out[flat] = unit.round(out[flat] + unit.round(partial));
  }
}

}  // namespace

void spline_basis(const Flags& flags, Call& call) {
  const BasisArguments spline = read_basis_arguments(call);
  FloatUnit unit(flags, spline.pseudo.type);
  const View values = call.output(spline.pseudo.type, {spline.edges, spline.columns});
  const Basis basis = basis_of(unit, spline);
  values.assign(basis.values);
  call.output(Type::kInt32, values.shape).assign(basis.indices);
}

void spline_weighting(const Flags& flags, Call& call) {
  const WeightingArguments a = read_weighting_arguments(call);
  FloatUnit unit(flags, a.type);
  Basis basis{a.columns, load(*a.basis), a.weight_index.integers()};
  require_indices_below<int64_t>("weight_index", basis.indices, a.num_weights);
  Weighting weighting(unit, *a.weight, std::move(basis));
  const std::vector<double> x = load(*a.x);
  const View result = call.output(a.type, {a.edges, a.out_channels});
  std::vector<double> out(result.size());
  for (int64_t edge = 0; edge < a.edges; ++edge) {
    weighting.message(edge, x.data() + edge * a.in_channels, out.data() + edge * a.out_channels);
  }
  result.assign(out);
}

void spline_conv(const Flags& flags, Call& call) {
  const ConvArguments a = read_conv_arguments(call);
  FloatUnit unit(flags, a.x.type);
  const View result = call.output(a.x.type, {a.nodes, a.out_channels});
  const std::vector<double> x = load(a.x);
  std::vector<double> out = aggregate(unit, a, x);
  if (a.root_weight) add_root_term(unit, a, x, out);
  if (a.bias) {
    const std::vector<double> bias = load(*a.bias);
    for (size_t i = 0; i < out.size(); ++i) out[i] = unit.round(out[i] + bias[i % bias.size()]);
  }
  result.assign(out);
}

}  // namespace opconform::impl::ipu
