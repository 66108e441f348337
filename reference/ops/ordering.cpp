// The ops that go through an axis in order, or put it in order.
#include <algorithm>

#include "reference/enclosure/map.hpp"
#include "reference/errors.hpp"
#include "reference/ops/ops.hpp"

namespace opconform::ops {
namespace {

using namespace input;

// Keys in the order of the elements, with NaN the largest and the zeros equal.
std::vector<int64_t> keys_of(const Tensor& x) {
  if (!is_real(x.dtype())) return x.integers();
  std::vector<int64_t> keys;
  keys.reserve(x.size());
  for (const double value : x.reals()) {
    const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
    keys.push_back(std::isnan(value) ? INT64_MAX : value < 0 ? -magnitude : magnitude);
  }
  return keys;
}

// The first `count` of each row in order, equals as they come, and their indices.
Results first_in_order(Evaluator& in, const Call& call, int64_t count, bool descending,
                       DType index_type) {
  const Tensor& x = call.tensor("x");
  const Grouping rows = along_dim(call);
  Shape shape = x.shape();
  if (x.rank() > 0) shape[axis_of(call)] = count;
  const Grouping kept(shape, named_axes({axis_of(call)}, x.rank()));
  const std::vector<int64_t> keys = keys_of(as_compared(in, x));
  Positions indices(element_count(shape));
  Positions sources(indices.size());
  std::vector<std::pair<int64_t, int64_t>> row(rows.length());
  for (int64_t r = 0; r < rows.outputs(); ++r) {
    for (int64_t i = 0; i < rows.length(); ++i)
      row[i] = {descending ? ~keys[rows.flat_of(r, i)] : keys[rows.flat_of(r, i)], i};
    std::nth_element(row.begin(), row.begin() + count, row.end());
    std::sort(row.begin(), row.begin() + count);
    for (int64_t i = 0; i < count; ++i) {
      indices[kept.flat_of(r, i)] = row[i].second;
      sources[kept.flat_of(r, i)] = rows.flat_of(r, row[i].second);
    }
  }
  in.count_terms(rows.length(), x.size());
  // As the extreme of itself, each value gets what a contract that flushes admits.
  const Tensor values = gathered(x, shape, sources);
  return {in.max(values, Grouping(shape, std::vector(shape.size(), false))),
          Tensor::of_integers(index_type, shape, indices)};
}

Signature arg_extreme(std::string name, Fold fold) {
  const auto formula = [=](Evaluator& in, const Call& call, DType index_type) -> Results {
    const Grouping rows = along_dim(call, call.get<bool>("keepdim"));
    const Tensor x = as_compared(in, call.tensor("x"));
    struct Best {
      int64_t seen = 0;
      int64_t position = 0;
      Wide value = 0;
    };
    Positions positions;
    for (const Best& best : fold_exactly(x, rows, Best{}, [=](Best&best, auto term) {
           const bool wins =
               std::isnan(term) || (fold == Fold::kMax ? term > best.value : term < best.value);
           if (best.seen == 0 || (wins && !std::isnan(best.value)))
             best = {best.seen, best.seen, static_cast<Wide>(term)};
           ++best.seen;
         })) {
      positions.push_back(best.position);
    }
    in.count_terms(rows.length(), x.size());
    return {Tensor::of_integers(index_type, rows.shape(), positions)};
  };
  return {.name = std::move(name),
          .inputs = {data("x", "*"), axis("dim").or_none(), flag("keepdim")},
          .dtypes = numbers(),
          .fold = fold,
          .require =
              [](const Call& call, const Extents&, DType) {
                require_valid(along_dim(call).length() > 0, "an empty axis has no min or max");
              },
          .formula = formula};
}

void require_count(const Call& call, const Extents& extents, DType) {
  require_valid(call.get<int64_t>("k") <= extents.at('#'),
                "k is more than the {} elements of the axis", extents.at('#'));
}

DType sum_type(DType data, std::optional<DType>, DType index_type) {
  return is_real(data) ? data : index_type;
}

}  // namespace

Signatures ordering() {
  const Input x = data("x", "*");
  const Input dim = axis("dim");
  const std::vector<Output> both{{"values"}, {"indices"}};
  return {arg_extreme("argmax", Fold::kMax),
          arg_extreme("argmin", Fold::kMin),
          {.name = "sort",
           .inputs = {x, dim, flag("descending"), flag("stable")},
           .outputs = both,
           .dtypes = numbers(),
           .fold = Fold::kElements,
           .formula =
               [](Evaluator& in, const Call& call, DType index) {
                 return first_in_order(in, call, along_dim(call).length(),
                                       call.get<bool>("descending"), index);
               },
           .has_free_ties = [](const Call& call) { return !call.get<bool>("stable"); }},
          {.name = "topk",
           .inputs = {x, shaping("k", Role::kCount).within(0, HUGE_VAL), dim, flag("largest")},
           .outputs = both,
           .dtypes = numbers(),
           .fold = Fold::kElements,
           .require = require_count,
           .formula =
               [](Evaluator& in, const Call& call, DType index) {
                 return first_in_order(in, call, call.get<int64_t>("k"), call.get<bool>("largest"),
                                       index);
               },
           .has_free_ties = [](const Call&) { return true; },
           .needs_axis = true},
          {.name = "cumsum",
           .inputs = {x, dim},
           .dtypes = numbers(),
           .fold = Fold::kSum,
           .result_type = sum_type,
           .formula = [](Evaluator& in, const Call& call, DType index) -> Results {
             const Tensor& terms = call.tensor("x");
             return {in.scan(terms, along_dim(call), sum_type(terms.dtype(), {}, index))};
           }}};
}

}  // namespace opconform::ops
