#include "properties/graph/judge.hpp"

#include <deque>

#include "properties/judge/interval.hpp"
#include "properties/judge/judge.hpp"
#include "properties/table/compound.hpp"
#include "reference/errors.hpp"
#include "reference/graph/bounds.hpp"

namespace opconform::graph {
namespace {

struct Expectation {
  Call call;
  Contract contract;
  Names names;
  std::vector<Enclosure> outputs;
};

// Only running a graph shows that it is valid, and a case is validated several times.
const Expectation& expectation_of(const Call& call, const Contract& contract,
                                  const ProgramOf& program_of) {
  constexpr size_t kKept = 2;
  thread_local std::deque<Expectation> recent;
  for (const Expectation& known : recent) {
    if (known.call == call && known.contract == contract) return known;
  }
  const Program program = program_of(call);
  const Bounds bounds(program, contract);
  Expectation expectation{call, contract, program.outputs};
  for (const std::string& name : program.outputs) {
    expectation.outputs.push_back(bounds[name].enclosure());
  }
  if (recent.size() == kKept) recent.pop_front();
  return recent.emplace_back(std::move(expectation));
}

Verdict judge(const Expectation& expected, const Names& names, const std::vector<Tensor>& outputs) {
  Verdict forms = expect_output_count(outputs, expected.outputs.size());
  for (size_t i = 0; i < outputs.size() && !forms.failed(); ++i) {
    const Enclosure& result = expected.outputs[i];
    forms = expect_form(names[i], outputs[i], result.dtype(), result.shape());
  }
  if (forms.failed()) return forms;
  Verdict verdict{Outcome::kInconclusive};
  for (size_t i = 0; i < outputs.size(); ++i) {
    // The radii hold the error of the centres, so no call is too close for hardware floats.
    const Comparison comparison(outputs[i].dtype(), expected.contract, Tier::kPrecise);
    verdict.merge(comparison.judge(names[i], outputs[i], expected.outputs[i]));
  }
  return verdict;
}

// A broken program has no nodes, and is invalid under any contract.
Program unless_broken(const Call& call, const ProgramOf& program_of) {
  try {
    return program_of(call);
  } catch (const InvalidInput&) {
    return {};
  }
}

std::vector<DType> types_in(const Program& program) {
  std::vector<DType> dtypes;
  for (const auto& [name, leaf] : program.leaves) dtypes.push_back(leaf.dtype());
  for (const Node& node : program.nodes) {
    if (node.op == "dequantize") dtypes.push_back(DType::kFloat32);
    if (!node.attributes.contains("dtype")) continue;
    dtypes.push_back(dtype_named(std::get<std::string>(node.attributes.at("dtype"))));
  }
  return dtypes;
}

}  // namespace

void judge_by_program(Op& op, Compound& compound, const ProgramOf& program_of, const Names& names) {
  op.validate = [=](const Call& call, const Contract& contract) {
    expectation_of(call, contract, program_of);
  };
  op.judge = [=](const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
                 Tier) {
    const Expectation& expected = expectation_of(call, contract, program_of);
    return judge(expected, names.empty() ? expected.names : names, outputs);
  };
  compound.bounds = [=](const Call& call, const Contract& contract) {
    return expectation_of(call, contract, program_of).outputs;
  };
  op.inner_types = [=](const Call& call) { return types_in(unless_broken(call, program_of)); };
  compound.ops = [=](const Call& call) {
    Names ops;
    for (const Node& node : unless_broken(call, program_of).nodes) ops.push_back(node.op);
    return ops;
  };
}

}  // namespace opconform::graph
