#include "properties/triggers/trigger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "properties/judge/judge.hpp"
#include "properties/table/compound.hpp"
#include "properties/table/op.hpp"
#include "reference/signature.hpp"

namespace opconform {
namespace {

// Most faults need a few elements to show in, which says nothing about them.
constexpr int64_t kLongestPlain = 8;
constexpr int64_t kMostPlainElements = 64;
constexpr int64_t kHighestPlainRank = 3;

using Choice = std::function<void(Call&)>;

Choice for_tensors(void (*edit)(Tensor&)) {
  return [edit](Call& call) {
    for (Argument& argument : call.args) {
      if (auto* tensor = std::get_if<Tensor>(&argument.value)) edit(*tensor);
    }
  };
}

// Still a view, but of no special sort.
void to_every_other_place(Tensor& tensor) {
  if (!tensor.layout() || tensor.size() > kMaxElements / 2) return;
  const bool broadcasts = std::ranges::count(tensor.layout()->strides, 0) > 0;
  if (!broadcasts && !tensor.is_reversed() && !tensor.overlaps()) return;
  Layout layout{row_major_strides(tensor.shape())};
  for (int64_t& stride : layout.strides) stride *= 2;
  tensor.set_layout(layout);
}

template <int kClass>
void to_ones(Tensor& tensor) {
  if (!is_real(tensor.dtype())) return;
  const double smallest_normal = format_of(tensor.dtype()).smallest_normal;
  for (int64_t flat = 0; flat < tensor.size(); ++flat) {
    const double value = tensor.real(flat);
    const bool is_subnormal = value != 0 && std::abs(value) < smallest_normal;
    if ((is_subnormal ? FP_SUBNORMAL : std::fpclassify(value)) == kClass) tensor.set_real(flat, 1);
  }
}

void without_negative_zeros(Tensor& tensor) {
  for (int64_t flat = 0; is_real(tensor.dtype()) && flat < tensor.size(); ++flat) {
    if (tensor.real(flat) == 0) tensor.set_real(flat, 0);
  }
}

// Their order is kept, as far as it can be.
void without_wide_integers(Tensor& tensor) {
  for (int64_t flat = 0; tensor.dtype() == DType::kInt64 && flat < tensor.size(); ++flat) {
    tensor.set_integer(flat, std::clamp<int64_t>(tensor.integer(flat), INT32_MIN, INT32_MAX));
  }
}

// A word that must be given, unless it is the first of those that the shrinker tries.
std::optional<std::string> unusual_word(const Call& call, const std::string& name) {
  const Op& op = op_named(call.op);
  const auto* word = std::get_if<std::string>(&call.at(name));
  if (word == nullptr || op.opset == 1 || !op.signature) return std::nullopt;
  const std::vector<Value>& samples =
      std::ranges::find(op.signature->inputs, name, &Input::name)->samples;
  return samples.empty() || samples[0] != call.at(name) ? std::optional(*word) : std::nullopt;
}

std::vector<Choice> choices_of(const Op& op) {
  std::vector<Choice> choices{for_tensors([](Tensor& tensor) { tensor.set_layout(std::nullopt); }),
                              for_tensors(to_every_other_place),
                              [](Call& call) { call.twins.clear(); },
                              for_tensors(to_ones<FP_NAN>),
                              for_tensors(to_ones<FP_INFINITE>),
                              for_tensors(to_ones<FP_SUBNORMAL>),
                              for_tensors(without_negative_zeros),
                              for_tensors(without_wide_integers)};
  for (const Parameter& parameter : op.parameters) {
    if (!parameter.optional && parameter.kind != Parameter::Kind::kBool) continue;
    choices.emplace_back([&op, &parameter](Call& call) {
      if (call.op == op.name) call.at(parameter.name) = parameter.optional ? Value() : Value(false);
    });
  }
  return choices;
}

}  // namespace

void put_choices_back(Case test, const Declaration& declaration,
                      const std::function<bool(const Case&)>& take) {
  const bool valid = is_valid(test, declaration);
  // A law holds only of calls as they were made for it.
  test.law.clear();
  for (const Choice& put_back : choices_of(op_named(test.calls.at(0).op))) {
    Case plainer = test;
    std::ranges::for_each(plainer.calls, put_back);
    if (plainer != test && is_valid(plainer, declaration) == valid && take(plainer)) {
      test = std::move(plainer);
    }
  }
}

Conditions trigger_of(const Case& smallest, const Declaration& declaration) {
  Facts facts = Facts::of(smallest, declaration);
  Conditions trigger;
  for (const auto& [name, is_tested] : named_conditions()) {
    if (is_tested) trigger.push_back({std::string(name)});
  }
  const Op& op = op_named(smallest.calls.at(0).op);
  if (op.compound && op.compound->trigger && !facts.statements.contains("invalid")) {
    for (std::string& text : op.compound->trigger(smallest.calls[0]))
      trigger.push_back({std::move(text)});
    return narrowed_to(std::move(trigger), facts);
  }
  for (const Parameter& parameter : op.parameters) {
    // Which axes are named is said by the conditions above.
    if (parameter.optional && parameter.kind != Parameter::Kind::kList) {
      trigger.push_back({parameter.name + " given"});
    }
    if (parameter.kind == Parameter::Kind::kBool) trigger.push_back({parameter.name + " = true"});
    if (const auto word = unusual_word(smallest.calls[0], parameter.name))
      trigger.push_back({parameter.name + " = " + *word});
  }
  const auto add_size = [&](const char* name, int64_t most_plain) {
    const bool is_needed = facts.sizes[name] > most_plain;
    if (is_needed) trigger.push_back({name, facts.sizes[name]});
    return is_needed;
  };
  // An op whose axes all have letters has no lower rank.
  const std::string& axes = op.parameters[0].axes;
  if (!op.is_users) add_size("rank", std::max(kHighestPlainRank, std::ssize(axes)));
  if (!add_size("n", kLongestPlain)) add_size("elements", kMostPlainElements);
  return narrowed_to(std::move(trigger), facts);
}

Conditions narrowed_to(Conditions conditions, const Facts& facts) {
  for (Condition& condition : conditions) {
    const auto size = facts.sizes.find(condition.subject);
    if (size != facts.sizes.end()) condition.least = std::min(condition.least, size->second);
  }
  std::erase_if(conditions, [&](const Condition& condition) {
    const int64_t most_plain = condition.subject == "rank" ? kHighestPlainRank : kLongestPlain;
    return !condition.holds(facts) || (condition.is_size() && condition.least <= most_plain);
  });
  return conditions;
}

std::string key_of(const Conditions& trigger) {
  std::string key;
  for (Condition condition : trigger) {
    if (condition.is_size()) condition.least = std::bit_width<uint64_t>(condition.least);
    key += condition.text() + ";";
  }
  return key;
}

}  // namespace opconform
