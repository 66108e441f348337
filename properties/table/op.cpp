#include "properties/table/op.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>

#include "properties/generate/common_checks.hpp"
#include "properties/judge/stochastic_rounding.hpp"
#include "properties/large/checks.hpp"
#include "properties/table/families.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

Family& everything() {
  static Family table = [] {
    Family all{{}, {repeatable_law(), nearer_neighbour_law()}};
    for (const Family& family :
         {spline_family(), reduction_family(), random_family(), onnx_family(), cluster_family(),
          tensor_family(), graph_family()}) {
      all.ops.insert(all.ops.end(), family.ops.begin(), family.ops.end());
      all.laws.insert(all.laws.end(), family.laws.begin(), family.laws.end());
    }
    std::ranges::for_each(all.ops, large::add_kind);
    return all;
  }();
  return table;
}

template <class Entry>
std::string names_of(const std::vector<Entry>& entries) {
  std::string names;
  for (const Entry& entry : entries) names += (names.empty() ? "" : ", ") + entry.name;
  return names;
}

template <class Entry>
const Entry& entry_named(const std::vector<Entry>& table, std::string_view name, const char* what) {
  const auto found = std::ranges::find(table, name, &Entry::name);
  if (found != table.end()) return *found;
  throw UserError(fmt::format("unknown {0} '{1}'; the {0}s are {2}", what, name, names_of(table)));
}

void check_kind(const Call& call, const Parameter& parameter, const Value& value) {
  constexpr std::array kNames{"none",     "a tensor",      "an integer", "an unsigned integer",
                              "a number", "true or false", "a string",   "a list of integers"};
  const size_t expected = std::max<size_t>(static_cast<size_t>(parameter.kind), 2) - 1;
  if (value.index() == expected || (parameter.optional && value.index() == 0)) return;
  throw UserError(fmt::format("{}: {} must be {}, not {}", call.op, parameter.name,
                              kNames[expected], kNames[value.index()]));
}

}  // namespace

bool Setting::backend_has(DType other) const {
  return std::ranges::count(backend_dtypes, other) > 0;
}

const std::vector<Op>& all_ops() { return everything().ops; }

std::string valid_op_name(std::string_view name) {
  constexpr size_t kLongest = 64;
  const auto is_apt = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  if (!name.empty() && name.size() <= kLongest && name[0] != '_' &&
      std::ranges::all_of(name, is_apt)) {
    return std::string(name);
  }
  throw UserError(
      fmt::format("'{}' cannot name an op, which takes 1 to {} letters, digits and underscores, "
                  "and no underscore first",
                  name.substr(0, 2 * kLongest), kLongest));
}

void add_op(Op op) {
  valid_op_name(op.name);
  const auto is_taken = [&](const Op& other) { return boost::iequals(other.name, op.name); };
  if (std::ranges::any_of(all_ops(), is_taken)) {
    throw UserError(fmt::format("there is already an op called {}", op.name));
  }
  everything().ops.push_back(std::move(op));
}

const Op& op_named(std::string_view name) { return entry_named(all_ops(), name, "op"); }

const Law& law_named(std::string_view name) { return entry_named(everything().laws, name, "law"); }

void check_signature(const Call& call) {
  const std::vector<Parameter>& parameters = op_named(call.op).parameters;
  if (!std::ranges::equal(call.args, parameters, {}, &Argument::name, &Parameter::name)) {
    throw UserError(fmt::format("{} takes {}; the call has {}", call.op, names_of(parameters),
                                names_of(call.args)));
  }
  for (size_t i = 0; i < parameters.size(); ++i)
    check_kind(call, parameters[i], call.args[i].value);
}

std::vector<DType> data_types(const Call& call) {
  std::vector<DType> dtypes;
  for (const Parameter& parameter : op_named(call.op).parameters) {
    if (!call.has(parameter.name)) continue;
    if (parameter.kind == Parameter::Kind::kData) {
      dtypes.push_back(call.tensor(parameter.name).dtype());
    } else if (parameter.kind == Parameter::Kind::kString && parameter.name == "dtype") {
      for (const DType dtype : all_dtypes()) {
        if (name_of(dtype) == call.get<std::string>(parameter.name)) dtypes.push_back(dtype);
      }
    }
  }
  return dtypes;
}

Call fitted_to(Call call, const Contract& contract) {
  for (const Parameter& parameter : op_named(call.op).parameters) {
    auto* tensor = std::get_if<Tensor>(&call.at(parameter.name));
    if (tensor == nullptr) continue;
    const bool is_exotic = tensor->is_reversed() || tensor->overlaps();
    if (!contract.strided || (is_exotic && !contract.any_strides)) tensor->set_layout(std::nullopt);
    const bool is_index =
        parameter.kind == Parameter::Kind::kIndex && is_index_type(tensor->dtype());
    if (is_index && tensor->dtype() != contract.index_type()) {
      Tensor converted = tensor->as(contract.index_type());
      converted.set_layout(tensor->layout());
      *tensor = std::move(converted);
    }
  }
  return call;
}

}  // namespace opconform
