#include <gmock/gmock.h>

#include <cmath>

#include "impl/graph/ops.hpp"
#include "impl/graph/program.hpp"

namespace opconform::impl {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* kProgram = R"({"format": 1,
  "inputs": {"x0": {"dtype": "float32", "shape": [2]}},
  "constants": {"c0": {"dtype": "float32", "shape": [2], "bytes": "0000803f00000040"}},
  "nodes": [
    {"op": "axpy", "tensors": {"a": "x0", "b": "c0"}, "attributes": {"alpha": {"float": "0.5"}},
     "results": ["t0"]},
    {"op": "axpy", "tensors": {"a": "t0", "b": null}, "attributes": {"alpha": {"float": "-inf"},
     "dim": -1, "start": null, "dims": [1, 0], "keepdim": true, "mode": "constant"},
     "results": ["t1"]}],
  "outputs": ["t1", "t0"]})";

void axpy(Call& call) {
  std::vector<double> values = call.tensor("a").reals();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = call.real("alpha") * values[i] + (call.has("b") ? call.tensor("b").reals()[i] : 0);
  }
  call.output(Type::kFloat32, call.tensor("a").shape).assign(values);
}

std::vector<Buffer> run(const std::string& program) {
  Backend backend;
  backend.ops["axpy"] = axpy;
  add_graph_op(backend);
  const Buffer x(Type::kFloat32, {2});
  x.assign(std::vector<double>{4, -8});
  return LocalCall("graph").string("program", program).tensor("x0", x).run(backend);
}

std::string edited(const std::string& from, const std::string& to) {
  std::string text = kProgram;
  return text.replace(text.find(from), from.size(), to);
}

TEST(GraphOp, RunsNodesInOrderAndReturnsEachOutput) {
  const std::vector<Buffer> outputs = run(kProgram);
  ASSERT_EQ(outputs.size(), 2);
  EXPECT_THAT(outputs[0].reals(), ElementsAre(-INFINITY, INFINITY));
  EXPECT_THAT(outputs[1].reals(), ElementsAre(3, -2));
}

TEST(GraphOp, ReadsEachKindOfAttribute) {
  const std::map<std::string, Program::Attribute> expected{{"alpha", -HUGE_VAL},
                                                           {"dim", int64_t{-1}},
                                                           {"dims", Shape{1, 0}},
                                                           {"keepdim", true},
                                                           {"mode", std::string("constant")}};
  EXPECT_EQ(read_program(kProgram).nodes.at(1).attributes, expected);
  EXPECT_EQ(read_program(write_program(read_program(kProgram))).nodes.at(1).attributes, expected);
}

TEST(GraphOp, NamesWhatIsWrongWithAProgram) {
  const std::pair<std::string, const char*> cases[] = {
      {"{", "program: parse error"},
      {std::string(100000, '['), "nested too deeply"},
      {edited(R"("format": 1)", R"("format": 2)"), "format must be 1"},
      {edited("nodes", "steps"), "key 'nodes' not found"},
      {edited("float32", "float33"), "x0: unknown dtype float33"},
      {edited("[2]", "[-2]"), "x0: an extent is negative"},
      {edited("[2]", "[3]"), "x0 is float32 [2], and the program declares float32 [3]"},
      {edited("0000803f", ""), "c0: bytes has 8 digits, and the type and shape need 16"},
      {edited("803f", "803g"), "c0: bytes is not hexadecimal"},
      {edited(R"("a": "x0")", R"("a": "t1")"), "node 0: t1 is not defined before its use"},
      {edited(R"(["t1"])", R"(["t0"])"), "node 1: t0 is defined twice"},
      {edited("0.5", "half"), "node 0: alpha: 'half' is not a float"},
      {edited("-1", "1.5"), "node 1: dim: expected an integer"},
      {edited(R"(["t1", "t0"])", R"(["x0"])"), "output x0 is no node's result"},
      {edited(R"(["t1", "t0"])", "[]"), "there is no output"},
      {edited(R"(["t0"])", R"(["t0", "t2"])"), "node 0 (axpy): the op has another number"},
      {edited("alpha", "beta"), "node 0 (axpy): argument alpha is missing"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { run(bad.first); }, ThrowsMessage<Refusal>(HasSubstr(bad.second)));
  }
}

TEST(GraphOp, ANodeWithoutAKernelIsUnsupported) {
  EXPECT_THAT([] { run(edited("axpy", "fft")); },
              ThrowsMessage<Unsupported>(HasSubstr("node 0 (fft): no op fft")));
}

}  // namespace
}  // namespace opconform::impl
