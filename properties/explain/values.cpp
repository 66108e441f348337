#include "properties/explain/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>

#include "properties/explain/describe.hpp"

namespace opconform {
namespace {

constexpr int64_t kElementsShown = 16;
constexpr size_t kExceptionsShown = 4;
constexpr size_t kPlacesOfOneValue = 3;
// An outlier is this many times larger or smaller than all the rest.
constexpr int kOutlierRatio = 16;

using Places = std::vector<int64_t>;

// A kernel that compares bits orders a NaN by its sign, so an input shows it.
std::string input_text(const Tensor& tensor, int64_t flat) {
  if (!is_real(tensor.dtype()) || !std::isnan(tensor.real(flat))) return element_text(tensor, flat);
  const std::byte top = tensor.bytes()[(flat + 1) * size_of(tensor.dtype()) - 1];
  return (top & std::byte{0x80}) == std::byte{0} ? "nan" : "-nan";
}

std::string placed_text(const Tensor& tensor, int64_t flat) {
  return to_string(unravel(flat, tensor.shape())) + " = " + input_text(tensor, flat);
}

std::string placed_text(const Tensor& tensor, const Places& places) {
  std::string text;
  for (const int64_t flat : places) text += (text.empty() ? "" : ", ") + placed_text(tensor, flat);
  return text;
}

std::string nested_text(const Tensor& tensor, int64_t axis, int64_t& flat) {
  if (axis == tensor.rank()) return input_text(tensor, flat++);
  std::string text;
  for (int64_t i = 0; i < tensor.extent(axis); ++i) {
    text += (i > 0 ? ", " : "") + nested_text(tensor, axis + 1, flat);
  }
  return "[" + text + "]";
}

Wide value_at(const Tensor& tensor, int64_t flat) {
  return is_real(tensor.dtype()) ? Wide{tensor.real(flat)} : Wide(tensor.integer(flat));
}

bool has_same_bits(const Tensor& tensor, int64_t first, int64_t second) {
  const int64_t width = size_of(tensor.dtype());
  const std::byte* data = tensor.bytes().data();
  return std::memcmp(data + first * width, data + second * width, width) == 0;
}

// A place of the value that most elements have, if there is one (the Boyer-Moore vote).
int64_t likely_majority(const Tensor& tensor) {
  int64_t leader = 0;
  for (int64_t flat = 0, lead = 0; flat < tensor.size(); ++flat) {
    if (lead == 0) leader = flat;
    lead += has_same_bits(tensor, leader, flat) ? 1 : -1;
  }
  return leader;
}

// Removes the places of NaN and infinity from `rest`, and gives the first few of each value.
std::vector<std::string> take_specials(const Tensor& tensor, Places& rest) {
  std::map<std::string, Places> by_value;
  const auto is_special = [&](int64_t flat) { return !std::isfinite(value_at(tensor, flat)); };
  for (const int64_t flat : rest) {
    if (is_special(flat)) by_value[input_text(tensor, flat)].push_back(flat);
  }
  std::erase_if(rest, is_special);
  std::vector<std::string> parts;
  for (auto& [value, places] : by_value) {
    const size_t count = places.size();
    places.resize(std::min(count, kPlacesOfOneValue));
    parts.push_back(placed_text(tensor, places));
    if (count > places.size()) parts.back() += fmt::format(" and {} more", count - places.size());
  }
  return parts;
}

// Removes from `rest` the few places whose magnitudes lie far above the others, or far below.
Places take_outliers(const Tensor& tensor, Places& rest, bool above) {
  if (rest.size() <= 2 * kExceptionsShown) return {};
  const auto magnitude = [&](int64_t flat) { return std::abs(value_at(tensor, flat)); };
  Places ends(kExceptionsShown + 1);
  std::ranges::partial_sort_copy(rest, ends, [&](int64_t first, int64_t second) {
    return above ? magnitude(first) > magnitude(second) : magnitude(first) < magnitude(second);
  });
  size_t count = kExceptionsShown;
  for (; count > 0; --count) {
    const Wide outer = magnitude(ends[count - 1]);
    const Wide inner = magnitude(ends[count]);
    if (above ? outer > kOutlierRatio * inner : kOutlierRatio * outer < inner) break;
  }
  ends.resize(count);
  std::ranges::sort(ends);
  std::erase_if(rest, [&](int64_t flat) { return std::ranges::binary_search(ends, flat); });
  return ends;
}

// The least and the greatest of the ordinary elements, and then those that stand apart.
std::string summary_of(const Tensor& tensor, Places rest) {
  std::vector<std::string> apart = take_specials(tensor, rest);
  for (const bool above : {true, false}) {
    const Places outliers = take_outliers(tensor, rest, above);
    if (!outliers.empty()) apart.push_back(placed_text(tensor, outliers));
  }
  const std::string exceptions = fmt::format("{}", fmt::join(apart, ", "));
  if (rest.empty()) return exceptions;
  const auto value = [&](int64_t flat) { return value_at(tensor, flat); };
  const int64_t least = std::ranges::min(rest, {}, value);
  const int64_t greatest = std::ranges::max(rest, {}, value);
  std::string text = placed_text(tensor, least);
  if (least != greatest) {
    text = fmt::format("from {} to {}", text, placed_text(tensor, greatest));
  } else if (rest.size() > 1) {
    text += fmt::format(" and {} more", rest.size() - 1);
  }
  return apart.empty() ? text : text + (least != greatest ? " but " : ", ") + exceptions;
}

}  // namespace

std::string values_text(const Tensor& tensor) {
  const int64_t usual = likely_majority(tensor);
  Places others;
  for (int64_t flat = 0; flat < tensor.size(); ++flat) {
    if (!has_same_bits(tensor, usual, flat)) others.push_back(flat);
  }
  const std::string usual_text = input_text(tensor, usual);
  if (others.empty() && tensor.size() > 1) return ", all " + usual_text;
  if (int64_t flat = 0; tensor.size() <= kElementsShown)
    return " = " + nested_text(tensor, 0, flat);
  if (others.size() <= kExceptionsShown) {
    return fmt::format(", all {} but {}", usual_text, placed_text(tensor, others));
  }
  if (2 * std::ssize(others) < tensor.size()) {
    return fmt::format(", all {} but {} others: {}", usual_text, others.size(),
                       summary_of(tensor, others));
  }
  others.resize(tensor.size());
  std::iota(others.begin(), others.end(), 0);
  return ", " + summary_of(tensor, std::move(others));
}

}  // namespace opconform
