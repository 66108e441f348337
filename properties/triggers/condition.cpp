#include "properties/triggers/condition.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>

#include "properties/large/expansion.hpp"
#include "properties/search/features.hpp"
#include "properties/table/compound.hpp"
#include "properties/table/op.hpp"
#include "reference/errors.hpp"
#include "reference/signature.hpp"

namespace opconform {
namespace {

// The terms in one result, where an argument names the axes that are folded. Otherwise, and for a
// call whose axes make no sense, the longest axis.
int64_t length_of(const Call& call, const Tensor& tensor) {
  const std::shared_ptr<const Signature>& signature = op_named(call.op).signature;
  const Input* naming = signature ? signature->in_role(Input::Role::kAxes) : nullptr;
  if (naming == nullptr || signature->fold == Fold::kElements)
    return tensor.rank() == 0 ? 1 : std::ranges::max(tensor.shape());
  const auto* axes = std::get_if<IntList>(&call.at(naming->name));
  int64_t terms = 1;
  for (int64_t axis = 0; axis < tensor.rank(); ++axis) {
    const auto names_it = [&](int64_t dim) { return dim == axis || dim == axis - tensor.rank(); };
    if (axes == nullptr || std::ranges::any_of(*axes, names_it)) terms *= tensor.extent(axis);
    terms = std::min(terms, kMaxElements);
  }
  return terms;
}

void add_sizes(const Call& call, const Tensor& tensor, Facts& facts) {
  for (const auto& [name, size] : {std::pair{"n", length_of(call, tensor)},
                                   {"rank", tensor.rank()},
                                   {"elements", tensor.size()}}) {
    facts.sizes[name] = std::max(facts.sizes[name], size);
  }
}

void add_layout(const Tensor& tensor, Facts& facts) {
  const std::optional<Layout>& layout = tensor.layout();
  if (layout && *layout != Layout{row_major_strides(tensor.shape())}) {
    facts.statements.insert("view");
  }
  if (tensor.is_reversed()) facts.statements.insert("reversed");
  if (tensor.overlaps()) facts.statements.insert("overlapping");
}

void add_call(const Call& call, Facts& facts) {
  const std::vector<Parameter>& parameters = op_named(call.op).parameters;
  const Compound* compound = op_named(call.op).compound.get();
  const bool has_nodes = compound != nullptr && compound->statements;
  if (has_nodes && !facts.statements.contains("invalid")) {
    for (std::string& text : compound->statements(call)) facts.statements.insert(std::move(text));
  }
  for (size_t i = 0; i < call.args.size(); ++i) {
    const std::string& name = call.args[i].name;
    const Value& value = call.args[i].value;
    const auto state = [&](const auto& setting) {
      facts.statements.insert(fmt::format("{} = {}", name, setting));
    };
    if (parameters.at(i).optional && call.has(name)) facts.statements.insert(name + " given");
    if (call.twin_of(i)) facts.statements.insert("one tensor twice");
    const auto* tensor = std::get_if<Tensor>(&value);
    if (tensor) add_layout(*tensor, facts);
    // The length of a serialised model is no size of the call's.
    if (tensor && !is_opaque(op_named(call.op), parameters[i])) add_sizes(call, *tensor, facts);
    if (const auto* integer = std::get_if<int64_t>(&value)) state(*integer);
    if (const auto* truth = std::get_if<bool>(&value)) state(*truth);
    if (const auto* word = std::get_if<std::string>(&value); word && !has_nodes) state(*word);
  }
  if (!call.recipe.empty()) large::raise_sizes(call, facts.sizes);
}

bool some_parameter(const std::string& name, bool (*is_apt)(const Parameter&)) {
  return std::ranges::any_of(all_ops(), [&](const Op& op) {
    return std::ranges::any_of(op.parameters, [&](const Parameter& parameter) {
      return parameter.name == name && is_apt(parameter);
    });
  });
}

bool names_op(const std::string& glob) {
  return std::ranges::any_of(all_ops(), [&](const Op& op) { return glob_matches(glob, op.name); });
}

bool is_optional(const Parameter& parameter) { return parameter.optional; }

bool is_attribute(const Parameter& parameter) {
  using enum Parameter::Kind;
  return parameter.kind == kInt || parameter.kind == kBool || parameter.kind == kString;
}

std::vector<std::string> words_of(std::string text) {
  boost::to_lower(text);
  boost::replace_all(text, "=", " = ");
  boost::replace_all(text, "> =", " >=");
  boost::trim(text);
  std::vector<std::string> words;
  return boost::split(words, text, boost::is_space(), boost::token_compress_on);
}

}  // namespace

const std::vector<NamedCondition>& named_conditions() {
  static const std::vector<NamedCondition> conditions{{"view", true},
                                                      {"broadcast", true},
                                                      {"reversed", true},
                                                      {"overlapping", true},
                                                      {"one tensor twice", true},
                                                      {"nan", true},
                                                      {"infinity", true},
                                                      {"subnormal", true},
                                                      {"negative zero", true},
                                                      {"wide integer", true},
                                                      {"empty", true},
                                                      {"invalid", true},
                                                      {"sequence", true},
                                                      {"inner axis", true},
                                                      {"middle axis", true},
                                                      {"outer axis", true},
                                                      {"non-adjacent axes", true},
                                                      {"negative dim", true},
                                                      {"unsorted dims", true},
                                                      {"unlike shapes", true},
                                                      {"grouped", true},
                                                      {"stepped windows", true},
                                                      {"dilated", true},
                                                      {"padded", true},
                                                      {"all axes", false},
                                                      {"inner knot", false},
                                                      {"edgeless batch", false},
                                                      {"lone node or edge", false},
                                                      {"full batch", false},
                                                      {"over-size batch", false}};
  return conditions;
}

Facts Facts::of(const Case& test, const Declaration& declaration) {
  Facts facts{features_of(test, declaration)};
  for (const Call& call : test.calls) add_call(call, facts);
  if (test.calls.size() + test.prelude.size() > 1) facts.statements.insert("sequence");
  return facts;
}

Condition Condition::parse(std::string_view text) {
  std::vector<std::string> words = words_of(std::string(text));
  const bool negated = words.size() > 1 && words[0] == "not";
  if (negated) words.erase(words.begin());
  const std::string& first = words[0];
  if (words.size() == 3 && words[1] == ">=" &&
      (first == "n" || first == "rank" || first == "elements")) {
    int64_t least = -1;
    const char* end = words[2].data() + words[2].size();
    if (std::from_chars(words[2].data(), end, least).ptr == end && least >= 0) {
      return {first, least, negated};
    }
  }
  const std::string subject = boost::join(words, " ");
  if (std::ranges::count(named_conditions(), subject, &NamedCondition::name) > 0 ||
      (words.size() == 2 && first == "node" && names_op(words[1])) ||
      (words.size() == 3 && words[1] == "into" && names_op(first) && names_op(words[2])) ||
      (words.size() == 2 && words[1] == "given" && some_parameter(first, is_optional)) ||
      (words.size() == 3 && words[1] == "=" && some_parameter(first, is_attribute))) {
    return {subject, -1, negated};
  }
  std::string names;
  for (const NamedCondition& named : named_conditions()) names.append(named.name).append(", ");
  throw UserError(fmt::format(
      "unknown condition '{}'; the conditions are {}n >= N, rank >= N, elements >= N, "
      "node OP, OP into OP, ARGUMENT given and ATTRIBUTE = VALUE, each also after 'not'",
      text, names));
}

std::string Condition::text() const {
  return (negated ? "not " : "") + subject + (is_size() ? fmt::format(" >= {}", least) : "");
}

bool Condition::holds(const Facts& facts) const {
  const auto size = facts.sizes.find(subject);
  const auto is_it = [&](const std::string& statement) { return glob_matches(subject, statement); };
  const bool is_so = is_size() ? (size == facts.sizes.end() ? 0 : size->second) >= least
                               : std::ranges::any_of(facts.statements, is_it);
  return is_so != negated;
}

bool all_hold(const Conditions& conditions, const Facts& facts) {
  return std::ranges::all_of(conditions, [&](const Condition& each) { return each.holds(facts); });
}

std::vector<std::string> texts_of(const Conditions& conditions) {
  std::vector<std::string> texts;
  for (const Condition& condition : conditions) texts.push_back(condition.text());
  return texts;
}

}  // namespace opconform
