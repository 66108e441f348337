#include <gmock/gmock.h>

#include "harness/worker/worker.hpp"
#include "properties/probe/probe.hpp"
#include "properties/reduction/tests/machine.hpp"

namespace opconform {
namespace {

using enum DType;
using opconform::testing::FunctionBackend;
using opconform::testing::reference_kernel;
using ::testing::Contains;
using ::testing::IsEmpty;

const std::vector<DType> kSingleAndHalf{kFloat32, kFloat16};

std::vector<Setting> settings_for(const std::vector<std::string>& ops,
                                  const std::vector<DType>& dtypes = kSingleAndHalf) {
  std::vector<Setting> settings;
  for (const std::string& op : ops) {
    for (const DType dtype : dtypes)
      settings.push_back({&op_named(op), dtype, {}, dtypes, Effort::kQuick});
  }
  return settings;
}

probe::Result probed(Backend& backend, const std::vector<Setting>& settings,
                     std::string_view asked = "{}") {
  return probe::probe_backend({&backend}, settings, {Declaration::parse(asked)});
}

reduction::Machine machine(std::string_view habits) {
  return {.habits = Declaration::parse(habits).contract_for("")};
}

std::string found(const probe::Result& result, const std::string& op, DType dtype,
                  const std::string& key) {
  for (const probe::Finding& finding : result.findings) {
    if (finding.op == op && finding.dtype == dtype && finding.key == key) return finding.value;
  }
  return "no finding";
}

using Options = std::map<std::string, std::string>;
class IpuModel : public ::testing::TestWithParam<Options> {};

TEST_P(IpuModel, ItsSettingsAreRecoveredAndItPassesUnderThem) {
  const std::vector<std::string> ops{"spline_basis", "spline_weighting",     "spline_conv",
                                     "reduce_sum",   "reduce_mean",          "reduce_nansum",
                                     "reduce_max",   "reduce_count_nonzero", "random_uniform"};
  Worker worker({"ipu-model", GetParam()});
  const probe::Result result = probed(worker, settings_for(ops));
  const Declaration pasted = Declaration::parse(result.contract.to_json());
  for (const std::string& op : ops) {
    Contract needed = worker.info().declaration.contract_for(op);
    // A stochastic rounding may stop at the largest value in any case.
    if (needed.get("rounding") == "stochastic" && needed.get("overflow") == "saturate") {
      needed.set("overflow", "infinity");
    }
    EXPECT_EQ(departures_from_ieee(pasted.contract_for(op)), departures_from_ieee(needed)) << op;
  }
  EXPECT_THAT(result.unexplained, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(
    Probe, IpuModel,
    ::testing::Values(Options{}, Options{{"overflow", "nan"}}, Options{{"rounding", "stochastic"}},
                      Options{{"overflow", "nan"}, {"rounding", "stochastic"}}));

TEST(Probe, FindsNoDepartureInCpu) {
  Worker worker({"cpu"});
  const probe::Result result = probed(
      worker, settings_for({"spline_weighting", "reduce_sum", "reduce_mean", "random_uniform"},
                           real_dtypes()));
  EXPECT_EQ(result.contract.to_json(), "{}");
  EXPECT_THAT(result.unexplained, IsEmpty());
}

TEST(Probe, TellsTruncationFromSaturation) {
  const char* habits = R"({"rounding":"toward_zero","subnormals":"flush"})";
  FunctionBackend backend(machine(habits));
  const probe::Result result =
      probed(backend, settings_for({"reduce_sum", "reduce_nansum"}, {kFloat16}));
  EXPECT_EQ(result.contract.to_json(), habits);
  EXPECT_EQ(found(result, "reduce_sum", kFloat16, "overflow"), "");
  EXPECT_EQ(found(result, "reduce_sum", kFloat16, "convert"), "");
}

TEST(Probe, FindsNarrowedOperands) {
  for (const auto& [narrow, operands] : {std::pair{kFloat16, "tf32"}, {kBFloat16, "bfloat16"}}) {
    FunctionBackend backend([precision = format_of(narrow).precision](Call call) {
      Tensor& x = call.tensor("x");
      for (int64_t flat = 0; flat < x.size(); ++flat) {
        int exponent = 0;
        const double significand = std::ldexp(std::frexp(x.real(flat), &exponent), precision);
        x.set_real(flat, std::ldexp(std::trunc(significand), exponent - precision));
      }
      return reference_kernel(call);
    });
    const probe::Result result = probed(backend, settings_for({"spline_weighting"}, {kFloat32}));
    EXPECT_EQ(found(result, "spline_weighting", kFloat32, "operands"), operands);
  }
}

TEST(Probe, FindsAShortSeedAndALackOfDeterminism) {
  Worker worker({"cpu"});
  FunctionBackend short_seed([&](Call call) {
    call.at("seed") = call.get<uint64_t>("seed") & UINT32_MAX;
    return worker.call(call).outputs;
  });
  const auto uniform = settings_for({"random_uniform"}, {kFloat32});
  EXPECT_EQ(probed(short_seed, uniform).contract.to_json(),
            R"({"ops":{"random_uniform":{"seed_bits":32}}})");

  int calls = 0;
  FunctionBackend racy([&](const Call& call) {
    return reduction::Machine{static_cast<reduction::Order>(calls++ % 3)}(call);
  });
  EXPECT_EQ(probed(racy, settings_for({"reduce_sum"}, {kFloat32})).contract.to_json(),
            R"({"ops":{"reduce_sum":{"deterministic":false}}})");
}

TEST(Probe, TakesNoExceptionForAShortSeed) {
  Worker worker({"cpu"});
  FunctionBackend signed_seed([&](const Call& call) {
    if (call.get<uint64_t>("seed") > INT64_MAX) throw InvalidInput("OverflowError");
    return worker.call(call).outputs;
  });
  const probe::Result result = probed(signed_seed, settings_for({"random_uniform"}, {kFloat32}));
  EXPECT_EQ(result.contract.to_json(), "{}");
  EXPECT_THAT(result.unexplained, Contains("random_uniform/float32/seed_bits"));
}

TEST(Probe, OverridesAKeyForTheTypeThatDiffers) {
  FunctionBackend backend([](const Call& call) {
    const bool is_half = call.tensor("x").dtype() == kFloat16;
    return machine(is_half ? "{}" : R"({"subnormals": "flush"})")(call);
  });
  const probe::Result result =
      probed(backend, settings_for({"reduce_sum", "reduce_nansum"}, {kFloat64, kFloat16}));
  EXPECT_EQ(result.contract.to_json(),
            R"({"subnormals":"flush","dtypes":{"float16":{"subnormals":"keep"}}})");
  EXPECT_THAT(result.unexplained, IsEmpty());
}

TEST(Probe, ListsAFaultInsteadOfWeakeningTheContract) {
  FunctionBackend backend([](const Call& call) {
    const bool is_long = call.tensor("x").size() > 10000;
    return reduction::Machine{.drops_a_term = is_long}(call);
  });
  const probe::Result result = probed(backend, settings_for({"reduce_sum"}, {kFloat32}));
  EXPECT_EQ(result.contract.to_json(), "{}");
  EXPECT_THAT(result.unexplained, Contains("reduce_sum/float32/long"));
}

TEST(Probe, ObservesNothingInABackendThatRefuses) {
  FunctionBackend backend([](const Call&) -> std::vector<Tensor> { throw InvalidInput("no"); });
  const probe::Result result = probed(backend, settings_for({"reduce_sum"}));
  ASSERT_FALSE(result.findings.empty());
  for (const probe::Finding& finding : result.findings) EXPECT_EQ(finding.value, "") << finding.key;
}

TEST(Probe, ARuleIsOnlyAsWideAsTheOpsThatAgree) {
  const Declaration contract =
      probe::contract_from({{"reduce_sum", kFloat16, "overflow", "nan"},
                            {"reduce_sum", kFloat32, "overflow", "saturate"},
                            {"reduce_mean", kFloat16, "overflow", "infinity"},
                            {"reduce_max", kFloat16, "subnormals", "flush"},
                            {"spline_conv", kFloat16, "subnormals", "flush"},
                            {"reduce_min", kFloat16, "subnormals", ""}});
  EXPECT_EQ(contract.to_json(),
            R"({"subnormals":"flush","ops":{"reduce_sum":{"dtypes":{)"
            R"("float16":{"overflow":"nan"},"float32":{"overflow":"saturate"}}}}})");
}

}  // namespace
}  // namespace opconform
