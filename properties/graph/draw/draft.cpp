#include "properties/graph/draw/draft.hpp"

#include "properties/graph/calls.hpp"
#include "properties/graph/onnx_form.hpp"
#include "reference/enclosure/positions.hpp"
#include "reference/errors.hpp"

namespace opconform::graph {
namespace {

constexpr int64_t kMostElements = 2048;

}  // namespace

std::string Draft::constant(Tensor tensor) {
  require_specified(tensor.size() <= 2 * kMostElements, "the leaf is too large");
  std::string name = fmt::format("leaf{}", program_.leaves.size());
  bounds_.add_leaf(name, tensor);
  forms_[name] = {tensor.dtype(), tensor.shape()};
  program_.leaves[name] = std::move(tensor);
  return name;
}

std::string Draft::input(Tensor tensor) {
  std::string name = constant(std::move(tensor));
  if (program_.inputs.size() < kMostInputs) program_.inputs.push_back(name);
  return name;
}

std::string Draft::input(DType dtype, const Shape& shape) {
  Tensor tensor = draw_numbers(draw, numbers, dtype, shape);
  if (has_specials && (program_.inputs.empty() || draw.chance(0.3))) plant_specials(draw, tensor);
  return input(std::move(tensor));
}

std::string Draft::number(double value, const std::string& like) {
  return constant(Tensor::of_reals(forms_.at(like).dtype, {}, {value}));
}

std::string Draft::operand(DType dtype, const Shape& shape, Numbers sort) {
  if (draw.chance(0.15)) {
    Names alike;
    for (const auto& [name, form] : forms_) {
      if (form.dtype == dtype && form.shape == shape) alike.push_back(name);
    }
    if (!alike.empty()) return draw.pick(alike);
  }
  if (draw.chance(0.25)) {
    return sort == numbers ? input(dtype, shape) : input(draw_numbers(draw, sort, dtype, shape));
  }
  // Simplifiers look for neutral constants, and some look at the first element alone.
  Tensor tensor = draw_numbers(draw, sort, dtype, shape);
  if (draw.chance(has_specials ? 0.3 : 0.14) && tensor.size() > 0) {
    const Tensor neutral = Tensor::of_reals(dtype, {}, {draw.pick({0.0, 1.0})});
    if (draw.chance(0.7)) tensor = broadcast_to(neutral, shape);
    tensor.set_real(0, neutral.real(0));
  }
  return constant(std::move(tensor));
}

// Most elements must be known to within a small share of the typical one.
void Draft::require_sharp(const Bounded& value) const {
  const Tensor radii = value.radii();
  double total = 0;
  for (const double centre : value.centre.reals())
    total += std::isfinite(centre) ? std::abs(centre) : 0;
  const double widest = must_be_exact ? 0 : total / static_cast<double>(radii.size()) / 4;
  const int64_t blunt =
      std::ranges::count_if(doubles(radii), [=](double radius) { return radius > widest; });
  require_specified(blunt <= (must_be_exact ? 0 : radii.size() / 2), "the bound is too wide");
}

std::string Draft::add(Node node) {
  require_specified(nodes().size() < kMostDrawnNodes, "the graph is full");
  std::string name = fmt::format("value{}", nodes().size());
  node.results = {name};
  bounds_.add(node);
  const Bounded& value = bounds_[name];
  require_specified(value.centre.size() <= kMostElements && value.centre.rank() <= 5,
                    "the result is too large");
  require_specified(value.dtype == DType::kBool || value.dtype == draw.setting.dtype ||
                        draw.setting.backend_has(value.dtype),
                    "the backend lacks the type");
  require_sharp(value);
  forms_[name] = {value.dtype, value.shape()};
  if (!has_onnx_form(node, forms_)) {
    forms_.erase(name);
    throw Unspecified("the node has no form in ONNX");
  }
  program_.nodes.push_back(std::move(node));
  return name;
}

Program Draft::finished() {
  Program program = program_;
  // A value that a rewrite removes may be wanted outside the graph.
  const double shown = draw.pick({0.0, 0.0, 0.0, 0.4});
  for (const Node& node : nodes()) {
    const std::string& name = node.results[0];
    const bool is_read =
        std::ranges::any_of(nodes(), [&](const Node& other) { return other.reads(name); });
    if (!is_read || draw.chance(shown)) program.outputs.push_back(name);
  }
  if (draw.chance(0.5)) std::ranges::reverse(program.outputs);
  return program;
}

}  // namespace opconform::graph
