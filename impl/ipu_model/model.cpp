#include "impl/ipu_model/model.hpp"

#include <charconv>

#include "impl/cluster/ops.hpp"
#include "impl/ipu_model/kernels.hpp"
#include "impl/ipu_model/random.hpp"
#include "impl/onnx/ops.hpp"

namespace opconform::impl::ipu {
namespace {

bool is_second(const Options::value_type& option, const char* first, const char* second) {
  const auto& [key, value] = option;
  if (value == first || value == second) return value == second;
  throw Refusal("option " + key + " must be " + first + " or " + second + ", not '" + value + "'");
}

uint64_t seed_from(const std::string& text) {
  uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (error == std::errc() && end == text.data() + text.size()) return seed;
  throw Refusal("option seed must be an unsigned 64-bit integer, not '" + text + "'");
}

Flags flags_from(const Options& options) {
  Flags flags;
  for (const auto& option : options) {
    if (option.first == "overflow") {
      flags.overflows_to_nan = is_second(option, "saturate", "nan");
    } else if (option.first == "rounding") {
      flags.stochastic = is_second(option, "nearest", "stochastic");
    } else if (option.first == "seed") {
      flags.seed = seed_from(option.second);
    } else {
      throw Refusal("unknown option '" + option.first +
                    "'; the options are overflow, rounding, seed");
    }
  }
  return flags;
}

// Narrower than the ipu profile, which must admit every setting of the flags and any tile mapping.
std::string contract_of(const Flags& flags) {
  return std::string(R"({"overflow": ")") + (flags.overflows_to_nan ? "nan" : "saturate") +
         R"(", "rounding": ")" + (flags.stochastic ? "stochastic" : "nearest") + R"(",
    "index": "int32", "subnormals": "flush_float32", "strided": true, "validates": true,
    "ops": {
      "spline_*": {"arithmetic": "storage", "accumulate": "storage"},
      "reduce_mean": {"arithmetic": "storage"},
      "reduce_nansum": {"convert": "after"},
      "random_*": {"uniform_interval": "closed"},
      "onnx_run": {"arithmetic": "storage", "uniform_interval": "closed", "onnx": "popart"}}})";
}

}  // namespace

void describe(const Options& options, Backend& backend) {
  const Flags flags = flags_from(options);
  backend.name = "ipu-model";
  backend.version = OPCONFORM_VERSION " (a software model, not hardware)";
  backend.dtypes.assign(kTypes.begin(), kTypes.end());
  backend.contract = contract_of(flags);
  backend.ops["spline_basis"] = [=](Call& call) { spline_basis(flags, call); };
  backend.ops["spline_weighting"] = [=](Call& call) { spline_weighting(flags, call); };
  backend.ops["spline_conv"] = [=](Call& call) { spline_conv(flags, call); };
  for (const auto& op : kReductions) {
    backend.ops[op.first] = [=](Call& call) { reduce(flags, call, op.second); };
  }
  for (const ElementwiseOp& op : elementwise_ops()) {
    backend.ops[op.name] = [=](Call& call) { elementwise(flags, call, op); };
  }
  backend.ops["matmul"] = [=](Call& call) { multiply(flags, call, read_matmul_arguments(call)); };
  backend.ops["linear"] = [=](Call& call) { multiply(flags, call, read_linear_arguments(call)); };
  backend.ops["conv"] = [=](Call& call) { convolve(flags, call, false); };
  backend.ops["conv_transpose"] = [=](Call& call) { convolve(flags, call, true); };
  add_random_ops(backend);
  add_cluster_ops(backend);
  add_onnx_ops(backend, OnnxDialect::kPopart);
}

}  // namespace opconform::impl::ipu
