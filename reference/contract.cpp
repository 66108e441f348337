#include "reference/contract.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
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
      field<&Contract::arithmetic>("arithmetic", {"float32", "storage", "float16"}),
      field<&Contract::accumulate>("accumulate", {"float32", "storage", "float16"}),
      field<&Contract::operands>(
          "operands", {"full", "bfloat16x6", "bfloat16x3", "tf32", "float16", "bfloat16", "any"}),
      field<&Contract::rounding>("rounding", {"nearest", "toward_zero", "stochastic"}),
      field<&Contract::subnormals>("subnormals", {"keep", "flush_float32", "flush"}),
      field<&Contract::overflow>("overflow", {"infinity", "saturate", "nan", "saturate_or_nan"}),
      field<&Contract::truncating_adder>("adder", {"rounding", "truncating"}),
      field<&Contract::running_mean>("mean", {"sum", "running"}),
      field<&Contract::index_int32>("index", {"int64", "int32"}),
      field<&Contract::convert_after>("convert", {"before", "after"}),
      field<&Contract::uniform_closed>("uniform_interval", {"half_open", "closed"}),
      field<&Contract::seed_32_bits>("seed_bits", {"64", "32"}),
      field<&Contract::nondeterministic>("deterministic", {"true", "false"}),
      field<&Contract::onnx_popart>("onnx", {"standard", "popart"}),
      field<&Contract::tree_summation>("summation", {"any", "tree"}, false),
      field<&Contract::strided>("strided", {"false", "true"}, false),
      field<&Contract::any_strides>("any_strides", {"false", "true"}, false),
      field<&Contract::validates>("validates", {"false", "true"}, false),
  };
  return table;
}

// A key, and two of its values of which the later does not admit the earlier. A split product may
// turn an infinity into NaN, and float16 has less range than bfloat16.
constexpr auto kUnrelated = std::to_array<std::array<std::string_view, 3>>({
    {"overflow", "saturate", "nan"},
    {"operands", "bfloat16x6", "tf32"},
    {"operands", "bfloat16x6", "float16"},
    {"operands", "bfloat16x6", "bfloat16"},
    {"operands", "bfloat16x3", "tf32"},
    {"operands", "bfloat16x3", "float16"},
    {"operands", "bfloat16x3", "bfloat16"},
    {"operands", "float16", "bfloat16"},
});

const Field& field_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Field& field : fields()) {
    if (boost::iequals(field.key.name, name)) return field;
    names.push_back(field.key.name);
  }
  throw UserError(fmt::format("unknown contract key '{}'; the keys are {}, ops, dtypes", name,
                              fmt::join(names, ", ")));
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

const ContractKey& contract_key_named(std::string_view name) { return field_named(name).key; }

bool admits(std::string_view key, std::string_view weaker, std::string_view stricter) {
  const Field& field = field_named(key);
  const auto& values = field.key.values;
  return std::ranges::find(values, stricter) <= std::ranges::find(values, weaker) &&
         std::ranges::count(kUnrelated, std::array{field.key.name, stricter, weaker}) == 0;
}

std::string weaker_of(std::string_view key, std::string_view first, std::string_view second) {
  const auto& values = contract_key_named(key).values;
  return std::string(*std::find_if(values.begin(), values.end() - 1, [&](std::string_view value) {
    return admits(key, value, first) && admits(key, value, second);
  }));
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

}  // namespace opconform
