// The choice of size.
#include "properties/generate/builder/choices/traits.hpp"

namespace opconform::builder {

namespace {

Option costly(std::string name, const Size& size, unsigned needs = 0) {
  return {std::move(name), size, 1, needs, kShort, true, Cost::kHigh};
}

Option costliest(std::string name, const Size& size, unsigned needs = 0) {
  return {std::move(name), size, 0, needs, kShort | kModest, true, Cost::kHighest};
}

std::string label_of(char axis) {
  return axis == '#' ? "terms" : axis == '*' ? "outputs" : std::string{axis};
}

std::vector<Option> further_sizes(const Signature& signature) {
  std::vector<Option> sizes{{"a million", Size{{1024, 1100}, {1024, 1030}, {2, 3}, 0}, 0,
                             has_rows(signature) ? kOutputs : 0U, kShort | kModest | kSeveralTaps,
                             true, Cost::kOnce}};
  if (has_rows(signature) && !signature.needs_axis) {
    sizes.push_back({"0-d",
                     Size{.focus = {1, 1}, .second = {1, 1}, .others = {1, 1}, .is_0d = true}, 1, 0,
                     kAllOfShape | kAnyAxis | kFreeAxis | kOutputs | kStrides, true});
  }
  // Tiles are often ordered in groups, whose last one may be partial.
  if (multiplies(signature))
    sizes.push_back(costly("many tiles", {{129, 300}, {33, 70}, {2, 3}, 0}));
  if (signature.in_role(Input::Role::kWindow) != nullptr) {
    sizes.push_back(
        costliest("image", {.focus = {1, 1},
                            .second = {1, 1},
                            .others = {1, 1},
                            .fixed = {{'N', 1}, {'C', 3}, {'O', 4}, {'*', 224 * 224}}}));
  }
  return sizes;
}

}  // namespace

// A term of a product costs a sixteenth of an element, but a product has more axes to fill.
Choice sizes(const Signature& signature) {
  const std::string axes = free_axes_of(signature);
  const bool is_product = multiplies(signature);
  const bool folds = axes.find('#') != std::string::npos;
  const char main = folds ? '#' : 0;
  const unsigned kept = folds ? kOutputs : 0U;
  const unsigned no_unit_axis = axes.find('*') == std::string::npos ? kFreeAxis : 0U;
  Choice choice{"size",
                {{"small", Size{{2, 7}, {2, 7}, {2, 7}, 12'000}, 3},
                 {"vectors", Size{{8, 70}, {8, 40}, {2, 18}, 30'000}, 8},
                 {"one", Size{{1, 1}, {1, 2}, {1, 2}, 12'000}, 1, 0, kAllOfShape},
                 {"empty", Size{{0, 0}, {1, 40}, {1, 9}, 12'000}, 1,
                  selects(signature.fold) ? kept : 0, kAllOfShape | kElements, true},
                 {"hundreds", Size{{128, 1100}, {2, 20}, {2, 5}, 50'000}, 8}}};
  const auto add = [&](Option option, unsigned denies = 0) {
    option.denies |= denies | (std::any_cast<Size>(option.meaning).fit ? kFitting : 0U);
    choice.options.push_back(std::move(option));
  };
  constexpr Fit kWhole = Fit::kWholeTiles;
  if (is_product) {
    add({"blocks", Size{{16, 48}, {16, 33}, {8, 24}, 50'000}, 3}, no_unit_axis);
    add(costly("tiles", {{32, 70}, {32, 48}, {32, 40}, 0}), no_unit_axis);
    add(costly("whole tiles", {{32, 100}, {32, 63}, {32, 63}, 0, 0, kWhole}), no_unit_axis);
    add(costliest("large tiles", {{128, 160}, {64, 70}, {64, 70}, 0}), no_unit_axis);
  } else {
    add({"tiles", Size{{32, 300}, {32, 70}, {32, 40}, 100'000}, 3, kept}, no_unit_axis);
    add({"whole tiles", Size{{32, 300}, {32, 70}, {32, 40}, 100'000, 0, kWhole}, 2, kept},
        no_unit_axis);
    add(costly("large tiles", {{256, 600}, {64, 270}, {2, 4}, 700'000}, kept), no_unit_axis);
  }
  for (const char axis : axes) {
    const Span span = is_product ? Span{1024, 5000} : Span{4096, axis == '#' ? 20'000 : 5000};
    add(costly("long " + label_of(axis),
               {span, {2, 12}, {2, 4}, is_product ? 100'000 : 600'000, axis},
               axis == '*' ? kept : 0),
        thinness_of(signature, axis));
  }
  // From real models: heads, patches and an image's side; hidden widths; vocabularies and images.
  const std::vector<int64_t> heads{49, 64, 80, 96, 196, 197, 224, 224};
  const std::vector<int64_t> widths{768, 768, 768, 768, 784, 1000, 3072, 3072};
  const std::vector<int64_t> images{32'000, 50'176, 50'257, 50'257};
  add({"small model", Size{{}, {3, 32}, {2, 16}, 50'000, main, kWhole, heads}, 3});
  add(costly("model", {{}, {is_product ? 3 : 16, 64}, {2, 16}, 200'000, main, kWhole, widths}));
  if (signature.opset > 1) std::ranges::for_each(further_sizes(signature), add);
  if (is_product) {
    add(costly("wide and long", {{256, 600}, {16, 40}, {2, 16}, 200'000}));
    add(costliest("model tiles", {{}, {16, 16}, {16, 16}, 0, 0, kWhole, {224, 768}}), no_unit_axis);
    add(costliest("long tiles", {{1024, 1024}, {16, 16}, {16, 16}, 0, 0, kWhole}), no_unit_axis);
    add(costliest("very long", {{65'536, 68'000}, {1, 1}, {1, 1}, 0}), kTwoAxes | kThreeAxes);
    return choice;
  }
  // An elementwise kernel sees a count of elements, and seldom a row.
  if (signature.is_elementwise) {
    std::erase_if(choice.options, [](const Option& option) {
      return option.name == "large tiles" || option.name == "small model" ||
             option.name == "long outputs";
    });
    add(costliest("very long", {{65'536, 70'000}, {2, 2}, {2, 2}, 0, main}));
    return choice;
  }
  add(costliest("large model", {{}, {2, 3}, {2, 3}, 0, main, kWhole, images}));
  add(costliest("very long", {{65'536, 70'000}, {2, 2}, {2, 2}, 0, main}));
  if (!folds) return choice;
  add(costliest("wide and long", {{2048, 4500}, {32, 66}, {2, 2}, 0, main}, kept));
  add(costliest("long rows", {{32'769, 40'000}, {8, 9}, {2, 2}, 0, main, Fit::kRagged}, kept));
  add(costliest("very many outputs", {{65'536, 68'000}, {2, 2}, {2, 2}, 0, '*'}, kept));
  return choice;
}

}  // namespace opconform::builder
