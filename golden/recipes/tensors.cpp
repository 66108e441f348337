// One small call of ops of set 2, with the attributes that are most often got wrong.
#include <map>

#include "golden/recipes/recipes.hpp"
#include "properties/table/op.hpp"
#include "reference/signature.hpp"

namespace opconform {
namespace {

using Shapes = std::map<std::string, Shape>;

struct Outline {
  Shapes shapes;
  std::vector<Argument> attributes = {};
};

// The ops whose tensors are all 3 x 7.
constexpr std::string_view kPlainOps =
    " abs neg sign relu floor ceil trunc round sqrt rsqrt reciprocal exp expm1 log log2 log1p"
    " sin cos tan tanh erf sigmoid silu softplus gelu elu isnan isfinite add sub mul maximum"
    " minimum floor_divide remainder div pow atan2 copysign prelu bitwise_and bitwise_or"
    " bitwise_xor bitwise_not shift_left shift_right eq ne lt le gt ge where clamp nonzero ";

// Of the others that have a golden.
const std::map<std::string, Outline>& outlines() {
  using I = int64_t;
  using L = IntList;
  const Argument eps{"eps", 1e-5};
  const Argument dim{"dim", I{-2}};
  const Shape x{2, 5, 3};
  // clang-format off
  static const std::map<std::string, Outline> table{
    {"matmul", {{{"a", {2, 1, 3, 5}}, {"b", {2, 5, 2}}}}},
    {"linear", {{{"x", {2, 2, 5}}, {"weight", {3, 5}}, {"bias", {3}}}}},
    {"scaled_matmul", {{{"a", {3, 5}}, {"b", {5, 2}}, {"scale_a", {3, 1}}, {"scale_b", {1, 2}}}, {{"dtype", std::string("float32")}}}},
    {"conv", {{{"x", {1, 4, 5, 4}}, {"weight", {2, 2, 3, 2}}, {"bias", {2}}}, {{"stride", L{2, 1}}, {"padding", L{1, 0}}, {"dilation", L{1, 2}}, {"groups", I{2}}}}},
    {"conv_transpose", {{{"x", {1, 4, 3}}, {"weight", {4, 2, 3}}, {"bias", {4}}}, {{"stride", L{2}}, {"padding", L{1}}, {"output_padding", L{1}}, {"dilation", L{1}}, {"groups", I{2}}}}},
    {"attention", {{{"query", {1, 4, 2, 3}}, {"key", {1, 2, 3, 3}}, {"value", {1, 2, 3, 2}}}, {{"causal", true}}}},
    {"softmax", {{{"x", x}}, {dim}}},
    {"log_softmax", {{{"x", x}}, {dim}}},
    {"logsumexp", {{{"x", x}}, {dim}}},
    {"layer_norm", {{{"x", x}, {"weight", {5, 3}}, {"bias", {5, 3}}}, {{"axes", I{2}}, eps}}},
    {"rms_norm", {{{"x", x}, {"weight", {3}}}, {{"axes", I{1}}, eps}}},
    {"group_norm", {{{"x", {2, 4, 3}}, {"weight", {4}}, {"bias", {4}}}, {{"groups", I{2}}, eps}}},
    {"batch_norm", {{{"x", x}, {"mean", {5}}, {"variance", {5}}, {"weight", {5}}, {"bias", {5}}}, {eps}}},
    {"max_pool", {{{"x", {1, 2, 5, 4}}}, {{"kernel", L{2, 3}}, {"stride", L{2, 2}}, {"padding", L{1, 1}}, {"dilation", L{2, 1}}, {"ceil_mode", true}}}},
    {"avg_pool", {{{"x", {1, 2, 5, 4}}}, {{"kernel", L{2, 3}}, {"stride", L{2, 2}}, {"padding", L{0, 1}}, {"ceil_mode", true}, {"count_include_pad", true}}}},
    {"quantize", {{{"x", x}, {"scale", {5}}, {"zero_point", {5}}}, {dim}}},
    {"dequantize", {{{"x", x}, {"scale", {5}}, {"zero_point", {5}}}, {dim}}},
    {"cast", {{{"x", x}}, {{"dtype", std::string("float16")}}}},
    {"gather", {{{"x", x}, {"index", {2, 4, 2}}}, {dim}}},
    {"index_select", {{{"x", x}, {"index", {4}}}, {dim}}},
    {"scatter_add", {{{"x", x}, {"index", {2, 6, 2}}, {"source", {2, 6, 3}}}, {dim}}},
    {"index_add", {{{"x", x}, {"index", {6}}, {"source", {2, 6, 3}}}, {dim}}},
    {"concat", {{{"a", {2, 1, 3}}, {"b", {2, 3, 3}}, {"c", {2, 2, 3}}}, {dim}}},
    {"slice", {{{"x", x}}, {dim, {"start", I{-4}}, {"step", I{2}}}}},
    {"flip", {{{"x", x}}, {{"dims", L{-1, 0}}}}},
    {"permute", {{{"x", x}}, {{"dims", L{2, 0, 1}}}}},
    {"reshape", {{{"x", x}}, {{"shape", L{3, -1}}}}},
    {"pad", {{{"x", {1, 2, 4}}}, {{"before", L{0, 0, 3}}, {"after", L{0, 0, 1}}, {"mode", std::string("reflect")}}}},
    {"argmax", {{{"x", x}}, {dim}}},
    {"argmin", {{{"x", x}}, {dim}}},
    {"sort", {{{"x", x}}, {dim, {"descending", true}, {"stable", true}}}},
    {"topk", {{{"x", x}}, {dim, {"k", I{2}}, {"largest", true}}}},
    {"cumsum", {{{"x", x}}, {dim}}}};
  // clang-format on
  return table;
}

Tensor tensor_for(Stream& stream, const Signature& signature, const Input& input,
                  const Shape& shape) {
  using enum Input::Holds;
  constexpr int64_t kNamedExtent = 5;
  const DType dtype = input.kind == Parameter::Kind::kData    ? signature.dtypes[0]
                      : input.kind == Parameter::Kind::kIndex ? DType::kInt64
                                                              : input.types[0];
  if (input.points_into != 0) return integer_tensor(stream, dtype, shape, 0, kNamedExtent - 1);
  if (input.holds == kBitCounts) return integer_tensor(stream, dtype, shape, 0, 7);
  if (!is_real(dtype))
    return integer_tensor(stream, dtype, shape, limits_of(dtype).first, limits_of(dtype).second);
  // A golden of this kind has no NaN, and several functions give one below zero.
  const bool is_positive = input.holds == kScales || input.holds == kVariances ||
                           (signature.function && !is_composite(*signature.function));
  return uniform_tensor(stream, dtype, shape, is_positive ? 0 : -1);
}

Recipe recipe_for(const Signature& signature) {
  Stream stream(8);
  const auto listed = outlines().find(signature.name);
  const Outline outline = listed == outlines().end() ? Outline{} : listed->second;
  std::vector<Argument> arguments = outline.attributes;
  for (const Input& input : signature.inputs) {
    if (!input.samples.empty() && !input.optional)
      arguments.push_back({input.name, input.samples[0]});
    if (!input.is_tensor() || (!outline.shapes.empty() && !outline.shapes.contains(input.name)))
      continue;
    // A second operand is a row, which broadcasts.
    const Shape shape = !outline.shapes.empty() ? outline.shapes.at(input.name)
                        : arguments.empty()     ? Shape{3, 7}
                                                : Shape{7};
    arguments.push_back({input.name, tensor_for(stream, signature, input, shape)});
  }
  return {"small",
          signature.dtypes[0],
          "A small call of uniform values.",
          {call_from(signature.name, arguments)}};
}

}  // namespace

std::vector<Recipe> tensor_recipes() {
  std::vector<Recipe> recipes;
  for (const Op& op : all_ops()) {
    const bool is_plain = kPlainOps.find(" " + op.name + " ") != kPlainOps.npos;
    if (is_plain || outlines().contains(op.name)) recipes.push_back(recipe_for(*op.signature));
  }
  return recipes;
}

}  // namespace opconform
