#include "harness/script/literals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <cstring>

#include "golden/format/base64.hpp"
#include "harness/system/text.hpp"
#include "harness/worker/frames.hpp"
#include "properties/explain/describe.hpp"

namespace opconform {
namespace {

constexpr int64_t kMaxListed = 256;

std::span<const std::byte> bytes_at(const Tensor& tensor, int64_t flat) {
  return tensor.bytes().subspan(flat * size_of(tensor.dtype()), size_of(tensor.dtype()));
}

// Empty if no literal gives these very bits, as for a NaN with a payload.
std::string element_literal(const Tensor& tensor, int64_t flat) {
  const DType dtype = tensor.dtype();
  if (!is_real(dtype)) return std::to_string(tensor.integer(flat));
  if (dtype == DType::kBFloat16 || is_float8(dtype)) {
    uint16_t bits = 0;
    std::memcpy(&bits, bytes_at(tensor, flat).data(), size_of(dtype));
    return fmt::format("{:#x}", bits);
  }
  const double exact = tensor.real(flat);
  const double brief =
      std::isnan(exact) ? std::nan("") : std::strtod(number_text(dtype, exact).c_str(), nullptr);
  for (const double value : {brief, std::isnan(exact) ? -brief : exact}) {
    if (std::ranges::equal(Tensor::of_reals(dtype, {}, {value}).bytes(), bytes_at(tensor, flat))) {
      return python_real(value);
    }
  }
  return "";
}

struct Literal {
  bool is_alone;

  std::string operator()(None) const { return "None"; }
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(uint64_t value) const { return fmt::format("Unsigned({})", value); }
  std::string operator()(double value) const { return python_real(value); }
  std::string operator()(bool value) const { return value ? "True" : "False"; }
  std::string operator()(const std::string& text) const { return python_text(text); }
  std::string operator()(const IntList& list) const { return to_string(list); }
  std::string operator()(const Tensor& tensor) const {
    std::string view;
    if (const auto& layout = tensor.layout()) {
      view = fmt::format(", strides={}, offset={}", to_string(layout->strides), layout->offset);
    }
    return fmt::format("Input(\"{}\", {}, {}{}, around={:#04x})", name_of(tensor.dtype()),
                       to_string(tensor.shape()), python_elements(tensor), view,
                       std::to_integer<int>(filler_for(tensor, is_alone)));
  }
};

}  // namespace

std::string python_text(std::string_view text) {
  std::string literal = "\"";
  bool is_ascii = true;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    is_ascii = is_ascii && code < 0x80;
    if (letter == '"' || letter == '\\') literal += '\\';
    literal += code < 0x20 || code >= 0x7F ? fmt::format("\\x{:02x}", code) : std::string{letter};
  }
  return is_ascii ? literal + '"' : "b" + literal + R"(".decode("utf-8", "surrogateescape"))";
}

std::string python_lines(std::string text) {
  boost::replace_all(text, "\\", "\\\\");
  boost::replace_all(text, "'''", R"(\'\'\')");
  return "'''\\\n" + text + "\n'''";
}

std::string python_real(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string python_elements(const Tensor& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  const bool is_constant = !bytes.empty() && std::equal(bytes.begin() + size_of(tensor.dtype()),
                                                        bytes.end(), bytes.begin());
  const int64_t count = is_constant ? 1 : tensor.size();
  std::vector<std::string> items;
  for (int64_t flat = 0; flat < count && count <= kMaxListed; ++flat) {
    items.push_back(element_literal(tensor, flat));
  }
  if (count > kMaxListed || std::ranges::count(items, "") > 0) {
    return '"' + encode_base64(bytes) + '"';
  }
  return is_constant ? items[0] : "[" + listed(items) + "]";
}

std::string python_value(const Value& value, bool is_alone) {
  return std::visit(Literal{is_alone}, value);
}

}  // namespace opconform
