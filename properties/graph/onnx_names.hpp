// The ops that are one ONNX node with the same inputs in the same order.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace opconform::graph {

struct OnnxName {
  std::string_view op;
  std::string_view op_type;
};

// These have no attributes.
constexpr auto kPlainOnnxNames = std::to_array<OnnxName>({{"abs", "Abs"},
                                                          {"neg", "Neg"},
                                                          {"sign", "Sign"},
                                                          {"relu", "Relu"},
                                                          {"floor", "Floor"},
                                                          {"ceil", "Ceil"},
                                                          {"round", "Round"},
                                                          {"sqrt", "Sqrt"},
                                                          {"reciprocal", "Reciprocal"},
                                                          {"exp", "Exp"},
                                                          {"log", "Log"},
                                                          {"sin", "Sin"},
                                                          {"cos", "Cos"},
                                                          {"tan", "Tan"},
                                                          {"tanh", "Tanh"},
                                                          {"erf", "Erf"},
                                                          {"sigmoid", "Sigmoid"},
                                                          {"softplus", "Softplus"},
                                                          {"isnan", "IsNaN"},
                                                          {"add", "Add"},
                                                          {"sub", "Sub"},
                                                          {"mul", "Mul"},
                                                          {"div", "Div"},
                                                          {"pow", "Pow"},
                                                          {"prelu", "PRelu"},
                                                          {"maximum", "Max"},
                                                          {"minimum", "Min"},
                                                          {"eq", "Equal"},
                                                          {"lt", "Less"},
                                                          {"le", "LessOrEqual"},
                                                          {"gt", "Greater"},
                                                          {"ge", "GreaterOrEqual"},
                                                          {"where", "Where"},
                                                          {"matmul", "MatMul"},
                                                          {"bitwise_and", "BitwiseAnd"},
                                                          {"bitwise_or", "BitwiseOr"},
                                                          {"bitwise_xor", "BitwiseXor"},
                                                          {"bitwise_not", "BitwiseNot"}});

// On bools.
constexpr auto kLogicalOnnxNames = std::to_array<OnnxName>(
    {{"bitwise_and", "And"}, {"bitwise_or", "Or"}, {"bitwise_xor", "Xor"}, {"bitwise_not", "Not"}});

constexpr auto kReductionOnnxNames = std::to_array<OnnxName>({{"reduce_sum", "ReduceSum"},
                                                              {"reduce_mean", "ReduceMean"},
                                                              {"reduce_min", "ReduceMin"},
                                                              {"reduce_max", "ReduceMax"}});

constexpr auto kWindowOnnxNames = std::to_array<OnnxName>({{"conv", "Conv"},
                                                           {"conv_transpose", "ConvTranspose"},
                                                           {"max_pool", "MaxPool"},
                                                           {"avg_pool", "AveragePool"}});

// `dim` is their attribute `axis`.
constexpr auto kAxisOnnxNames = std::to_array<OnnxName>({{"softmax", "Softmax"},
                                                         {"log_softmax", "LogSoftmax"},
                                                         {"gather", "GatherElements"},
                                                         {"index_select", "Gather"},
                                                         {"concat", "Concat"},
                                                         {"quantize", "QuantizeLinear"},
                                                         {"dequantize", "DequantizeLinear"}});

// Both give an empty name for one that the table lacks.
std::string op_type_in(const auto& table, std::string_view op) {
  const auto found = std::ranges::find(table, op, &OnnxName::op);
  return std::string(found == table.end() ? "" : found->op_type);
}
std::string op_in(const auto& table, std::string_view op_type) {
  const auto found = std::ranges::find(table, op_type, &OnnxName::op_type);
  return std::string(found == table.end() ? "" : found->op);
}

}  // namespace opconform::graph
