// Kernels for softmax, attention and the norms stay inside their bounds, and faults do not.
#include <gtest/gtest.h>

#include <algorithm>

#include "properties/tests/support.hpp"

namespace opconform::testing {
namespace {

using enum DType;
using enum Function;
using Number = Machine::Number;
using Numbers = std::vector<Number>;

constexpr Wide kLn2 = 0.693147180559945309417L;

void expect_admitted(const Verdict& verdict, int trial = 0) {
  EXPECT_FALSE(verdict.failed()) << trial << ::testing::PrintToString(verdict.lines);
}

Number larger(Number a, Number b) { return a.value > b.value ? a : b; }

struct Base {
  Number scaled(Number x) const { return is_two ? x * (1 / kLn2) : x; }
  Number unscaled(Number x) const { return is_two ? x * kLn2 : x; }
  Number power(Number x) const { return x.through(kExp, is_two ? exp2l : expl); }
  Number log(Number x) const { return is_two ? x.through(kLog2, log2l) : x.through(kLog, logl); }

  bool is_two;
};

// The sum of some exponentials, less the largest exponent.
struct Partial {
  Number top;
  Number sum;
};

// Tiles are merged one after another, or in a random tree.
Partial summed(Machine& on, const Numbers& row, Base base) {
  const auto width = on.dice.pick<size_t>({1, 4, row.size()});
  std::vector<Partial> tiles;
  for (size_t first = 0; first < row.size(); first += width) {
    const auto tile = std::span(row).subspan(first, std::min(width, row.size() - first));
    const Number top = std::ranges::max(tile, {}, &Number::value);
    Numbers terms;
    for (const Number x : tile) terms.push_back(base.power(x - top));
    tiles.push_back({top, on.sum(terms)});
  }
  const auto merge = [&](const Partial& a, const Partial& b) -> Partial {
    const Number top = larger(a.top, b.top);
    return {top, on.added(a.sum * base.power(a.top - top), b.sum * base.power(b.top - top))};
  };
  if (on.dice.chance(0.5)) return on.merged(tiles, merge);
  for (size_t i = 1; i < tiles.size(); ++i) tiles[0] = merge(tiles[0], tiles[i]);
  return tiles[0];
}

Call row_call(const char* op, const Tensor& x) {
  Call call{op, {{"x", x}, {"dim", int64_t{0}}}};
  if (call.op == "logsumexp") call.args.push_back({"keepdim", true});
  return call;
}

Call attention_call(const Tensor& query, const Tensor& key, const Tensor& value, Value mask,
                    double scale) {
  return {"attention",
          {{"query", query},
           {"key", key},
           {"value", value},
           {"mask", std::move(mask)},
           {"causal", false},
           {"scale", scale}}};
}

// One query, and values of one column.
struct Flash {
  enum Scaled { kScores, kQuery, kBoth };

  Numbers scores(Machine& on, const Call& call) const {
    const Number scale = base.scaled(on(call.get<double>("scale")));
    const Number root = scale.through(kSqrt, sqrtl);
    const Numbers query = on.read(call.tensor("query"));
    const Numbers keys = on.read(call.tensor("key"));
    Numbers all;
    for (size_t s = 0; s < keys.size() / query.size(); ++s) {
      Numbers terms;
      for (size_t e = 0; e < query.size(); ++e) {
        const Number key = keys[s * query.size() + e];
        terms.push_back(scaled == kScores  ? query[e] * key
                        : scaled == kQuery ? on.stored(query[e] * scale) * key
                                           : on.stored(query[e] * root) * on.stored(key * root));
      }
      const bool is_kept = !call.has("mask") || call.tensor("mask").real(std::ssize(all)) != 0;
      all.push_back(is_kept ? on.sum(terms) * (scaled == kScores ? scale : 1) : -HUGE_VALL);
    }
    return all;
  }

  Tensor operator()(Machine& on, const Call& call) const {
    const Numbers row = scores(on, call);
    const Numbers values = on.read(call.tensor("value"));
    Partial seen{row[0], on(0)};
    Number result = on(0);
    for (size_t first = 0; first < row.size(); first += width) {
      const auto tile = std::span(row).subspan(first, std::min(width, row.size() - first));
      const Number top = larger(seen.top, std::ranges::max(tile, {}, &Number::value));
      const Number fading = base.power(seen.top - top);
      const Number before = seen.sum * fading;
      Numbers terms{before};
      for (const Number x : tile)
        terms.push_back(std::isinf(x.value) ? on(0) : base.power(x - top));
      seen = {top, on.sum(terms)};
      const Number share = renormalises ? 1 / seen.sum : 1;
      terms[0] = result * (renormalises ? before * share : fading);
      for (size_t i = 1; i < terms.size(); ++i) {
        terms[i] = on.stored(terms[i] * share) * values[first + i - 1];
      }
      result = on.sum(terms);
    }
    return on.written({1, 1, 1, 1}, {renormalises ? result : result / seen.sum});
  }

  Base base;
  Scaled scaled;
  size_t width;
  bool renormalises;  // after each tile, and not once at the end
};

struct Moments {
  Number mean;
  Number squares;  // of the differences from the mean
  Wide count = 1;
};

Moments in_two_passes(Machine& on, const Numbers& row, bool is_centred) {
  const auto count = static_cast<Wide>(row.size());
  const Number mean = is_centred ? on.sum(row) / count : on(0);
  Numbers squares;
  for (const Number x : row) squares.push_back((x - mean) * (x - mean));
  return {mean, on.sum(squares), count};
}

Moments by_welford(Machine& on, const Numbers& row) {
  std::vector<Moments> lanes(std::min(on.dice.pick<size_t>({1, 4, 64}), row.size()), {0, 0, 0});
  for (size_t i = 0; i < row.size(); ++i) {
    auto& [mean, squares, count] = lanes[i % lanes.size()];
    const Number step = row[i] - mean;
    mean = ++count == 1 ? row[i] : on.added(mean, step / count);
    squares = on.added(squares, step * (row[i] - mean));
  }
  const bool weighs_both = on.dice.chance(0.5);
  return on.merged(lanes, [&](const Moments& a, const Moments& b) -> Moments {
    const Wide count = a.count + b.count;
    const Number share = on(b.count) / count;
    const Number step = b.mean - a.mean;
    return {weighs_both ? on.added(a.mean * (on(a.count) / count), b.mean * share)
                        : on.added(a.mean, step * share),
            on.added(on.added(a.squares, b.squares), step * step * (share * a.count)), count};
  });
}

Moments in_one_pass(Machine& on, const Numbers& row) {
  const Moments raw = in_two_passes(on, row, false);
  const Number total = on.sum(row);
  const Number mean = total / raw.count;
  return {mean, raw.squares - mean * total, raw.count};
}

Call norm_call(Machine& on, const char* op, const Tensor& x) {
  Call call{op,
            {{"x", x},
             {"axes", int64_t{1}},
             {"weight", on.drawn(x.shape(), 1, 1.5)},
             {"bias", on.drawn(x.shape())},
             {"eps", 1e-5}}};
  if (call.op == "rms_norm") call.args.erase(call.args.begin() + 3);
  return call;
}

// Folded into one multiply-add, or step by step with each step stored.
Tensor normalised(Machine& on, const Call& call, Number mean, Number variance) {
  const Number sum = variance + call.get<double>("eps");
  const Number scale = on.dice.chance(0.5)
                           ? sum.through(kRsqrt, [](Wide x) { return 1 / std::sqrt(x); })
                           : 1 / sum.through(kSqrt, sqrtl);
  Numbers row = on.read(call.tensor("x"));
  const Numbers weights = on.read(call.tensor("weight"));
  const Numbers biases = call.op == "rms_norm" ? Numbers{0} : on.read(call.tensor("bias"));
  const bool folds = on.dice.chance(0.5);
  for (size_t i = 0; i < row.size(); ++i) {
    const Number weight = weights[i % weights.size()];
    const Number bias = biases[i % biases.size()];
    row[i] = folds ? row[i] * (scale * weight) + (bias - mean * (scale * weight))
                   : on.stored(on.stored((row[i] - mean) * scale) * weight) + bias;
  }
  return on.written(call.tensor("x").shape(), row);
}

Tensor normalised(Machine& on, const Call& call, const Moments& moments) {
  return normalised(on, call, moments.mean, moments.squares / moments.count);
}

class RowBound : public ::testing::TestWithParam<Habit> {
 protected:
  static constexpr int kTrials = 100;

  // Each trial also has its own lean.
  int64_t length() {
    on_.lean = static_cast<int>(on_.dice.integer(-1, 1));
    return on_.dice.pick<int64_t>({1, 2, 2, 3, 7, 40});
  }
  Tensor drawn(const Shape& shape) {
    const double spread = on_.dice.pick({0.0, 0.01, 1.0, 1.0, 12.0, 120.0});
    return on_.drawn(shape, spread, on_.dice.pick({0.0, 0.0, 3.0, -900.0}));
  }

  Machine on_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Enclosure, RowBound,
                         ::testing::ValuesIn(std::vector<Habit>{
                             {kFloat32},
                             {kFloat16},
                             {kFloat64},
                             {kFloat32, R"("functions": "correct", "rounding": "toward_zero")"},
                             {kFloat32,
                              R"("functions": {"log2": {"absolute": 1e-5}, "exp": {"ulps": 40}})"},
                             {kFloat32, R"("subnormals": "flush", "overflow": "saturate")"},
                             {kFloat32, R"("arithmetic": "float16", "accumulate": "float16")"},
                             {kBFloat16, R"("accumulate": "storage")"},
                             {kFloat16, R"("arithmetic": "storage", "subnormals": "flush")"}}),
                         [](const auto& info) { return std::to_string(info.index); });

TEST_P(RowBound, SoftmaxAndItsLogarithmsHoldEachTilingAndBase) {
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<double> values = drawn({length()}).reals();
    // A rising row is rescaled at each step.
    if (on_.dice.chance(0.3)) std::ranges::sort(values);
    const Tensor x = Tensor::of_reals(GetParam().real, {std::ssize(values)}, values);
    const Base base{on_.dice.chance(0.5)};
    Numbers row = on_.read(x);
    for (Number& score : row) score = base.scaled(score);
    const auto [top, sum] = summed(on_, row, base);
    const Number total = base.unscaled(top + base.log(sum));
    Numbers shares;
    Numbers logarithms;
    for (const Number score : row) {
      const Number term = base.power(score - top);
      shares.push_back(trial % 2 == 0 ? term / sum : term * (1 / sum));
      logarithms.push_back(trial % 2 == 0 ? base.unscaled(score - top - base.log(sum))
                                          : on_.stored(values[logarithms.size()]) - total);
    }
    expect_admitted(on_.judged(row_call("softmax", x), on_.written(x.shape(), shares)), trial);
    expect_admitted(on_.judged(row_call("log_softmax", x), on_.written(x.shape(), logarithms)),
                    trial);
    expect_admitted(on_.judged(row_call("logsumexp", x), on_.written({1}, {total})), trial);
  }
  EXPECT_GT(on_.reach, 0.4);
}

TEST_P(RowBound, AttentionHoldsEachTilingAndEachPlaceOfTheScale) {
  Stream& dice = on_.dice;
  for (int trial = 0; trial < kTrials; ++trial) {
    const int64_t keys = length();
    const auto depth = dice.pick<int64_t>({1, 4});
    const Tensor query = on_.drawn({1, 1, 1, depth}, dice.pick({0.01, 2.0, 30.0}));
    const Tensor key = on_.drawn({1, 1, keys, depth});
    const Tensor value = drawn({1, 1, keys, 1});
    const Call call = attention_call(query, key, value, None{}, dice.pick({0.25, 0.3, 1.0}));
    const Flash flash{{dice.chance(0.5)},
                      dice.pick({Flash::kScores, Flash::kQuery, Flash::kBoth}),
                      dice.pick<size_t>({1, 16, 64}),
                      dice.chance(0.5)};
    expect_admitted(on_.judged(call, flash(on_, call)), trial);
  }
  EXPECT_GT(on_.reach, 0.1);
}

TEST_P(RowBound, NormsHoldTwoPassesWelfordAndFolding) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Tensor x = drawn({length()});
    const Numbers row = on_.read(x);
    const Call layer = norm_call(on_, "layer_norm", x);
    const Moments moments = trial % 3 == 0 ? in_two_passes(on_, row, true) : by_welford(on_, row);
    expect_admitted(on_.judged(layer, normalised(on_, layer, moments)), trial);
    const Call rms = norm_call(on_, "rms_norm", x);
    expect_admitted(on_.judged(rms, normalised(on_, rms, in_two_passes(on_, row, false))), trial);
    const Call batch{"batch_norm",
                     {{"x", x.reshaped({x.size(), 1})},
                      {"mean", drawn({1})},
                      {"variance", on_.drawn({1}, 1, 1)},
                      {"weight", on_.drawn({1})},
                      {"bias", on_.drawn({1})},
                      {"eps", 1e-5}}};
    const auto given = [&](const char* name) { return on_.read(batch.tensor(name))[0]; };
    expect_admitted(on_.judged(batch, normalised(on_, batch, given("mean"), given("variance"))),
                    trial);
  }
  EXPECT_GT(on_.reach, 0.2);
}

TEST(RowBounds, AOnePassVarianceNeedsItsKeyWhichStillCatchesADroppedTerm) {
  Machine on({kFloat32, R"("variance": "one_pass")"});
  for (int trial = 0; trial < 100; ++trial) {
    const Tensor x = on.drawn({on.dice.integer(2, 12)}, 1, on.dice.pick({0.0, 5.0, 100.0}));
    const Call call = norm_call(on, "layer_norm", x);
    expect_admitted(on.judged(call, normalised(on, call, in_one_pass(on, on.read(x)))), trial);
  }
  EXPECT_GT(on.reach, 0.15);

  const Call offset = norm_call(on, "layer_norm", on.drawn({8}, 1, 300));
  const Tensor cancelled = normalised(on, offset, in_one_pass(on, on.read(offset.tensor("x"))));
  expect_admitted(on.judged(offset, cancelled));
  EXPECT_TRUE(judge_outputs(offset, {cancelled}).failed());

  const Call call = norm_call(on, "layer_norm", on.drawn({100}));
  Numbers row = on.read(call.tensor("x"));
  row.pop_back();
  EXPECT_TRUE(on.judged(call, normalised(on, call, in_one_pass(on, row))).failed());
}

TEST(RowBounds, AnUnbiasedVarianceIsRejectedInARowOf768) {
  Machine on({kFloat32});
  const Call call = norm_call(on, "layer_norm", on.drawn({768}));
  Moments moments = in_two_passes(on, on.read(call.tensor("x")), true);
  expect_admitted(on.judged(call, normalised(on, call, moments)));
  --moments.count;
  EXPECT_TRUE(on.judged(call, normalised(on, call, moments)).failed());
}

TEST(RowBounds, ALongSoftmaxOfTwoLargeTermsStaysSharp) {
  std::vector<double> scores(5000, -100);
  std::vector<double> shares(5000, std::exp(-100) / 2);
  scores[0] = scores[4999] = 0;
  const auto fails = [&](double share) {
    shares[0] = shares[4999] = share;
    return judge_outputs(row_call("softmax", Tensor::of_reals(kFloat32, {5000}, scores)),
                         {Tensor::of_reals(kFloat32, {5000}, shares)})
        .failed();
  };
  EXPECT_FALSE(fails(0.5 * (1 + 0x1p-20)));
  EXPECT_TRUE(fails(0.5 * (1 + 0x1p-19)));
}

TEST(RowBounds, SoftmaxIsFiniteHoweverLargeTheRow) {
  const Tensor x = Tensor::of_reals(kFloat32, {2}, {0x1p100, 0x1p100 - 0x1p76});
  const auto fails = [&](const std::vector<double>& shares) {
    return judge_outputs(row_call("softmax", x), {Tensor::of_reals(kFloat32, {2}, shares)})
        .failed();
  };
  EXPECT_FALSE(fails({1, 0}));
  EXPECT_FALSE(fails({0.5, 0.5}));  // in base 2, both may round to one value
  EXPECT_TRUE(fails({NAN, NAN}));
}

TEST(RowBounds, AHopelesslyLongRowAdmitsTheRightAnswerUnderBothOracles) {
  constexpr int64_t kLength = 1 << 16;
  const Call call = row_call("softmax", Tensor(kBFloat16, {kLength}));
  const Tensor shares = Tensor::of_reals(kBFloat16, {kLength}, std::vector(kLength, 1.0 / kLength));
  for (const Oracle oracle : {Oracle::kAuto, Oracle::kPrecise}) {
    expect_admitted(judge_outputs(call, {shares},
                                  R"({"accumulate": "storage", "adder": "truncating"})", oracle));
  }
}

TEST(RowBounds, ScaledOperandsMayBeStoredInBaseTwoWhateverTheScale) {
  Machine on({kFloat16});
  for (int trial = 0; trial < 200; ++trial) {
    // Two keys score about the same, so that each error of a score shows.
    Tensor keys = on.drawn({1, 1, 2, 2}, 0.1, 7);
    keys.set_real(1, 0);
    keys.set_real(2, 0);
    const Call call = attention_call(on.drawn({1, 1, 1, 2}, 0.1, 7), keys,
                                     Tensor::of_reals(kFloat16, {1, 1, 2, 1}, {1, 0}), None{}, 1);
    const Flash flash{{true}, trial % 2 == 0 ? Flash::kQuery : Flash::kBoth, 16, false};
    expect_admitted(on.judged(call, flash(on, call)), trial);
  }
  EXPECT_GT(on.reach, 0.4);
}

TEST(RowBounds, AttentionMayRenormaliseWhereTheMaskKeepsNothing) {
  Machine on({kFloat32});
  on.lean = -1;
  Tensor mask(kBool, {1, 512});
  mask.set_integer(0, 1);
  mask.set_integer(1, 1);
  const Call call = attention_call(on.drawn({1, 1, 1, 1}), on.drawn({1, 1, 512, 1}),
                                   on.drawn({1, 1, 512, 1}, 0.1, 1), mask, 1);
  for (const size_t width : {1, 16}) {
    expect_admitted(on.judged(call, Flash{{false}, Flash::kScores, width, true}(on, call)));
  }
  EXPECT_GT(on.reach, 0.3);

  Call dropped = call;
  dropped.tensor("mask").set_integer(1, 0);
  EXPECT_TRUE(on.judged(call, Flash{{false}, Flash::kScores, 16, true}(on, dropped)).failed());
}

}  // namespace
}  // namespace opconform::testing
