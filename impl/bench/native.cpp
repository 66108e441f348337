// The two parts of the benchmarks that Python is too slow for.
#include <opconform/backend.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <future>
#include <memory>
#include <vector>

namespace {

using Word [[gnu::may_alias]] = uint64_t;

// One core draws more from memory through several streams than through one.
uint64_t read_part(const Word* words, size_t count) {
  const size_t quarter = count / 4;
  uint64_t seen = 0;
  for (size_t i = 0; i < quarter; ++i) {
    seen |= words[i] | words[i + quarter] | words[i + 2 * quarter] | words[i + 3 * quarter];
  }
  return seen;
}

struct Result {
  std::unique_ptr<std::byte[]> elements;
  DLTensor tensor;
};

DLTensor* add_output(opconform_call* call, DLDataType dtype, int32_t ndim, const int64_t* shape) {
  size_t bytes = dtype.bits / 8;
  for (int32_t axis = 0; axis < ndim; ++axis) bytes *= shape[axis];
  Result& result = static_cast<std::deque<Result>*>(call->worker_data)->emplace_back();
  result.elements = std::make_unique_for_overwrite<std::byte[]>(bytes);
  result.tensor.data = result.elements.get();
  return &result.tensor;
}

}  // namespace

// Runs a call with newly allocated results, and frees them.
extern "C" __attribute__((visibility("default"))) opconform_status run_and_discard(
    const opconform_backend* backend, const opconform_call* bound) {
  std::deque<Result> results;
  opconform_call call = *bound;
  call.add_output = add_output;
  call.worker_data = &results;
  return backend->run(backend->state, &call);
}

// The yardstick of the reductions. Its result only keeps the reads alive.
extern "C" __attribute__((visibility("default"))) uint64_t read_memory(const void* data,
                                                                       size_t bytes,
                                                                       unsigned threads) {
  const auto* words = static_cast<const Word*>(data);
  const size_t count = bytes / sizeof(Word) / threads;
  std::vector<std::future<uint64_t>> parts;
  for (unsigned i = 1; i < threads; ++i) {
    parts.push_back(
        std::async(std::launch::async, [=] { return read_part(words + i * count, count); }));
  }
  uint64_t seen = read_part(words, count);
  for (auto& part : parts) seen |= part.get();
  return seen;
}
