#include "properties/generate/builder/narrow.hpp"

#include <algorithm>
#include <memory>

#include "properties/generate/builder/calls/build.hpp"
#include "properties/generate/builder/calls/invalid.hpp"
#include "properties/generate/builder/shared_shapes.hpp"
#include "properties/generate/values/folds.hpp"

namespace opconform::builder {
namespace {

using Role = Input::Role;

// Of one scale, for all the checks that share shapes.
constexpr int64_t kFewShapes = 3;

int cases_in(const std::vector<Part>& parts) {
  int cases = 0;
  for (const Part& part : parts) cases += part.cases;
  return cases;
}

// Half lie at or beside a multiple of a tile past the low end, and all do if that end is 1.
int64_t draw_length(Draw& draw, Lengths lengths) {
  const auto [low, high, step] = lengths;
  if (step > 1 || (low > 1 && draw.chance(0.5)))
    return step * draw.integer(low / step, high / step);
  return low - 1 + draw.extent(high - low + 1);
}

// Kernels seldom differ in structure from type to type, so the costliest lengths go to two types.
int64_t afforded(const Draw& draw, const Scale& scale, int64_t length) {
  if (scale.cost == Cost::kLow) return length;
  if (scale.cost == Cost::kHighest && draw.setting.effort == Effort::kStandard &&
      precedence_of(draw.setting) > 1) {
    return length / 8;
  }
  // Axes that were sized together would outgrow their limits.
  return scale.axes.size() > 1 ? std::min(length, draw.limit(length)) : draw.limit(length);
}

Size draw_size(Draw& draw, const Signature& signature, const Scale& scale) {
  Size size{scale.others, scale.others, scale.others, scale.budget};
  const std::string free = free_axes_of(signature);
  for (const auto& [letter, lengths] : scale.axes) {
    if (free.find(letter) == std::string::npos) continue;
    int64_t length = draw_length(draw, lengths);
    if (draw.setting.contract.index_int32) length = std::min(length, int64_t{1} << 28);
    if (size.axis == 0) {
      length = afforded(draw, scale, length);
      size.axis = letter;
      size.focus = {length, length};
    }
    size.fixed[letter] = length;
  }
  return size;
}

// What a choice is unless a part or its scale says otherwise.
std::vector<Pin> plain_pins(const Signature& signature, const Scale& scale) {
  const bool is_product = signature.fold == Fold::kProducts;
  std::vector<Pin> pins{{"placement",
                         {Placement{"#*"}, Placement{"*#"}, Placement{"*#*"}, Placement{"#*#"},
                          Placement{"#", true}}},
                        {"values", {is_product ? std::any(Factors::kExact) : &ordinary_values}},
                        {"minor axes", {scale.minor}},
                        {"fit", {Fit::kEach}},
                        {"rows", {false}},
                        {"tensors", {false}},
                        {"history", {History::kFresh}}};
  for (const Input& input : signature.inputs) {
    if (input.role == Role::kFactors) pins.push_back({input.axes, {scale.factors}});
    if (input.kind == Parameter::Kind::kData && input.range) pins.push_back({input.name, {false}});
    // Higher integers tend to multiply the work.
    if (scale.cost == Cost::kHighest && input.kind == Parameter::Kind::kInt &&
        !input.samples.empty()) {
      pins.push_back({input.name, {input.samples[0]}});
    }
  }
  return pins;
}

std::optional<DType> asked_type(const Setting& setting, Asking asking, int64_t round) {
  const bool is_plain = asking == Asking::kOnlyIfNeeded;
  if (is_plain && can_ask(*setting.op->signature, setting, std::nullopt)) return std::nullopt;
  std::vector<DType> types = askable_types(setting);
  if (asking == Asking::kEachReal) std::erase_if(types, std::not_fn(is_real));
  if (types.empty()) return std::nullopt;
  return types[is_plain ? 0 : round % types.size()];
}

// Whether any shape of the scale's lengths would do for the part.
bool is_about_values(const Signature& signature, const Part& part, const Scale& scale) {
  const auto pins_values = [&](const Pin& pin) { return is_of_values(signature, pin.choice); };
  return std::ranges::all_of(part.pins, pins_values) &&
         std::ranges::all_of(scale.pins, pins_values);
}

// One of the op's shared shapes that has the scale's lengths, and about the size that was drawn.
const Sketch* shared_sketch_near(Draw& draw, const Habits& habits, const Scale& scale,
                                 const Size& size, std::optional<DType> asked) {
  const Signature& signature = *draw.setting.op->signature;
  const Input* type = signature.in_role(Role::kType);
  const std::string free = free_axes_of(signature);
  const auto suits = [&](const SharedSketch& shared) {
    const Value named = asked ? Value(std::string(name_of(*asked))) : Value();
    if (type != nullptr && shared.sketch.call.at(type->name) != named) return false;
    return std::ranges::all_of(free, [&](char letter) {
      if (!shared.extents.contains(letter)) return true;
      const int64_t extent = shared.extents.at(letter);
      const auto axis = std::ranges::find(scale.axes, letter, &std::pair<char, Lengths>::first);
      if (axis == scale.axes.end())
        return 2 * extent >= scale.others.low && extent <= 4 * scale.others.high;
      const auto [low, high, step] = axis->second;
      const int64_t drawn = size.fixed.at(letter);
      return extent >= std::max(low, drawn / 2) && extent <= std::min(high, 2 * drawn) &&
             extent % step == 0;
    });
  };
  std::vector<const Sketch*> sketches;
  for (const SharedSketch& shared : shared_sketches(draw.setting, habits)) {
    if (suits(shared)) sketches.push_back(&shared.sketch);
    // Checks that pick among the same few send fewer between them.
    if (sketches.size() == kFewShapes) break;
  }
  return sketches.empty() ? nullptr : draw.pick(sketches);
}

Call call_of(Draw& draw, const Part& part, int turn, bool is_sample, const Habits& habits) {
  const Signature& signature = *draw.setting.op->signature;
  const int64_t place = turn % std::ssize(part.scales);
  const int64_t round = turn / std::ssize(part.scales);
  const Scale& scale = part.scales[place];
  // The builder picks a type of some class among the backend's, so it is shown one alone.
  const Input* type = signature.in_role(Role::kType);
  const std::optional<DType> asked =
      type ? asked_type(draw.setting, part.asking, round) : std::nullopt;
  Setting setting = draw.setting;
  std::erase_if(setting.backend_dtypes, [&](DType other) { return other != asked; });

  const bool has_views = std::ranges::count(part.pins, "layout", &Pin::choice) > 0;
  Table table = table_for(signature, setting, has_views ? Views::kStrided : Views::kNone);
  // A sort of values has several forms. Each meets each scale, or a sample takes them in turn.
  std::optional<int> variety = is_sample ? draw.index : static_cast<int>(round);
  // A shape that comes again must not bring its form along.
  if (shares_shapes(setting)) variety.reset();
  table.push_back({"variety", {{"", variety}}});
  Row row(table.size(), kOpen);
  bool walks = true;
  const auto settle = [&](const Pin& pin) {
    const auto choice = std::ranges::find(table, pin.choice, &Choice::name);
    if (choice == table.end() || row[choice - table.begin()] != kOpen) return;
    const int64_t count = std::ssize(pin.meanings);
    const int64_t option = walks ? (place + round) % count : draw.integer(0, count - 1);
    walks = walks && count == 1;
    choice->options = {{"", pin.meanings[option]}};
    row[choice - table.begin()] = 0;
  };
  const Size size = draw_size(draw, signature, scale);
  settle({"size", {size}});
  std::ranges::for_each(scale.pins, settle);
  std::ranges::for_each(part.pins, settle);
  std::ranges::for_each(plain_pins(signature, scale), settle);
  if (type != nullptr) {
    settle({type->name,
            {!asked                    ? Asked::kNone
             : *asked == setting.dtype ? Asked::kSame
             : is_real(*asked)         ? Asked::kReal
                                       : Asked::kInteger}});
  }
  Draw narrowed(setting, draw.index, draw.count, draw.bits(), draw.data.bits());
  if (shares_shapes(setting) && is_about_values(signature, part, scale)) {
    if (const Sketch* sketch = shared_sketch_near(draw, habits, scale, size, asked)) {
      const Chosen chosen(table, completed(table, row, draw.bits()));
      if (auto call = filled(narrowed, signature, habits, chosen, *sketch)) return *call;
    }
  }
  return std::move(build_case(narrowed, signature, habits, table, row).calls[0]);
}

}  // namespace

std::vector<DType> askable_types(const Setting& setting) {
  std::vector<DType> types = all_dtypes();
  std::erase_if(types, [&](DType type) { return !can_ask(*setting.op->signature, setting, type); });
  return types;
}

CallGenerator calls_of(std::vector<Part> parts, const Habits& habits) {
  const int total = cases_in(parts);
  const auto shared = std::make_shared<const std::vector<Part>>(std::move(parts));
  return [shared, total, habits](Draw& draw) {
    int index = draw.index;
    const bool is_sample = draw.count < total;
    if (is_sample && index > 0) {
      // Even steps would keep in step with a short list. The first case has the tightest bound.
      index = index * total / draw.count +
              static_cast<int>(Stream(index).integer(0, total / draw.count - 1));
    }
    int turn = index % total;
    auto part = shared->begin();
    for (; turn >= part->cases; ++part) turn -= part->cases;
    return call_of(draw, *part, turn + index / total * part->cases, is_sample, habits);
  };
}

CallGenerator invalid_calls_of(std::vector<Part> parts, const Habits& habits) {
  return [valid = calls_of(std::move(parts), habits)](Draw& draw) {
    return spoilt(draw, *draw.setting.op->signature, valid(draw)).value();
  };
}

std::vector<CheckKind> narrow_checks(std::vector<Narrow> kinds, const Habits& habits) {
  std::vector<CheckKind> checks;
  for (Narrow& kind : kinds) {
    if (!kind.applies_to_op) continue;
    const int cases = cases_in(kind.parts);
    checks.push_back({kind.name, kind.purpose, cases,
                      single(calls_of(std::move(kind.parts), habits)), kind.applies});
  }
  return checks;
}

}  // namespace opconform::builder
