#include "properties/model/defined/definition.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "reference/errors.hpp"

namespace opconform::model {
namespace {

constexpr size_t kMostInputs = 16;
constexpr size_t kMostNodes = 256;
constexpr size_t kMostExamples = 8;
constexpr size_t kMostFreeExtents = 8;

// A float attribute without a default is most often an epsilon or a scale, and this suits both.
constexpr double kAnyFloat = 0.25;

const Value* kind_of_attribute(const Body& body, const std::string& name) {
  for (const Operation& operation : body.operations) {
    for (const auto& [own, reference] : operation.references) {
      if (reference.name == name) return &reference.value;
    }
  }
  return nullptr;
}

// A body that cuts an axis at 32, whatever its extent, was written for one extent.
bool cuts_at_a_constant(const Definition::Instance& one, const Definition::Instance& other) {
  const auto [place, other_place] = std::ranges::mismatch(
      one.program.nodes, other.program.nodes, [&](const graph::Node& was, const graph::Node& is) {
        if (was.op != "slice" || is.op != "slice") return true;
        const int64_t dim = std::get<int64_t>(was.attributes.at("dim"));
        if (one.forms.at(was.tensors.at("x")).shape[dim] ==
            other.forms.at(is.tensors.at("x")).shape.at(dim)) {
          return true;
        }
        const auto stays = [&](const char* bound) {
          return was.attributes.at(bound) == is.attributes.at(bound) &&
                 std::get<int64_t>(was.attributes.at(bound)) > 1;
        };
        return !stays("start") && !stays("stop");
      });
  return place != one.program.nodes.end() && other_place != other.program.nodes.end();
}

}  // namespace

Example Example::in(DType from, DType to) const {
  Example other = *this;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].dtype == from && !fixed.contains(i)) other.inputs[i].dtype = to;
  }
  return other;
}

void rescale(Example& example, const Example& original, const IntList& extents, int64_t unit) {
  const int64_t divisor = std::reduce(extents.begin(), extents.end(), int64_t{0},
                                      [](int64_t a, int64_t b) { return std::gcd(a, b); });
  for (size_t i = 0; i < original.inputs.size(); ++i) {
    const Shape& shape = original.inputs[i].shape;
    for (size_t axis = 0; axis < shape.size() && !original.fixed.contains(i); ++axis) {
      if (std::ranges::count(extents, shape[axis]) == 0) continue;
      example.inputs[i].shape[axis] = shape[axis] / divisor * unit;
    }
  }
}

Definition::Definition(std::shared_ptr<const OnnxFile> file, const OnnxFunction& function,
                       const Import& graph)
    : function(function), file_(std::move(file)) {
  const Body& body = function.body;
  if (body.inputs.empty() || body.inputs.size() > kMostInputs || body.outputs.empty()) {
    throw UserError(fmt::format("it needs 1 to {} inputs, and an output", kMostInputs));
  }
  add_examples(graph);
  is_called = !examples.empty();
  if (!is_called) examples = {guessed_example()};
  const std::vector<Form>& inputs = examples[0].inputs;
  const auto real =
      std::ranges::find_if(inputs, [](const Form& form) { return is_real(form.dtype); });
  data = (real == inputs.end() ? inputs[0] : *real).dtype;
  std::erase_if(examples, [first = inputs](const Example& example) {
    return !std::ranges::equal(example.inputs, first, {}, &Form::dtype, &Form::dtype);
  });
  try {
    bool is_even = true;
    for (const Example& example : examples) is_even = !instance(example).splits_unevenly && is_even;
    splits_evenly_ = is_even;
  } catch (const InvalidInput& error) {
    throw UserError(error.what());
  }
  for (Example& example : examples) example.free_extents = free_extents_of(example);
}

void Definition::add_examples(const Import& graph) {
  std::set<std::string> seen;
  for (const Use& use : graph.uses) {
    if (use.function != &function || use.inputs.size() != function.body.inputs.size() ||
        std::ranges::count(use.inputs, "") > 0 || examples.size() == kMostExamples) {
      continue;
    }
    Example example{.attributes = completed(use.attributes)};
    graph::Node call{function.name, {}, example.attributes};
    for (const std::string& name : use.inputs) {
      const auto known = graph.values.known.find(name);
      if (known != graph.values.known.end() && is_index_type(known->second.dtype())) {
        example.fixed[example.inputs.size()] = known->second;
      }
      call.tensors[std::to_string(example.inputs.size())] = name;
      example.inputs.push_back(graph.values.forms.at(name));
    }
    if (seen.insert(key_of(call, graph.values.forms)).second) examples.push_back(example);
  }
}

Attributes Definition::completed(Attributes attributes) const {
  Attributes all;
  for (const auto& [name, otherwise] : function.attributes) {
    Value& value = all[name] = attributes.contains(name) ? attributes[name] : otherwise;
    const Value* kind = kind_of_attribute(function.body, name);
    if (value == Value{} && kind != nullptr && std::holds_alternative<double>(*kind)) {
      value = kAnyFloat;
    }
    if (value == Value{}) {
      throw UserError(fmt::format(
          "its attribute {} needs a default, or a value from a call in the file's graph", name));
    }
  }
  return all;
}

// All inputs alike, or else all but one, or all but the first few.
Example Definition::guessed_example() const {
  const size_t count = function.body.inputs.size();
  std::string first_reason;
  for (const Shape& usual : {Shape{2, 6, 8}, Shape{6, 8}, Shape{2, 4, 6, 8}}) {
    for (const Shape& other : {usual, Shape{8}, Shape{8, 8}, Shape{6, 4}, Shape{}}) {
      for (size_t form = 0; form < (other == usual ? 1 : 2 * count); ++form) {
        for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kInt32}) {
          Example example{.attributes = completed({})};
          for (size_t i = 0; i < count; ++i) {
            const bool differs = form < count ? i > form : i == form - count;
            example.inputs.push_back({dtype, differs ? other : usual});
          }
          try {
            instance(example);
            return example;
          } catch (const InvalidInput& error) {
            if (first_reason.empty()) first_reason = error.what();
          }
        }
      }
    }
  }
  throw UserError(first_reason +
                  ". If that is due to the shapes or types that were tried, call the function once "
                  "in the file's graph");
}

// The smallest sets of extents that can be tripled together.
std::vector<IntList> Definition::free_extents_of(const Example& example) const {
  std::set<int64_t> distinct;
  for (size_t i = 0; i < example.inputs.size(); ++i) {
    if (example.fixed.contains(i)) continue;
    distinct.insert(example.inputs[i].shape.begin(), example.inputs[i].shape.end());
  }
  IntList extents(distinct.upper_bound(1), distinct.end());
  extents.resize(std::min(extents.size(), kMostFreeExtents));
  std::vector<IntList> sets;
  unsigned taken = 0;
  for (int size = 1; size <= 3; ++size) {
    for (unsigned members = 1; members < 1U << extents.size(); ++members) {
      if (std::popcount(members) != size || (members & taken) != 0) continue;
      IntList set;
      int64_t divisor = 0;
      for (size_t i = 0; i < extents.size(); ++i) {
        if ((members >> i & 1) == 0) continue;
        set.push_back(extents[i]);
        divisor = std::gcd(divisor, extents[i]);
      }
      Example changed = example;
      rescale(changed, example, set, divisor > 64 ? 16 : 3 * divisor);
      if (!takes(changed) || cuts_at_a_constant(instance(example), instance(changed))) continue;
      taken |= members;
      sets.push_back(set);
    }
  }
  return sets;
}

Definition::Instance Definition::instance(const Example& example) const {
  Values values;
  Use use{&function, {}, example.attributes};
  for (size_t i = 0; i < example.inputs.size(); ++i) {
    use.inputs.push_back(example.fixed.contains(i) ? values.constant(example.fixed.at(i))
                                                   : values.input(example.inputs[i]));
  }
  Import body = import_function(*file_, use, std::move(values));
  for (const Source& source : body.sources) {
    require_valid(source.why_unchecked.empty(), "its node {} ({}) cannot be judged: {}",
                  source.name, source.op_type, source.why_unchecked);
  }
  require_valid(std::ranges::count(body.outputs, "") == 0, "nothing gives one of its outputs");
  require_specified(!splits_evenly_ || !body.values.splits_unevenly,
                    "an axis does not divide evenly");
  if (body.values.nodes.size() > kMostNodes) {
    throw UserError(fmt::format("it is past the limit of {} nodes", kMostNodes));
  }
  graph::Program program{std::move(body.values.known), use.inputs, std::move(body.values.nodes),
                         body.outputs};
  std::set<std::string> given(use.inputs.begin(), use.inputs.end());
  for (const graph::Node& node : program.nodes) {
    for (const auto& [parameter, name] : node.tensors) {
      require_valid(given.contains(name) || program.leaves.contains(name),
                    "the values of one of its constants are not in the file");
    }
    require_specified(element_count(body.values.forms.at(node.results[0]).shape) > 0,
                      "one of its values is empty");
    // A real that was folded is still rounded by the backend.
    for (const std::string& name : node.results) program.leaves.erase(*given.insert(name).first);
  }
  return {std::move(program), std::move(body.values.forms), body.values.splits_unevenly};
}

bool Definition::takes(const Example& example) const {
  try {
    instance(example);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace opconform::model
