// What a worker adds to a call, beside bare copies of the same bytes. ./dev bench prints it.
#include <benchmark/benchmark.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "harness/system/installation.hpp"
#include "harness/worker/worker.hpp"

namespace opconform {
namespace {

BackendSpec unruly(const char* file) { return {installation_root() / "tests" / file}; }

// The backend takes that many float32 values. `how` has it give them back, or give one number.
void worker_call(benchmark::State& state, const char* file, const std::string& how) {
  Worker worker(unruly(file));
  const Call call{"act", {{"how", how}, {"x", Tensor(DType::kFloat32, {state.range(0)})}}};
  // The first calls touch new memory.
  for (int i = 0; i < 3; ++i) worker.call(call);
  while (state.KeepRunning()) {
    if (worker.call(call).outputs.empty()) state.SkipWithError("no answer");
  }
}

// To another process over a socket. It answers with the same bytes, or with one.
void bare_socket(benchmark::State& state, bool comes_back) {
  std::vector<float> values(state.range(0));
  const auto size = static_cast<ssize_t>(values.size() * sizeof(float));
  const size_t answer = comes_back ? size : 1;
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  const pid_t echo = fork();
  close(ends[echo == 0 ? 0 : 1]);
  if (echo == 0) {
    while (recv(ends[1], values.data(), size, MSG_WAITALL) == size) {
      send(ends[1], values.data(), answer, 0);
    }
    _exit(0);
  }
  const auto exchange = [&] {
    send(ends[0], values.data(), size, 0);
    recv(ends[0], values.data(), answer, MSG_WAITALL);
  };
  exchange();
  while (state.KeepRunning()) exchange();
  close(ends[0]);
  waitpid(echo, nullptr, 0);
}

// Within one process.
void bare_memcpy(benchmark::State& state, bool comes_back) {
  std::vector<float> values(state.range(0));
  std::vector<float> there = values;
  const size_t size = values.size() * sizeof(float);
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(std::memcpy(there.data(), values.data(), size));
    if (comes_back) benchmark::DoNotOptimize(std::memcpy(values.data(), there.data(), size));
  }
}

void worker_start(benchmark::State& state, const char* file) {
  while (state.KeepRunning()) const Worker worker(unruly(file));
}

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(16)->Arg(1 << 22)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(bare_socket, there, false)->Apply(sizes);
BENCHMARK_CAPTURE(bare_socket, back, true)->Apply(sizes);
BENCHMARK_CAPTURE(bare_memcpy, there, false)->Apply(sizes);
BENCHMARK_CAPTURE(bare_memcpy, back, true)->Apply(sizes);
BENCHMARK_CAPTURE(worker_call, c_there, "unruly.so", "count_calls")->Apply(sizes);
BENCHMARK_CAPTURE(worker_call, c_back, "unruly.so", "echo")->Apply(sizes);
BENCHMARK_CAPTURE(worker_call, python_there, "unruly.py", "count_calls")->Apply(sizes);
BENCHMARK_CAPTURE(worker_call, python_back, "unruly.py", "echo")->Apply(sizes);
BENCHMARK_CAPTURE(worker_start, c, "unruly.so")->UseRealTime()->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(worker_start, python, "unruly.py")->UseRealTime()->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace opconform
