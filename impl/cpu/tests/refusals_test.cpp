#include <cmath>

#include "impl/cpu/tests/support.hpp"

namespace opconform::impl::cpu {
namespace {

using enum Type;
using testing::HasSubstr;

template <class Action>
std::string error_of(Action action) {
  try {
    action();
    return "no error";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

void expect_refusal(const Inputs& inputs, const LocalCall& call, const char* message) {
  EXPECT_THAT(error_of([&] { Cpu().run(inputs.complete(call)); }), HasSubstr(message));
}

struct BadTensor {
  const char* name;
  Buffer value;
  const char* message;
};

void expect_refusals(const char* op, const Inputs& valid, const std::vector<BadTensor>& rows) {
  expect_refusal(valid, LocalCall(op), "no error");
  for (const BadTensor& row : rows) {
    expect_refusal(valid, LocalCall(op).tensor(row.name, row.value), row.message);
  }
}

TEST(CpuOptions, WrongOnesAreNamed) {
  const auto error = [](const char* key, const char* value) {
    return error_of([&] { Cpu(Options{{key, value}}); });
  };
  EXPECT_THAT(error("isa", "neon"), HasSubstr("auto, baseline, avx2 or avx512, not 'neon'"));
  EXPECT_THAT(error("thread", "2"), HasSubstr("unknown option 'thread'"));
  for (const char* threads : {"0", "-1", "2x", "", "1025", "99999999999999999999"}) {
    EXPECT_THAT(error("threads", threads), HasSubstr("threads must be")) << threads;
  }
}

TEST(CpuOptions, TheWidestLevelIsTheDefault) {
  const char* widest = has_level("avx512") ? "avx512" : has_level("avx2") ? "avx2" : "baseline";
  EXPECT_THAT(Cpu().version(), HasSubstr(widest));
  EXPECT_THAT(Cpu(Options{{"isa", "baseline"}}).version(), HasSubstr("baseline"));
}

TEST(CpuRefuses, InvalidConvolutions) {
  const Inputs valid = graph(kFloat32, 3, 1, 2, 4);
  expect_refusals(
      "spline_conv_backward", valid,
      {{"pseudo", tensor(kFloat32, {1, 2}, {0, -0.3}), "pseudo must lie in [0, 1]"},
       {"pseudo", tensor(kFloat32, {1, 2}, {1.01, 0}), "pseudo must lie in [0, 1]"},
       {"pseudo", tensor(kFloat32, {1, 2}, {NAN, 0}), "pseudo must lie in [0, 1]"},
       {"pseudo", tensor(kFloat32, {2}, {0, 0}), "pseudo must have rank 2, but has shape [2]"},
       {"pseudo", tensor(kFloat16, {1, 2}, {0, 0}), "pseudo must be float32, but is float16"},
       {"kernel_size", tensor(kInt64, {2}, {0, 3}), "kernel_size must be at least 1"},
       {"kernel_size", tensor(kInt64, {1}, {6}), "kernel_size must have shape [2], but has [1]"},
       {"kernel_size", tensor(kInt64, {2}, {2, 2}), "must be the product of kernel_size"},
       {"kernel_size", tensor(kInt32, {2}, {65536, 65536}), "does not fit its index type"},
       {"kernel_size", tensor(kFloat32, {2}, {2, 3}), "kernel_size must be int32 or int64"},
       {"is_open_spline", tensor(kUInt8, {2}, {0, 2}), "only 0 and 1"},
       {"edge_index", tensor(kInt64, {2, 1}, {0, 3}), "edge_index holds 3, outside [0, 3)"},
       {"edge_index", tensor(kInt32, {2, 1}, {-1, 0}), "edge_index holds -1"},
       {"edge_index", tensor(kInt64, {2, 1}, {0x1p32, 0}), "edge_index holds 4294967296"},
       {"edge_index", drawn(kInt64, {2, 2}, 0, 1), "edge_index must have shape [2, 1]"},
       {"weight", drawn(kFloat32, {6, 3, 4}, 0, 1), "weight must have shape [6, 2, 4]"},
       {"root_weight", drawn(kFloat32, {4, 2}, 0, 1), "root_weight must have shape [2, 4]"},
       {"bias", drawn(kFloat32, {2}, 0, 1), "bias must have shape [4]"},
       {"grad_out", drawn(kFloat32, {1, 4}, 0, 1), "grad_out must have shape [3, 4]"}});
  expect_refusal(valid, LocalCall("spline_conv").integer("degree", 0), "degree must be 1, 2 or 3");
  expect_refusal(valid, LocalCall("spline_basis").integer("degree", 4), "degree must be 1, 2 or 3");
  const Buffer open = tensor(kUInt8, {2}, {1, 0});
  expect_refusal(valid,
                 LocalCall("spline_basis").integer("degree", 3).tensor("is_open_spline", open),
                 "at least the degree on an open axis");
}

TEST(CpuRefuses, InvalidWeightings) {
  const Inputs valid{{"x", drawn(kFloat32, {1, 2}, 0, 1)},
                     {"grad_out", drawn(kFloat32, {1, 3}, 0, 1)},
                     {"weight", drawn(kFloat32, {4, 2, 3}, 0, 1)},
                     {"basis", drawn(kFloat32, {1, 2}, 0, 1)},
                     {"weight_index", tensor(kInt32, {1, 2}, {0, 3})}};
  expect_refusals("spline_weighting", valid,
                  {{"weight_index", tensor(kInt64, {1, 2}, {0, 4}), "holds 4, outside [0, 4)"},
                   {"x", drawn(kFloat32, {2, 2}, 0, 1), "x must have shape [1, 2]"},
                   {"weight", drawn(kInt32, {4, 2, 3}, 0, 1), "weight must be floating-point"},
                   {"basis", drawn(kFloat64, {1, 2}, 0, 1), "basis must be float32"}});
  expect_refusal(valid, LocalCall("spline_weighting_backward_weight").integer("num_weights", 3),
                 "weight_index holds 3, outside [0, 3)");
}

TEST(CpuRefuses, InvalidReductions) {
  const Inputs reals{{"x", tensor(kFloat32, {1, 2}, {1, NAN})}};
  expect_refusal(reals, LocalCall("reduce_sum").list("dims", {2}), "dim 2 is out of range");
  expect_refusal(reals, LocalCall("reduce_sum").list("dims", {-3}), "dim -3 is out of range");
  expect_refusal(reals, LocalCall("reduce_sum").list("dims", {0, -2}), "name an axis twice");
  expect_refusal(reals, LocalCall("reduce_any").list("dims", {}), "non-empty list");
  expect_refusal(reals, LocalCall("reduce_max").string("dtype", "float32"), "take a dtype");
  expect_refusal(reals, LocalCall("reduce_nansum").string("dtype", "int32"), "floating-point");
  const Inputs empty{{"x", tensor(kInt32, {2, 0}, {})}};
  expect_refusal(empty, LocalCall("reduce_mean"), "a mean needs a floating-point");
  expect_refusal(empty, LocalCall("reduce_min"), "empty axis");
  expect_refusal(empty, LocalCall("reduce_min").list("dims", {0}), "no error");
}

TEST(CpuRefuses, InvalidElementwiseCalls) {
  const Inputs valid{{"a", drawn(kInt8, {2, 3}, 1, 7)}, {"b", drawn(kInt8, {3}, 1, 7)}};
  expect_refusals("shift_left", valid,
                  {{"b", tensor(kInt8, {1}, {8}), "b must be from 0 to 7, but holds 8"},
                   {"b", drawn(kInt8, {2}, 1, 7), "shapes [2, 3] and [2] do not broadcast"},
                   {"b", drawn(kInt32, {3}, 1, 7), "b must be int8, but is int32"},
                   {"a", drawn(kFloat32, {3}, 1, 7), "a must be an integer, but is float32"}});
  // Too many elements to read one by one.
  const Buffer zero = tensor(kInt8, {}, {0});
  const View zeros{zero.data, kInt8, {int64_t{1} << 40, 1}, {0, 0}};
  expect_refusal(valid, LocalCall("remainder").tensor("a", zero).tensor("b", zeros),
                 "b holds an integer 0");
}

TEST(CpuRefuses, InvalidLayers) {
  const Inputs inputs{{"x", drawn(kFloat32, {1, 4, 3}, 0, 1)},
                      {"weight", drawn(kFloat32, {2, 2, 3}, 0, 1)}};
  const auto conv = [](int64_t groups, int64_t stride, int64_t dilation) {
    LocalCall call("conv");
    call.integer("groups", groups).list("padding", {0});
    return call.list("stride", {stride}).list("dilation", {dilation});
  };
  expect_refusal(inputs, conv(2, 1, 1), "no error");
  expect_refusal(inputs, conv(3, 1, 1), "3 groups must divide the 4 channels of x");
  expect_refusal(inputs, conv(1, 1, 1), "weight [2, 2, 3] does not fit 4 channels");
  expect_refusal(inputs, conv(2, 0, 1), "each entry of stride must be from 1");
  expect_refusal(inputs, conv(2, 1, 2), "a window of 5 is larger than the padded input of 3");
  expect_refusal(inputs, LocalCall("linear"), "weight must have rank 2");
  expect_refusal(inputs, LocalCall("softmax").integer("dim", 3), "dim 3 is out of range");
  expect_refusal(inputs, LocalCall("rms_norm").integer("axes", 1), "weight must have shape [3]");
}

TEST(CpuRefuses, InvalidIndexing) {
  const Inputs inputs{{"x", drawn(kFloat32, {3}, 0, 1)}, {"index", tensor(kInt64, {1}, {3})}};
  for (const char* op : {"gather", "index_select"}) {
    expect_refusal(inputs, LocalCall(op).integer("dim", 0), "index holds 3, which is outside");
  }
  expect_refusal(inputs, LocalCall("reshape").list("shape", {2, -1}), "does not fit the 3");
  expect_refusal(inputs, LocalCall("topk").integer("dim", 0).integer("k", 4), "at most 3");
}

TEST(CpuRefuses, InvalidRandomDraws) {
  const auto expect = [](const char* dtype, double low, double high, const char* message) {
    LocalCall call("random_uniform");
    call.list("shape", {3}).string("dtype", dtype).unsigned_integer("seed", 0);
    expect_refusal({}, call.real("low", low).real("high", high), message);
  };
  expect("float32", 1, 0, "low must not be above high");
  expect("float32", NAN, 0, "must be finite");
  expect("float64", 0, INFINITY, "must be finite");
  expect("float16", 0, 1e5, "must be finite");
  expect("float16", 1.0001, 1.0002, "no value of the result's type");
  expect("int32", 0, 1, "must be floating-point");
}

}  // namespace
}  // namespace opconform::impl::cpu
