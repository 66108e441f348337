#include "properties/explain/describe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "properties/explain/values.hpp"
#include "properties/large/expansion.hpp"
#include "properties/table/compound.hpp"
#include "properties/table/op.hpp"

namespace opconform {
namespace {

constexpr size_t kCallsShown = 4;
constexpr size_t kWidth = 96;

struct AttributeText {
  std::string operator()(None) const { return "none"; }
  std::string operator()(const Tensor& tensor) const { return describe(tensor); }
  std::string operator()(const IntList& list) const { return to_string(list); }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

std::vector<std::string> describe(const Call& call) {
  if (const auto& compound = op_named(call.op).compound; compound && compound->describe) {
    return compound->describe(call);
  }
  std::vector<std::string> lines;
  std::string attributes;
  const auto add = [&](const std::string& text) {
    if (lines.empty() || lines.back().size() + text.size() > kWidth) {
      lines.push_back(text);
    } else {
      lines.back() += "   " + text;
    }
  };
  for (size_t position = 0; position < call.args.size(); ++position) {
    const auto& [name, value] = call.args[position];
    const std::optional<size_t> twin = call.twin_of(position);
    std::string text = twin ? "the same tensor as " + call.args[*twin].name : value_text(value);
    if (!call.recipe.empty()) text = large::argument_text(call, name).value_or(text);
    if (std::holds_alternative<Tensor>(value)) {
      add(fmt::format("{}: {}", name, text));
    } else {
      attributes += fmt::format("{}{}={}", attributes.empty() ? "" : " ", name, text);
    }
  }
  if (!attributes.empty()) add(attributes);
  if (!call.recipe.empty()) lines.push_back("recipe: " + call.recipe);
  return lines;
}

// A judge names a call by its number, as in "call 7", or by an argument, as in "seed 12".
bool names(const std::string& label, const std::string& number, const Call& call, size_t position) {
  if (label == "call") return number == std::to_string(position + 1);
  return std::ranges::any_of(call.args, [&](const Argument& argument) {
    const auto* value = std::get_if<uint64_t>(&argument.value);
    return value != nullptr && argument.name == label && std::to_string(*value) == number;
  });
}

// Those that the reason names, then the one before the first of them, then the earliest.
std::set<size_t> calls_to_show(const std::vector<Call>& calls, const std::string& reason) {
  std::set<size_t> shown;
  const auto show = [&](size_t position) {
    if (shown.size() < kCallsShown) shown.insert(position);
  };
  std::istringstream words(reason);
  for (std::string label, word; words >> word; label = word) {
    const std::string number = word.substr(0, word.find_first_not_of("0123456789"));
    for (size_t i = 0; i < calls.size() && !number.empty(); ++i) {
      if (names(label.substr(label.rfind('(') + 1), number, calls[i], i)) show(i);
    }
  }
  if (!shown.empty() && *shown.begin() > 0) show(*shown.begin() - 1);
  for (size_t i = 0; i < calls.size(); ++i) show(i);
  return shown;
}

void add_calls(const std::vector<Call>& calls, std::string_view role, const std::string& reason,
               std::vector<std::string>& lines) {
  size_t next = 0;
  const auto skip_to = [&](size_t position) {
    const size_t count = position - next;
    if (count > 0)
      lines.push_back(fmt::format("({} {}{} not shown)", count, role, count > 1 ? "s" : ""));
    next = position + 1;
  };
  for (const size_t position : calls_to_show(calls, reason)) {
    skip_to(position);
    lines.push_back(fmt::format("{} {}, {}:", role, position + 1, calls[position].op));
    for (const std::string& line : describe(calls[position])) lines.push_back("  " + line);
  }
  skip_to(calls.size());
}

}  // namespace

std::string number_text(DType real, double value) {
  if (std::isnan(value)) return "nan";
  if (real == DType::kFloat64 || (value == std::trunc(value) && std::abs(value) < 1e9)) {
    return fmt::format("{}", value);
  }
  for (int digits = 1;; ++digits) {
    const double decimal = std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
    if (round_to(real, decimal) == value || decimal == value) return fmt::format("{}", decimal);
  }
}

std::string element_text(const Tensor& tensor, int64_t flat) {
  if (is_real(tensor.dtype())) return number_text(tensor.dtype(), tensor.real(flat));
  const int64_t value = tensor.integer(flat);
  if (tensor.dtype() == DType::kBool && value <= 1) return value == 1 ? "true" : "false";
  return std::to_string(value);
}

std::string describe(const Tensor& tensor) {
  std::string text = fmt::format("{} {}", name_of(tensor.dtype()), to_string(tensor.shape()));
  if (const auto& layout = tensor.layout()) {
    text += " strides " + to_string(layout->strides);
    if (layout->offset != 0) text += fmt::format(" offset {}", layout->offset);
  }
  return tensor.size() == 0 ? text : text + values_text(tensor);
}

std::string value_text(const Value& value) { return std::visit(AttributeText{}, value); }

std::vector<std::string> describe(const Case& test, const Verdict& verdict) {
  if (test.calls.size() == 1 && test.prelude.empty()) return describe(test.calls[0]);
  std::vector<std::string> lines;
  add_calls(test.prelude, "earlier call", "", lines);
  add_calls(test.calls, "call", verdict.lines.empty() ? "" : verdict.lines.front(), lines);
  return lines;
}

Verdict wrong_element(std::string_view name, const Tensor& output, int64_t flat,
                      std::string_view expected, int64_t wrong) {
  const std::string place = output.rank() == 0 ? "" : to_string(unravel(flat, output.shape()));
  return Verdict::failure(
      "value", fmt::format("{}{} = {}, expected {}   ({} of {} elements wrong)", name, place,
                           element_text(output, flat), expected, wrong, output.size()));
}

}  // namespace opconform
