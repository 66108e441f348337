#include "properties/model/import/import.hpp"

#include <algorithm>

#include "properties/model/import/inference.hpp"
#include "properties/model/import/reading.hpp"

namespace opconform::model {
namespace {

constexpr int kMostOperations = 200'000;  // with functions written out at each call
constexpr int kDeepestCall = 32;
// Older sets broadcast by attributes.
constexpr int64_t kOldestOpset = 7;

const Rules& rules() {
  static const Rules all = [] {
    Rules table;
    for (const auto add :
         {add_elementwise_rules, add_layer_rules, add_movement_rules, add_shape_rules}) {
      add(table);
    }
    return table;
  }();
  return all;
}

class Importer {
 public:
  Importer(const OnnxFile& file, Dims dims, Values values)
      : result{std::move(values)}, file_(file), dims_(std::move(dims)) {}

  // Gives the names of the body's outputs.
  Names run(const Body& body, const Names& inputs, const Attributes& attributes,
            const std::string& prefix, int depth) {
    Scope scope{body, {{"", ""}}, {body.outputs.begin(), body.outputs.end()}};
    for (size_t i = 0; i < body.inputs.size(); ++i) {
      scope.names[body.inputs[i]] = i < inputs.size() ? inputs[i] : "";
    }
    for (const auto& [name, form] : body.weights) scope.names[name] = result.values.weight(form);
    for (const auto& [name, tensor] : body.constants) {
      scope.names[name] = result.values.constant(tensor);
    }
    for (const Operation& operation : body.operations) {
      scope.read.insert(operation.inputs.begin(), operation.inputs.end());
    }
    count(body.operations.size() + body.weights.size() + body.constants.size() + 1);
    for (Operation operation : body.operations) {
      operation.name.insert(0, prefix);
      for (const auto& [name, reference] : operation.references) {
        const auto given = attributes.find(reference.name);
        if (given != attributes.end()) operation.attributes[name] = given->second;
      }
      add(std::move(operation), scope, depth);
    }
    Names outputs;
    for (const std::string& name : body.outputs) outputs.push_back(scope.name_of(name));
    return outputs;
  }

  Names call(const Use& use, const std::string& prefix, int depth) {
    if (depth > kDeepestCall) {
      throw UserError(
          fmt::format("its functions call each other past the limit of {} deep", kDeepestCall));
    }
    Attributes attributes = use.attributes;
    for (const auto& [name, value] : use.function->attributes) {
      if (value != Value{}) attributes.emplace(name, value);
    }
    return run(use.function->body, use.inputs, attributes, prefix, depth);
  }

  // kUnknown unless the body declares the value's type and each of its extents.
  std::string as_declared(const Body& body, const std::string& name) {
    const auto declared = body.declared.find(name);
    if (declared == body.declared.end() || !declared->second.extents) return kUnknown;
    Shape shape;
    for (const auto& extent : *declared->second.extents) {
      const auto* open = std::get_if<std::string>(&extent);
      if (open != nullptr && !dims_.contains(*open)) return kUnknown;
      shape.push_back(open != nullptr ? dims_.at(*open) : std::get<int64_t>(extent));
    }
    return result.values.input({declared->second.dtype, shape});
  }

  static constexpr const char* kUnknown = "?";
  Import result;

 private:
  struct Scope {
    const Body& body;
    std::map<std::string, std::string> names;  // of the values, by the body's own
    std::set<std::string> read;

    std::string name_of(const std::string& own) const {
      return names.contains(own) ? names.at(own) : kUnknown;
    }
  };

  void count(size_t operations) {
    operations_ += operations;
    if (operations_ > kMostOperations) {
      throw UserError(fmt::format("it is past the limit of {} nodes and tensors", kMostOperations));
    }
  }

  void add(Operation operation, Scope& scope, int depth) {
    for (std::string& input : operation.inputs) input = scope.name_of(input);
    const bool has_forms = std::ranges::count(operation.inputs, kUnknown) == 0;
    Names outputs;
    if (const OnnxFunction* function = file_.function_of(operation)) {
      const Use use{function, operation.inputs, operation.attributes};
      if (has_forms) result.uses.push_back(use);
      outputs = call(use, operation.name + "/", depth + 1);
    } else {
      outputs = translated(operation, has_forms);
      complete(outputs, operation, has_forms, scope);
      count(operation.inner.size());
      for (const auto& [name, op_type] : operation.inner) {
        result.sources.push_back(
            {operation.name + "/" + name, op_type, false, "it lies in a subgraph"});
      }
    }
    outputs.resize(operation.outputs.size(), kUnknown);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const std::string& own = operation.outputs[i];
      if (own.empty()) continue;
      scope.names[own] = outputs[i] == kUnknown ? as_declared(scope.body, own) : outputs[i];
    }
  }

  // Gives no names for a node that it cannot translate.
  Names translated(const Operation& operation, bool has_forms) {
    Source source{operation.name,
                  (operation.domain.empty() ? "" : operation.domain + ".") + operation.op_type};
    std::vector<graph::Node>& nodes = result.values.nodes;
    const size_t first = nodes.size();
    Names outputs;
    try {
      require_valid(operation.domain.empty() && rules().contains(operation.op_type),
                    "opconform has no such op");
      require_valid(operation.opset >= kOldestOpset, "its op set is older than {}", kOldestOpset);
      require_valid(!operation.has_unread_attribute, "opconform cannot read one of its attributes");
      require_valid(has_forms, "the type or the shape of an input is not known");
      outputs = rules().at(operation.op_type)({operation, result.values});
    } catch (const std::runtime_error& error) {
      source.why_unchecked = error.what();
    } catch (const std::out_of_range&) {
      source.why_unchecked = "its attributes do not fit its inputs";
    }
    if (!source.why_unchecked.empty()) nodes.resize(first);
    source.has_nodes = nodes.size() > first;
    result.source_of.resize(nodes.size(), result.sources.size());
    result.sources.push_back(std::move(source));
    return outputs;
  }

  // The nodes that follow can still be checked, if ONNX knows the forms of this one's outputs.
  void complete(Names& outputs, Operation operation, bool has_forms, const Scope& scope) {
    const size_t first = outputs.size();
    bool is_wanted = false;
    for (size_t i = 0; i < operation.outputs.size(); ++i) {
      std::string& own = operation.outputs[i];
      if (own.empty()) continue;
      is_wanted = is_wanted || (i >= first && scope.read.contains(own));
      own = fmt::format("output{}", i);
    }
    if (!is_wanted) return;
    std::string& why = result.sources.back().why_unchecked;
    if (why.empty()) why = fmt::format("opconform has no op that gives its output {}", first + 1);
    if (!has_forms || operation.has_unread_attribute) return;
    const Forms forms = inferred_forms(operation, result.values.forms, result.values.known);
    for (const std::string& own : std::span(operation.outputs).subspan(first)) {
      outputs.push_back(forms.contains(own) ? result.values.input(forms.at(own)) : kUnknown);
    }
  }

  const OnnxFile& file_;
  Dims dims_;
  size_t operations_ = 0;
};

Import finished(Importer& importer, Names outputs) {
  std::ranges::replace(outputs, std::string(Importer::kUnknown), std::string());
  importer.result.outputs = std::move(outputs);
  return std::move(importer.result);
}

}  // namespace

Names open_extents(const OnnxFile& file) {
  Names names;
  std::set<std::string> seen;
  for (const std::string& input : file.graph.inputs) {
    const auto declared = file.graph.declared.find(input);
    if (declared == file.graph.declared.end() || !declared->second.extents) continue;
    for (const auto& extent : *declared->second.extents) {
      const auto* open = std::get_if<std::string>(&extent);
      if (open != nullptr && seen.insert(*open).second) names.push_back(*open);
    }
  }
  return names;
}

Import import_graph(const OnnxFile& file, const Dims& dims) {
  Importer importer(file, dims, {});
  Names inputs;
  for (const std::string& name : file.graph.inputs) {
    inputs.push_back(importer.as_declared(file.graph, name));
  }
  return finished(importer, importer.run(file.graph, inputs, {}, "", 0));
}

Import import_function(const OnnxFile& file, const Use& use, Values values) {
  Importer importer(file, {}, std::move(values));
  return finished(importer, importer.call(use, "", 1));
}

}  // namespace opconform::model
