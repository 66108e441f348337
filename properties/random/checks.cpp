#include "properties/random/checks.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "properties/generate/builder/builder.hpp"
#include "properties/generate/common_checks.hpp"
#include "properties/random/laws.hpp"
#include "properties/random/requests.hpp"
#include "properties/random/statistics/sample.hpp"

namespace opconform {
namespace {

constexpr Bounds kUnit;
constexpr Bounds kSigned{-1, 1};

bool is_like(const Setting& setting) { return setting.op->name == "random_uniform_like"; }

Call request(const Draw& draw, const Shape& shape, Bounds bounds, uint64_t seed) {
  const Setting& setting = draw.setting;
  const Value dtype = std::string(name_of(setting.dtype));
  const bool like = is_like(setting);
  return {setting.op->name,
          {like ? Argument{"x", Tensor(setting.dtype, shape)} : Argument{"shape", shape},
           {"dtype", like && draw.index % 4 != 3 ? Value{} : dtype},
           {"low", bounds.low},
           {"high", bounds.high},
           {"seed", declared_bits(seed, setting.contract)}}};
}

Case one_call(Draw& draw, const Shape& shape, Bounds bounds, const char* law) {
  Case test{{}, law};
  test.calls.push_back(request(draw, shape, bounds, draw_seed(draw)));
  return test;
}

Case for_seeds(const Draw& draw, const Shape& shape, Bounds bounds,
               const std::vector<uint64_t>& seeds) {
  Case test{{}, kSeedsLaw};
  for (const uint64_t seed : seeds) test.calls.push_back(request(draw, shape, bounds, seed));
  return test;
}

Bounds usual_bounds(const Draw& draw) { return draw.index % 3 == 2 ? kSigned : kUnit; }

Call small_call(Draw& draw) {
  const Shape shape = draw_shape(draw, 2048);
  return request(draw, shape, usual_bounds(draw), draw_seed(draw));
}

// Enough seeds that a single element which never changes, or copies another, is no coincidence.
Case shape_case(Draw& draw) {
  const int precision = format_of(draw.setting.dtype).precision;
  std::vector<uint64_t> seeds(std::max(72 / (precision - 4) + 1, 6));
  for (uint64_t& seed : seeds) seed = draw.data.bits();
  Shape shape;
  if (draw.index % 8 == 1) {
    shape = {draw.limit(1 << 17) / std::ssize(seeds) | 1};
  } else if (draw.index > 0) {
    shape = draw_shape(draw, 1 << 11);
  }
  return for_seeds(draw, shape, usual_bounds(draw), seeds);
}

Call empty_call(Draw& draw) {
  Shape shape = draw_shape(draw, 64);
  shape.insert(shape.begin() + draw.integer(0, std::ssize(shape)), 0);
  if (draw.index == 0) shape = {0};
  return request(draw, shape, usual_bounds(draw), draw_seed(draw));
}

Generator range_cases(Bounds (*draw_range)(Draw&)) {
  return [=](Draw& draw) {
    const Bounds bounds = draw_range(draw);
    return one_call(draw, {(1 << 13) + draw.integer(0, 64)}, bounds, kFitLaw);
  };
}

// Quick effort cuts less than it does elsewhere, since a statistical fault needs its sample size.
int64_t long_size(const Draw& draw, int64_t standard) {
  return std::max(draw.limit(standard), standard / 4);
}

// So few values that many samples round to `high`, and what a generator does with those shows.
Case coarse_case(Draw& draw) {
  constexpr int kSteps = 32;
  const int precision = std::min(format_of(draw.setting.dtype).precision, 24);
  return one_call(draw, {1 << 17}, {1, 1 + std::ldexp(kSteps, 1 - precision)}, kFitLaw);
}

Case distribution_case(Draw& draw) {
  constexpr std::array<Bounds, 3> kBounds{{kUnit, kSigned, {2, 7}}};
  const int64_t size = long_size(draw, draw.index % 3 == 0 ? 1 << 20 : 1 << 17);
  return one_call(draw, {size + 2 * draw.integer(0, 15) + 1}, kBounds[draw.index % 3], kFitLaw);
}

Case resolution_case(Draw& draw) {
  constexpr std::array<Bounds, 3> kBounds{{kUnit, kSigned, {0, 256}}};
  const int64_t size = long_size(draw, draw.index % 3 == 0 ? 1 << 17 : 1 << 14);
  return one_call(draw, {size}, kBounds[draw.index % 3], kResolutionLaw);
}

// One long stream, then matrices and volumes, whose rows may be seeded apart.
Case independence_case(Draw& draw) {
  const int turn = draw.index % 6;
  const int64_t size = long_size(draw, turn == 0 ? 1 << 20 : 1 << (17 - turn));
  const Shape shape = draw_shape_near(draw, size, turn == 0 ? 1 : 2 + turn % 2);
  return one_call(draw, shape, usual_bounds(draw), kIndependenceLaw);
}

Case period_case(Draw& draw) {
  const int64_t period = long_size(draw, 1 << 21);
  return one_call(draw, {period + period / 512 + 1}, kUnit, kNoRepeatsLaw);
}

// From 0 and from all ones, a seed folded by xor, by addition or modulo 2^31 - 1 meets another.
Case seed_bits_case(Draw& draw) {
  const std::array<uint64_t, 3> bases{0, draw.data.bits(), ~uint64_t{0}};
  std::vector<uint64_t> seeds{bases[draw.index < 3 ? draw.index : 1]};
  for (int bit = 0; bit < (draw.setting.contract.seed_32_bits ? 32 : 64); ++bit) {
    seeds.push_back(seeds[0] ^ uint64_t{1} << bit);
  }
  return for_seeds(draw, {384}, kUnit, seeds);
}

Case related_seeds_case(Draw& draw) {
  const uint64_t base = draw.data.bits();
  const uint64_t small = 3 + base % 1000;
  const uint64_t word = uint64_t{1} << (draw.setting.contract.seed_32_bits ? 16 : 32);
  const std::vector<std::vector<uint64_t>> relations{
      {0, 1, 2}, {base, base + 1, base + 2},           {small, 2 * small, 3 * small},
      {1, 2},    {base, base + word, base + 2 * word}, {base, -base, ~base}};
  // One pair is long enough to be split among threads, which may be seeded in a row.
  const int64_t size =
      draw.index % 6 == 3 ? draw.limit(1 << 18) : 1 << (draw.index % 6 == 1 ? 15 : 13);
  return for_seeds(draw, {size}, kUnit, relations[draw.index % relations.size()]);
}

Case seed_sequence_case(Draw& draw) {
  std::vector<uint64_t> seeds(128);
  uint64_t next = draw.index == 0 ? 0 : draw.data.bits();
  for (uint64_t& seed : seeds) seed = next++;
  return for_seeds(draw, {32}, kUnit, seeds);
}

Case repeat_case(Draw& draw) {
  constexpr std::array<uint64_t, 2> kSpecialSeeds{0, ~uint64_t{0}};
  // Threads take part only in long outputs.
  const Shape shape =
      draw.index % 6 == 2 ? Shape{draw.limit(1 << 17) + 1} : Shape{1 + draw.extent(256), 3};
  const uint64_t seed = draw.index < 2 ? kSpecialSeeds[draw.index] : draw_seed(draw);
  const Call call = request(draw, shape, usual_bounds(draw), seed);
  Case test{{call, call}, repeatable_law().name};
  if (draw.index % 2 == 1) test.calls.insert(test.calls.begin() + 1, small_call(draw));
  return test;
}

// What a cache that is keyed by too little would confuse.
Case sequence_case(Draw& draw) {
  const Shape shape{256 + draw.extent(1024)};
  const uint64_t seed = draw_seed(draw);
  return {{request(draw, shape, kUnit, seed), request(draw, shape, {-1, 0}, seed),
           request(draw, shape, {-1, 3}, seed), request(draw, shape, {0, 4}, seed),
           request(draw, shape, {-8, 4}, seed), request(draw, {2, shape[0]}, {-8, 4}, seed)},
          kFitLaw};
}

Call invalid_call(Draw& draw) {
  if (draw.index % 2 == 1 && !is_like(draw.setting)) return request(draw, {3, -2}, kUnit, 1);
  return request(draw, {draw.extent(64)}, {2, 1}, 1);
}

std::vector<DType> other_dtypes(const Setting& setting) {
  std::vector<DType> others = setting.backend_dtypes;
  std::erase(others, setting.dtype);
  return others;
}

// A sample drawn in the input's type and then converted is too coarse, or reaches `high`.
Case dtype_case(Draw& draw) {
  const std::vector<DType> others = other_dtypes(draw.setting);
  const Shape shape = draw_shape_near(draw, 1 << 13, 2);
  // Bounds that the input's type may not hold either.
  const double far = std::ldexp(1, std::min(40, format_of(draw.setting.dtype).max_exponent - 5));
  const std::array<Bounds, 3> bounds{{kUnit, {-0.25, 0}, {0, far}}};
  const size_t round = draw.index / others.size();
  Case test = one_call(draw, shape, bounds[round % 3], round % 3 == 1 ? kFitLaw : kResolutionLaw);
  test.calls[0].at("x") = draw_input(draw.data, others[draw.index % others.size()], shape);
  test.calls[0].at("dtype") = std::string(name_of(draw.setting.dtype));
  return test;
}

Case input_case(Draw& draw) {
  const Call zeros = small_call(draw);
  Case test{{zeros, zeros, zeros}, kIgnoresInputLaw};
  const Tensor& x = zeros.tensor("x");
  test.calls[1].at("x") = draw_input(draw.data, x.dtype(), x.shape());
  for (int64_t flat = 0; flat < x.size(); ++flat) {
    const double special = draw.data.pick<double>({NAN, INFINITY, -INFINITY, 1});
    test.calls[2].tensor("x").set_real(flat, special);
  }
  return test;
}

// An output that takes a broadcast input's layout repeats itself.
CheckKind strided() {
  CheckKind kind = strided_check(48, [](Draw& draw) {
    const Shape shape = draw_shape_near(draw, 1 << 10, 2 + draw.index % 2);
    return draw.index % 4 == 0 ? small_call(draw) : request(draw, shape, kUnit, draw_seed(draw));
  });
  kind.generate = [with_layouts = kind.generate](Draw& draw) {
    return Case{with_layouts(draw).calls, kNoRepeatsLaw};
  };
  return kind;
}

bool is_deterministic(const Setting& setting) { return !setting.contract.nondeterministic; }

}  // namespace

std::vector<CheckKind> uniform_checks() {
  const auto holds_wide_bounds = [](const Setting& setting) {
    return format_of(setting.dtype).max_exponent < format_of(DType::kFloat32).max_exponent &&
           setting.contract.arithmetic == Contract::Width::kFloat32;
  };
  return {
      {"shape", "Any rank and size has its shape and type, and every element is drawn.", 24,
       shape_case},
      {"empty", "A shape with an empty axis gives an empty output.", 6, single(empty_call)},
      followed_by(
          {"range", "Usual, negative, offset, narrow, tiny and huge ranges are kept and filled.",
           42, range_cases(draw_bounds)},
          1, coarse_case),
      {"wide", "A float16 range whose width or midpoint overflows in float16.", 3,
       range_cases(draw_wide_bounds), holds_wide_bounds},
      {"fine_bounds", "Bounds that float32 cannot hold.", 8, range_cases(draw_fine_bounds),
       [](const Setting& setting) { return size_of(setting.dtype) > size_of(DType::kFloat32); }},
      {"distribution", "Extremes, moments and goodness of fit, on long samples.", 3,
       distribution_case},
      {"resolution", "Samples hold as many random bits as their type should.", 3, resolution_case},
      {"independence", "Elements are independent at every lag, and across tiles and rows.", 6,
       independence_case},
      {"period", "No stretch of a very long sample comes again.", 1, period_case},
      {"seed_bits", "Every declared bit of the seed matters.", 3, seed_bits_case},
      {"related_seeds", "Adjacent, multiple and negated seeds give independent streams.", 6,
       related_seeds_case},
      {"seed_sequence", "Each of the first elements is uniform over consecutive seeds.", 2,
       seed_sequence_case},
      {"repeat", "The same seed gives the same output again.", 12, repeat_case, is_deterministic},
      {"sequence", "Nothing that one call leaves behind reaches the next.", 2, sequence_case},
      invalid_check(4, invalid_call)};
}

std::vector<CheckKind> crossed_uniform_checks(bool like) {
  const auto complete = [](Draw& draw, const Call& sketch) {
    const Bounds bounds = usual_bounds(draw);
    return request(draw, sketch.tensor("x").shape(), bounds, draw_seed(draw));
  };
  const auto restrict = [](builder::Table& table) {
    builder::keep(table, "size",
                  {"small", "vectors", "hundreds", "long *", "small model", "model"});
  };
  std::vector<CheckKind> kinds =
      builder::crossed_checks({"random_uniform_like", {input::data("x", "*")}, {}, real_dtypes()},
                              {.complete = complete, .law = kNoRepeatsLaw, .restrict = restrict});
  // A shape alone has no views.
  if (!like) kinds.resize(1);
  return kinds;
}

std::vector<CheckKind> like_checks() {
  return {
      {"dtype", "The dtype argument wins over the input's type.", 21, dtype_case,
       [](const Setting& setting) { return !other_dtypes(setting).empty(); }},
      {"input", "The input's values, NaN and infinity included, change nothing.", 12, input_case},
      strided()};
}

}  // namespace opconform
