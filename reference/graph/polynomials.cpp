// The rules of the ops that a rewrite may look through: each runs on the centres, and on the
// magnitudes and the errors too.
#include <algorithm>

#include "reference/enclosure/positions.hpp"
#include "reference/enclosure/range.hpp"
#include "reference/graph/rules.hpp"
#include "reference/reduction/reduction.hpp"

namespace opconform::graph {
namespace {

using enum DType;

double plus(double a, double b) { return a + b; }
double minus(double a, double b) { return a - b; }
double times(double a, double b) { return a * b; }
double larger(double a, double b) { return std::max(a, b); }

template <class Function>
Tensor each(Tensor tensor, Function function) {
  for (double& value : doubles(tensor)) value = function(value);
  return tensor;
}

Tensor nans_of(const Bounded& value) {
  return each(value.centre, [](double centre) { return std::isnan(centre) ? 1.0 : 0; });
}

double greatest(const Tensor& tensor) {
  return tensor.size() == 0 ? 0 : std::ranges::max(doubles(tensor));
}

bool has_nan(const Tensor& tensor) {
  return std::ranges::any_of(doubles(tensor), [](double value) { return std::isnan(value); });
}

Tensor sums_of(const Call& call) {
  const Grouping over(call.tensor("x").shape(), reduction::reduced_axes(call),
                      call.get<bool>("keepdim"));
  std::vector<double> sums =
      fold<double>(call.tensor("x"), over, 0.0, [](double& sum, double term) { sum += term; });
  for (double& sum : sums) sum /= call.op == "reduce_mean" ? static_cast<double>(over.length()) : 1;
  return Tensor::of_reals(kFloat64, over.shape(), sums);
}

// The op in float64, unless it only moves integers.
Tensor computed(const Call& call) {
  if (call.op == "add" || call.op == "sub" || call.op == "mul") {
    return zipped(call.tensor("a"), call.tensor("b"),
                  call.op == "add"   ? plus
                  : call.op == "sub" ? minus
                                     : times);
  }
  if (call.op == "reduce_sum" || call.op == "reduce_mean") return sums_of(call);
  Evaluator estimate = Evaluator::estimate();
  const Enclosure result = signature_named(call.op).formula(estimate, call, kInt64).at(0);
  if (result.tensor() != nullptr) return result.tensor()->reshaped(result.shape());
  return Tensor::of_reals(kFloat64, result.shape(), result.centres<double>());
}

// The call on one part of its data. Indices and conditions stay what they are.
template <class Part>
Call call_on(const Application& at, Part part) {
  return at.call([&](const Input& input, const Bounded& operand) {
    return input.kind == Parameter::Kind::kData ? Tensor(std::invoke(part, operand))
                                                : operand.centre;
  });
}

// The same with the op's signs and directions taken away, so that magnitudes only grow.
template <class Part>
Tensor growing(const Application& at, Part part) {
  Call call = call_on(at, part);
  if (call.op == "sub") call.op = "add";
  if (call.op == "reduce_min") call.op = "reduce_max";
  return computed(call);
}

Terms terms_of_data(const Application& at, Terms (*join)(const Terms&, const Terms&)) {
  std::optional<Terms> all;
  for (const Input& input : signature_named(at.node.op).inputs) {
    if (input.kind != Parameter::Kind::kData || !at.operands.contains(input.name)) continue;
    all = all ? join(*all, at[input.name].terms) : at[input.name].terms;
  }
  return all.value();
}

Terms terms_of_any(const Application& at) {
  return terms_of_data(at, [](const Terms& a, const Terms& b) { return either_of(a, b); });
}

// The most elements of its data that meet in one result, or a number above that.
Wide length_of(const Application& at, const Tensor& result) {
  const Node& node = at.node;
  const auto ratio = [](int64_t all, int64_t parts) { return all / std::max<int64_t>(parts, 1); };
  if (node.op.starts_with("reduce_")) return ratio(at["x"].centre.size(), result.size());
  if (node.op == "avg_pool") return element_count(std::get<IntList>(node.attributes.at("kernel")));
  if (node.op == "matmul" || node.op == "linear") return at.data().shape().back();
  if (node.op.starts_with("conv")) return ratio(at["weight"].centre.size(), result.extent(1));
  if (!node.attributes.contains("dim")) return 1;
  const Shape& shape = at[node.op == "cumsum" ? "x" : "source"].shape();
  const int64_t dim = std::get<int64_t>(node.attributes.at("dim"));
  return shape.empty() ? 1 : shape[dim < 0 ? dim + std::ssize(shape) : dim];
}

// No optimiser writes a long sum out anew for each of many readers, since that multiplies its work.
// The sum's additions then stay its own, and do not join those of a later one.
Terms operand_terms(const Bounded& operand, const Tensor& result, Wide other_terms) {
  constexpr Wide kMany = 16;
  Terms terms = operand.terms;
  const auto copies =
      static_cast<Wide>(result.size()) / std::max<int64_t>(operand.centre.size(), 1);
  if (terms.count <= kMany || std::max(copies, other_terms) <= kMany) return terms;
  terms.relative = terms.relative_error();
  terms.underflow *= terms.count;
  // A count of 1 would say that it is no sum.
  terms.count = 2;
  return terms;
}

void repeat(Terms& terms, Wide length) {
  terms.count *= std::max<Wide>(length, 1);
  terms.peak *= std::max<Wide>(length, 1);
}

// A NaN is certain only where it came from one. Factoring can turn inf - inf into an infinity.
void keep_only_these_nans(Bounded& result, const Tensor& reached) {
  for (int64_t i = 0; i < reached.size(); ++i) {
    if (!std::isnan(doubles(result.centre)[i])) continue;
    doubles(result.error)[i] = doubles(reached)[i] > 0 ? 0 : HUGE_VAL;
  }
}

// 0 for each element that is zero under any rewrite, and so gives no term to a sum.
Tensor live(const Bounded& value) {
  return zipped(value.magnitude, value.error,
                [](double magnitude, double error) { return magnitude + error > 0 ? 1.0 : 0; });
}

// 1 for each element that is too large to vanish, so that its term cannot be skipped.
Tensor lasting(const Bounded& value, const Arithmetic& in) {
  const auto least = static_cast<double>(std::sqrt(std::max(in.store.finest, in.multiply.finest)));
  return each(zipped(value.centre, value.radii(),
                     [](double centre, double radius) { return std::abs(centre) - radius; }),
              [=](double room) { return room < least ? 0.0 : 1; });
}

}  // namespace

Tensor zipped(const Tensor& a, const Tensor& b, double (*combine)(double, double)) {
  const Shape shape = broadcast_shape(a.shape(), b.shape());
  if (b.shape() != shape) return zipped(a, broadcast_to(b, shape), combine);
  Tensor result = a.shape() == shape ? a : broadcast_to(a, shape);
  std::ranges::transform(doubles(result), doubles(b), doubles(result).begin(), combine);
  return result;
}

Bounded moved(const Application& at) {
  Bounded result{
      at.data().dtype, computed(call_on(at, &Bounded::centre)), {}, {}, terms_of_any(at)};
  Call magnitudes = call_on(at, &Bounded::magnitude);
  Call errors = call_on(at, &Bounded::error);
  if (at.node.op == "pad") {
    const Bounded filler = Bounded::leaf(
        Tensor::of_reals(result.dtype, {}, {errors.get<double>("value")}), at.contract);
    magnitudes.at("value") = filler.magnitude.real(0);
    errors.at("value") = filler.error.real(0);
    result.terms = either_of(result.terms, filler.terms);
  }
  result.magnitude = computed(magnitudes);
  result.error = computed(errors);
  if (at.node.op == "where") result.error = zipped(result.error, at["condition"].error, plus);
  result.settle();
  return result;
}

Bounded selected(const Application& at) {
  Bounded result = at.data();
  result.centre = computed(call_on(at, &Bounded::centre));
  result.terms = terms_of_any(at);
  for (Tensor Bounded::*part : {&Bounded::magnitude, &Bounded::error}) {
    if (!signature_named(at.node.op).is_elementwise) {
      result.*part = growing(at, part);
      continue;
    }
    for (const auto& [parameter, operand] : at.operands) {
      result.*part = zipped(result.*part, operand->*part, larger);
    }
  }
  result.settle();
  return result;
}

Bounded summed(const Application& at) {
  const DType dtype = at.data().dtype;
  Bounded result{dtype, computed(call_on(at, &Bounded::centre)), growing(at, &Bounded::magnitude),
                 growing(at, &Bounded::error), terms_of_data(at, sum_of)};
  if (at.node.op == "add" || at.node.op == "sub") {
    result.terms =
        sum_of(operand_terms(at["a"], result.centre, 1), operand_terms(at["b"], result.centre, 1));
  }
  const Wide length = length_of(at, result.centre);
  repeat(result.terms, length);
  result.terms.compute(Arithmetic(dtype, at.contract));
  if (at.node.op == "reduce_mean" || at.node.op == "avg_pool") {
    const Calculator in(Evaluator(at.contract, false), dtype, true);
    // Each axis may have a division of its own, and a running mean has one for each term.
    const auto divisions = static_cast<Wide>(at.data().shape().size() + 1);
    Terms& terms = result.terms;
    terms.relative = compound(terms.relative, growth(in.relative_error(Function::kDiv), divisions));
    if (at.contract.running_mean) terms.count *= 8 * (in.budget(Function::kDiv).ulps + 1);
    terms.quantum = 0;
    const double absolute = in.budget(Function::kDiv).absolute * static_cast<double>(length);
    result.error = each(std::move(result.error), [=](double error) { return error + absolute; });
  }
  if (has_nan(result.centre)) keep_only_these_nans(result, growing(at, nans_of));
  result.settle();
  return result;
}

Bounded multiplied(const Application& at) {
  const Signature& signature = signature_named(at.node.op);
  const std::string& first = signature.inputs[0].name;
  const Bounded& a = at[first];
  const Bounded& b = at[signature.inputs[1].name];
  const auto product = [&](const Tensor& left, const Tensor& right) {
    Call call =
        at.call([&](const Input& in, const Bounded&) { return in.name == first ? left : right; });
    if (at.node.op != "mul" && at.node.op != "matmul") call.at("bias") = None{};
    return computed(call);
  };
  Bounded result{a.dtype,
                 product(a.centre, b.centre),
                 product(a.magnitude, b.magnitude),
                 {},
                 product_of(a.terms, b.terms)};
  if (at.node.op == "mul") {
    result.terms = product_of(operand_terms(a, result.centre, b.terms.count),
                              operand_terms(b, result.centre, a.terms.count));
  }
  result.error = Tensor(kFloat64, result.shape());
  if (greatest(a.error) > 0) result.error = product(a.error, zipped(b.magnitude, b.error, plus));
  if (greatest(b.error) > 0) {
    result.error = zipped(result.error, product(a.magnitude, b.error), plus);
  }

  Wide length = length_of(at, result.centre);
  if (at.node.op == "matmul" || at.node.op == "linear") {
    length = greatest(product(live(a), live(b)));
  } else if (!a.terms.is_rounded() && !b.terms.is_rounded()) {
    // That would take long for a convolution, and each live term of two leaves is a quantum or
    // more.
    length = std::min(length, greatest(result.magnitude) / result.terms.quantum);
  }
  repeat(result.terms, length);
  const Arithmetic in(a.dtype, at.contract);
  result.terms.compute(in);

  // Spread over a sum, an infinity may meet both signs.
  const bool keeps_infinity = a.terms.count * b.terms.count == 1 && greatest(a.error) == 0 &&
                              greatest(b.error) == 0 && result.terms.quantum >= result.terms.finest;
  for (int64_t i = 0; i < result.centre.size() && !keeps_infinity; ++i) {
    if (std::isinf(doubles(result.centre)[i])) doubles(result.error)[i] = HUGE_VAL;
  }
  if (has_nan(result.centre)) {
    keep_only_these_nans(result, signature.is_elementwise
                                     ? zipped(nans_of(a), nans_of(b), plus)
                                     : zipped(product(nans_of(a), lasting(b, in)),
                                              product(lasting(a, in), nans_of(b)), plus));
  }
  result.settle();
  return result;
}

}  // namespace opconform::graph
