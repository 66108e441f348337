#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

struct Outcome {
  enum class Status { kAnswered, kRefused, kMisbehaved };
  Status status = Status::kAnswered;
  std::vector<Results> calls;
};

Outcome outcome_of(const Variant& variant, const Witness& witness) {
  const Instance instance(variant);
  Outcome outcome;
  try {
    for (Request call : witness.calls) {
      outcome.calls.push_back(instance.answer(call));
      if (!call.overwritten.empty()) return {Outcome::Status::kMisbehaved};
    }
  } catch (const Refusal&) {
    return {Outcome::Status::kRefused};
  } catch (const Crash&) {
    return {Outcome::Status::kMisbehaved};
  }
  return outcome;
}

// The largest difference between two elements; infinite if the forms differ.
double distance(const Array& a, const Array& b) {
  if (a.type != b.type || a.shape != b.shape || a.reals.size() != b.reals.size() ||
      a.integers != b.integers) {
    return INFINITY;
  }
  double largest = 0;
  for (size_t i = 0; i < a.reals.size(); ++i) {
    if (std::isnan(a.reals[i]) != std::isnan(b.reals[i])) return INFINITY;
    if (a.reals[i] != b.reals[i]) largest = std::fmax(largest, std::abs(a.reals[i] - b.reals[i]));
  }
  return largest;
}

double distance(const Outcome& a, const Outcome& b) {
  if (a.status != b.status) return INFINITY;
  double largest = 0;
  for (size_t call = 0; call < a.calls.size(); ++call) {
    if (a.calls[call].size() != b.calls[call].size()) return INFINITY;
    for (size_t i = 0; i < a.calls[call].size(); ++i) {
      largest = std::max(largest, distance(a.calls[call][i], b.calls[call][i]));
    }
  }
  return largest;
}

// The correct variants of one contract that change this call.
std::vector<const Variant*> peers_on(const Request& call, const std::string& contract) {
  std::vector<const Variant*> peers;
  for (const Variant& variant : all_variants()) {
    if (variant.faulty || variant.contract != contract) continue;
    if (variant.changes(call)) peers.push_back(&variant);
  }
  return peers;
}

// The plain implementation, in the fault's own ONNX dialect, and with a tree if it promises one.
const Variant& counterpart_of(const Variant& fault) {
  if (is_tensor_op(fault.ops[0])) return plain_variant_of(fault.ops[0]);
  if (fault.contract.find("tree") != std::string::npos) return variant_named("tree_of_blocks");
  return variant_named(fault.contract.find("popart") == std::string::npos ? "plain"
                                                                          : "popart_dialect");
}

// The fault must lie well outside the spread of the correct variants, which is mostly none at all.
void expect_wrong_by_comparison(const Variant& fault, const Witness& witness) {
  const Variant& counterpart = counterpart_of(fault);
  const Outcome plain = outcome_of(counterpart, witness);
  double spread = 0;
  for (const Variant* peer : peers_on(witness.calls[0], counterpart.contract)) {
    spread = std::max(spread, distance(outcome_of(*peer, witness), plain));
  }
  EXPECT_GT(distance(outcome_of(fault, witness), plain), 2 * spread);
}

void expect_wrong_by_test(const Variant& fault, const Witness& witness) {
  const auto is_right = [&](const Variant& variant) {
    const Outcome outcome = outcome_of(variant, witness);
    return outcome.status == Outcome::Status::kAnswered && witness.is_right(outcome.calls);
  };
  EXPECT_FALSE(is_right(fault));
  const bool is_invariant = fault.contract.find("batch_invariant") != std::string::npos;
  const Variant& model =
      is_invariant ? variant_named("batch_invariant") : plain_variant_of(fault.ops[0]);
  for (const Variant* peer : peers_on(witness.calls[0], model.contract)) {
    EXPECT_TRUE(is_right(*peer)) << peer->name;
  }
}

class Witnesses : public testing::TestWithParam<std::string> {};

TEST_P(Witnesses, ShowEachFaultWrongAndTheCorrectVariantsRight) {
  for (const Variant& fault : all_variants()) {
    const std::string group = is_tensor_op(fault.ops[0]) ? "tensor_ops" : fault.ops[0];
    if (!fault.faulty || group != GetParam()) continue;
    SCOPED_TRACE(fault.name);
    ASSERT_TRUE(fault.make_witness);
    const Witness witness = fault.make_witness(fault.ops[0]);
    witness.is_right ? expect_wrong_by_test(fault, witness)
                     : expect_wrong_by_comparison(fault, witness);
  }
}

// Each test is a process, so the many tensor ops share one.
std::vector<std::string> groups() {
  std::vector<std::string> names = ops_matching("*");
  std::erase_if(names, is_tensor_op);
  names.emplace_back("tensor_ops");
  return names;
}

INSTANTIATE_TEST_SUITE_P(, Witnesses, testing::ValuesIn(groups()),
                         [](const auto& op) { return op.param; });

// The witnesses' calls, on values that no path makes special. A wrong formula or index in a correct
// variant would move a result by far more than the hundredth allowed here.
TEST(TensorOps, CorrectVariantsAgreeWithThePlainOne) {
  std::set<std::string> compared{"plain_tensor_ops"};
  for (const Variant& fault : all_variants()) {
    if (!fault.faulty || !is_tensor_op(fault.ops[0]) || fault.ops[0] == "graph") continue;
    for (const Variant& variant : all_variants()) {
      if (variant.faulty || variant.name == "plain_tensor_ops") continue;
      if (std::ranges::count(variant.ops, fault.ops[0]) == 0) continue;
      Request call = fault.make_witness(fault.ops[0]).calls[0];
      const Type data = data_type(call);
      uint64_t drawn = 0;
      for (auto& [name, tensor] : call.tensors) {
        if (!is_real(tensor.type)) continue;
        if (tensor.type == data && name != "scale") tensor.type = variant.dtypes[0];
        tensor.map([&](double) { return 0.25 + unit_of(mix(++drawn), 8); });
      }
      if (!variant.changes(call) || (data_type(call) == kFloat16 && drawn > 300)) continue;
      const Array plain = outcome_of(variant_named("plain_tensor_ops"), call).calls.at(0)[0];
      const Array other = outcome_of(variant, call).calls.at(0)[0];
      double size = 0;
      for (const double real : plain.reals) size = std::max(size, std::abs(real));
      EXPECT_LE(distance(plain, other), size / 100) << variant.name << " on " << fault.name;
      compared.insert(variant.name);
    }
  }
  for (const Variant& variant : all_variants()) {
    EXPECT_EQ(compared.contains(variant.name), variant.set == "tensor_correct") << variant.name;
  }
}

TEST(Catalogue, HasFaultsForEveryOpOfTheFirstSet) {
  std::set<std::string> struck;
  for (const Variant& variant : all_variants()) {
    if (variant.faulty && !is_tensor_op(variant.ops[0])) struck.insert(variant.ops[0]);
  }
  EXPECT_EQ(struck.size(), variant_named("plain").ops.size());
}

TEST(Catalogue, AVariantIsPlainOutsideItsOpsAndTypes) {
  const Variant& fault = variant_named("reduce_max.starts_from_zero");
  const auto result = [&](Name op, Type type, double x) {
    Request call = reduction(op, Array(type, {1}, {x}));
    return Instance(fault).answer(call)[0].reals[0];
  };
  EXPECT_EQ(result("reduce_max", kFloat32, -1), 0);
  EXPECT_EQ(result("reduce_max", kFloat64, -1), -1);
  EXPECT_EQ(result("reduce_min", kFloat32, 1), 1);
}

TEST(Rounder, AgreesWithTheHardwareFormats) {
  for (const Type type : {kFloat16, kBFloat16}) {
    const Rounder round(type);
    for (uint64_t i = 0; i < 20000; ++i) {
      // Short significands make many ties, and the exponents pass both ends of each range.
      const int reach = type == kFloat16 ? 30 : 140;
      const double value =
          std::ldexp(unit_of(mix(i), 14) - 0.5, static_cast<int>(i % (2 * reach)) - reach);
      ASSERT_EQ(round(value), round_to(type, value)) << value;
    }
  }
}

}  // namespace
}  // namespace opconform::impl::variants
