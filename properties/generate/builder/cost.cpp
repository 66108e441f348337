#include "properties/generate/builder/cost.hpp"

#include <algorithm>
#include <cctype>

namespace opconform::builder {

namespace {

int64_t product_of(const std::string& letters, const Extents& extents) {
  int64_t product = 1;
  for (const char letter : letters) {
    const auto known = extents.find(letter == '~' ? '*' : letter);
    if (known != extents.end()) product *= known->second;
  }
  return product;
}

// The letters whose product is about the tensor's size.
std::string letters_of(const Signature& signature, const Input& input) {
  if (input.role == Input::Role::kNamedShape) return "#";
  if (input.along != 0 || input.points_into == '#') return "*J";
  if (input.axes.find('?') != std::string::npos) return is_spatial(signature) ? "OCT" : "*J";
  return input.axes + (input.axes.find_first_of("*~") != std::string::npos ? "#" : "");
}

// The letters whose product is the number of terms.
std::string multiplied_in(const Signature& signature, const Call& call) {
  std::string letters;
  const auto add = [&](char letter) {
    if (letters.find(letter) == std::string::npos) letters += letter;
  };
  for (const Input& input : signature.inputs) {
    if (input.is_tensor() && call.has(input.name)) std::ranges::for_each(input.axes, add);
  }
  for (const Derived& derived : signature.derived) add(derived.axis);
  // Each term reads only one position of an axis that is pointed into.
  for (const Input& input : signature.inputs) {
    std::erase(letters, input.points_into);
    std::erase(letters, input.multiplies_to);
  }
  return letters;
}

}  // namespace

int64_t cost_of(const Signature& signature, const Call& call, Extents extents,
                int64_t least_input) {
  if (least_input > 0) extents['*'] = std::max(extents['*'], least_input);
  const auto count = [&](const std::string& letters) { return product_of(letters, extents); };
  int64_t elements = 0;
  for (const Input& input : signature.inputs) {
    if (input.is_tensor() && call.has(input.name)) elements += count(letters_of(signature, input));
  }
  for (Output output : signature.outputs) {
    if (output.axes.empty() && signature.opset > 1) output.axes = signature.inputs[0].axes;
    std::ranges::replace(output.axes, '?', '*');
    elements += count(letters_of(signature, input::data(output.name, output.axes)));
  }
  if (signature.fold == Fold::kAttention) {
    // Each score is an element as well.
    return count("BHLS") * (count("E") + count("V") + kElementCost) + kElementCost * elements;
  }
  const int64_t terms = !signature.summed.empty() ? count(multiplied_in(signature, call))
                        : least_input > 0         ? count("NC*T")
                                                  : 0;
  return terms + kElementCost * elements;
}

}  // namespace opconform::builder
