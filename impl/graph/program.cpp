#include "impl/graph/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <set>

namespace opconform::impl {
namespace {

using Json = nlohmann::json;

constexpr int kFormat = 1;
// The format itself nests five deep.
constexpr int kMaxDepth = 16;

// Runs `read`, and names the part of the program in any error.
template <class Read>
auto within(const std::string& part, Read read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    const std::string_view text = error.what();
    throw Refusal(part + ": " + std::string(text.substr(text.find("] ") + 2)));
  } catch (const Refusal& error) {
    throw Refusal(part + ": " + error.what());
  }
}

const Json::object_t& members(const Json& parent, const char* key) {
  if (!parent.at(key).is_object()) throw Refusal(std::string(key) + " must be an object");
  return parent.at(key).get_ref<const Json::object_t&>();
}

const Json::array_t& items(const Json& parent, const char* key) {
  if (!parent.at(key).is_array()) throw Refusal(std::string(key) + " must be a list");
  return parent.at(key).get_ref<const Json::array_t&>();
}

int64_t integer_of(const Json& value) {
  require(value.is_number_integer(), R"(expected an integer; a float is written {"float": "1.5"})");
  require(!value.is_number_unsigned() || value.get<uint64_t>() <= INT64_MAX,
          "an integer does not fit in 64 bits");
  return value.get<int64_t>();
}

Shape integers_of(const Json::array_t& values) {
  Shape integers;
  for (const Json& value : values) integers.push_back(integer_of(value));
  return integers;
}

double float_of(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (text.empty() || *end != '\0') throw Refusal("'" + text + "' is not a float");
  return value;
}

Program::Attribute attribute_of(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_string()) return value.get<std::string>();
  if (value.is_array()) return integers_of(value.get_ref<const Json::array_t&>());
  if (value.is_object()) return float_of(value.at("float").get<std::string>());
  return integer_of(value);
}

Program::Input form_of(const Json& tensor) {
  const Shape shape = integers_of(items(tensor, "shape"));
  double span = 1;
  for (const int64_t extent : shape) {
    require(extent >= 0, "an extent is negative");
    span *= static_cast<double>(std::max<int64_t>(extent, 1));
  }
  require(span <= 0x1p53, "the shape is too large");
  return {type_named(tensor.at("dtype").get<std::string>()), shape};
}

Buffer constant_of(const Json& tensor) {
  const auto [type, shape] = form_of(tensor);
  const auto digits = tensor.at("bytes").get<std::string>();
  const int64_t size = View{nullptr, type, shape}.size() * size_of(type);
  if (std::ssize(digits) != 2 * size) {
    throw Refusal("bytes has " + std::to_string(digits.size()) +
                  " digits, and the type and shape need " + std::to_string(2 * size));
  }
  Buffer constant(type, shape);
  for (int64_t i = 0; i < size; ++i) {
    const char* pair = &digits[2 * i];
    uint8_t& byte = constant.as<uint8_t>()[i];
    require(std::from_chars(pair, pair + 2, byte, 16).ptr == pair + 2, "bytes is not hexadecimal");
    require(type != Type::kBool || byte <= 1, "a bool must be 00 or 01");
  }
  return constant;
}

class Reader {
 public:
  Program read(const Json& root) {
    require(root.at("format") == kFormat, "format must be 1");
    Program program;
    for (const auto& input : members(root, "inputs")) {
      program.inputs.emplace(define(input.first),
                             within(input.first, [&] { return form_of(input.second); }));
    }
    for (const auto& constant : members(root, "constants")) {
      program.constants.emplace(define(constant.first), within(constant.first, [&] {
                                  return constant_of(constant.second);
                                }));
    }
    for (const Json& node : items(root, "nodes")) {
      program.nodes.push_back(
          within("node " + std::to_string(program.nodes.size()), [&] { return node_of(node); }));
    }
    for (const Json& output : items(root, "outputs")) {
      const std::string name = within("outputs", [&] { return defined(output); });
      if (program.inputs.contains(name) || program.constants.contains(name)) {
        throw Refusal("output " + name + " is no node's result");
      }
      program.outputs.push_back(name);
    }
    require(!program.outputs.empty(), "there is no output");
    return program;
  }

 private:
  std::string define(const std::string& name) {
    if (!names_.insert(name).second) throw Refusal(name + " is defined twice");
    return name;
  }

  std::string defined(const Json& value) const {
    auto name = value.get<std::string>();
    if (!names_.contains(name)) throw Refusal(name + " is not defined before its use");
    return name;
  }

  Program::Node node_of(const Json& json) {
    Program::Node node{json.at("op").get<std::string>()};
    for (const auto& [name, value] : members(json, "tensors")) {
      if (!value.is_null()) node.tensors.emplace(name, defined(value));
    }
    for (const auto& attribute : members(json, "attributes")) {
      if (attribute.second.is_null()) continue;
      node.attributes.emplace(
          attribute.first, within(attribute.first, [&] { return attribute_of(attribute.second); }));
    }
    for (const Json& result : items(json, "results")) {
      node.results.push_back(define(result.get<std::string>()));
    }
    require(!node.results.empty(), "it has no result");
    return node;
  }

  std::set<std::string> names_;
};

struct AttributeJson {
  Json operator()(double value) const { return {{"float", fmt::to_string(value)}}; }
  Json operator()(const auto& value) const { return value; }
};

}  // namespace

void Program::Input::check(const std::string& name, Type given_type,
                           const Shape& given_shape) const {
  if (given_type == type && given_shape == shape) return;
  throw Refusal(name + " is " + name_of(given_type) + " " + Json(given_shape).dump() +
                ", and the program declares " + name_of(type) + " " + Json(shape).dump());
}

Program read_program(const std::string& text) {
  const auto limit_depth = [](int depth, Json::parse_event_t, const Json&) {
    require(depth <= kMaxDepth, "it is nested too deeply");
    return true;
  };
  return within("program", [&] { return Reader().read(Json::parse(text, limit_depth)); });
}

std::string write_program(const Program& program) {
  Json inputs = Json::object(), constants = Json::object(), nodes = Json::array();
  for (const auto& [name, input] : program.inputs) {
    inputs[name] = {{"dtype", name_of(input.type)}, {"shape", input.shape}};
  }
  for (const auto& [name, constant] : program.constants) {
    const std::span bytes(constant.as<uint8_t>(), constant.size() * size_of(constant.type));
    constants[name] = {{"dtype", name_of(constant.type)},
                       {"shape", constant.shape},
                       {"bytes", fmt::format("{:02x}", fmt::join(bytes, ""))}};
  }
  for (const Program::Node& node : program.nodes) {
    Json attributes = Json::object();
    for (const auto& [name, value] : node.attributes) {
      attributes[name] = std::visit(AttributeJson(), value);
    }
    nodes.push_back({{"op", node.op},
                     {"tensors", node.tensors},
                     {"attributes", attributes},
                     {"results", node.results}});
  }
  return Json{{"format", kFormat},
              {"inputs", inputs},
              {"constants", constants},
              {"nodes", nodes},
              {"outputs", program.outputs}}
      .dump();
}

}  // namespace opconform::impl
