// Loads the module that ships, and makes small tensors for it.
#pragma once

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "impl/support/local_call.hpp"

namespace opconform::impl::cpu {

// Throws std::runtime_error, with the backend's message, if it does not start.
class Cpu {
 public:
  explicit Cpu(const Options& options = {}) {
    std::vector<const char*> keys;
    std::vector<const char*> values;
    for (const auto& [key, value] : options) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
    std::string message;
    const auto set_message = [](opconform_host* host, const char* text) {
      *static_cast<std::string*>(host->worker_data) = text;
    };
    opconform_host host{sizeof host, OPCONFORM_ABI_VERSION, keys.data(), values.data(),
                        keys.size(), set_message,           &message};
    static void* const module = dlopen("lib/opconform/cpu.so", RTLD_NOW);
    if (module == nullptr) throw std::logic_error("run the tests in the build folder");
    const auto* opened =
        reinterpret_cast<decltype(&opconform_open)>(dlsym(module, "opconform_open"))(&host);
    if (opened == nullptr) throw std::runtime_error(message);
    backend_.reset(opened, [](const opconform_backend* open) { open->close(open->state); });
  }

  std::vector<Buffer> run(LocalCall call) const { return call.run(*backend_); }
  std::vector<double> values(const LocalCall& call) const { return run(call).at(0).reals(); }
  std::string version() const { return backend_->version; }

 private:
  std::shared_ptr<const opconform_backend> backend_;
};

inline bool has_level(const std::string& isa) {
  try {
    const Cpu opened(Options{{"isa", isa}});
    return true;
  } catch (const std::runtime_error& error) {
    if (std::strstr(error.what(), "lacks") == nullptr) throw;
    return false;
  }
}

// Runs on each instruction set, and is skipped on those that this CPU lacks.
class EachLevel : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!has_level(GetParam())) GTEST_SKIP() << "this CPU lacks " << GetParam();
  }
  static Cpu cpu(int threads = 1) {
    return Cpu({{"isa", GetParam()}, {"threads", std::to_string(threads)}});
  }
};

inline Buffer tensor(Type type, const Shape& shape, const std::vector<double>& values) {
  Buffer result(type, shape);
  result.assign(values);
  return result;
}

// Elements are `step` times a whole number from `low` to `high`.
inline Buffer drawn(Type type, const Shape& shape, int low, int high, double step = 1) {
  Buffer result(type, shape);
  std::minstd_rand random(result.size() + high);
  std::vector<double> values(result.size());
  for (double& value : values) value = step * (low + static_cast<int>(random() % (high - low + 1)));
  result.assign(values);
  return result;
}

// Named tensors, which outlive the calls made from them.
struct Inputs : std::map<std::string, Buffer> {
  using map::map;

  // The first of two arguments with one name counts, so those of `call` override these.
  LocalCall complete(LocalCall call) const {
    for (const auto& [name, value] : *this) call.tensor(name.c_str(), value);
    return call.integer("degree", 1).flag("norm", false).flag("keepdim", false);
  }
};

// Two closed axes of size 2 and 3. With a step of 1/4 or more, every sum is exact in float32.
inline Inputs graph(Type type, int nodes, int edges, int in, int out, double step = 1) {
  return {{"x", drawn(type, {nodes, in}, -2, 2, step)},
          {"edge_index", drawn(Type::kInt64, {2, edges}, 0, nodes - 1)},
          {"pseudo", drawn(type, {edges, 2}, 0, 4, 0.25)},
          {"weight", drawn(type, {6, in, out}, -2, 2, step)},
          {"kernel_size", tensor(Type::kInt64, {2}, {2, 3})},
          {"is_open_spline", tensor(Type::kUInt8, {2}, {0, 0})},
          {"root_weight", drawn(type, {in, out}, -1, 1, step)},
          {"bias", drawn(type, {out}, -3, 3, step)},
          {"grad_out", drawn(type, {nodes, out}, -1, 1, step)}};
}

}  // namespace opconform::impl::cpu
