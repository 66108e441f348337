// What one call of onnx_run must give, and the laws over the draws of one call or several.
#pragma once

#include "properties/onnx/wire.hpp"
#include "properties/table/op.hpp"

namespace opconform {

// Each random output is uniform.
constexpr const char* kOnnxFitLaw = "onnx_fit";
// The outputs of different nodes, runs and session seeds are independent.
constexpr const char* kOnnxIndependenceLaw = "onnx_independence";
// A node with a seed attribute draws the same in each session of its model.
constexpr const char* kOnnxSeedAttributeLaw = "onnx_seed_attribute";

void validate_onnx_run(const Call& call, const Contract& contract);
// What PopART says in refusing the model; empty if it takes it, or the contract is not `popart`.
std::string popart_refusal(const Call& call, const Contract& contract);
Verdict judge_onnx_run(const Call& call, const std::vector<Tensor>& outputs,
                       const Contract& contract, Tier tier);

std::vector<Law> onnx_laws();
// With fewer runs, outputs or elements.
std::vector<Call> simpler_runs(const Call& call);

// The tensor that a name had in one run, if it is an input, an initializer or an output.
const Tensor* value_in_run(const std::string& name, int64_t run, const OnnxModel& model,
                           const std::vector<Tensor>& outputs);
// Adds the model's nodes to a failure's lines, since its bytes tell a reader nothing.
Verdict with_model(Verdict verdict, const OnnxModel& model);

}  // namespace opconform
