// random_uniform and random_uniform_like: a counter-based generator, then a map to the range.
#include <algorithm>
#include <cmath>

#include "impl/variants/plain/model.hpp"

namespace opconform::impl::variants {
namespace {

constexpr double kMaxSamples = 1 << 27;

// The least value of the type that is not below `bound`.
double ceiling(Type type, double bound) {
  const double spacing = Format::of(type).spacing(bound);
  return bound == 0 ? 0 : std::ceil(bound / spacing) * spacing;
}

Range range_of(const Request& request) {
  const Type type = data_type(request);
  const double low = request.real("low");
  const double high = request.real("high");
  require(is_real(type), "the result's type must be real");
  const Rounder round(type);
  require(low <= high && std::isfinite(round(low)) && std::isfinite(round(high)),
          "low and high must be in order, and finite in the result's type");
  if (low == high) return {type, low, high, round(low), round(low)};
  const Range range{type, low, high, ceiling(type, low),
                    -ceiling(type, -std::nextafter(high, -INFINITY))};
  require(range.first <= range.last, "no value of the result's type lies in [low, high)");
  return range;
}

const Shape& shape_of(const Request& request) {
  return request.has("x") ? request["x"].shape : request.list("shape");
}

void validate_draw(const Request& request) {
  range_of(request);
  double samples = 1;
  for (const int64_t extent : shape_of(request)) {
    samples *= static_cast<double>(std::max<int64_t>(extent, 1));
    require(extent >= 0 && samples <= kMaxSamples, "the shape is negative or too large");
  }
}

Results uniform(Request& request, const Model& model) {
  const Range range = range_of(request);
  Array out(range.type, shape_of(request));
  std::vector<uint64_t> words(out.reals.size());
  model.generate(request.seed(), words);
  std::ranges::transform(words, out.reals.begin(),
                         [&](uint64_t word) { return model.sample(word, range); });
  return {out};
}

}  // namespace

void add_plain_random(Model& model) {
  model.generate = [](uint64_t seed, std::span<uint64_t> words) {
    uint64_t counter = mix(seed + 1);
    for (uint64_t& word : words) word = mix(counter += 0x9e3779b97f4a7c15);
  };
  model.sample = [](uint64_t word, const Range& range) {
    return range.clamped(range.at(unit_of(word, 53)));
  };
  for (const char* op : {"random_uniform", "random_uniform_like"}) {
    model.steps[op] = uniform;
    model.validators[op] = validate_draw;
  }
}

}  // namespace opconform::impl::variants
