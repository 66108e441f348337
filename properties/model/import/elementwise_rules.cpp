// ONNX's elementwise ops and conversions.
#include "properties/graph/onnx_names.hpp"
#include "properties/model/import/reading.hpp"

namespace opconform::model {
namespace {

// Of any number of inputs, two at a time.
std::string in_turn(const Reading& at, const std::string& op) {
  std::string result = at.in();
  for (size_t i = 1; i < at.operation.inputs.size(); ++i) result = at.add(op, {result, at.in(i)});
  return result;
}

// We have no op that truncates an integer quotient, but shapes are often divided.
Names quotient(const Reading& at) {
  if (is_real(at.dtype())) return {at.add("div", {at.in(0), at.in(1)})};
  for (const size_t position : {0, 1}) {
    require_valid(at.values.known.contains(at.in(position)) && !is_real(at.dtype(position)) &&
                      std::ranges::none_of(at.known(position).integers(),
                                           [](int64_t value) { return value < 0; }),
                  "opconform has no division of integers toward zero");
  }
  const IntList rests = at.values.known.at(at.add("remainder", {at.in(0), at.in(1)})).integers();
  if (std::ranges::count(rests, 0) < std::ssize(rests)) at.values.splits_unevenly = true;
  return {at.add("floor_divide", {at.in(0), at.in(1)})};
}

Names clip(const Reading& at) {
  const auto bound = [&](const char* name, size_t position) {
    return at.has(name) ? at.number(at.attribute<double>(name)) : at.given(position);
  };
  const Names tensors{at.in(), bound("min", 1), bound("max", 2)};
  return {tensors[1].empty() && tensors[2].empty() ? at.in() : at.add("clamp", tensors)};
}

std::string hard_sigmoid(const Reading& at, double slope, double offset) {
  const std::string scaled = at.add("mul", {at.in(), at.number(slope)});
  return at.add("clamp", {at.add("add", {scaled, at.number(offset)}), at.number(0), at.number(1)});
}

Names cast(const Reading& at) {
  const auto code = at.attribute<int64_t>("to");
  const auto* row = std::ranges::find(kTypeTable, code, &TypeRow::onnx_code);
  require_valid(row != kTypeTable.end(), "opconform lacks ONNX's type {}", code);
  return {at.converted(at.in(), row->dtype)};
}

Names on_grid(const Reading& at, const std::string& op, DType steps) {
  require_valid(!at.flag("block_size"), "opconform has no quantisation in blocks");
  const bool is_by_axis = product_of(at.shape(1)) != 1;
  const Shape shape = is_by_axis ? at.shape(1) : Shape{};
  const std::string zero_point =
      at.given(2).empty() ? at.values.constant(Tensor(steps, shape)) : at.reshaped(at.in(2), shape);
  return {at.add(op, {at.in(), at.reshaped(at.in(1), shape), zero_point},
                 {{"dim", is_by_axis ? Value(at.axis(1)) : Value()}})};
}

}  // namespace

void add_elementwise_rules(Rules& rules) {
  const auto add_plain = [&](const auto& table) {
    for (const graph::OnnxName& name : table) {
      rules[std::string(name.op_type)] = [op = std::string(name.op)](const Reading& at) {
        return Names{at.add(op, at.operation.inputs)};
      };
    }
  };
  add_plain(graph::kPlainOnnxNames);
  add_plain(graph::kLogicalOnnxNames);
  rules["Identity"] = [](const Reading& at) { return Names{at.in()}; };
  rules["Dropout"] = [](const Reading& at) {
    require_valid(at.given(2).empty() || at.known(2).reals() == std::vector{0.0}, "it trains");
    return Names{at.in()};
  };
  rules["Max"] = [](const Reading& at) { return Names{in_turn(at, "maximum")}; };
  rules["Min"] = [](const Reading& at) { return Names{in_turn(at, "minimum")}; };
  rules["Sum"] = [](const Reading& at) { return Names{in_turn(at, "add")}; };
  rules["Mean"] = [](const Reading& at) {
    const auto count = static_cast<double>(at.operation.inputs.size());
    return Names{at.add("div", {in_turn(at, "add"), at.number(count)})};
  };
  rules["Div"] = quotient;
  rules["Mod"] = [](const Reading& at) {
    require_valid(!at.flag("fmod"), "opconform has no fmod");
    return Names{at.add("remainder", {at.in(0), at.in(1)})};
  };
  rules["Pow"] = [](const Reading& at) {
    if (!at.values.known.contains(at.in(1)) || at.dtype(1) == at.dtype()) {
      return Names{at.add("pow", {at.in(), at.converted(at.in(1), at.dtype())})};
    }
    return Names{at.add("pow", {at.in(), at.values.constant(at.known(1).as(at.dtype()))})};
  };
  rules["BitShift"] = [](const Reading& at) {
    const bool is_left = at.attribute<std::string>("direction") == "LEFT";
    return Names{at.add(is_left ? "shift_left" : "shift_right", {at.in(0), at.in(1)})};
  };
  rules["Clip"] = clip;
  rules["Elu"] = [](const Reading& at) {
    return Names{at.add("elu", {at.in()}, {{"alpha", at.attribute<double>("alpha", 1)}})};
  };
  rules["LeakyRelu"] = [](const Reading& at) {
    return Names{at.add("prelu", {at.in(), at.number(at.attribute<double>("alpha", 0.01F))})};
  };
  rules["Gelu"] = [](const Reading& at) {
    const auto form = at.attribute<std::string>("approximate", "none");
    return Names{at.add("gelu", {at.in()}, {{"approximate", form}})};
  };
  rules["Swish"] = [](const Reading& at) {
    const auto alpha = at.attribute<double>("alpha", 1);
    if (alpha == 1) return Names{at.add("silu", {at.in()})};
    const std::string gate = at.add("sigmoid", {at.add("mul", {at.in(), at.number(alpha)})});
    return Names{at.add("mul", {at.in(), gate})};
  };
  rules["Mish"] = [](const Reading& at) {
    return Names{at.add("mul", {at.in(), at.add("tanh", {at.add("softplus", {at.in()})})})};
  };
  rules["HardSigmoid"] = [](const Reading& at) {
    return Names{
        hard_sigmoid(at, at.attribute<double>("alpha", 0.2F), at.attribute<double>("beta", 0.5))};
  };
  rules["HardSwish"] = [](const Reading& at) {
    return Names{at.add("mul", {at.in(), hard_sigmoid(at, 1.0 / 6, 0.5)})};
  };
  rules["Cast"] = cast;
  rules["CastLike"] = [](const Reading& at) { return Names{at.converted(at.in(), at.dtype(1))}; };
  rules["QuantizeLinear"] = [](const Reading& at) {
    const bool is_signed =
        at.attribute<int64_t>("output_dtype", 0) == row_of(DType::kInt8).onnx_code;
    return on_grid(at, "quantize", is_signed ? DType::kInt8 : DType::kUInt8);
  };
  rules["DequantizeLinear"] = [](const Reading& at) {
    return on_grid(at, "dequantize", at.dtype());
  };
}

}  // namespace opconform::model
