#include "properties/model/defined/defined_checks.hpp"

#include <algorithm>

#include "properties/generate/builder/calls/layouts.hpp"
#include "properties/generate/values/rows.hpp"
#include "properties/judge/judge.hpp"
#include "properties/model/leaves.hpp"

namespace opconform::model {
namespace {

using graph::Numbers;

enum class Sizes { kSmall, kTiles, kLong, kExample };
enum class Fill { kWhole, kFull, kSpecial, kBuilders };

struct Recipe {
  const char* name;
  const char* purpose;
  int cases;
  Sizes sizes;
  std::vector<Fill> fills;
  bool has_views = false;
  bool has_history = false;
};

constexpr int kAttempts = 64;
// Of work for the judge, in elements.
constexpr int64_t kMostWork = 1 << 19;

int64_t work_in(const Definition::Instance& body) {
  int64_t work = 0;
  for (const auto& [name, form] : body.forms) work += element_count(form.shape);
  for (const graph::Node& node : body.program.nodes) {
    work +=
        element_count(body.forms.at(node.results[0]).shape) * terms_in_each(node, body.forms) / 64;
  }
  return work;
}

// One set of extents is in focus, and each takes its turn.
Example draw_sizes(Draw& draw, const Example& example, Sizes sizes, int attempt) {
  Example sized = example;
  const int64_t count = std::ssize(example.free_extents);
  const int64_t longest = std::max<int64_t>(draw.limit(8192) >> attempt / 4, 64);
  for (int64_t place = 0; place < count && sizes != Sizes::kExample; ++place) {
    const bool is_focus = place == draw.index % count;
    int64_t unit = draw.integer(1, is_focus ? 34 : 5);
    if (sizes == Sizes::kTiles && (is_focus || draw.chance(0.4))) unit = draw.extent(260);
    if (sizes == Sizes::kLong && is_focus) {
      unit = draw.chance(0.3) ? std::min(draw.pick<int64_t>({768, 1024, 4096, 5120}), longest)
                              : longest / 16 + draw.extent(longest);
    }
    rescale(sized, example, example.free_extents[place], unit);
  }
  return sized;
}

// Tensors that differ in scale show a wrong epsilon, and a function that is right only near 0.
Tensor scaled(Tensor tensor, Stream& random) {
  const int exponent = random.pick({0, 0, 1, 2, 3, 4, -2, -5, -8});
  for (int64_t i = 0; i < tensor.size() && is_real(tensor.dtype()); ++i) {
    tensor.set_real(i, std::ldexp(tensor.real(i), exponent - static_cast<int>(random.bits() % 3)));
  }
  return tensor;
}

Fold fold_of(const graph::Program& program) {
  Fold fold = Fold::kElements;
  for (const graph::Node& node : program.nodes) {
    const Fold own = graph::signature_named(node.op).fold;
    if (own == Fold::kExponentials || own == Fold::kMoments) return own;
    if (adds(own)) fold = Fold::kMoments;
  }
  return fold;
}

Tensor draw_input(Draw& draw, const Definition::Instance& body, const std::string& name,
                  Fill fill) {
  const Form& form = body.forms.at(name);
  const Needs needs = needs_of(name, body.program.nodes, body.forms);
  const bool is_free = needs.index_below == 0 && !needs.sort && form.dtype == draw.setting.dtype;
  if (fill == Fill::kBuilders && is_free && !form.shape.empty() && draw.data.chance(0.7)) {
    const Fold fold = is_real(form.dtype) ? fold_of(body.program) : Fold::kElements;
    Tensor tensor(form.dtype, form.shape);
    std::vector<bool> folded(form.shape.size());
    folded.back() = true;
    builder::fill_rows(draw, tensor, folded, fold, form.dtype,
                       draw.data.pick(builder::sorts_for(fold, form.dtype)).fill, false);
    return tensor;
  }
  if (fill == Fill::kFull)
    return scaled(draw_leaf(draw.data, needs, Numbers::kFull, form), draw.data);
  Tensor tensor =
      draw_leaf(draw.data, needs,
                draw.data.pick({Numbers::kWhole, Numbers::kWhole, Numbers::kQuarters}), form);
  if (needs.terms > 0 && size_of(form.dtype) == 2) thin_out(draw.data, tensor, needs.terms);
  if (fill == Fill::kSpecial && is_free && draw.data.chance(0.6)) {
    graph::plant_specials(draw.data, tensor);
  }
  return tensor;
}

void add_view(Draw& draw, Tensor& tensor) {
  using enum builder::View;
  const builder::View last = draw.setting.contract.any_strides ? kOverlapping : kCompound;
  const auto view = static_cast<builder::View>(draw.integer(0, static_cast<int64_t>(last)));
  if (view != kDense) tensor.set_layout(builder::draw_view(draw, view, tensor.shape()));
}

Call draw_call(Draw& draw, const Definition& definition, const Recipe& recipe,
               const Example& example, const Definition::Instance& body) {
  const Fill fill = recipe.fills[draw.data.integer(0, std::ssize(recipe.fills) - 1)];
  Call call{definition.function.name};
  for (size_t i = 0; i < example.inputs.size(); ++i) {
    Tensor tensor = example.fixed.contains(i)
                        ? example.fixed.at(i)
                        : draw_input(draw, body, body.program.inputs[i], fill);
    if (recipe.has_views && !example.fixed.contains(i) && draw.chance(0.7)) add_view(draw, tensor);
    call.args.push_back({definition.function.body.inputs[i], std::move(tensor)});
  }
  for (const Argument& attribute : definition.function.attributes) {
    Value value = example.attributes.at(attribute.name);
    // A kernel may have the usual value built in. It may also count on a slope being below 1.
    if (auto* real = std::get_if<double>(&value)) {
      const double other = *real * draw.pick<double>({1, 1, 1, 0.5, 2, 64});
      if ((std::abs(other) < 1) == (std::abs(*real) < 1)) *real = other;
    }
    call.args.push_back({attribute.name, std::move(value)});
  }
  return fitted_to(std::move(call), draw.setting.contract);
}

Call draw_valid_call(Draw& draw, const Definition& definition, const Recipe& recipe) {
  const auto& examples = definition.examples;
  const Example typed =
      examples[draw.index % examples.size()].in(definition.data, draw.setting.dtype);
  std::string reason;
  for (int attempt = 0; attempt < 2 * kAttempts; ++attempt) {
    const Sizes sizes = attempt < kAttempts ? recipe.sizes : Sizes::kExample;
    const Example example = draw_sizes(draw, typed, sizes, attempt);
    if (!definition.takes(example)) continue;
    const Definition::Instance body = definition.instance(example);
    if (sizes != Sizes::kExample && work_in(body) > kMostWork) continue;
    Call call = draw_call(draw, definition, recipe, example, body);
    reason = why_invalid(call, draw.setting.contract).value_or("");
    if (reason.empty()) return call;
  }
  throw std::runtime_error("no values were found that the op's body takes: " + reason);
}

}  // namespace

std::vector<CheckKind> checks_of(const std::shared_ptr<const Definition>& definition) {
  using enum Fill;
  using enum Sizes;
  // clang-format off
  std::vector<Recipe> recipes{
    {"general", "Small calls, with full mantissas at several scales.", 96, kSmall, {kFull}},
    {"exact", "Small calls, with small whole numbers.", 96, kSmall, {kWhole}},
    {"blocked", "Extents at and beside the widths of tiles.", 48, kTiles, {kWhole, kFull}},
    {"long", "One long axis at a time.", 18, kLong, {kWhole, kWhole, kFull}},
    {"values", "The case builder's sorts of value, from each end of the range.", 96, kSmall, {kBuilders}},
    {"special", "NaN and infinities among the inputs.", 36, kSmall, {kSpecial}},
    {"strided", "Every sort of view.", 60, kSmall, {kWhole, kFull}, true},
    {"sequence", "The same shapes with new values, and then other shapes.", 12, kSmall, {kWhole}, false, true}};
  // clang-format on
  if (definition->is_called) {
    const int count = static_cast<int>(definition->examples.size());
    recipes.push_back({"example",
                       "The calls in the file's graph, at their size.",
                       6 * count,
                       kExample,
                       {kWhole, kFull}});
  }
  std::vector<CheckKind> kinds;
  for (const Recipe& recipe : recipes) {
    const auto generate = [=](Draw& draw) {
      Case test;
      if (recipe.has_history) {
        Draw sibling = draw.sibling();
        test.calls.push_back(draw_valid_call(sibling, *definition, recipe));
        test.calls.push_back(draw_valid_call(draw, *definition, recipe));
      }
      test.calls.push_back(draw_valid_call(draw, *definition, recipe));
      return test;
    };
    const auto applies = [=](const Setting& setting) {
      return (!recipe.has_views || setting.contract.strided) &&
             (recipe.fills[0] != kSpecial || is_real(setting.dtype));
    };
    kinds.push_back({recipe.name, recipe.purpose, recipe.cases, generate, applies});
  }
  return kinds;
}

}  // namespace opconform::model
