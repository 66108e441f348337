#include <algorithm>
#include <iterator>

#include "properties/judge/judge.hpp"
#include "properties/probe/probing.hpp"
#include "properties/random/checks.hpp"
#include "properties/random/laws.hpp"
#include "properties/random/statistics/sample.hpp"
#include "properties/table/families.hpp"

namespace opconform {
namespace {

Verdict judge_output(const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
                     Tier) {
  const Verdict count = expect_output_count(outputs, 1);
  return count.failed() ? count : judge_uniform("out", outputs[0], uniform_of(call), contract);
}

std::vector<Call> simplify(const Call& call) {
  std::vector<Call> simpler;
  if (call.op == "random_uniform") {
    for (const Shape& shape : smaller_shapes(call.get<IntList>("shape"))) {
      simpler.emplace_back(call).at("shape") = shape;
    }
  }
  if (call.get<double>("low") != 0 || call.get<double>("high") != 1) {
    simpler.emplace_back(call).at("low") = 0.0;
    simpler.back().at("high") = 1.0;
  }
  for (uint64_t seed = 0; seed < std::min<uint64_t>(call.get<uint64_t>("seed"), 4); ++seed) {
    simpler.emplace_back(call).at("seed") = seed;
  }
  return simpler;
}

Call draws(const std::string& op, DType dtype, int64_t size, double low, double high,
           uint64_t seed) {
  return {op,
          {op == "random_uniform" ? Argument{"shape", IntList{size}}
                                  : Argument{"x", Tensor(dtype, {size})},
           {"dtype", std::string(name_of(dtype))},
           {"low", low},
           {"high", high},
           {"seed", seed}}};
}

Op uniform_op(std::string name, Parameter extents) {
  using enum Parameter::Kind;
  const bool like = extents.is_tensor();
  Op op{.name = std::move(name),
        .parameters = {std::move(extents),
                       {.name = "dtype", .kind = kString, .optional = like},
                       {"low", kFloat},
                       {"high", kFloat},
                       {"seed", kUnsigned}},
        .results = {"out"},
        .dtypes = real_dtypes(),
        .validate = [](const Call& call, const Contract&) { uniform_of(call); },
        .judge = judge_output,
        .checks = uniform_checks(),
        .simplify = simplify};
  op.probing = std::make_shared<Probing>(Probing{.draws = draws});
  if (like) std::ranges::copy(like_checks(), std::back_inserter(op.checks));
  std::ranges::copy(crossed_uniform_checks(like), std::back_inserter(op.checks));
  return op;
}

}  // namespace

Family random_family() {
  return {{uniform_op("random_uniform", {"shape", Parameter::Kind::kList}),
           uniform_op("random_uniform_like", {"x", Parameter::Kind::kData, "*"})},
          random_laws()};
}

}  // namespace opconform
