#include "properties/model/import/reading.hpp"

namespace opconform::model {

int64_t axis_within(int64_t axis, int64_t rank) {
  require_valid(axis >= -rank && axis < rank, "there is no axis {} at rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

int64_t product_of(std::span<const int64_t> extents) {
  int64_t product = 1;
  for (const int64_t extent : extents) {
    if (__builtin_mul_overflow(product, extent, &product)) {
      throw UserError("a tensor is past the limit of 2^63 elements");
    }
  }
  return product;
}

std::string Reading::given(size_t position) const {
  return position < operation.inputs.size() ? operation.inputs[position] : "";
}

std::string Reading::in(size_t position) const {
  require_valid(!given(position).empty(), "it lacks input {}", position + 1);
  return given(position);
}

const Tensor& Reading::known(size_t position) const {
  require_valid(values.known.contains(in(position)),
                "the values of its input {} are not known before the model runs", position + 1);
  return values.known.at(in(position));
}

int64_t Reading::axis(std::optional<int64_t> otherwise) const {
  return axis_within(attribute("axis", otherwise), rank());
}

std::optional<IntList> Reading::list(const std::string& name, size_t position) const {
  if (has(name)) return attribute<IntList>(name);
  if (given(position).empty()) return std::nullopt;
  require_valid(!is_real(dtype(position)), "its input {} holds no integers", position + 1);
  return known(position).integers();
}

std::string Reading::number(double value) const {
  return values.constant(Tensor::of_reals(dtype(), {}, {value}));
}

std::string Reading::reshaped(const std::string& name, const Shape& to) const {
  return values.forms.at(name).shape == to ? name : add("reshape", {name}, {{"shape", to}});
}

std::string Reading::converted(const std::string& name, DType to) const {
  if (values.forms.at(name).dtype == to) return name;
  return add("cast", {name}, {{"dtype", std::string(name_of(to))}});
}

}  // namespace opconform::model
