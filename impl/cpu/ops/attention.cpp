// attention: two products for each block of queries, with a softmax between them.
#include <algorithm>
#include <cmath>
#include <limits>

#include "impl/cpu/matrix_product.hpp"
#include "impl/cpu/ops/ops.hpp"

namespace opconform::impl::cpu {
namespace {

struct Attention {
  View query, key, value;
  std::optional<View> mask;  // [B, H, L, S]
  bool causal;
  double scale;
};

Attention read_attention(const Call& call) {
  Attention a{.query = real_tensor(call, "query", 4), .causal = call.flag("causal")};
  a.key = tensor_like(call, "key", a.query);
  a.value = tensor_like(call, "value", a.query);
  require_rank("key", a.key, 4, 4);
  require_rank("value", a.value, 4, 4);
  const Shape& query = a.query.shape;
  const int64_t groups = a.key.shape[1];
  const int64_t keys = a.key.shape[2];
  require_shape("key", a.key, {query[0], groups, keys, query[3]});
  require_shape("value", a.value, {query[0], groups, keys, a.value.shape[3]});
  if (groups == 0 ? query[1] != 0 : query[1] % groups != 0) {
    refuse({"the ", groups, " heads of key must divide the ", query[1], " of query"});
  }
  if (call.has("mask")) {
    require(!a.causal, "causal attention takes no mask");
    const View mask = call.tensor("mask");
    if (mask.type != Type::kBool) require_type("a mask that is not bool", mask, a.query.type);
    a.mask = broadcast_to("mask", mask, {query[0], query[1], query[2], keys});
  }
  a.scale = call.has("scale") ? call.real("scale") : 1 / std::sqrt(static_cast<double>(query[3]));
  require(a.scale > 0, "scale must be positive");
  return a;
}

// The scores of this many queries are held at a time, so memory grows with S and not with L * S.
constexpr int64_t kQueryBlock = 4 * kTileRows;
// A task packs its head's keys and values anew.
constexpr int64_t kTaskQueries = 32 * kQueryBlock;

template <class T>
void apply_mask(Reader& mask, Type type, int64_t first, T* scores, int64_t n) {
  if (type == Type::kBool) {
    const auto* keeps = static_cast<const uint8_t*>(mask.stored(first, n));
    constexpr T kRemoved = -std::numeric_limits<T>::infinity();
    for (int64_t s = 0; s < n; ++s) scores[s] = keeps[s] != 0 ? scores[s] : kRemoved;
  } else {
    const T* added = mask.wide<T>(first, n);
    for (int64_t s = 0; s < n; ++s) scores[s] += added[s];
  }
}

// Queries `first` to `end` of one head, counted over B and H together.
template <class T>
void attend(const Machine& machine, const Attention& a, int64_t head, int64_t first, int64_t end,
            const View& result) {
  const DenseKernels<T>& kernels = machine.dense<T>();
  const auto scale = machine.rows<T>(kTypeOf<T>).scale;
  const int64_t length = a.query.shape[2];
  const int64_t depth = a.query.shape[3];
  const int64_t keys = a.key.shape[2];
  const int64_t width = a.value.shape[3];
  const int64_t group = head / (a.query.shape[1] / a.key.shape[1]);
  Multiplier<T> multiplier(machine);
  typename Multiplier<T>::Packed packed_keys;
  typename Multiplier<T>::Packed packed_values;
  multiplier.pack(Matrix::of(a.key, group).transposed(), packed_keys);
  multiplier.pack(Matrix::of(a.value, group), packed_values);
  Reader queries(machine, a.query);
  std::optional<Reader> mask;
  if (a.mask) mask.emplace(machine, *a.mask);
  Writer writer(machine, result);
  Scratch scaled_memory;
  Scratch score_memory;
  const auto matrix = [](const T* data, int64_t rows, int64_t columns) {
    return Matrix{reinterpret_cast<const std::byte*>(data), kTypeOf<T>, rows, columns, columns, 1};
  };

  for (int64_t query = first; query < end; query += kQueryBlock) {
    const int64_t rows = std::min(kQueryBlock, end - query);
    const int64_t row = head * length + query;
    // Even for a short last block, so that no row's sum depends on how many rows follow it.
    const int64_t seen = a.causal ? std::min(keys, query + kQueryBlock) : keys;
    T* scaled = scaled_memory.take<T>(rows * depth);
    scale(queries.wide<T>(row * depth, rows * depth), static_cast<T>(a.scale), scaled,
          rows * depth);
    T* scores = score_memory.take<T>(kQueryBlock * keys);
    multiplier.multiply(matrix(scaled, rows, depth), packed_keys, seen, scores, seen, false);
    T totals[kQueryBlock];
    for (int64_t r = 0; r < rows; ++r) {
      T* line = scores + r * seen;
      const int64_t kept = a.causal ? std::min(seen, query + r + 1) : seen;
      if (mask) apply_mask(*mask, a.mask->type, (row + r) * keys, line, keys);
      totals[r] = kernels.exponentiate(line, kernels.largest(line, kept), line, kept);
      std::fill(line + kept, line + seen, 0);
    }
    T* out = writer.open<T>(row * width, rows * width);
    multiplier.multiply(matrix(scores, rows, seen), packed_values, width, out, width, false);
    for (int64_t r = 0; r < rows && keys > 0; ++r) {
      scale(out + r * width, 1 / totals[r], out + r * width, width);
    }
    writer.close<T>();
  }
}

}  // namespace

void attention(const Machine& machine, Call& call) {
  const Attention a = read_attention(call);
  Shape shape = a.query.shape;
  shape[3] = a.value.shape[3];
  const View result = call.output(a.query.type, shape);
  if (result.size() == 0) return;
  const int64_t heads = shape[0] * shape[1];
  const int64_t parts = ceil_div(shape[2], kTaskQueries);
  const double nanoseconds =
      0.03 * heads * shape[2] * a.key.shape[2] * (a.query.shape[3] + shape[3] + 16);
  machine.parallel_for(heads * parts, nanoseconds, [&](int64_t task) {
    const int64_t first = task % parts * kTaskQueries;
    with_compute_type(result.type, [&]<class T>(T) {
      attend<T>(machine, a, task / parts, first, std::min(shape[2], first + kTaskQueries), result);
    });
  });
}

}  // namespace opconform::impl::cpu
