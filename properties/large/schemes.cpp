#include "properties/large/schemes.hpp"

#include <algorithm>

namespace opconform::large {
namespace {

using enum DType;
using enum Form;

// No part's size is a power of two, so an index that wraps lands in the middle of another row.
constexpr int64_t kRow = 16411;
constexpr int64_t kThird = 5471;
constexpr int64_t kVocabulary = 50304;
constexpr int64_t kTokens = int64_t{9} * 1024;
constexpr int64_t kLong = kParts * kRow;

Tensor tensor_of(DType dtype, const Shape& shape, const std::function<int64_t(int64_t)>& at) {
  Tensor tensor(kInt64, shape);
  for (int64_t flat = 0; flat < tensor.size(); ++flat) tensor.set_integer(flat, at(flat));
  return tensor.as(dtype);
}

// Every type holds these and the sum of two, and none is zero or the poison of an unwritten byte.
Tensor data(DType dtype, Stream& stream, const Shape& shape, int64_t low = 1, int64_t high = 63) {
  return tensor_of(dtype, shape, [&](int64_t) { return stream.integer(low, high); });
}

// Zeros, and one element in `rarity` that is 1 to 3.
Tensor sparse(DType dtype, Stream& stream, const Shape& shape, int64_t rarity, int64_t from = 0) {
  return tensor_of(dtype, shape, [&](int64_t flat) {
    return flat >= from && stream.integer(1, rarity) == 1 ? stream.integer(1, 3) : 0;
  });
}

// Each part has `count` different values above all its others, and above those of earlier parts.
Tensor peaked(DType dtype, Stream& stream, const Shape& shape, int64_t count) {
  Tensor x = data(dtype, stream, shape);
  for (int64_t part = 0; part < kParts; ++part) {
    const std::vector<int64_t> places = stream.permutation(kRow);
    for (int64_t i = 0; i < count; ++i) {
      x.set_real(part * kRow + places[i], static_cast<double>(64 + part * count + i));
    }
  }
  return x;
}

DType sum_type(DType dtype) { return is_real(dtype) ? dtype : kInt64; }

Model reduction(Tensor x, Value dims, DType result, Shape shape) {
  return {{std::move(x), std::move(dims), false, None{}}, {{result, std::move(shape)}}};
}

Model product(DType dtype, Stream& stream, const Shape& a, const Shape& b, const Shape& out) {
  return {{data(dtype, stream, a, 1, 5), data(dtype, stream, b, 1, 5)}, {{dtype, out}}};
}

Scheme cast_to(DType target) {
  const auto model = [=](DType dtype, Stream& s) -> Model {
    return {{data(dtype, s, {kLong}), std::string(name_of(target))}, {{target, {kLong}}}};
  };
  return {"cast", "to_" + std::string(name_of(target)), kRepeated, {{"x", 0}}, model, 0, target};
}

// A few scores stand far out, so that even a 16-bit probability is well above zero.
Scheme softmax_of(const char* op) {
  const auto model = [](DType dtype, Stream& s) -> Model {
    const Shape shape{kParts, kVocabulary};
    const auto score = [&](int64_t) { return s.integer(0, 3) + (s.chance(0.001) ? 7 : 0); };
    return {{tensor_of(dtype, shape, score), int64_t{-1}}, {{dtype, shape}}};
  };
  return {op, "rows", kRepeated, {{"x", 0}}, model, 0, {}, kTokens};
}

Scheme with_int64(Scheme scheme) {
  scheme.needs_int64 = true;
  return scheme;
}

// clang-format off
std::vector<Scheme> elementwise() {
  return {
      {"add", "vector", kRepeated, {{"a", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kLong}), data(t, s, {})}, {{t, {kLong}}}};
       }},
      {"add", "pair", kRepeated, {{"a", 0}, {"b", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kParts, kRow}), data(t, s, {kParts, kRow})}, {{t, {kParts, kRow}}}};
       }},
      {"add", "broadcast", kRepeated, {{"a", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kParts, 1}), data(t, s, {kRow})}, {{t, {kParts, kRow}}}};
       }},
      cast_to(kInt8), cast_to(kFloat16), cast_to(kFloat32),
      {"quantize", "vector", kRepeated, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kLong}), Tensor::of_reals(kFloat32, {}, {0.5}),
                  Tensor::of_integers(kUInt8, {}, {3}), None{}}, {{kUInt8, {kLong}}}};
       }, 0, kUInt8},
  };
}

std::vector<Scheme> reductions() {
  return {
      {"reduce_sum", "rows", kRepeated, {{"x", 0}}, [](DType t, Stream& s) {
         return reduction(sparse(t, s, {kParts, kRow}, 128), IntList{1}, sum_type(t), {kParts});
       }},
      {"reduce_sum", "columns", kNeedles, {{"x", 0}}, [](DType t, Stream& s) {
         return reduction(sparse(t, s, {kParts, kRow}, 1, kRow), IntList{0}, sum_type(t), {kRow});
       }},
      {"reduce_sum", "whole", kNeedles, {{"x", 0}}, [](DType t, Stream& s) {
         return reduction(sparse(t, s, {kLong}, 1024, kRow), None{}, sum_type(t), {});
       }},
      with_int64({"reduce_sum", "total", kTotal, {{"x", 0}}, [](DType t, Stream& s) {
         return reduction(data(t, s, {kParts, kRow}), None{}, kInt64, {});
       }}),
      {"reduce_max", "whole", kNeedles, {{"x", 0}}, [](DType t, Stream& s) {
         return reduction(peaked(t, s, {kLong}, 1), None{}, t, {});
       }},
      // So few are zero that the count too passes the power of two.
      with_int64({"reduce_count_nonzero", "total", kTotal, {{"x", 0}}, [](DType t, Stream& s) {
         return reduction(data(t, s, {kLong}, 0, 127), None{}, kInt64, {});
       }}),
  };
}

std::vector<Scheme> layers() {
  return {
      {"matmul", "wide", kRepeated, {{"a", 0}}, [](DType t, Stream& s) {
         return product(t, s, {kParts, 5}, {5, kVocabulary}, {kParts, kVocabulary});
       }, 0, {}, kTokens},
      {"matmul", "left", kRepeated, {{"a", 0}}, [](DType t, Stream& s) -> Model {
         return {{sparse(t, s, {kParts, kRow}, 256), data(t, s, {kRow, 3}, 1, 2)}, {{t, {kParts, 3}}}};
       }},
      {"matmul", "right", kRepeated, {{"b", 1}}, [](DType t, Stream& s) {
         return product(t, s, {3, 3}, {3, kParts * kThird}, {3, kParts * kThird});
       }, 1},
      {"matmul", "inner", kNeedles, {{"a", 1}, {"b", 0}}, [](DType t, Stream& s) -> Model {
         return {{sparse(t, s, {1, kLong}, 2048, kRow), data(t, s, {kLong, 1}, 1, 2)}, {{t, {1, 1}}}};
       }},
      {"matmul", "batches", kRepeated, {{"a", 0}, {"b", 0}}, [](DType t, Stream& s) {
         return product(t, s, {kParts, 129, 3}, {kParts, 3, 127}, {kParts, 129, 127});
       }},
      {"linear", "weight", kRepeated, {{"weight", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {2, kRow}, 1, 2), sparse(t, s, {kParts, kRow}, 256), None{}},
                 {{t, {2, kParts}}}};
       }, 1},
      {"attention", "cache", kRepeated, {{"query", 0}, {"key", 0}, {"value", 0}},
       [](DType t, Stream& s) -> Model {
         const Shape query{kParts, 1, 1, 64};
         const Shape cache{kParts, 1, 257, 64};
         return {{data(t, s, query, -1, 1), data(t, s, cache, -1, 1), data(t, s, cache), None{},
                  false, None{}}, {{t, query}}};
       }},
      {"conv", "images", kRepeated, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         const Shape shape{kParts, 3, 61, 89};
         return {{data(t, s, shape, 1, 4), data(t, s, {3, 3, 3, 3}, 1, 2), None{}, IntList{1, 1},
                  IntList{1, 1}, IntList{1, 1}, int64_t{1}}, {{t, shape}}};
       }},
      {"max_pool", "images", kRepeated, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kParts, 3, 61, 89}), IntList{2, 2}, IntList{2, 2}, IntList{0, 0},
                  IntList{1, 1}, false}, {{t, {kParts, 3, 30, 44}}}};
       }},
      softmax_of("softmax"), softmax_of("log_softmax"),
      {"layer_norm", "rows", kRepeated, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         const Shape shape{kParts, 21, 769};
         return {{data(t, s, shape, -8, 8), int64_t{1}, None{}, None{}, 1e-5}, {{t, shape}}};
       }},
      {"spline_weighting", "edges", kRepeated, {{"x", 0}, {"basis", 0}, {"weight_index", 0}},
       [](DType t, Stream& s) -> Model {
         const int64_t edges = kParts * 31;
         return {{data(t, s, {edges, 1}, 1, 4), data(t, s, {5, 1, 523}, 1, 4),
                  data(t, s, {edges, 2}, 1, 4), data(kInt64, s, {edges, 2}, 0, 4)},
                 {{t, {edges, 523}}}};
       }},
  };
}

// The range leaves out zero, which new memory holds.
std::vector<Scheme> random_ops() {
  return {{"random_uniform", "vector", kSamples, {}, [](DType t, Stream& s) -> Model {
    return {{IntList{kLong}, std::string(name_of(t)), 1.0, 2.0, s.bits()}, {{t, {kLong}}}};
  }}};
}

std::vector<Scheme> movement_and_order() {
  return {
      {"index_select", "table", kLookUp, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kParts, kRow}), int64_t{0}, data(kInt64, s, {8}, 0, kParts - 1)},
                 {{t, {8, kRow}}}};
       }},
      {"index_select", "embedding", kRepeated, {{"index", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kParts, kRow}), int64_t{0},
                  Tensor::of_integers(kInt64, {kParts}, s.permutation(kParts))},
                 {{t, {kParts, kRow}}}};
       }},
      with_int64({"gather", "vector", kLookUp, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kLong}), int64_t{0}, data(kInt64, s, {1000}, 0, kLong - 1)},
                 {{t, {1000}}}};
       }}),
      {"scatter_add", "rows", kRepeated, {{"x", 0}, {"index", 0}, {"source", 0}},
       [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kParts, kRow}), int64_t{1}, data(kInt64, s, {kParts, 5}, 0, kRow - 1),
                  data(t, s, {kParts, 5}, 1, 9)}, {{t, {kParts, kRow}}}};
       }},
      {"concat", "halves", kRepeated, {{"a", 1}, {"b", 1}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {1, kLong}), data(t, s, {1, kLong}), None{}, int64_t{0}},
                 {{t, {2, kLong}}}};
       }, 1},
      {"flip", "vector", kReversed, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kLong}), IntList{0}}, {{t, {kLong}}}};
       }},
      {"permute", "planes", kRepeated, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         return {{data(t, s, {kParts * kThird, 3}), IntList{1, 0}}, {{t, {3, kParts * kThird}}}};
       }, 1},
      {"argmax", "rows", kRepeated, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         return {{peaked(t, s, {kParts, kRow}, 1), int64_t{1}, false}, {{kInt64, {kParts}}}};
       }},
      with_int64({"argmax", "whole", kPosition, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         return {{peaked(t, s, {kLong}, 1), None{}, false}, {{kInt64, {}}}};
       }}),
      // There is no tie among the largest, so each element of the results has one right value.
      {"topk", "rows", kRepeated, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         return {{peaked(t, s, {kParts, kRow}, 3), int64_t{3}, int64_t{1}, true},
                 {{t, {kParts, 3}}, {kInt64, {kParts, 3}}}};
       }},
      {"sort", "rows", kRepeated, {{"x", 0}}, [](DType t, Stream& s) -> Model {
         const Shape shape{kParts * 1171, 7};
         return {{data(t, s, shape), int64_t{1}, false, true}, {{t, shape}, {kInt64, shape}}};
       }},
  };
}
// clang-format on

}  // namespace

bool Scheme::takes(DType dtype) const {
  if (std::ranges::count(types(), dtype) == 0) return false;
  if (std::ranges::count(op_named(op).dtypes, dtype) == 0 || converts_to == dtype) return false;
  // The kind's name is taken there, by the sweep of every value.
  if (op == "cast" && dtype == kFloat32) return false;
  return form != kTotal || op != "reduce_sum" || !is_real(dtype);
}

const std::vector<Scheme>& schemes() {
  static const std::vector<Scheme> all = [] {
    std::vector<Scheme> joined;
    for (const auto& family :
         {elementwise(), reductions(), layers(), random_ops(), movement_and_order()}) {
      joined.insert(joined.end(), family.begin(), family.end());
    }
    return joined;
  }();
  return all;
}

const std::vector<DType>& types() {
  static const std::vector<DType> all{kUInt8,   kInt8,  kFloat16, kBFloat16,
                                      kFloat32, kInt32, kFloat64, kInt64};
  return all;
}

}  // namespace opconform::large
