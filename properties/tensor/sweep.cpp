#include "properties/tensor/sweep.hpp"

#include <algorithm>

#include "properties/generate/values/operands.hpp"
#include "properties/tensor/points.hpp"
#include "reference/enclosure/positions.hpp"

namespace opconform::tensor {

namespace {

using Role = Input::Role;

// A sweep is sent in parts, so that one known defect does not excuse all of it.
constexpr int kParts = 8;
constexpr int64_t kLargePart = 1 << 20;
constexpr int kLargeParts = 1 << 12;

std::vector<const Input*> operands_of(const Signature& signature) {
  std::vector<const Input*> operands;
  for (const Input& input : signature.inputs) {
    if (input.is_tensor() && input.role == Role::kPlain) operands.push_back(&input);
  }
  return operands;
}

// The values of the op's one attribute that matters here, or one value if it has none.
std::vector<Value> variants_of(const Signature& signature, const Setting& setting) {
  for (const Input& input : signature.inputs) {
    if (!input.samples.empty()) return input.samples;
    if (input.role != Role::kType) continue;
    std::vector<Value> types;
    for (const DType dtype : all_dtypes()) {
      if (dtype == setting.dtype || setting.backend_has(dtype))
        types.emplace_back(std::string(name_of(dtype)));
    }
    return types;
  }
  return {None{}};
}

// With these operands, 0-d parameters, and no axis named.
Case case_of(Draw& draw, const Signature& signature, const Value& variant,
             std::vector<Tensor> operands) {
  Call call{signature.name};
  for (auto next = operands.begin(); const Input& input : signature.inputs) {
    Value& value = call.args.emplace_back(Argument{input.name}).value;
    if (input.role == Role::kNamedShape) {
      value = Tensor(draw.pick(builder::types_of(input, draw.setting)), {});
      builder::fill_parameter(draw.data, input, std::get<Tensor>(value));
    } else if (input.role != Role::kAxis) {
      value = input.is_tensor() ? Value(std::move(*next++)) : variant;
    }
  }
  builder::keep_to_domains(draw.data, signature, call);
  return {{std::move(call)}};
}

// Every value of a type of up to 16 bits, unless the effort is quick.
Tensor part_of_values(Draw& draw, int part) {
  const DType dtype = draw.setting.dtype;
  const Effort effort = draw.setting.effort;
  if (dtype == DType::kBool) return edges_of(dtype);
  if (size_of(dtype) == 1 || (size_of(dtype) == 2 && effort != Effort::kQuick)) {
    const int64_t count = (int64_t{1} << 8 * size_of(dtype)) / kParts;
    return bit_patterns(dtype, part * count, count);
  }
  const Tensor all = sample_of(draw.data, dtype,
                               effort == Effort::kQuick  ? 4
                               : effort == Effort::kDeep ? 640
                                                         : 64);
  // Each part is a stretch of the number line.
  Positions kept;
  for (int64_t flat = 0; flat < all.size(); ++flat) {
    const double magnitude = std::abs(all.real(flat));
    const int stretch = magnitude < 0x1p-12 ? 0 : magnitude < 1 ? 1 : magnitude < 256 ? 2 : 3;
    if (stretch + (std::signbit(all.real(flat)) ? kParts / 2 : 0) == part) kept.push_back(flat);
  }
  return all.take(0, kept);
}

CheckKind unary_sweep(const Signature& signature) {
  CheckKind kind{
      "sweep", "Every value of a narrow type; each binade and the hard points of a wide one.", 0,
      [=](Draw& draw) {
        const Value variant = variants_of(signature, draw.setting).at(draw.index / kParts);
        return case_of(draw, signature, variant, {part_of_values(draw, draw.index % kParts)});
      }};
  kind.count = [=](const Setting& setting) {
    return kParts * static_cast<int>(variants_of(signature, setting).size());
  };
  return kind;
}

// One operand holds one edge, and the others every combination of theirs. That operand is first a
// vector like them, and then 0-d, for which libraries have kernels of their own.
CheckKind edge_sweep(const Signature& signature) {
  const auto generate = [=](Draw& draw) {
    std::vector<Tensor> operands;
    for (const Input* input : operands_of(signature))
      operands.push_back(edges_of(builder::types_of(*input, draw.setting)[0]));
    const int64_t edges = edges_of(draw.setting.dtype).size();
    const int64_t round = draw.index / edges;
    const int64_t held = std::ssize(operands) - (round == 2 ? 2 : 1);
    operands[held] = operands[held].take(0, {draw.index % edges});
    Shape extents;
    for (const Tensor& operand : operands) extents.push_back(operand.size());
    for (int64_t i = 0; i < std::ssize(operands); ++i) {
      Shape own(extents.size(), 1);
      own[i] = extents[i];
      const bool is_0d = i == held && round > 0 && operands_of(signature)[i]->axes == "~";
      operands[i] =
          is_0d
              ? operands[i].reshaped({})
              : broadcast_to(operands[i].reshaped(own), extents).reshaped({element_count(extents)});
    }
    return case_of(draw, signature, None{}, std::move(operands));
  };
  CheckKind kind{"sweep", "Every combination of the type's edges, in vectors and in 0-d tensors.",
                 0, generate};
  kind.count = [](const Setting& setting) {
    return (setting.effort == Effort::kQuick ? 2 : 3) *
           static_cast<int>(edges_of(setting.dtype).size());
  };
  return kind;
}

CheckKind large_sweep(const Signature& signature) {
  CheckKind kind{"large", "Every float32 value.", 0, [=](Draw& draw) {
                   const Value variant =
                       variants_of(signature, draw.setting).at(draw.index / kLargeParts);
                   const uint64_t first = draw.index % kLargeParts * kLargePart;
                   return case_of(draw, signature, variant,
                                  {bit_patterns(DType::kFloat32, first, kLargePart)});
                 }};
  kind.applies = [](const Setting& setting) {
    return setting.large && setting.dtype == DType::kFloat32;
  };
  kind.count = [=](const Setting& setting) {
    return kLargeParts * static_cast<int>(variants_of(signature, setting).size());
  };
  return kind;
}

}  // namespace

std::vector<CheckKind> sweep_checks(const Signature& signature) {
  if (!signature.is_elementwise) return {};
  if (operands_of(signature).size() > 1) return {edge_sweep(signature)};
  if (!signature.function && signature.in_role(Role::kType) == nullptr)
    return {unary_sweep(signature)};
  return {unary_sweep(signature), large_sweep(signature)};
}

}  // namespace opconform::tensor
