// An ONNX model, lowered to the steps that a session runs.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "impl/onnx/ops.hpp"
#include "impl/support/local_call.hpp"

namespace opconform::impl {

// A RandomUniformLike lowers to this too, and so reads nothing when it runs.
struct RandomStep {
  float low = 0;
  float high = 1;
  std::optional<float> seed;
};

struct ReduceStep {
  std::string kernel;
  std::string input;
  std::vector<int64_t> axes;  // empty for all
  bool keepdims = true;
};

struct Step {
  std::string op_type;
  std::string output;
  Type type;
  Shape shape;
  std::variant<RandomStep, ReduceStep> action;
};

struct Graph {
  // The inputs and initializers, by name.
  std::map<std::string, View> given;
  std::vector<Buffer> initializers;
  std::vector<Step> steps;
  std::vector<std::string> outputs;
};

// Throws Refusal, naming the node or attribute that it does not know.
Graph lower_model(std::span<const std::byte> model, std::span<const View> inputs,
                  OnnxDialect dialect);

}  // namespace opconform::impl
