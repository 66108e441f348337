#include "properties/model/defined/defined_ops.hpp"

#include <algorithm>

#include "properties/graph/judge.hpp"
#include "properties/model/defined/defined_checks.hpp"
#include "properties/table/compound.hpp"
#include "reference/errors.hpp"

namespace opconform::model {
namespace {

using Kind = Parameter::Kind;

constexpr size_t kMostFunctions = 256;

// Open extents get values that differ, so that each is seen to vary by itself.
Dims any_dims(const OnnxFile& file) {
  const IntList extents{6, 14, 22, 26, 34, 38};
  Dims dims;
  for (const std::string& name : open_extents(file)) {
    const int64_t extent = extents[dims.size() % extents.size()];
    dims[name] = extent;
  }
  return dims;
}

std::vector<Parameter> parameters_of(const Definition& definition) {
  const Example& example = definition.examples[0];
  std::vector<Parameter> parameters;
  for (const std::string& name : definition.function.body.inputs) {
    const size_t place = parameters.size();
    const DType dtype = example.inputs[place].dtype;
    const bool is_data = dtype == definition.data && !example.fixed.contains(place);
    parameters.push_back({name, is_data ? Kind::kData : Kind::kBytes, "~"});
  }
  for (const Argument& attribute : definition.function.attributes) {
    const Value& value = example.attributes.at(attribute.name);
    if (std::holds_alternative<Tensor>(value)) {
      throw UserError(
          fmt::format("its attribute {} is a tensor, which only an input may be", attribute.name));
    }
    // The kinds after the tensors are in the order of Value's alternatives.
    parameters.push_back({attribute.name, static_cast<Kind>(value.index() + 1)});
  }
  std::set<std::string> names;
  for (const Parameter& parameter : parameters) {
    if (!parameter.name.empty() && names.insert(parameter.name).second) continue;
    throw UserError(fmt::format("two of its arguments are called '{}'", parameter.name));
  }
  return parameters;
}

graph::Program program_of(const Definition& definition, const Call& call) {
  Example example;
  for (const auto& [name, value] : call.args) {
    const auto* tensor = std::get_if<Tensor>(&value);
    if (tensor == nullptr) {
      example.attributes[name] = value;
      continue;
    }
    const size_t place = example.inputs.size();
    if (definition.examples[0].fixed.contains(place)) example.fixed[place] = *tensor;
    example.inputs.push_back({tensor->dtype(), tensor->shape()});
    require_specified(tensor->size() > 0, "an input is empty");
  }
  // A kernel need not take what only the body's broadcasting allows.
  const auto is_like = [&](const Example& known) {
    std::set<int64_t> free;
    for (const IntList& set : known.free_extents) free.insert(set.begin(), set.end());
    std::map<int64_t, int64_t> extents;
    for (size_t i = 0; i < known.inputs.size(); ++i) {
      const auto agree = [&](int64_t was, int64_t is) {
        return extents.emplace(was, free.contains(was) ? is : was).first->second == is;
      };
      if (!std::ranges::equal(known.inputs[i].shape, example.inputs[i].shape, agree)) return false;
    }
    return true;
  };
  require_specified(std::ranges::any_of(definition.examples, is_like),
                    "the shapes are not like those of any example of the op");
  graph::Program program = definition.instance(example).program;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    program.leaves[program.inputs[i]] = std::get<Tensor>(call.args[i].value);
  }
  return program;
}

// A float32 1.702 stands for a number that a kernel in a wider type would hold more closely.
bool has_rounded_constant(const Definition& definition) {
  const graph::Program body = definition.instance(definition.examples[0]).program;
  std::vector<double> constants;
  for (const auto& [name, leaf] : body.leaves) {
    if (is_real(leaf.dtype())) std::ranges::copy(leaf.reals(), std::back_inserter(constants));
  }
  for (const graph::Node& node : body.nodes) {
    for (const auto& [name, value] : node.attributes) {
      if (const auto* real = std::get_if<double>(&value)) constants.push_back(*real);
    }
  }
  return std::ranges::any_of(
      constants, [](double value) { return round_to(DType::kBFloat16, value) != value; });
}

Op op_of(const std::shared_ptr<const Definition>& definition) {
  Op op{.name = definition->function.name,
        .parameters = parameters_of(*definition),
        .results = definition->function.body.outputs,
        .checks = checks_of(definition),
        .opset = 2,
        .is_users = true};
  const DType data = definition->data;
  for (const DType dtype : is_real(data) ? real_dtypes() : integer_dtypes()) {
    if (is_real(data) && size_of(dtype) > size_of(data) && has_rounded_constant(*definition))
      continue;
    const auto takes = [&](const Example& example) {
      return definition->takes(example.in(data, dtype));
    };
    if (std::ranges::all_of(definition->examples, takes)) op.dtypes.push_back(dtype);
  }
  if (std::ranges::count(op.dtypes, data) == 0) op.dtypes.push_back(data);
  Compound compound;
  graph::judge_by_program(
      op, compound, [definition](const Call& call) { return program_of(*definition, call); },
      op.results);
  op.compound = std::make_shared<const Compound>(std::move(compound));
  return op;
}

}  // namespace

std::vector<Op> ops_defined_by(const std::string& bytes) {
  const auto file = std::make_shared<const OnnxFile>(parse_onnx_file(bytes));
  if (file->functions.empty()) throw UserError("the model holds no function");
  if (file->functions.size() > kMostFunctions) {
    throw UserError(fmt::format("it is past the limit of {} functions", kMostFunctions));
  }
  const Import graph = import_graph(*file, any_dims(*file));
  std::vector<Op> ops;
  for (const OnnxFunction& function : file->functions) {
    try {
      ops.push_back(op_of(std::make_shared<const Definition>(file, function, graph)));
    } catch (const UserError& error) {
      throw UserError(fmt::format("the function {}: {}", function.name, error.what()));
    }
  }
  return ops;
}

}  // namespace opconform::model
