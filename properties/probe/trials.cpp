// Experiments whose results the judge reads.
#include <fmt/core.h>

#include <algorithm>

#include "properties/generate/draw.hpp"
#include "properties/judge/judge.hpp"
#include "properties/probe/experiments.hpp"

namespace opconform::probe {
namespace {

Declaration declaration_of(const Contract& contract) {
  Declaration declaration;
  for (const ContractKey& key : contract_keys()) {
    declaration.rules.push_back({"*", std::string(key.name), std::string(contract.get(key.name))});
  }
  return declaration;
}

// The backend's replies to some cases, to be judged under one contract after another.
class Trial {
 public:
  Trial(Backend& backend, std::vector<Case> cases) : cases_(std::move(cases)) {
    for (const Case& test : cases_) replies_.push_back(run_case(test, backend));
  }

  size_t size() const { return cases_.size(); }

  size_t misfits(const Contract& contract) const {
    const Declaration declaration = declaration_of(contract);
    size_t count = 0;
    for (size_t i = 0; i < size(); ++i) {
      const Outcome outcome = judge(cases_[i], replies_[i], declaration, Oracle::kAuto).outcome;
      count += outcome > Outcome::kPass ? 1 : 0;
    }
    return count;
  }

 private:
  std::vector<Case> cases_;
  std::vector<std::vector<Reply>> replies_;
};

std::vector<Case> short_cases(const Bench& bench) { return bench.cases_of("precision", 64); }

// Each result is one product of full mantissas, so no accumulator has a part in it.
std::vector<Case> single_products(const Bench& bench) {
  Stream stream(1);
  std::vector<Case> cases(8);
  for (Case& test : cases) {
    Call call = bench.probing().adders[0].call(bench.op(), Tensor(bench.dtype(), {64, 1}));
    for (Argument& argument : call.args) {
      auto* tensor = std::get_if<Tensor>(&argument.value);
      if (tensor == nullptr || !is_real(tensor->dtype())) continue;
      for (int64_t flat = 0; flat < tensor->size(); ++flat)
        tensor->set_real(flat, 1 + stream.unit());
    }
    test.calls.push_back(fitted_to(call, bench.setting.contract));
  }
  return cases;
}

// The strictest value under which the cases all conform.
Observation strictest_fit(const Bench& bench, std::string_view key, std::vector<Case> cases) {
  if (cases.empty()) throw NoAnswer("the op has no short cases");
  const Trial trial(bench.backend, std::move(cases));
  Contract contract = bench.setting.contract;
  std::string evidence = fmt::format("{} short cases fit it", trial.size());
  for (const auto value : contract_key_named(key).values) {
    contract.set(key, value);
    const size_t misfits = trial.misfits(contract);
    if (misfits == 0) return {std::string(value), evidence};
    evidence = fmt::format("{} of {} short cases err by more than {}={} allows", misfits,
                           trial.size(), key, value);
  }
  return {"", evidence};
}

// So that only the forms of inputs and outputs are left to fail on.
Contract with_weakest_numbers(Contract contract) {
  for (const ContractKey& key : contract_keys()) {
    if (key.weakens && key.name != "onnx") contract.set(key.name, key.values.back());
  }
  return contract;
}

bool works_with(Bench bench, DType index_type) {
  Setting& setting = bench.setting;
  setting.contract = with_weakest_numbers(setting.contract);
  setting.contract.index_int32 = index_type == DType::kInt32;
  if (setting.op->dtypes.empty()) setting.dtype = index_type;
  const Trial trial(bench.backend, bench.cases_of(setting.op->checks.at(0).name, 2));
  return trial.misfits(setting.contract) == 0;
}

bool has_indices(const Bench& bench) {
  const Op& op = *bench.setting.op;
  if (std::ranges::count(op.parameters, Parameter::Kind::kIndex, &Parameter::kind) > 0) return true;
  if (bench.probing().folds == nullptr) return false;
  const Call call = bench.probing().folds(op.name, Tensor(bench.dtype(), {1}));
  return !why_invalid(call, {}) &&
         op.evaluate(call, {}) != op.evaluate(call, {.index_int32 = true});
}

}  // namespace

Sighting observe_index(const Bench& bench) {
  if (!has_indices(bench)) return std::nullopt;
  const bool wide = works_with(bench, DType::kInt64);
  const bool narrow = works_with(bench, DType::kInt32);
  if (wide == narrow) {
    return Observation{"", wide ? "both index types work" : "neither index type works"};
  }
  const std::string type = wide ? "int64" : "int32";
  return Observation{type, fmt::format("only {} works as the index type", type)};
}

// A sum from left to right loses every 1 that follows 2^24.
Sighting observe_summation(const Bench& bench) {
  const Probing& probing = bench.probing();
  if (probing.folds == nullptr || probing.adders.empty() || bench.dtype() != DType::kFloat32) {
    return std::nullopt;
  }
  constexpr int64_t kLength = 1 << 18;
  Tensor terms = Tensor::of_reals(bench.dtype(), {2, kLength}, std::vector<double>(2 * kLength, 1));
  terms.set_real(0, 0x1p24);
  std::vector<Case> cases;
  for (const Adder& adder : probing.adders) cases.push_back({{adder.call(bench.op(), terms)}});
  const Trial trial(bench.backend, std::move(cases));
  Contract contract = bench.setting.contract;
  if (trial.misfits(contract) > 0) return Observation{"", "a long sum is wrong"};
  contract.tree_summation = true;
  if (trial.misfits(contract) > 0) return Observation{"any", "a long sum loses its small terms"};
  return Observation{"tree", "a long sum keeps its small terms, so the backend might promise this"};
}

// A sum may be done as a product with ones.
Sighting observe_operands(const Bench& bench) {
  const bool bears = bench.probing().multiplies || !bench.probing().adders.empty();
  if (!bears || bench.dtype() != DType::kFloat32) return std::nullopt;
  return strictest_fit(bench, "operands", short_cases(bench));
}

Sighting observe_arithmetic(const Bench& bench) {
  const Probing& probing = bench.probing();
  if (size_of(bench.dtype()) > 4 || !(probing.averages || probing.multiplies)) return std::nullopt;
  if (probing.multiplies && !probing.stores_midway && !probing.adders.empty()) {
    Bench wide = bench;
    wide.setting.contract.accumulate = Contract::Width::kFloat32;
    return strictest_fit(wide, "arithmetic", single_products(bench));
  }
  const Observation fit = strictest_fit(bench, "arithmetic", short_cases(bench));
  const bool is_hidden =
      size_of(bench.dtype()) == 2 &&
      (probing.stores_midway || bench.setting.contract.accumulate != Contract::Width::kFloat32);
  if (fit.value != "float32" || !is_hidden) return fit;
  return Observation{"", "other roundings to the storage type hide it"};
}

Sighting observe_determinism(const Bench& bench) {
  constexpr int kRepeats = 3;
  const std::vector<Case> cases = bench.cases_of("repeat", 2);
  if (cases.empty()) return std::nullopt;
  for (const Case& test : cases) {
    const std::vector<Tensor> first = bench.outputs_of(test.calls[0]);
    for (int i = 0; i < kRepeats; ++i) {
      if (bench.outputs_of(test.calls[0]) != first) {
        return Observation{"false", "a repeated call gives another result"};
      }
    }
  }
  return Observation{"true", fmt::format("{} repeated calls agree", kRepeats * cases.size())};
}

}  // namespace opconform::probe
