#include "harness/run/plan.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "golden/store.hpp"
#include "harness/system/text.hpp"
#include "properties/large/checks.hpp"
#include "properties/model/model.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

bool has_op(const BackendInfo& backend, const Op& op) {
  return std::ranges::count(backend.ops, op.name) > 0;
}

bool is_selected(const Op& op, const BackendInfo& backend, const Selection& selection) {
  if (!selects_op(selection.ops, op, selection.opset)) return false;
  if (!selection.ops.empty() || op.is_users || has_op(backend, op)) return true;
  if (selection.only_own_ops) return false;
  return selection.profile == nullptr || selection.profile->requires_op(op.name);
}

std::vector<DType> dtypes_of(const Op& op, const Contract& contract, const BackendInfo& backend,
                             const Selection& selection) {
  const std::vector<DType> all = op.dtypes.empty() ? std::vector{contract.index_type()} : op.dtypes;
  if (op.dtypes.empty() && selection.keeps_ops_without_data) return all;
  const std::vector<DType>& wanted = selection.dtypes.empty() ? backend.dtypes : selection.dtypes;
  std::vector<DType> dtypes = all;
  std::erase_if(dtypes, [&](DType dtype) { return std::ranges::count(wanted, dtype) == 0; });
  // An op must not drop out of the run because the backend declares none of its types.
  if (dtypes.empty() && selection.dtypes.empty()) return {all.front()};
  return dtypes;
}

Setting setting_for(const Op& op, DType dtype, const BackendInfo& backend,
                    const Declaration& declaration, const Selection& selection) {
  return {
      &op,
      dtype,
      declaration.contract_for(op.name, op.dtypes.empty() ? std::nullopt : std::optional(dtype)),
      backend.dtypes,
      selection.effort,
      backend.ops,
      std::max(selection.opset, op.opset),
      selection.large};
}

// A backend that takes no graphs fuses nothing, and runs the model if it runs each node.
bool is_selected(const model::Part& part, const BackendInfo& backend, const Selection& selection) {
  return selects(selection.ops, part.op) &&
         (selection.dtypes.empty() || std::ranges::count(selection.dtypes, part.dtype) > 0) &&
         (!part.is_of_chains || !selection.ops.empty() || has_op(backend, op_named(part.op)));
}

void keep_named(std::vector<Check>& plan, const std::vector<std::string>& globs) {
  for (const std::string& glob : globs) {
    const auto matches = [&](const Check& check) { return glob_matches(glob, check.name()); };
    if (std::ranges::none_of(plan, matches)) {
      throw UserError(fmt::format(
          "'{}' matches no selected check; names are op/dtype/kind, as `opconform list` shows",
          glob));
    }
  }
  std::erase_if(plan, [&](const Check& check) { return !selects(globs, check.name()); });
}

}  // namespace

bool selects(const std::vector<std::string>& globs, const std::string& name) {
  return globs.empty() ||
         std::ranges::any_of(globs, [&](const auto& glob) { return glob_matches(glob, name); });
}

bool selects_op(const std::vector<std::string>& globs, const Op& op, int opset) {
  if (op.opset <= opset || op.is_users) return selects(globs, op.name);
  return std::ranges::any_of(globs, [&](const auto& glob) { return lower_case(glob) == op.name; });
}

void require_op_glob(const std::string& glob) {
  std::vector<std::string> names;
  for (const Op& op : all_ops()) {
    if (glob_matches(glob, op.name)) return;
    names.push_back(op.name);
  }
  throw UserError(fmt::format("'{}' matches no op; the ops are {}", glob, listed(names)));
}

std::vector<Check> plan_checks(const BackendInfo& backend, const Declaration& declaration,
                               const Selection& selection, const std::vector<CaseFile>& goldens) {
  std::ranges::for_each(selection.ops, require_op_glob);
  std::vector<Check> plan;
  for (const Op& op : all_ops()) {
    if (selection.model != nullptr) {
      for (const model::Part& part : selection.model->parts) {
        if (part.op != op.name || !is_selected(part, backend, selection)) continue;
        const Setting setting = setting_for(op, part.dtype, backend, declaration, selection);
        plan.push_back({setting, part.kind, part.kind.count(setting)});
      }
      continue;
    }
    if (!is_selected(op, backend, selection)) continue;
    for (const DType dtype : dtypes_of(op, declaration.contract_for(op.name), backend, selection)) {
      const Setting setting = setting_for(op, dtype, backend, declaration, selection);
      std::ranges::move(golden_checks(goldens, setting), std::back_inserter(plan));
      std::ranges::move(checks_for(setting), std::back_inserter(plan));
    }
  }
  large::keep_narrowest(plan);
  keep_named(plan, selection.checks);
  if (plan.empty() && selection.model != nullptr) {
    throw UserError("the model has none of the selected ops and types");
  }
  if (plan.empty()) throw UserError("none of the selected ops takes a selected type");
  return plan;
}

bool lacks_type(const Setting& setting) {
  return !setting.op->dtypes.empty() && !setting.backend_has(setting.dtype);
}

std::string why_unsupported(const BackendInfo& backend, const Setting& setting) {
  if (!has_op(backend, *setting.op)) return "the backend lacks the op";
  if (!lacks_type(setting)) return "";
  return fmt::format("the backend does not declare {}", name_of(setting.dtype));
}

// One kind of one op costs about the same in every type. So the checks are dealt out like cards,
// with those side by side, and with the ones that will not run last.
std::vector<int> shard_positions(const std::vector<Check>& plan, const BackendInfo& backend,
                                 Shard shard) {
  std::multimap<std::tuple<bool, std::string, std::string>, int> deck;
  for (int position = 0; const Check& check : plan) {
    const bool idle = !why_unsupported(backend, check.setting).empty();
    deck.emplace(std::tuple(idle, check.setting.op->name, check.kind.name), position++);
  }
  std::vector<int> positions;
  for (int dealt = 0; const auto& [order, position] : deck) {
    if (dealt++ % shard.count == shard.index - 1) positions.push_back(position);
  }
  std::ranges::sort(positions);
  return positions;
}

}  // namespace opconform
