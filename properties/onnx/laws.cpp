#include <algorithm>
#include <set>

#include "properties/judge/judge.hpp"
#include "properties/onnx/judge.hpp"
#include "properties/random/laws.hpp"
#include "properties/random/statistics/batteries.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

std::vector<OnnxRun> sessions_of(const Case& test) {
  std::vector<OnnxRun> sessions;
  for (const Call& call : test.calls) {
    if (call.op != "onnx_run") {
      throw UserError(fmt::format("the law {} is about onnx_run, not {}", test.law, call.op));
    }
    sessions.push_back(onnx_run_of(call));
  }
  return sessions;
}

// The random outputs that must be independent: all but those that share the seed they come from.
std::vector<Sample> draws_of(const std::vector<OnnxRun>& sessions,
                             const std::vector<Reply>& replies, const Contract& contract) {
  std::vector<Sample> samples;
  std::set<uint64_t> session_seeds;
  std::set<float> node_seeds;
  for (size_t i = 0; i < sessions.size(); ++i) {
    const auto& [model, seed, runs] = sessions[i];
    const Forms forms = forms_of(model);
    const bool is_new_seed = session_seeds.insert(declared_bits(seed, contract)).second;
    for (const OnnxNode& node : model.nodes) {
      if (!node.is_random() || std::ranges::count(model.outputs, node.output) == 0) continue;
      const Uniform uniform = uniform_of(node, forms);
      if (!is_testable(uniform, contract)) continue;
      if (node.seed ? !node_seeds.insert(*node.seed).second : !is_new_seed) continue;
      for (int64_t run = 0; run < (node.seed ? 1 : runs); ++run) {
        std::string name = node.output;
        if (runs > 1) name += fmt::format(" in run {}", run + 1);
        if (sessions.size() > 1) name += fmt::format(" with seed {}", seed);
        samples.emplace_back(name, *value_in_run(node.output, run, model, replies[i].outputs),
                             uniform, contract);
      }
    }
  }
  return samples;
}

Verdict judge_fit(const Case& test, const std::vector<Reply>& replies, const Contract& contract) {
  const std::vector<OnnxRun> sessions = sessions_of(test);
  const std::vector<Sample> samples = draws_of(sessions, replies, contract);
  Statistics statistics;
  for (const Sample& sample : samples) {
    append(statistics, fit_statistics(sample));
    append(statistics, resolution_statistics(sample));
    append(statistics, repetition_statistics(sample));
  }
  return with_model(verdict_on(samples, statistics), sessions[0].model);
}

Verdict judge_independence(const Case& test, const std::vector<Reply>& replies,
                           const Contract& contract) {
  const std::vector<OnnxRun> sessions = sessions_of(test);
  const std::vector<Sample> streams = draws_of(sessions, replies, contract);
  return with_model(verdict_on(streams, stream_statistics(streams)), sessions[0].model);
}

Verdict judge_seed_attribute(const Case& test, const std::vector<Reply>& replies,
                             const Contract& contract) {
  const std::vector<OnnxRun> sessions = sessions_of(test);
  const OnnxModel& model = sessions[0].model;
  for (size_t i = 1; i < sessions.size() && !contract.nondeterministic; ++i) {
    if (test.calls[i].at("model") != test.calls[0].at("model")) {
      throw UserError(fmt::format("under the law {}, all calls have one model", test.law));
    }
    for (const OnnxNode& node : model.nodes) {
      const Tensor* first = value_in_run(node.output, 0, model, replies[0].outputs);
      if (!node.seed || first == nullptr) continue;
      Verdict verdict = expect_equal(
          node.output, *value_in_run(node.output, 0, model, replies[i].outputs), *first);
      if (!verdict.failed()) continue;
      const std::string line =
          fmt::format("a seeded node draws otherwise in session {}: {}", i + 1, verdict.lines[0]);
      return with_model(Verdict::failure("seed attribute", line), model);
    }
  }
  return {};
}

// Every random value and input of this shape takes the other.
OnnxModel reshaped(OnnxModel model, const Shape& from, const Shape& to) {
  const auto shrink = [&](Tensor& tensor) {
    if (tensor.shape() == from) tensor = leading_elements(tensor, to);
  };
  for (auto& [name, tensor] : model.inputs) shrink(tensor);
  for (auto& [name, tensor] : model.initializers) shrink(tensor);
  for (OnnxNode& node : model.nodes) {
    if (node.op_type == "RandomUniform" && node.shape == from) node.shape = to;
  }
  return model;
}

// Edits one model for all calls, which keep their own seeds.
std::vector<Case> simplify(const Case& test) {
  const auto is_like_first = [&](const Call& call) {
    return call.op == "onnx_run" && call.at("model") == test.calls[0].at("model");
  };
  if (!std::ranges::all_of(test.calls, is_like_first) || why_invalid(test.calls[0], {})) return {};
  std::vector<Case> simpler = with_fewer_calls(test);
  for (const Call& edited : simpler_runs(test.calls[0])) {
    for (Call& call : simpler.emplace_back(test).calls) {
      const Value seed = call.at("seed");
      call = edited;
      call.at("seed") = seed;
    }
  }
  return simpler;
}

}  // namespace

std::vector<Call> simpler_runs(const Call& call) {
  const auto [model, seed, runs] = onnx_run_of(call);
  std::vector<OnnxRun> candidates;
  if (runs > 1) candidates.push_back({model, seed, runs - 1});
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    OnnxModel fewer = model;
    fewer.outputs.erase(fewer.outputs.begin() + i);
    candidates.push_back({pruned(std::move(fewer)), seed, runs});
  }
  const Forms forms = forms_of(model);
  std::set<Shape> shapes;
  for (const auto& [name, form] : forms) shapes.insert(form.shape);
  for (const Shape& shape : shapes) {
    for (const Shape& smaller : smaller_shapes(shape)) {
      OnnxModel edited = reshaped(model, shape, smaller);
      if (edited != model) candidates.push_back({std::move(edited), seed, runs});
    }
  }
  std::vector<Call> calls;
  for (const OnnxRun& candidate : candidates) {
    try {
      calls.push_back(call_of(candidate));
    } catch (const InvalidInput&) {
      // It has no output left, or an axis that a reduction names is gone.
    }
  }
  return calls;
}

std::vector<Law> onnx_laws() {
  return {{kOnnxFitLaw, judge_fit, simplify},
          {kOnnxIndependenceLaw, judge_independence, simplify},
          {kOnnxSeedAttributeLaw, judge_seed_attribute, simplify}};
}

}  // namespace opconform
