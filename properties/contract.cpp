#include "properties/contract.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "reference/errors.hpp"

namespace opconform {
namespace {

// A member's enumerators, or false and true, are in the order of the key's values.
struct Field {
  ContractKey key;
  size_t (*read)(const Contract&);
  void (*write)(Contract&, size_t);
};

template <auto kMember>
Field field(std::string_view name, std::vector<std::string_view> values, bool weakens = true) {
  using Member = std::remove_cvref_t<decltype(Contract{}.*kMember)>;
  return {{name, std::move(values), weakens},
          [](const Contract& contract) { return static_cast<size_t>(contract.*kMember); },
          [](Contract& contract, size_t value) { contract.*kMember = static_cast<Member>(value); }};
}

const std::vector<Field>& fields() {
  static const std::vector table{
      field<&Contract::arithmetic>("arithmetic", {"float32", "storage"}),
      field<&Contract::accumulate>("accumulate", {"float32", "storage"}),
      field<&Contract::operands>("operands", {"full", "tf32", "bfloat16"}),
      field<&Contract::rounding>("rounding", {"nearest", "toward_zero", "stochastic"}),
      field<&Contract::subnormals>("subnormals", {"keep", "flush_float32", "flush"}),
      field<&Contract::overflow>("overflow", {"infinity", "saturate", "nan", "saturate_or_nan"}),
      field<&Contract::index_int32>("index", {"int64", "int32"}),
      field<&Contract::convert_after>("convert", {"before", "after"}),
      field<&Contract::uniform_closed>("uniform_interval", {"half_open", "closed"}),
      field<&Contract::seed_32_bits>("seed_bits", {"64", "32"}),
      field<&Contract::nondeterministic>("deterministic", {"true", "false"}),
      field<&Contract::onnx_popart>("onnx", {"standard", "popart"}),
      field<&Contract::strided>("strided", {"false", "true"}, false),
      field<&Contract::validates>("validates", {"false", "true"}, false),
  };
  return table;
}

const Field& field_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Field& field : fields()) {
    if (boost::iequals(field.key.name, name)) return field;
    names.push_back(field.key.name);
  }
  throw UserError(
      fmt::format("unknown contract key '{}'; the keys are {}, ops", name, fmt::join(names, ", ")));
}

}  // namespace

bool Contract::flushes(DType real) const {
  const bool has_float32_range = real == DType::kFloat32 || real == DType::kBFloat16;
  return subnormals == Subnormals::kFlush ||
         (subnormals == Subnormals::kFlushFloat32 && has_float32_range);
}

void Contract::set(std::string_view key, std::string_view value) {
  const Field& field = field_named(key);
  const auto& values = field.key.values;
  const auto found =
      std::ranges::find_if(values, [&](auto valid) { return boost::iequals(valid, value); });
  if (found == values.end()) {
    throw UserError(fmt::format("unknown value '{}' for contract key {}; the values are {}", value,
                                field.key.name, fmt::join(values, ", ")));
  }
  field.write(*this, found - values.begin());
}

std::string_view Contract::get(std::string_view key) const {
  const Field& field = field_named(key);
  return field.key.values[field.read(*this)];
}

const std::vector<ContractKey>& contract_keys() {
  static const auto keys = [] {
    std::vector<ContractKey> all;
    for (const Field& field : fields()) all.push_back(field.key);
    return all;
  }();
  return keys;
}

std::vector<std::string> departures_from_ieee(const Contract& contract) {
  std::vector<std::string> departures;
  for (const auto& [key, read, write] : fields()) {
    if (key.weakens && read(contract) != 0) {
      departures.push_back(fmt::format("{}={}", key.name, key.values[read(contract)]));
    }
  }
  return departures;
}

bool glob_matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

Contract Declaration::contract_for(const std::string& op) const {
  Contract contract;
  for (const Rule& rule : rules) {
    if (glob_matches(rule.ops, op)) contract.set(rule.key, rule.value);
  }
  return contract;
}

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
    if (!field_named(rule.key).key.weakens) imposed.rules.push_back(rule);
  }
  return imposed;
}

bool Profile::requires_op(const std::string& op) const {
  return std::ranges::none_of(excused_ops, [&](const auto& ops) { return glob_matches(ops, op); });
}

}  // namespace opconform
