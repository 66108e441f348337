// The judge on cpu's answer to a large product. ./dev bench prints it.
#include "properties/judge/judge.hpp"

#include <benchmark/benchmark.h>

#include <random>

#include "harness/system/memory.hpp"
#include "harness/worker/worker.hpp"

namespace opconform {
namespace {

Tensor normal_matrix(int64_t side, std::mt19937& random) {
  std::normal_distribution<double> normal;
  std::vector<double> values(side * side);
  for (double& value : values) value = normal(random);
  return Tensor::of_reals(DType::kFloat32, {side, side}, values);
}

void judge_matmul(benchmark::State& state) {
  keep_freed_memory();
  std::mt19937 random;
  const Tensor a = normal_matrix(state.range(0), random);
  const Case test{{{"matmul", {{"a", a}, {"b", normal_matrix(state.range(0), random)}}}}};
  Worker cpu({});
  const std::vector<Reply> replies = run_case(test, cpu);
  while (state.KeepRunning()) {
    if (judge(test, replies, {}, Oracle::kAuto).outcome != Outcome::kPass)
      state.SkipWithError("cpu does not pass");
  }
}

BENCHMARK(judge_matmul)->Arg(1024)->UseRealTime()->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace opconform
