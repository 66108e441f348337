#include "impl/cpu/machine.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <future>
#include <thread>

#include "impl/cpu/levels.hpp"

namespace opconform::impl::cpu {
namespace {

constexpr int64_t kMaxThreads = 1024;
// Starting a thread costs some tens of microseconds. None is kept between calls.
constexpr double kNanosecondsPerThread = 200e3;

std::string choose_isa(const Options& options) {
  const auto option = options.find("isa");
  return choose_level(option == options.end() ? "auto" : option->second, all_levels(), cpu_has);
}

int64_t choose_threads(const Options& options) {
  const auto option = options.find("threads");
  if (option == options.end()) return std::max(1U, std::thread::hardware_concurrency());
  const std::string& text = option->second;
  int64_t threads = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, threads).ptr != end || threads < 1 ||
      threads > kMaxThreads) {
    throw Refusal("threads must be a whole number from 1 to 1024, not '" + text + "'");
  }
  return threads;
}

// The levels' modules lie in a folder beside the library that holds this code.
std::shared_ptr<void> load_level(const std::string& isa) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&load_level), &self);
  std::string path = self.dli_fname;
  path.erase(path.rfind('/') + 1);
  path += "cpu-kernels/" + isa + ".so";
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw Refusal(dlerror());
  return {module, dlclose};
}

}  // namespace

Machine::Machine(const Options& options)
    : isa_(choose_isa(options)), threads_(choose_threads(options)), module_(load_level(isa_)) {
  for (const auto& [key, value] : options) {
    if (key != "isa" && key != "threads") {
      throw Refusal("unknown option '" + key + "': cpu takes isa and threads");
    }
  }
  void* entry = dlsym(module_.get(), "opconform_cpu_kernels");
  if (entry == nullptr) throw Refusal(dlerror());
  kernels_ = reinterpret_cast<decltype(&opconform_cpu_kernels)>(entry)();
}

int64_t Machine::threads_for(double nanoseconds) const {
  return static_cast<int64_t>(std::clamp<double>(nanoseconds / kNanosecondsPerThread, 1, threads_));
}

void Machine::parallel_for(int64_t count, double nanoseconds,
                           const std::function<void(int64_t)>& task) const {
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    for (int64_t i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::future<void>> helpers;
  for (int64_t i = 1; i < std::min(count, threads_for(nanoseconds)); ++i) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (auto& helper : helpers) helper.get();
}

void Machine::parallel_ranges(int64_t size, int64_t grain, double nanoseconds,
                              const std::function<void(int64_t, int64_t)>& task) const {
  parallel_for(ceil_div(size, grain), nanoseconds,
               [&](int64_t i) { task(i * grain, std::min(size, (i + 1) * grain)); });
}

}  // namespace opconform::impl::cpu
