// Which rule each op follows. An op that an optimiser may take apart, or put together from parts,
// is bounded by way of those parts.
#include "reference/graph/rules.hpp"

#include <algorithm>

#include "reference/enclosure/range.hpp"

namespace opconform::graph {
namespace {

using enum DType;

// The parts of one node.
class Parts {
 public:
  explicit Parts(const Application& at) : at_(at), dtype_(at.data().dtype) {}

  Bounded run(const std::string& op, const std::vector<const Bounded*>& operands,
              Attributes attributes = {}) const {
    Application part{
        node_of(op, Names(operands.size(), "part"), std::move(attributes)), {}, at_.contract};
    auto next = operands.begin();
    for (const Input& input : signature_named(op).inputs) {
      if (part.node.tensors.contains(input.name)) part.operands[input.name] = *next++;
    }
    return std::move(bounds_of(part)[0]);
  }
  Bounded operator()(const std::string& op, const Bounded& x) const { return run(op, {&x}); }
  Bounded operator()(const std::string& op, const Bounded& a, const Bounded& b) const {
    return run(op, {&a, &b});
  }

  Bounded quotient() const {
    Bounded result = (*this)("mul", at_["a"], (*this)("reciprocal", at_["b"]));
    return with_budget(std::move(result), Function::kDiv);
  }

  // A square or a cube may be multiplied out.
  Bounded power() const {
    const Bounded& base = at_["a"];
    const Bounded& exponent = at_["b"];
    const double degree = exponent.centre.size() == 1 ? exponent.centre.real(0) : 0;
    if ((degree != 2 && degree != 3) || exponent.radii().real(0) > 0) return mapped(at_, 0);
    Bounded result = (*this)("mul", base, base);
    if (degree == 3) result = (*this)("mul", result, base);
    Shape shape = base.shape();
    shape.insert(shape.begin(), std::max<int64_t>(exponent.centre.rank() - base.centre.rank(), 0),
                 1);
    return with_budget(result.reshaped(shape), Function::kPow);
  }

  Bounded prelu() const {
    const Bounded below = (*this)("minimum", at_["x"], number(0));
    Bounded result = (*this)("add", (*this)("relu", at_["x"]), (*this)("mul", at_["slope"], below));
    // The op itself does not read the slope of a positive element, and its parts do.
    result.error = zipped(result.error, at_["slope"].centre, [](double error, double slope) {
      return std::isfinite(slope) ? error : HUGE_VAL;
    });
    result.settle();
    return result;
  }

  Bounded with_bias() const {
    Bounded result = multiplied(at_);
    if (at_.operands.contains("bias")) {
      result = (*this)("add", result, at_.node.op == "linear" ? at_["bias"] : channels("bias"));
    }
    return at_.node.op == "conv" && at_.contract.winograd ? with_own_error(result, at_) : result;
  }

  Bounded exponentials() const {
    const IntList dims{attribute<int64_t>("dim")};
    const Bounded most = reduced("reduce_max", at_["x"], dims);
    const Bounded shifted = (*this)("sub", at_["x"], most);
    const Bounded powers = (*this)("exp", shifted);
    const Bounded total = reduced("reduce_sum", powers, dims);
    if (at_.node.op == "softmax") return with_own_error((*this)("div", powers, total), at_);
    if (at_.node.op == "log_softmax") {
      return with_own_error((*this)("sub", shifted, (*this)("log", total)), at_);
    }
    const Grouping rows(at_["x"].shape(), named_axes(dims, at_["x"].centre.rank()),
                        attribute<bool>("keepdim"));
    return with_own_error((*this)("add", most, (*this)("log", total)).reshaped(rows.shape()), at_);
  }

  Bounded norm() const {
    const std::string& op = at_.node.op;
    const Shape& shape = at_["x"].shape();
    const bool has_channels = op == "batch_norm" || op == "group_norm";
    Bounded result = op == "batch_norm"
                         ? scaled((*this)("sub", at_["x"], channels("mean")), channels("variance"))
                         : standardised().reshaped(shape);
    for (const char* name : {"weight", "bias"}) {
      if (!at_.operands.contains(name)) continue;
      result = (*this)(name[0] == 'w' ? "mul" : "add", result,
                       has_channels ? channels(name) : at_[name]);
    }
    return op == "batch_norm" ? result : with_own_error(std::move(result), at_);
  }

  Bounded dequantized() const {
    Shape shape(at_["x"].shape().size(), 1);
    if (at_.node.attributes.contains("dim")) {
      const int64_t dim = attribute<int64_t>("dim");
      shape[dim < 0 ? dim + std::ssize(shape) : dim] = at_["scale"].centre.size();
    }
    const Bounded steps =
        (*this)("sub", cast(at_["x"], kFloat32), cast(at_["zero_point"].reshaped(shape), kFloat32));
    return (*this)("mul", steps, at_["scale"].reshaped(shape));
  }

  // A cast between real types may be dropped.
  Bounded converted(DType to) const {
    Bounded result = at_["x"];
    result.dtype = to;
    if (to != dtype_ && size_of(to) <= size_of(dtype_)) {
      // It may go by way of float32.
      result.terms.round(step_in(kFloat32, at_.contract));
      result.terms.round(Arithmetic(to, at_.contract).store);
    }
    result.settle();
    return result;
  }

  Bounded sum_in(DType real) const {
    const Bounded terms = cast(at_["x"], real);
    Application own = at_;
    own.operands["x"] = &terms;
    return summed(own);
  }

 private:
  template <class T>
  T attribute(const char* name) const {
    return std::get<T>(at_.node.attributes.at(name));
  }

  // An attribute may be rounded to the type, or not.
  Bounded number(double value) const {
    Bounded result =
        Bounded::sealed(dtype_, Tensor::of_reals(kFloat64, {}, {value}), Tensor(kFloat64, {}));
    if (value != 0) result.terms.round(Arithmetic(dtype_, at_.contract).store);
    return result;
  }

  Bounded cast(const Bounded& x, DType to) const {
    return run("cast", {&x}, {{"dtype", std::string(name_of(to))}});
  }

  Bounded reduced(const char* op, const Bounded& x, const IntList& dims) const {
    return run(op, {&x}, {{"dims", dims}, {"keepdim", true}});
  }

  // A vector, shaped so as to broadcast along the second axis of x.
  Bounded channels(const char* name) const {
    Shape shape(at_["x"].shape().size() - 1, 1);
    shape[0] = at_[name].centre.size();
    return at_[name].reshaped(shape);
  }

  Bounded scaled(const Bounded& x, const Bounded& variance) const {
    const Bounded spread = (*this)("add", variance, number(attribute<double>("eps")));
    return with_budget((*this)("div", x, (*this)("sqrt", spread)), Function::kRsqrt);
  }

  // As rows of a matrix.
  Bounded standardised() const {
    const Shape& shape = at_["x"].shape();
    const int64_t rows =
        at_.node.op == "group_norm"
            ? shape[0] * attribute<int64_t>("groups")
            : element_count({shape.begin(), shape.end() - attribute<int64_t>("axes")});
    Bounded x = at_["x"].reshaped({rows, at_["x"].centre.size() / std::max<int64_t>(rows, 1)});
    if (at_.node.op != "rms_norm") x = (*this)("sub", x, reduced("reduce_mean", x, {1}));
    return scaled(x, reduced("reduce_mean", (*this)("mul", x, x), {1}));
  }

  Bounded with_budget(Bounded result, Function function) const {
    const Calculator in(Evaluator(at_.contract, false), dtype_, true);
    Terms& terms = result.terms;
    terms.relative = compound(terms.relative, in.relative_error(function));
    terms.underflow += in.budget(function).ulps * in.last_place(0);
    terms.quantum = 0;
    const double absolute = in.budget(function).absolute;
    for (int64_t i = 0; i < result.error.size() && absolute > 0; ++i) {
      // That of rsqrt is multiplied by what is normalised.
      doubles(result.error)[i] += absolute * static_cast<double>(terms.peak);
    }
    result.settle();
    return result;
  }

  const Application& at_;
  DType dtype_;
};

std::optional<DType> asked_type(const Node& node) {
  if (!node.attributes.contains("dtype")) return std::nullopt;
  return dtype_named(std::get<std::string>(node.attributes.at("dtype")));
}

// None for an op that has no rule of its own.
std::optional<Bounded> by_real_rule(const Application& at) {
  const std::string& op = at.node.op;
  const Parts parts(at);
  const DType to = asked_type(at.node).value_or(at.data().dtype);
  const bool stays_real = is_real(to) && !is_float8(to);
  if (is_among(op, {"abs", "neg", "relu", "maximum", "minimum", "clamp", "max_pool", "reduce_max",
                    "reduce_min"})) {
    return selected(at);
  }
  if (is_among(op, {"add", "sub", "cumsum", "avg_pool", "index_add", "scatter_add"}))
    return summed(at);
  if (is_among(op, {"reduce_sum", "reduce_mean"}) && stays_real) return parts.sum_in(to);
  if (is_among(op, {"mul", "matmul", "linear", "conv", "conv_transpose"})) return parts.with_bias();
  if (op == "div") return parts.quotient();
  if (op == "pow") return parts.power();
  if (op == "prelu") return parts.prelu();
  if (op == "cast" && stays_real) return parts.converted(to);
  if (is_among(op, {"softmax", "log_softmax", "logsumexp"})) return parts.exponentials();
  if (op.ends_with("_norm")) return parts.norm();
  if (is_among(op, {"sqrt", "rsqrt", "reciprocal", "exp", "expm1", "log", "log2", "log1p", "tanh",
                    "erf", "sigmoid", "softplus"})) {
    return mapped(at, 0);
  }
  // The steepest of these is gelu, at 1.13.
  if (is_among(op, {"sin", "cos", "silu", "gelu"})) return mapped(at, 1.2);
  if (op == "elu")
    return mapped(at, std::max(-std::get<double>(at.node.attributes.at("alpha")), 1.0));
  if (is_among(op, {"floor", "ceil", "trunc", "round", "sign", "lt", "le", "gt", "ge", "isnan",
                    "isfinite", "quantize"}) ||
      (op == "cast" && !is_real(to) && to != kBool)) {
    return stepped(at);
  }
  return std::nullopt;
}

}  // namespace

const Bounded& Application::data() const { return (*this)[data_input_of(node.op).name]; }

Call Application::call(const std::function<Tensor(const Input&, const Bounded&)>& part) const {
  return call_of(node, [&](const Input& input, const std::string&) {
    return part(input, (*this)[input.name]);
  });
}

Call Application::stored_call() const {
  return call([](const Input&, const Bounded& operand) { return operand.stored(); });
}

std::vector<Bounded> bounds_of(const Application& at) {
  const DType dtype = at.data().dtype;
  std::optional<Bounded> result;
  if (moves(at.node.op)) {
    result = moved(at);
  } else if (at.node.op == "dequantize") {
    result = Parts(at).dequantized();
  } else if (is_real(dtype) && !is_float8(dtype)) {
    result = by_real_rule(at);
  }
  if (!result) return exactly(at);
  std::vector<Bounded> results;
  results.push_back(std::move(*result));
  return results;
}

}  // namespace opconform::graph
