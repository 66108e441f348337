#include "impl/variants/reductions.hpp"

#include <algorithm>

#include "impl/variants/plain/reduction.hpp"

namespace opconform::impl::variants {

Request hinging(Name op, const Shape& shape, const Shape& dims, int64_t position, Type type) {
  Array x = reduction_hinging_on(op, Array(kBool, shape).size(), position, type)["x"];
  x.shape = shape;
  return reduction(op, x, dims);
}

Request of(Name op, const std::vector<double>& values, Type type, int64_t length) {
  Array x(type, {std::max<int64_t>(length, std::ssize(values))}, values);
  if (op == "reduce_min") x.map(std::negate<>());
  return reduction(op, x);
}

Request of_integers(Name op, const Shape& values, Type type) {
  Array x(type, {std::ssize(values)});
  x.integers = values;
  return reduction(op, x);
}

Request as(Request call, const char* dtype) { return call.set("dtype", std::string(dtype)); }

std::function<void(Request&)> reads_as(double (*read)(double)) {
  return [read](Request& call) { call["x"].map(read); };
}

int64_t dense_row_length(const Request& call) {
  const std::vector<bool> reduced = reduced_axes(call);
  return std::is_sorted(reduced.begin(), reduced.end()) ? reduced_length(call) : 0;
}

std::function<void(Request&)> each_long_row(int64_t shortest, void (*edit)(std::span<int64_t>)) {
  return [=](Request& call) {
    const int64_t length = dense_row_length(call);
    if (length < shortest) return;
    const std::span<int64_t> all(call["x"].integers);
    for (size_t start = 0; start < all.size(); start += length) edit(all.subspan(start, length));
  };
}

Array plainly_reduced(Name op, Request call) {
  static const Model plain;
  call.op = op;
  return plain.run(call.erase("dtype"))[0];
}

std::vector<Row> rows_of(const Request& call) {
  const Array& x = call["x"];
  const std::vector<bool> reduced = reduced_axes(call);
  if (x.size() == 0) return {};
  std::vector<Row> rows(x.size() / reduced_length(call));
  for (int64_t flat = 0; flat < x.size(); ++flat) {
    int64_t result = 0;
    int64_t stride = 1;
    for (int64_t axis = x.rank() - 1, rest = flat; axis >= 0; rest /= x.shape[axis--]) {
      if (reduced[axis]) continue;
      result += rest % x.shape[axis] * stride;
      stride *= x.shape[axis];
    }
    rows[result].push_back(x.value(flat));
  }
  return rows;
}

std::function<void(const Request&, Results&)> refolding(int64_t shortest,
                                                        double (*fold)(const Row&, double right)) {
  return [=](const Request& call, Results& out) {
    if (reduced_length(call) < shortest) return;
    const std::vector<Row> rows = rows_of(call);
    auto row = rows.begin();
    out[0].map([&](double right) { return fold(*row++, right); });
  };
}

}  // namespace opconform::impl::variants
