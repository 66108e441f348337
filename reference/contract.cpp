#include "reference/contract.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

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
      field<&Contract::one_pass_variance>("variance", {"centred", "one_pass"}),
      field<&Contract::winograd>("convolution", {"direct", "winograd"}),
      field<&Contract::short_float8_sums>("float8_sums", {"float32", "14_bits"}),
      field<&Contract::tree_summation>("summation", {"any", "tree"}, false),
      field<&Contract::strided>("strided", {"false", "true"}, false),
      field<&Contract::any_strides>("any_strides", {"false", "true"}, false),
      field<&Contract::validates>("validates", {"false", "true"}, false),
      field<&Contract::correct_functions>("functions", {"opencl", "correct"}, false),
      field<&Contract::batch_invariant>("batch_invariant", {"false", "true"}, false),
      field<&Contract::compiles>("compiles", {"false", "true"}, false),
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

// Every case asks, and a comparison by way of the locale would take longer than to judge it.
bool is_spelt_as(std::string_view one, std::string_view other) {
  return one.size() == other.size() && strncasecmp(one.data(), other.data(), one.size()) == 0;
}

const Field& field_named(std::string_view name) {
  for (const Field& field : fields()) {
    if (is_spelt_as(field.key.name, name)) return field;
  }
  std::vector<std::string_view> names;
  for (const Field& field : fields()) names.push_back(field.key.name);
  throw UserError(fmt::format("unknown contract key '{}'; the keys are {}, ops, dtypes", name,
                              fmt::join(names, ", ")));
}

const ContractKey& budget_key_named(std::string_view name) {
  static const auto keys = [] {
    std::map<std::string, ContractKey> all;
    for (const FunctionRow& row : kFunctionTable) {
      for (const char* measure : {"ulps", "absolute"}) {
        auto& entry = *all.try_emplace(fmt::format("functions.{}.{}", row.name, measure)).first;
        entry.second = {entry.first, {}, true};
      }
    }
    return all;
  }();
  for (const auto& [text, key] : keys) {
    if (is_spelt_as(text, name)) return key;
  }
  std::vector<std::string_view> names;
  for (const FunctionRow& row : kFunctionTable) {
    if (std::ranges::count(names, row.name) == 0) names.push_back(row.name);
  }
  throw UserError(
      fmt::format("unknown contract key '{}'; a budget is functions.NAME.ulps or "
                  "functions.NAME.absolute, and the names are {}",
                  name, fmt::join(names, ", ")));
}

// NaN unless all of the text is a number.
double number_in(std::string_view text) {
  double number = NAN;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : NAN;
}

}  // namespace

bool is_budget_key(std::string_view name) {
  constexpr std::string_view kStart = "functions.";
  return is_spelt_as(name.substr(0, kStart.size()), kStart);
}

Budget Contract::budget_of(Function function) const {
  const FunctionRow& row = row_of(function);
  Budget budget{correct_functions ? std::min(row.ulps, 0.5) : row.ulps};
  for (const auto& [key, number] : budgets) {
    if (!key.starts_with(fmt::format("functions.{}.", row.name))) continue;
    (key.ends_with("ulps") ? budget.ulps : budget.absolute) = number_in(number);
  }
  return budget;
}

bool Contract::flushes(DType real) const {
  const bool has_float32_range = real == DType::kFloat32 || real == DType::kBFloat16;
  return subnormals == Subnormals::kFlush ||
         (subnormals == Subnormals::kFlushFloat32 && has_float32_range);
}

void Contract::set(std::string_view key, std::string_view value) {
  if (is_budget_key(key)) {
    const std::string name(budget_key_named(key).name);
    const double least = name.ends_with("ulps") ? 0.5 : 0;
    const double number = number_in(value);
    if (!(number >= least && number <= 1e18)) {
      throw UserError(
          fmt::format("{} must be a number from {} to 1e18, not '{}'", name, least, value));
    }
    budgets[name] = fmt::format("{}", number);
    return;
  }
  const Field& field = field_named(key);
  const auto& values = field.key.values;
  const auto found =
      std::ranges::find_if(values, [&](auto valid) { return is_spelt_as(valid, value); });
  if (found == values.end()) {
    throw UserError(fmt::format("unknown value '{}' for contract key {}; the values are {}{}",
                                value, field.key.name, fmt::join(values, ", "),
                                field.key.name == "functions"
                                    ? "; a budget is functions.NAME.ulps or functions.NAME.absolute"
                                    : ""));
  }
  field.write(*this, found - values.begin());
}

std::string_view Contract::get(std::string_view key) const {
  if (is_budget_key(key)) {
    const auto found = budgets.find(budget_key_named(key).name);
    return found == budgets.end() ? std::string_view() : found->second;
  }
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

const ContractKey& contract_key_named(std::string_view name) {
  return is_budget_key(name) ? budget_key_named(name) : field_named(name).key;
}

bool admits(std::string_view key, std::string_view weaker, std::string_view stricter) {
  if (is_budget_key(key)) return stricter.empty() || number_in(weaker) >= number_in(stricter);
  const Field& field = field_named(key);
  const auto& values = field.key.values;
  return std::ranges::find(values, stricter) <= std::ranges::find(values, weaker) &&
         std::ranges::count(kUnrelated, std::array{field.key.name, stricter, weaker}) == 0;
}

std::string weaker_of(std::string_view key, std::string_view first, std::string_view second) {
  if (is_budget_key(key)) return std::string(admits(key, first, second) ? first : second);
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
  for (const auto& [key, number] : contract.budgets) departures.push_back(key + "=" + number);
  return departures;
}

bool glob_matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace opconform
