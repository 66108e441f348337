#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "properties/contract/declaration.hpp"
#include "reference/errors.hpp"

namespace opconform {

const Profile& Profile::named(std::string_view name) {
  static const Profile ieee{"ieee"};
  static const Profile ipu{"ipu",
                           {{{"*", "index", "int32"},
                             {"*", "rounding", "stochastic"},
                             {"*", "subnormals", "flush_float32"},
                             {"*", "overflow", "saturate_or_nan"},
                             {"*", "uniform_interval", "closed"},
                             {"spline_*", "arithmetic", "storage"},
                             {"spline_*", "accumulate", "storage"},
                             {"spline_*", "deterministic", "false"},
                             {"reduce_*", "deterministic", "false"},
                             {"reduce_mean", "arithmetic", "storage"},
                             {"reduce_nansum", "convert", "after"},
                             {"onnx_run", "arithmetic", "storage"},
                             {"onnx_run", "onnx", "popart"}}},
                           {"spline_*_backward*"}};
  if (boost::iequals(name, ieee.name)) return ieee;
  if (boost::iequals(name, ipu.name)) return ipu;
  throw UserError(fmt::format("unknown profile '{}'; the profiles are ieee, ipu", name));
}

Declaration Profile::imposed_on(const Declaration& declared) const {
  Declaration imposed = declaration;
  for (const Declaration::Rule& rule : declared.rules) {
    if (!contract_key_named(rule.key).weakens) imposed.rules.push_back(rule);
  }
  return imposed;
}

bool Profile::requires_op(const std::string& op) const {
  return std::ranges::none_of(excused_ops, [&](const auto& ops) { return glob_matches(ops, op); });
}

}  // namespace opconform
