#include "properties/model/leaves.hpp"

namespace opconform::model {
namespace {

using graph::Node;
using graph::Numbers;

bool needs_positive(const Node& node, const Input& input) {
  return node.op == "sqrt" || node.op == "log" || node.op == "reciprocal" ||
         (node.op == "div" && input.name == "b");
}

void add_needs(const Node& node, const Input& input, const Forms& forms, Needs& needs) {
  if (input.points_into != 0) {
    const Shape& shape = forms.at(node.tensors.at("x")).shape;
    const int64_t dim = std::get<int64_t>(node.attributes.at("dim"));
    const int64_t extent = shape.empty() ? 1 : shape[dim < 0 ? dim + std::ssize(shape) : dim];
    needs.index_below = needs.index_below > 0 ? std::min(needs.index_below, extent) : extent;
  }
  const Numbers sort =
      numbers_for(input, needs_positive(node, input) ? Numbers::kPositive : Numbers::kWhole);
  if (sort != Numbers::kWhole) needs.sort = sort;
  if (&input == &graph::signature_named(node.op).inputs[0]) return;
  if (input.name != "bias") needs.terms = std::max(needs.terms, terms_in_each(node, forms));
}

}  // namespace

int64_t terms_in_each(const Node& node, const Forms& forms) {
  if (node.op == "matmul") return forms.at(node.tensors.at("a")).shape.back();
  if (node.op != "linear" && !node.op.starts_with("conv")) return 0;
  const Shape& weight = forms.at(node.tensors.at("weight")).shape;
  if (node.op == "linear") return weight.back();
  return element_count(weight) / std::max<int64_t>(forms.at(node.results[0]).shape[1], 1);
}

Needs needs_of(const std::string& name, const std::vector<Node>& nodes, const Forms& forms) {
  Needs needs;
  std::set<std::string> copies{name};
  for (const Node& node : nodes) {
    for (const Input& input : graph::signature_named(node.op).inputs) {
      const auto operand = node.tensors.find(input.name);
      if (operand == node.tensors.end() || !copies.contains(operand->second)) continue;
      add_needs(node, input, forms, needs);
      const bool passes_on = graph::moves(node.op) || node.op == "cast" || node.op == "dequantize";
      if (passes_on && input.kind == Parameter::Kind::kData) copies.insert(node.results[0]);
    }
  }
  return needs;
}

void thin_out(Stream& random, Tensor& factor, int64_t terms) {
  constexpr double kLiveTerms = 8;
  for (int64_t i = 0; i < factor.size(); ++i) {
    if (!random.chance(kLiveTerms / static_cast<double>(terms))) {
      std::ranges::fill(
          factor.bytes().subspan(i * size_of(factor.dtype()), size_of(factor.dtype())),
          std::byte{});
    } else if (size_of(factor.dtype()) == 2) {
      factor.set_real(i, random.sign());
    }
  }
}

Tensor draw_leaf(Stream& random, const Needs& needs, Numbers usual, const Form& form) {
  if (needs.index_below == 0) {
    return draw_numbers(random, needs.sort.value_or(usual), form.dtype, form.shape);
  }
  IntList entries(element_count(form.shape));
  for (int64_t& entry : entries) entry = random.position(needs.index_below);
  return Tensor::of_integers(form.dtype, form.shape, entries);
}

}  // namespace opconform::model
