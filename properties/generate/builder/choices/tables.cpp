#include "properties/generate/builder/choices/tables.hpp"
#include "properties/generate/builder/choices/shaping.hpp"
#include "properties/generate/builder/choices/traits.hpp"
#include "properties/generate/values/attention.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "properties/generate/values/folds.hpp"

namespace opconform::builder {
namespace {

using Role = Input::Role;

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

// `naming` is null where no attribute names the axes, and they differ in their extents alone.
Choice placements(const Input* naming) {
  Choice choice{"placement",
                {{"inner", Placement{"*#"}, 4},
                 {"outer", Placement{"#*"}, 3},
                 {"middle", Placement{"*#*"}, 2},
                 {"whole", Placement{"#"}, 1, 0, kOutputs}},
                true};
  if (naming == nullptr) return choice;
  if (naming->role == Role::kAxis) choice.options.back().denies |= kTwoAxes | kThreeAxes;
  if (naming->role == Role::kTrailing)
    choice.options.erase(choice.options.begin() + 1, choice.options.begin() + 3);
  if (naming->optional) {
    choice.options.push_back({"unnamed", Placement{"#", true}, 1, 0, kOutputs | kNamedAxes});
  }
  if (naming->role != Role::kAxis) {
    choice.options.push_back({"inner two", Placement{"**##"}, 1, 0, kSpareAxes});
  }
  if (naming->role == Role::kAxes)
    choice.options.push_back({"apart", Placement{"#*#", false, true}, 2});
  return choice;
}

// Fast paths are written for the plainest forms, which further axes would hide.
Choice ranks(const Signature& signature) {
  const auto fixed = std::ssize(signature.inputs[0].axes) - 1;
  if (fixed <= 0 || signature.opset == 1) {
    return {"rank",
            {{"lowest", Span{1, 1}, 4, 0, kImageRank},
             {"3 to 5", Span{3, 5}, 2, kAnyAxis, 0, true},
             {"6 to 8", Span{6, 8}, 1, kAnyAxis | kHighRank | kSpareAxes, kImageRank, true}}};
  }
  Choice choice{
      "rank",
      {{"one further axis", Span{1, 1}, 3},
       {"two further axes", Span{2, 2}, is_spatial(signature) ? 6 : 2},
       {is_spatial(signature) ? "three further axes" : "many further axes",
        Span{3, is_spatial(signature) ? 3 : 8 - fixed}, 1, kModest, 0, !is_spatial(signature)}}};
  choice.options[1].needs |= kImageRank;
  choice.options[2].needs |= kImageRank;
  if (signature.in_role(Role::kWindow) == nullptr) {
    const bool is_usual = signature.minor.find('*') != std::string::npos;
    choice.options.push_back({"no further axis", Span{0, 0}, is_usual ? 8 : 1,
                              thinness_of(signature, '*'), kAnyAxis | kFreeAxis | kThreeAxes});
  }
  return choice;
}

Choice stretches() {
  using enum Stretch;
  constexpr unsigned kNeeds = kUnlike | kAnyAxis;
  return {"broadcasting",
          {{"none", kNone, 6},
           {"a scalar", kScalar, 2, kNeeds},
           {"a row", kRow, 2, kNeeds},
           {"a column", kColumn, 1, kNeeds},
           {"a channel", kChannel, 1, kNeeds},
           {"each other", kEachOther, 1, kNeeds},
           {"some", kAny, 1, kNeeds}}};
}

// Libraries have kernels of their own for one row, one column or one term.
Choice thin_axes(const Signature& signature) {
  Choice choice{"thin axis", {{"none", Thin{}, 8}}, true};
  const auto add = [&](std::string name, const Thin& thin) {
    unsigned needs = kUnlike | kModest;
    for (const char letter : thin.letters) needs |= thinness_of(signature, letter);
    choice.options.push_back({std::move(name), thin, 1, needs, 0, true});
  };
  for (const char letter : free_axes_of(signature)) {
    if (signature.minor.find(letter) == std::string::npos)
      add(fmt::format("{} of 1", letter), {{letter}});
  }
  std::string lacking;
  for (const Input& input : signature.inputs) {
    if (input.vector_axis == 0) continue;
    lacking += input.axes[input.axes.find_first_not_of({'~', input.vector_axis})];
    add(input.name + " a vector", {{lacking.back()}, true});
  }
  if (lacking.size() < 2) return choice;
  add("all vectors", {lacking, true});
  choice.options.back().denies = kTwoAxes | kThreeAxes | kFreeAxis;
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
    const size_t rank = input.role == Role::kNamedShape                        ? 1
                        : input.axes.find_first_of("*~?") == std::string::npos ? input.axes.size()
                                                                               : 8;
    choice.options.push_back(
        {input.name, input.name, 1, input.optional ? presence_of(signature, input.name) : 0,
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
    if (input.optional && can_ask(signature, setting, std::nullopt))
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
  const unsigned presence = presence_of(signature, input.name);
  if (input.optional) {
    choice.options.push_back({"none", Value{}, input.holds == Input::Holds::kKeys ? 2 : 1,
                              presence_of(signature, input.instead_of), presence});
  }
  if (input.is_tensor())
    choice.options.push_back({"given", Value{true}, 1, signature.opset > 1 ? presence : 0});
  const auto text = []<class T>(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
      return fmt::format("{}", value);
    }
    return std::string();
  };
  for (const Value& value : input.samples) {
    if (input.suits != nullptr && !input.suits(value, setting.dtype)) continue;
    Option& option = choice.options.emplace_back(Option{std::visit(text, value), value});
    if (value == Value{true}) option.denies = presence_of(signature, input.excludes);
    if (pads_images(signature, input, value)) option.needs = kImageRank | kAnyAxis | kElements;
  }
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
  const auto can_change = [&](const Input& input) {
    return input.kind == Parameter::Kind::kBool ||
           (signature.opset > 1 && (!input.samples.empty() || input.role == Role::kWindow));
  };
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
             return !other->optional && may_be_twins(*one, *other);
           }) > 1;
  });
}

}  // namespace

Table table_for(const Signature& signature, const Setting& setting, Views views) {
  Table table{sizes(signature), fits()};
  const auto count = [&](auto holds) { return std::ranges::count_if(signature.inputs, holds); };
  const bool is_variadic = free_axes_of(signature).find('*') != std::string::npos;
  if (is_variadic) {
    table.push_back(ranks(signature));
    const auto with_any_of = [&](const char* letters) {
      return count(
          [&](const Input& in) { return in.axes.find_first_of(letters) != std::string::npos; });
    };
    if (with_any_of("~") > 0 && with_any_of("*~") > 1) table.push_back(stretches());
    table.push_back(
        {"axes of 1",
         {{"none", false, 3, 0, kFreeAxis}, {"some", true, 1, kSpareAxes | kAnyAxis, 0, true}}});
  }
  if (signature.opset > 1 && multiplies(signature)) table.push_back(thin_axes(signature));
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
    for (Option& option : table.back().options) option.needs |= kStrides;
    const bool has_three = is_variadic || count([](const Input& in) { return in.axes.size() > 2; });
    std::erase_if(table.back().options, [&](const Option& option) {
      return !has_three && (option.needs & kThreeAxes) != 0;
    });
    if (count([](const Input& in) { return in.is_tensor(); }) > 1)
      table.push_back(viewed(signature));
  }
  if (signature.fold == Fold::kAttention) {
    std::ranges::move(attention_choices(presence_of(signature, "mask")), std::back_inserter(table));
  } else if (signature.fold != Fold::kProducts) {
    table.push_back(fold_values(signature, setting.dtype));
    if (!multiplies(signature))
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
        {"tensors",
         {{"distinct", false, 12}, {"one given twice", true, 1, kShort, kUnlike, true}}});
  }
  if (has_rows(signature) && count([](const Input& in) {
                               return in.role == Role::kAxis || in.role == Role::kAxes;
                             }) == 0) {
    table.push_back(placements(signature.in_role(Role::kTrailing)));
  }
  std::ranges::move(shaping_choices(signature), std::back_inserter(table));
  for (const Input& input : signature.inputs) {
    if (const std::vector<DType> types = types_of(input, setting); types.size() > 1) {
      Choice& choice = table.emplace_back(Choice{input.name + " type"});
      for (const DType dtype : types) {
        choice.options.push_back({std::string(name_of(dtype)), dtype});
      }
    }
    if (input.role == Role::kBound) continue;
    if (input.role == Role::kAxis || input.role == Role::kAxes) {
      table.push_back(placements(&input));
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
  // Open choices are drawn in this order, and those that need an input would seldom leave it out.
  std::stable_partition(table.begin(), table.end(), [&](const Choice& choice) {
    return signature.opset == 1 || (choice.name != "kept keys" && choice.name != "form");
  });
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
