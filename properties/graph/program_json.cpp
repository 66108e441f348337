#include "properties/graph/program_json.hpp"

#include <boost/algorithm/hex.hpp>
#include <nlohmann/json.hpp>

#include "properties/table/json_limits.hpp"
#include "reference/errors.hpp"

namespace opconform::graph {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;
constexpr JsonLimits kLimits{.bytes = size_t{1} << 28, .nesting = 8, .values = 1 << 14};
constexpr size_t kMostNodes = 64;

struct AttributeJson {
  Json operator()(None) const { return nullptr; }
  Json operator()(const Tensor&) const { return nullptr; }
  // JSON has no infinity, and does not tell 1.0 from 1.
  Json operator()(double value) const { return {{"float", fmt::format("{}", value)}}; }
  Json operator()(const auto& value) const { return value; }
};

Json json_of(const Node& node) {
  Json tensors = Json::object();
  Json attributes = Json::object();
  for (const Input& input : signature_named(node.op).inputs) {
    const std::string& name = input.name;
    if (input.is_tensor()) {
      tensors[name] = node.tensors.contains(name) ? Json(node.tensors.at(name)) : Json();
    } else {
      attributes[name] = node.attributes.contains(name)
                             ? std::visit(AttributeJson{}, node.attributes.at(name))
                             : Json();
    }
  }
  return {
      {"op", node.op}, {"tensors", tensors}, {"attributes", attributes}, {"results", node.results}};
}

Value attribute_from(const Json& json, Parameter::Kind kind) {
  using enum Parameter::Kind;
  if (kind == kFloat) return std::strtod(json.at("float").get<std::string>().c_str(), nullptr);
  if (kind == kBool) return json.get<bool>();
  if (kind == kString) return json.get<std::string>();
  if (kind == kList) return json.get<IntList>();
  return json.get<int64_t>();
}

Node node_from(const Json& json) {
  Node node{json.at("op").get<std::string>(), {}, {}, json.at("results").get<Names>()};
  for (const Input& input : signature_named(node.op).inputs) {
    const Json& argument = json.at(input.is_tensor() ? "tensors" : "attributes").at(input.name);
    require_valid(input.optional || !argument.is_null(), "{} lacks {}", node.op, input.name);
    if (argument.is_null()) continue;
    if (input.is_tensor()) {
      node.tensors[input.name] = argument.get<std::string>();
    } else {
      node.attributes[input.name] = attribute_from(argument, input.kind);
    }
  }
  return node;
}

Tensor zeros_from(const Json& json) {
  return {dtype_named(json.at("dtype").get<std::string>()), json.at("shape").get<Shape>()};
}

Program read(const Json& json) {
  if (json.at("format") != kFormat) throw UserError("the program's format needs a newer opconform");
  if (json.at("nodes").size() > kMostNodes) {
    throw UserError(fmt::format("the program is past the limit of {} nodes", kMostNodes));
  }
  Program program{.outputs = json.at("outputs").get<Names>()};
  int64_t elements = 0;
  for (const auto& input : json.at("inputs").items()) {
    elements += element_count(input.value().at("shape").get<Shape>());
    element_count({elements});
    program.inputs.push_back(input.key());
    program.leaves[input.key()] = zeros_from(input.value());
  }
  for (const auto& constant : json.at("constants").items()) {
    Tensor& tensor = program.leaves[constant.key()] = zeros_from(constant.value());
    const auto& digits = constant.value().at("bytes").get_ref<const std::string&>();
    require_valid(digits.size() == 2 * tensor.bytes().size(),
                  "the bytes of {} do not fit its shape", constant.key());
    boost::algorithm::unhex(digits, reinterpret_cast<unsigned char*>(tensor.bytes().data()));
  }
  for (const Json& node : json.at("nodes")) program.nodes.push_back(node_from(node));
  return program;
}

}  // namespace

std::string to_json(const Program& program) {
  Json json{{"format", kFormat}, {"inputs", Json::object()}, {"constants", Json::object()}};
  for (const auto& [name, tensor] : program.leaves) {
    const bool is_input = program.is_input(name);
    Json& leaf = json[is_input ? "inputs" : "constants"][name];
    leaf = {{"dtype", name_of(tensor.dtype())}, {"shape", tensor.shape()}};
    if (is_input) continue;
    std::string digits(2 * tensor.bytes().size(), '0');
    const auto* bytes = reinterpret_cast<const unsigned char*>(tensor.bytes().data());
    boost::algorithm::hex_lower(bytes, bytes + tensor.bytes().size(), digits.begin());
    leaf["bytes"] = std::move(digits);
  }
  for (const Node& node : program.nodes) json["nodes"].push_back(json_of(node));
  json["outputs"] = program.outputs;
  return json.dump();
}

Program program_from(const std::string& json) {
  require_within(kLimits, json, "the program");
  try {
    return read(Json::parse(json));
  } catch (const Json::exception& error) {
    throw InvalidInput(fmt::format("the program is malformed: {}", error.what()));
  } catch (const boost::algorithm::hex_decode_error&) {
    throw InvalidInput("the bytes of a constant are not hexadecimal digits");
  }
}

}  // namespace opconform::graph
