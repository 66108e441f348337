#include "properties/explain/describe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>

namespace opconform {
namespace {

constexpr int64_t kElementsShown = 16;
constexpr int64_t kExceptionsShown = 4;
constexpr size_t kCallsShown = 4;
constexpr size_t kWidth = 96;

std::string nested_text(const Tensor& tensor, int64_t axis, int64_t& flat) {
  if (axis == tensor.rank()) return element_text(tensor, flat++);
  std::string text;
  for (int64_t i = 0; i < tensor.extent(axis); ++i) {
    text += (i > 0 ? ", " : "") + nested_text(tensor, axis + 1, flat);
  }
  return "[" + text + "]";
}

// "all 1 but [7] = nan", if nearly every element equals the one at `usual`.
std::optional<std::string> text_around(const Tensor& tensor, int64_t usual) {
  const int64_t width = size_of(tensor.dtype());
  const std::byte* data = tensor.bytes().data();
  std::string text = "all " + element_text(tensor, usual);
  int64_t exceptions = 0;
  for (int64_t flat = 0; flat < tensor.size(); ++flat) {
    if (std::memcmp(data + flat * width, data + usual * width, width) == 0) continue;
    if (++exceptions > (tensor.size() > kElementsShown ? kExceptionsShown : 0)) return std::nullopt;
    text += fmt::format("{} {} = {}", exceptions == 1 ? " but" : ",",
                        to_string(unravel(flat, tensor.shape())), element_text(tensor, flat));
  }
  return text;
}

std::string values_text(const Tensor& tensor) {
  if (tensor.size() > 1) {
    for (const int64_t usual : {tensor.size() / 2, tensor.size() / 3, tensor.size() - 1}) {
      if (const auto text = text_around(tensor, usual)) return ", " + *text;
    }
  }
  int64_t flat = 0;
  if (tensor.size() <= kElementsShown) return " = " + nested_text(tensor, 0, flat);
  std::string text = ", starting ";
  while (flat < kElementsShown / 2) text += element_text(tensor, flat++) + ", ";
  return text + "...";
}

struct AttributeText {
  std::string operator()(None) const { return "none"; }
  std::string operator()(const Tensor& tensor) const { return describe(tensor); }
  std::string operator()(const IntList& list) const { return to_string(list); }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

std::vector<std::string> describe(const Call& call) {
  std::vector<std::string> lines;
  std::string attributes;
  const auto add = [&](const std::string& text) {
    if (lines.empty() || lines.back().size() + text.size() > kWidth) {
      lines.push_back(text);
    } else {
      lines.back() += "   " + text;
    }
  };
  for (const auto& [name, value] : call.args) {
    const std::string text = std::visit(AttributeText{}, value);
    if (std::holds_alternative<Tensor>(value)) {
      add(fmt::format("{}: {}", name, text));
    } else {
      attributes += fmt::format("{}{}={}", attributes.empty() ? "" : " ", name, text);
    }
  }
  if (!attributes.empty()) add(attributes);
  return lines;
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

std::vector<std::string> describe(const Case& test) {
  if (test.calls.size() == 1 && test.prelude.empty()) return describe(test.calls[0]);
  std::vector<std::string> lines;
  const auto add = [&](const std::vector<Call>& calls, std::string_view role) {
    for (size_t i = 0; i < std::min(calls.size(), kCallsShown); ++i) {
      lines.push_back(fmt::format("{} {}, {}:", role, i + 1, calls[i].op));
      for (const std::string& line : describe(calls[i])) lines.push_back("  " + line);
    }
    if (calls.size() > kCallsShown) {
      lines.push_back(fmt::format("and {} more {}s", calls.size() - kCallsShown, role));
    }
  };
  add(test.prelude, "earlier call");
  add(test.calls, "call");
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
