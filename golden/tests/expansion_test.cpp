// Files of a few bytes that ask for gigabytes.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "golden/format/case_file.hpp"
#include "properties/onnx/wire.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::string fill(const std::string& shape, double value = 1, const char* dtype = "float32") {
  return fmt::format(R"({{"dtype": "{}", "shape": [{}], "fill": {}}})", dtype, shape, value);
}
std::string index(const std::string& shape, int value = 0) { return fill(shape, value, "int64"); }

std::string call(const char* op, const std::string& args) {
  return fmt::format(R"({{"op": "{}", "args": {{{}}}}})", op, args);
}
std::string file(const std::string& calls, const std::string& prelude = "") {
  return fmt::format(R"({{"format": 1, "prelude": [{}], "calls": [{}]}})", prelude, calls);
}
std::string times(int count, const std::string& item) {
  return count == 1 ? item : item + ", " + times(count - 1, item);
}

std::string draw(int64_t size) {
  return call(
      "random_uniform",
      fmt::format(R"("shape": [{}], "dtype": "float64", "low": 0, "high": 1, "seed": 1)", size));
}
std::string basis(int edges, int dimensions, int degree, double pseudo) {
  const std::string axis = std::to_string(dimensions);
  return call("spline_basis",
              fmt::format(R"("pseudo": {}, "kernel_size": {}, "is_open_spline": {}, "degree": {})",
                          fill(fmt::format("{}, {}", edges, axis), pseudo), index(axis, 4),
                          fill(axis, 0, "uint8"), degree));
}

void expect_refused(const std::string& text) {
  EXPECT_THAT([&] { parse_case_file(text, "f.json"); },
              ThrowsMessage<UserError>(
                  AllOf(HasSubstr("f.json: line "), HasSubstr("past the limit of 1.5 GiB"))))
      << text.substr(0, 300);
}

TEST(Expansion, ResultsAddUpOverTheCalls) {
  EXPECT_NO_THROW(parse_case_file(file(times(6, draw(1 << 22))), "f.json"));
  expect_refused(file(times(7, draw(1 << 22))));
}

TEST(Expansion, ThePreludesResultsAreNotKept) {
  EXPECT_NO_THROW(parse_case_file(file(draw(1), times(200, draw(1 << 22))), "f.json"));
  expect_refused(file(draw(1), draw(int64_t{1} << 40)));
}

TEST(Expansion, CountsResultsThatDwarfTheirInputs) {
  expect_refused(file(times(
      20, call("reduce_sum", R"("dims": [1], "keepdim": false, "x": )" + fill("4000000, 0")))));
  expect_refused(file(basis(4, 12, 3, 0.3)));
  expect_refused(
      file(call("spline_weighting",
                fmt::format(R"("x": {0}, "weight": {1}, "basis": {0}, "weight_index": {2})",
                            fill("8192, 1"), fill("1, 1, 8192"), index("8192, 1")))));
  expect_refused(file(call(
      "spline_weighting_backward_weight",
      fmt::format(
          R"("grad_out": {0}, "x": {0}, "basis": {0}, "weight_index": {1}, "num_weights": 60000000)",
          fill("1, 1"), index("1, 1")))));
  expect_refused(
      file(call("partition_graph",
                R"("num_nodes": 60000000, "num_parts": 2, "edge_index": )" + index("2, 0"))));
  expect_refused(file(call(
      "cluster_epoch",
      fmt::format(R"("x": {}, "edge_index": {}, "edge_attr": {}, "node_y": {}, "part": {},
          "num_parts": 7000, "batch_size": 1, "drop_last": false, "num_nodes": 9000,
          "num_edges": 4000, "node_pad_value": 0, "edge_pad_value": 0, "graph_pad_value": 0,
          "oversize": "error")",
                  fill("7000, 1"), index("2, 0"), fill("0, 1"), index("7000"), index("7000")))));
}

TEST(Expansion, CountsEachChoiceOfCellsAtAKnot) {
  EXPECT_NO_THROW(parse_case_file(file(basis(16, 10, 1, 0.3)), "f.json"));
  expect_refused(file(basis(16, 10, 1, 0.25)));
}

TEST(Expansion, CountsEachRunOfAModel) {
  OnnxRun run{{.nodes = {{.op_type = "RandomUniform", .output = "a", .shape = {1 << 22}}},
               .outputs = {"a"}}};
  EXPECT_NO_THROW(parse_case_file(to_json({{{call_of(run)}}}), "f.json"));
  run.runs = kMaxOnnxRuns;
  expect_refused(to_json({{{call_of(run)}}}));
}

}  // namespace
}  // namespace opconform
