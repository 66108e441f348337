#include "properties/tensor/features.hpp"

#include <algorithm>

#include "reference/signature.hpp"

namespace opconform::tensor {

std::vector<std::string> features_of(const Call& call) {
  using Role = Input::Role;
  const Signature& signature = *op_named(call.op).signature;
  std::vector<std::string> features;
  const auto note = [&](bool reached, const char* feature) {
    if (reached && std::ranges::count(features, feature) == 0) features.emplace_back(feature);
  };
  const Shape& first = call.tensor(signature.inputs[0].name).shape();
  for (const Input& input : signature.inputs) {
    if (!call.has(input.name)) continue;
    if (input.is_tensor()) {
      note(input.axes == "~" && call.tensor(input.name).shape() != first, "unlike shapes");
    } else if (input.role == Role::kAxis) {
      const int64_t dim = call.get<int64_t>(input.name);
      const int64_t last = std::ssize(first) - 1;
      const int64_t axis = dim < 0 ? dim + last + 1 : dim;
      note(dim < 0, "negative dim");
      note(last > 0, axis == last ? "inner axis" : axis == 0 ? "outer axis" : "middle axis");
    } else if (input.role == Role::kGroups) {
      note(call.get<int64_t>(input.name) > 1, "grouped");
    } else if (input.role == Role::kWindow && input.name != "kernel") {
      const bool is_unusual =
          static_cast<double>(std::ranges::max(call.get<IntList>(input.name))) > input.range->first;
      note(is_unusual, input.name == "stride"     ? "stepped windows"
                       : input.name == "dilation" ? "dilated"
                                                  : "padded");
    }
  }
  if (!signature.multiple.empty()) {
    const Extents extents = extents_of(signature, call);
    note(extents.at(signature.multiple[0]) != extents.at(signature.multiple[1]), "grouped");
  }
  return features;
}

}  // namespace opconform::tensor
