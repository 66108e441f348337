#include "properties/generate/builder/tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "properties/generate/values/folds.hpp"

namespace opconform::builder {
namespace {

using Role = Input::Role;

// What one option may need of the others.
enum Trait : unsigned {
  kElements = 1 << 0,
  kRoom = 1 << 1,     // more than one of them
  kFitting = 1 << 2,  // extents that are free to fit a tile
  kOutputs = 1 << 3,  // an axis that is kept
  kShort = 1 << 4,    // so that the work can be multiplied
  kModest = 1 << 5,   // so that it can be doubled
  kTwoAxes = 1 << 6,  // longer than 1
  kThreeAxes = 1 << 7,
  kNamedAxes = 1 << 8,
  kFinite = 1 << 9,
  kHighRank = 1 << 10,
  kSpareAxes = 1 << 11,  // beyond the four of an image
  kFreeAxis = 1 << 12,   // one that may be set to 1
};
constexpr unsigned kAllOfShape = kRoom | kFitting | kTwoAxes | kThreeAxes;

Option costly(std::string name, const Size& size, unsigned needs = 0) {
  return {std::move(name), size, 1, needs, kShort, true, Cost::kHigh};
}

Option costliest(std::string name, const Size& size, unsigned needs = 0) {
  return {std::move(name), size, 0, needs, kShort | kModest, true, Cost::kHighest};
}

// That an optional input is given.
unsigned presence_of(const Signature& signature, const Input& input) {
  return kFreeAxis << (1 + (&input - signature.inputs.data()));
}

std::string label_of(char axis) {
  return axis == '#' ? "terms" : axis == '*' ? "outputs" : std::string{axis};
}

// A term of a product costs a sixteenth of an element, but a product has more axes to fill.
Choice sizes(const Signature& signature) {
  const std::string axes = free_axes_of(signature);
  const bool is_product = signature.fold == Fold::kProducts;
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
               axis == '*' ? kept : 0));
  }
  // From real models: heads, patches and an image's side; hidden widths; vocabularies and images.
  const std::vector<int64_t> heads{49, 64, 80, 96, 196, 197, 224, 224};
  const std::vector<int64_t> widths{768, 768, 768, 768, 784, 1000, 3072, 3072};
  const std::vector<int64_t> images{32'000, 50'176, 50'257, 50'257};
  add({"small model", Size{{}, {3, 32}, {2, 16}, 50'000, main, kWhole, heads}, 3});
  add(costly("model", {{}, {is_product ? 3 : 16, 64}, {2, 16}, 200'000, main, kWhole, widths}));
  if (is_product) {
    add(costly("wide and long", {{256, 600}, {16, 40}, {2, 16}, 200'000}));
    add(costliest("model tiles", {{}, {16, 16}, {16, 16}, 0, 0, kWhole, {224, 768}}), no_unit_axis);
    add(costliest("long tiles", {{1024, 1024}, {16, 16}, {16, 16}, 0, 0, kWhole}), no_unit_axis);
    add(costliest("very long", {{65'536, 68'000}, {1, 1}, {1, 1}, 0}), kTwoAxes | kThreeAxes);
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

Choice fits() {
  using enum Fit;
  return {"fit",
          {{"each its own", kEach, 4},
           {"ragged", kRagged, 2, kFitting},
           {"whole tiles", kWholeTiles, 4, kFitting},
           {"an odd number of vectors", kOddTiles, 1, kFitting},
           {"powers of two", kPowersOfTwo, 2, kFitting},
           {"one past a tile", kOnePast, 1, kFitting},
           {"one short of a tile", kOneShort, 1, kFitting},
           {"two equal", kEqual, 1, kFitting | kShort}}};
}

Choice placements(const Input& naming) {
  Choice choice{"placement",
                {{"inner", Placement{"*#"}, 4},
                 {"outer", Placement{"#*"}, 3},
                 {"middle", Placement{"*#*"}, 2},
                 {"whole", Placement{"#"}, 1, 0, kOutputs}},
                true};
  if (naming.role == Role::kAxis) choice.options.back().denies |= kTwoAxes | kThreeAxes;
  if (naming.optional) {
    choice.options.push_back({"unnamed", Placement{"#", true}, 1, 0, kOutputs | kNamedAxes});
  }
  if (naming.role == Role::kAxes) {
    choice.options.push_back({"inner two", Placement{"**##"}, 1, 0, kSpareAxes});
    choice.options.push_back({"apart", Placement{"#*#", false, true}, 2});
  }
  return choice;
}

Choice layouts(Views views) {
  using enum View;
  if (views == Views::kAnyStrides) {
    return {"layout",
            {{"reversed outside", kReversedOutside},
             {"reversed inside", kReversedInside},
             {"overlapping", kOverlapping, 1, kTwoAxes}},
            true};
  }
  return {"layout",
          {{"offset", kOffset, 2},
           {"transposed", kTransposed, 3, kTwoAxes},
           {"permuted", kPermuted, 1, kThreeAxes},
           {"channels-last", kChannelsLast, 1, kThreeAxes, kHighRank},
           {"sliced", kSliced, 3, kTwoAxes},
           {"stepped", kStepped, 2},
           {"broadcast", kBroadcast, 2, kRoom},
           {"any stride on an axis of 1", kUnitStrides, 1, kFreeAxis | kSpareAxes},
           {"compound", kCompound, 2}},
          true};
}

Choice viewed(const Signature& signature) {
  Choice choice{"viewed", {{"all", std::string(), 3}}};
  for (const Input& input : signature.inputs) {
    if (!input.is_tensor()) continue;
    const size_t rank = input.axes.find_first_of("*~") == std::string::npos ? input.axes.size() : 8;
    choice.options.push_back(
        {input.name, input.name, 1, input.optional ? presence_of(signature, input) : 0,
         (rank < 2 ? kTwoAxes | kFreeAxis : 0U) | (rank < 3 ? kThreeAxes : 0U)});
  }
  return choice;
}

// Values that would hide a fault of the shape or the layout stand apart.
Choice product_values(DType dtype) {
  using enum Factors;
  Choice choice{"values",
                {{"sharp", kSharp, 8},
                 {"exact", kExact, 6},
                 {"full mantissas", kFull},
                 {"one sign", kOneSign},
                 {"equal", kEqual},
                 {"cancelling", kCancelling, 2},
                 {"zeros", kZeros, 2},
                 {"tiny", kTiny, 2},
                 {"huge", kHuge},
                 {"uneven", kUneven},
                 {"special", kSpecial, 4}}};
  for (Option& option : std::span(choice.options).subspan(1)) {
    option.needs = kElements;
    // A 16-bit bound can be wider than one term among hundreds.
    option.stands_apart = option.name != "exact" || size_of(dtype) > 2;
  }
  return choice;
}

Choice fold_values(const Signature& signature, DType dtype) {
  Choice choice{"values"};
  for (const Sort& sort : sorts_for(signature.fold, dtype)) {
    const bool is_first = choice.options.empty();
    choice.options.push_back({sort.name, sort.fill, sort.weight, is_first ? 0U : kElements,
                              sort.is_finite ? 0U : kFinite, !is_first});
  }
  return choice;
}

Choice patterns() {
  using enum Pattern;
  return {"indices",
          {{"scattered", kScattered, 4},
           {"sorted", kSorted, 2, kElements},
           {"one target", kOneTarget, 1, kElements},
           {"runs", kRuns, 1, kElements},
           {"regular", kRegular, 2, kElements},
           {"consecutive", kConsecutive, 1, kElements},
           {"at tile edges", kAtEdges, 1, kElements},
           {"skewed", kSkewed, 1, kElements}}};
}

Choice attribute(const Signature& signature, const Setting& setting, const Input& input) {
  Choice choice{input.name};
  if (input.role == Role::kType) {
    if (can_ask(signature, setting, std::nullopt))
      choice.options.push_back({"none", Asked::kNone, 6});
    const bool has_plain = !choice.options.empty();
    for (const Option& option : {Option{"the data's", Asked::kSame},
                                 Option{"another real", Asked::kReal, 2, 0, 0, has_plain},
                                 Option{"an integer", Asked::kInteger, 1, kFinite, 0, has_plain}}) {
      const auto asked = std::any_cast<Asked>(option.meaning);
      if (!types_for(signature, setting, asked).empty()) choice.options.push_back(option);
    }
    return choice;
  }
  if (input.optional)
    choice.options.push_back({"none", Value{}, 1, 0, presence_of(signature, input)});
  if (input.is_tensor()) choice.options.push_back({"given", Value{true}});
  const auto text = []<class T>(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      return fmt::format("{}", value);
    }
    return std::string();
  };
  for (const Value& value : input.samples)
    choice.options.push_back({std::visit(text, value), value});
  // Higher integers tend to multiply the work.
  if (input.kind == Parameter::Kind::kInt) choice.options.front().weight = 2;
  return choice;
}

Choice histories(const Signature& signature, Views views) {
  using enum History;
  Choice choice{"history",
                {{"fresh", kFresh, 12},
                 {"new values", kNewValues, 1, kModest | kElements},
                 {"after a larger call", kAfterLarger, 2, kRoom},
                 {"after a smaller call", kAfterSmaller, 1, kRoom}}};
  if (views != Views::kNone) choice.options.push_back({"another layout", kOtherLayout, 1, kModest});
  const auto can_change = [](const Input& input) { return input.kind == Parameter::Kind::kBool; };
  if (std::ranges::any_of(signature.inputs, can_change) ||
      signature.in_role(Role::kAxis) != nullptr) {
    choice.options.push_back({"another attribute", kOtherAttribute, 1, kModest});
  }
  return choice;
}

bool has_twins(const Signature& signature) {
  const std::vector<const Input*> factors = factors_of(signature);
  return std::ranges::any_of(factors, [&](const Input* one) {
    return std::ranges::count_if(factors, [&](const Input* other) {
             return !other->optional && other->axes.size() == one->axes.size();
           }) > 1;
  });
}

}  // namespace

Table table_for(const Signature& signature, const Setting& setting, Views views) {
  Table table{sizes(signature), fits()};
  const auto count = [&](auto holds) { return std::ranges::count_if(signature.inputs, holds); };
  const bool is_variadic = free_axes_of(signature).find('*') != std::string::npos;
  if (is_variadic) {
    // Fast paths are written for the plainest forms, which further axes would hide.
    table.push_back({"rank",
                     {{"lowest", Span{1, 1}, 4},
                      {"3 to 5", Span{3, 5}, 2, 0, 0, true},
                      {"6 to 8", Span{6, 8}, 1, kHighRank | kSpareAxes, 0, true}}});
    if (count([](const Input& in) { return in.axes.find('~') != std::string::npos; }) > 1) {
      table.push_back({"broadcasting", {{"none", false}, {"some", true, 2}}});
    }
    table.push_back(
        {"axes of 1", {{"none", false, 3, 0, kFreeAxis}, {"some", true, 1, kSpareAxes, 0, true}}});
  }
  if (std::ranges::any_of(signature.inputs, [&](const Input& input) {
        return input.axes.find_first_of(signature.minor) != std::string::npos;
      })) {
    table.push_back({"minor axes",
                     {{"1 to 3", Span{1, 3}, 3},
                      {"4 to 9", Span{4, 9}, 3, kModest},
                      {"16 to 32", Span{16, 32}, 1, kShort}},
                     true});
  }
  if (views != Views::kNone) {
    table.push_back(layouts(views));
    const bool has_three = is_variadic || count([](const Input& in) { return in.axes.size() > 2; });
    std::erase_if(table.back().options, [&](const Option& option) {
      return !has_three && (option.needs & kThreeAxes) != 0;
    });
    if (count([](const Input& in) { return in.is_tensor(); }) > 1)
      table.push_back(viewed(signature));
  }
  if (signature.fold != Fold::kProducts) {
    table.push_back(fold_values(signature, setting.dtype));
    table.push_back({"rows", {{"mixed", true, 5}, {"alike", false, 1, kShort}}});
  } else if (factors_of(signature).empty()) {
    table.push_back(
        {"values", {{"exact", Factors::kExact}, {"full mantissas", Factors::kFull, 2}}});
  } else {
    table.push_back(product_values(setting.dtype));
  }
  if (count([](const Input& in) { return in.points_into != 0; }) > 0) table.push_back(patterns());
  if (has_twins(signature)) {
    table.push_back(
        {"tensors", {{"distinct", false, 12}, {"one given twice", true, 1, kShort, 0, true}}});
  }
  for (const Input& input : signature.inputs) {
    if (input.role == Role::kAxis || input.role == Role::kAxes) {
      table.push_back(placements(input));
      table.push_back({"spelling",
                       {{"ascending", Spelling::kAscending, 2},
                        {"negative", Spelling::kNegative, 1, kNamedAxes},
                        {"shuffled", Spelling::kShuffled, 1, kNamedAxes}}});
    } else if (input.role == Role::kFactors) {
      table.push_back({input.axes,
                       {{"1", Span{1, 1}, 2},
                        {"2", Span{2, 2}, 3, kModest},
                        {"3 to 5", Span{3, 5}, 2, kShort}}});
    } else if (input.kind == Parameter::Kind::kData && input.range) {
      table.push_back({input.name, {{"anywhere", false, 3}, {"at breakpoints", true, 1, kModest}}});
    } else if (input.optional || input.role == Role::kType || !input.samples.empty()) {
      table.push_back(attribute(signature, setting, input));
    }
  }
  table.push_back(histories(signature, views));
  return table;
}

void keep(Table& table, std::string_view choice, const std::vector<std::string>& globs) {
  const auto found = std::ranges::find(table, choice, &Choice::name);
  if (found == table.end()) return;
  std::erase_if(found->options, [&](const Option& option) {
    return std::ranges::none_of(globs,
                                [&](const auto& glob) { return glob_matches(glob, option.name); });
  });
}

const Option* Chosen::find(std::string_view choice) const {
  const auto found = std::ranges::find(*table_, choice, &Choice::name);
  return found == table_->end() ? nullptr : &found->options[row_[found - table_->begin()]];
}

}  // namespace opconform::builder
