// What a worker adds to a call, beside a bare round trip over the same kind of socket.
#include <benchmark/benchmark.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/system/installation.hpp"
#include "harness/worker/worker.hpp"

namespace opconform {
namespace {

BackendSpec unruly(const char* file) {
  return {installation_root() / "tests" / file, {}, "/usr/bin/python3"};
}

// The backend takes that many float32 values and gives one number, as a reduction does.
void worker_call(benchmark::State& state, const char* file) {
  Worker worker(unruly(file));
  const Call call{
      "act",
      {{"how", std::string("count_calls")}, {"x", Tensor(DType::kFloat32, {state.range(0)})}}};
  while (state.KeepRunning()) {
    if (worker.call(call).outputs.empty()) state.SkipWithError("no answer");
  }
}

void bare_socket(benchmark::State& state) {
  std::vector<float> values(state.range(0));
  const auto size = static_cast<ssize_t>(values.size() * sizeof(float));
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  const pid_t echo = fork();
  close(ends[echo == 0 ? 0 : 1]);
  if (echo == 0) {
    while (recv(ends[1], values.data(), size, MSG_WAITALL) == size) send(ends[1], "!", 1, 0);
    _exit(0);
  }
  while (state.KeepRunning()) {
    send(ends[0], values.data(), size, 0);
    recv(ends[0], values.data(), 1, 0);
  }
  close(ends[0]);
  waitpid(echo, nullptr, 0);
}

void worker_start(benchmark::State& state, const char* file) {
  while (state.KeepRunning()) const Worker worker(unruly(file));
}

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(16)->Arg(1 << 22)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK(bare_socket)->Apply(sizes);
BENCHMARK_CAPTURE(worker_call, c, "unruly.so")->Apply(sizes);
BENCHMARK_CAPTURE(worker_call, python, "unruly.py")->Apply(sizes);
BENCHMARK_CAPTURE(worker_start, c, "unruly.so")->UseRealTime()->Unit(benchmark::kMicrosecond);
BENCHMARK_CAPTURE(worker_start, python, "unruly.py")->UseRealTime()->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace opconform
