#include "golden/format/tensor_json.hpp"

#include <algorithm>
#include <bit>
#include <boost/algorithm/string/join.hpp>
#include <cmath>
#include <cstring>

#include "golden/format/base64.hpp"
#include "golden/format/numbers.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

static_assert(std::endian::native == std::endian::little, "base64 holds little-endian elements");

// Up to here a tensor is written as decimals, a row to a line.
constexpr int64_t kMostSpelledOut = 256;
constexpr size_t kLineWidth = 100;

// Gives the place to an error from a function that knows none.
template <class Action>
auto at_place(JsonValue place, Action action) {
  try {
    return action();
  } catch (const UserError& error) {
    place.fail(error.what());
  }
}

// That of the first item at each depth.
Shape shape_of_lists(JsonValue data) {
  Shape shape;
  while (data.kind() == JsonKind::kList) {
    const std::vector<JsonValue> items = data.items();
    shape.push_back(std::ssize(items));
    if (items.empty()) break;
    data = items[0];
  }
  return shape;
}

JsonFields fields_of(JsonValue tensor) {
  if (tensor.kind() != JsonKind::kObject) {
    tensor.fail_expecting(R"(a tensor such as {"dtype": "float32", "data": [1, 2]})");
  }
  return {tensor, {"dtype", "shape", "data", "fill", "base64", "strides", "offset"}};
}

// All of a tensor but its values.
struct TensorForm {
  explicit TensorForm(JsonValue tensor) : fields(fields_of(tensor)) {
    const std::string dtype_name = fields.at("dtype").name();
    dtype = at_place(fields.at("dtype"), [&] { return dtype_named(dtype_name); });
    encoding = fields.one_of({"data", "fill", "base64"}).value_or("data");
    const bool inferred = encoding == "data" && !fields.find("shape");
    shape = inferred ? shape_of_lists(fields.at("data")) : read_int_list(fields.at("shape"));
    size = at_place(tensor, [&] { return element_count(shape); });

    const std::optional<JsonValue> strides = fields.find("strides");
    const std::optional<JsonValue> offset = fields.find("offset");
    if (!strides && !offset) return;
    layout = Layout{strides ? Shape{} : row_major_strides(shape),
                    offset ? read_integer(*offset, 0, kMaxElements) : 0};
    if (!strides) return;
    for (const JsonValue stride : strides->items()) {
      layout->strides.push_back(read_integer(stride, -kMaxElements, kMaxElements));
    }
    if (layout->strides.size() != shape.size()) {
      strides->fail(fmt::format("expected a stride for each axis of shape {}", to_string(shape)));
    }
  }

  JsonFields fields;
  DType dtype;
  std::string_view encoding;
  Shape shape;
  int64_t size;
  std::optional<Layout> layout;
};

void read_element(JsonValue value, Tensor& tensor, int64_t flat) {
  const DType dtype = tensor.dtype();
  if (is_real(dtype)) return tensor.set_real(flat, read_real(value, dtype));
  // A mask is often stored as bytes.
  if (dtype == DType::kBool || (dtype == DType::kUInt8 && value.kind() == JsonKind::kBool)) {
    return tensor.set_integer(flat, read_bool(value) ? 1 : 0);
  }
  const auto [least, greatest] = limits_of(dtype);
  tensor.set_integer(flat, read_integer(value, least, greatest));
}

void read_lists(JsonValue data, std::span<const int64_t> extents, Tensor& tensor, int64_t& flat) {
  if (extents.empty()) return read_element(data, tensor, flat++);
  const std::vector<JsonValue> items = data.items();
  if (std::ssize(items) != extents[0]) {
    data.fail(fmt::format("has {} items, where shape {} needs {}", items.size(),
                          to_string(tensor.shape()), extents[0]));
  }
  for (const JsonValue item : items) read_lists(item, extents.subspan(1), tensor, flat);
}

void read_data(JsonValue data, Tensor& tensor) {
  const bool is_flat = shape_of_lists(data).size() == 1;
  int64_t flat = 0;
  read_lists(data, is_flat ? Shape{tensor.size()} : tensor.shape(), tensor, flat);
}

void read_fill(JsonValue fill, Tensor& tensor) {
  Tensor element(tensor.dtype(), {});
  read_element(fill, element, 0);
  const size_t width = element.bytes().size();
  for (size_t at = 0; at < tensor.bytes().size(); at += width) {
    std::memcpy(&tensor.bytes()[at], element.bytes().data(), width);
  }
}

void read_base64(JsonValue encoded, Tensor& tensor) {
  if (encoded.kind() != JsonKind::kString) encoded.fail_expecting("a string");
  const std::string_view text = encoded.text().substr(0, encoded.text().find_last_not_of('=') + 1);
  const size_t bytes = tensor.bytes().size();
  if (text.size() != (4 * bytes + 2) / 3) {
    encoded.fail(fmt::format("holds {} bytes, where {} {} needs {}", text.size() * 3 / 4,
                             name_of(tensor.dtype()), to_string(tensor.shape()), bytes));
  }
  const size_t valid = count_base64_digits(text);
  if (valid != text.size()) encoded.fail(fmt::format("character {} is not base64", valid + 1));
  decode_base64(text, tensor.bytes());
}

std::string element_json(const Tensor& tensor, int64_t flat) {
  if (is_real(tensor.dtype())) return real_json(tensor.dtype(), tensor.real(flat));
  if (tensor.dtype() == DType::kBool) return tensor.integer(flat) != 0 ? "true" : "false";
  return std::to_string(tensor.integer(flat));
}

// A NaN with a payload has no spelling, and nor has a bool's byte other than 0 and 1.
bool can_spell(const Tensor& tensor, int64_t flat) {
  if (tensor.dtype() == DType::kBool) return tensor.integer(flat) <= 1;
  if (!is_real(tensor.dtype()) || !std::isnan(tensor.real(flat))) return true;
  const double plain = std::copysign(NAN, tensor.real(flat));
  const int64_t width = size_of(tensor.dtype());
  return std::ranges::equal(Tensor::of_reals(tensor.dtype(), {}, {plain}).bytes(),
                            tensor.bytes().subspan(flat * width, width));
}

bool is_constant(const Tensor& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  return std::equal(bytes.begin() + size_of(tensor.dtype()), bytes.end(), bytes.begin());
}

// A list too long for its line gets a line for each of its lists.
std::string lists_json(const Tensor& tensor, int64_t axis, int64_t& flat,
                       const std::string& indent) {
  if (axis == tensor.rank()) return element_json(tensor, flat++);
  const std::string deeper = indent + "  ";
  std::vector<std::string> items(tensor.extent(axis));
  for (std::string& item : items) item = lists_json(tensor, axis + 1, flat, deeper);
  std::string line = "[" + boost::join(items, ", ") + "]";
  if (axis + 1 == tensor.rank() || indent.size() + line.size() <= kLineWidth) return line;
  return "[\n" + deeper + boost::join(items, ",\n" + deeper) + "\n" + indent + "]";
}

std::string values_json(const Tensor& tensor, const std::string& indent) {
  if (tensor.size() == 0) return R"("data": [])";
  if (tensor.size() > 1 && is_constant(tensor) && can_spell(tensor, 0)) {
    return R"("fill": )" + element_json(tensor, 0);
  }
  bool spelled = tensor.size() <= kMostSpelledOut;
  for (int64_t flat = 0; spelled && flat < tensor.size(); ++flat) spelled = can_spell(tensor, flat);
  if (int64_t flat = 0; spelled) return R"("data": )" + lists_json(tensor, 0, flat, indent);

  return R"("base64": ")" + encode_base64(tensor.bytes()) + '"';
}

}  // namespace

int64_t elements_needed(JsonValue tensor) {
  const TensorForm form(tensor);
  if (!form.layout) return form.size;
  int64_t last = form.layout->offset;
  for (size_t axis = 0; axis < form.shape.size(); ++axis) {
    last += std::max<int64_t>(form.shape[axis] - 1, 0) *
            std::max<int64_t>(form.layout->strides[axis], 0);
  }
  return std::max(form.size, last + 1);
}

Tensor read_tensor(JsonValue value) {
  const TensorForm form(value);
  const JsonValue values = form.fields.at(form.encoding);
  Tensor tensor(form.dtype, form.shape);
  if (form.encoding == "data") read_data(values, tensor);
  if (form.encoding == "fill") read_fill(values, tensor);
  if (form.encoding == "base64") read_base64(values, tensor);
  if (!form.layout) return tensor;

  Tensor view = tensor;
  at_place(value, [&] { view.set_layout(form.layout); });
  if (!std::ranges::equal(view.bytes(), tensor.bytes())) {
    value.fail("the strides put elements with different values in one place");
  }
  return view;
}

std::string tensor_json(const Tensor& tensor, const std::string& indent) {
  std::string text = fmt::format(R"({{"dtype": "{}", "shape": {}, )", name_of(tensor.dtype()),
                                 to_string(tensor.shape()));
  if (const std::optional<Layout>& layout = tensor.layout()) {
    text += fmt::format(R"("strides": {}, )", to_string(layout->strides));
    if (layout->offset != 0) text += fmt::format(R"("offset": {}, )", layout->offset);
  }
  return text + values_json(tensor, indent) + "}";
}

}  // namespace opconform
