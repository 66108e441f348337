#include "properties/model/node_cases.hpp"

#include <algorithm>

#include "properties/generate/builder/calls/build.hpp"
#include "properties/judge/judge.hpp"
#include "properties/model/leaves.hpp"

namespace opconform::model {
namespace {

using graph::Node;

// In terms, for one node at standard effort.
constexpr int64_t kWork = int64_t{1} << 27;
constexpr int kNodeAttempts = 8;

// The model, and not the backend, says which types its tensors have.
builder::Table table_of(const Node& node, const Forms& forms, Setting setting) {
  setting.backend_dtypes = all_dtypes();
  builder::Table table =
      builder::table_for(graph::signature_named(node.op), setting, builder::Views::kNone);
  for (const auto& [parameter, name] : node.tensors) {
    builder::keep(table, parameter + " type", {std::string(name_of(forms.at(name).dtype))});
  }
  std::erase_if(table, [](const builder::Choice& choice) {
    return choice.name != "values" && choice.name != "rows" && choice.name != "indices" &&
           !choice.name.ends_with(" type");
  });
  return table;
}

int64_t sorts_in(const builder::Table& table) { return std::ssize(table.front().options); }

// Compilers specialise on scalars, such as the 2 of a square.
Call with_own_scalars(Call call, const Node& node, const Values& values) {
  for (const auto& [parameter, name] : node.tensors) {
    const auto known = values.known.find(name);
    if (known != values.known.end() && known->second.size() == 1) {
      call.at(parameter) = known->second;
    }
  }
  return call;
}

}  // namespace

DType dtype_of(const Node& node, const Forms& forms) {
  return graph::data_form_of(node, forms).dtype;
}

int case_count(const Node& node, const Forms& forms, const Setting& setting) {
  if (setting.effort == Effort::kQuick) return 1;
  const int64_t results = element_count(forms.at(node.results[0]).shape);
  int64_t elements = results;
  for (const auto& [parameter, name] : node.tensors) {
    elements += element_count(forms.at(name).shape);
  }
  const int64_t cost = results * terms_in_each(node, forms) + 4 * builder::kElementCost * elements;
  const int64_t sorts = sorts_in(table_of(node, forms, setting));
  if (setting.effort == Effort::kDeep) return static_cast<int>(2 * sorts);
  return static_cast<int>(std::min(std::max<int64_t>(kWork / (cost + 1), 2), sorts));
}

Call draw_node_call(Draw& draw, const Node& node, const Values& values, int turn) {
  const Signature& signature = graph::signature_named(node.op);
  builder::Sketch sketch{
      graph::call_of(node, [](const Input&, const std::string&) { return Tensor(); })};
  for (const auto& [parameter, name] : node.tensors) {
    sketch.shapes[parameter] = values.forms.at(name).shape;
  }
  if (node.tensors.contains("b") && node.tensors.at("a") == node.tensors.at("b")) {
    sketch.call.twins = {"a", "b"};
  }
  const builder::Table table = table_of(node, values.forms, draw.setting);
  for (int attempt = 0; attempt < kNodeAttempts; ++attempt) {
    builder::Row row(table.size(), builder::kOpen);
    row[0] = static_cast<int>((turn + attempt) % sorts_in(table));
    const builder::Chosen chosen(table, completed(table, row, draw.data.bits()));
    const std::optional<Call> call = builder::filled(draw, signature, {}, chosen, sketch);
    if (!call) continue;
    if (turn % 2 == 1) return *call;
    Call own = fitted_to(with_own_scalars(*call, node, values), draw.setting.contract);
    return why_invalid(own, draw.setting.contract) ? *call : own;
  }
  return graph::blank_call_of(node, values.forms);
}

}  // namespace opconform::model
