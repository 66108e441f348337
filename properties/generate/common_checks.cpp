#include "properties/generate/common_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "properties/generate/sequence.hpp"
#include "properties/judge/judge.hpp"

namespace opconform {
namespace {

Verdict judge_repeatable(const Case& test, const std::vector<Reply>& replies,
                         const Contract& contract) {
  if (contract.nondeterministic) return {Outcome::kInconclusive};
  for (size_t later = 1; later < test.calls.size(); ++later) {
    const size_t first = std::ranges::find(test.calls, test.calls[later]) - test.calls.begin();
    const std::vector<Tensor>& expected = replies[first].outputs;
    const std::vector<std::string>& names = op_named(test.calls[later].op).results;
    Verdict verdict = expect_output_count(replies[later].outputs, expected.size());
    for (size_t i = 0; i < expected.size() && !verdict.failed(); ++i) {
      const std::string name =
          names.size() == expected.size() ? names[i] : fmt::format("#{}", i + 1);
      verdict = expect_equal(name, replies[later].outputs[i], expected[i]);
    }
    if (verdict.failed()) {
      return Verdict::failure("not repeatable",
                              fmt::format("call {} repeats call {} with another result: {}",
                                          later + 1, first + 1, verdict.lines[0]));
    }
  }
  return {};
}

}  // namespace

Layout draw_layout(Stream& stream, const Shape& shape) {
  enum Form { kPermuted, kReversed, kPadded, kStepped, kOffset, kBroadcast, kMixed };
  const auto form = static_cast<Form>(stream.integer(kPermuted, kMixed));
  const auto has = [&](Form part) {
    return form == part || (form == kMixed && stream.chance(0.5));
  };
  const int64_t rank = std::ssize(shape);

  std::vector<int64_t> fastest_first(rank);
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (has(kPermuted)) fastest_first = stream.permutation(rank);
  if (has(kReversed)) std::ranges::reverse(fastest_first);
  const bool broadcasts = has(kBroadcast);
  const int64_t padded_axis = has(kPadded) ? stream.integer(0, std::max<int64_t>(rank - 2, 0)) : -1;

  Layout layout{Shape(rank), has(kOffset) ? stream.integer(1, 17) : 0};
  int64_t stride = has(kStepped) ? stream.integer(2, 3) : 1;
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t axis = fastest_first[i];
    if (broadcasts && stream.chance(0.6)) continue;
    layout.strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1) + (i == padded_axis ? stream.integer(1, 5) : 0);
  }
  return layout;
}

Generator single(CallGenerator generate) {
  return [generate = std::move(generate)](Draw& draw) {
    Case test;
    test.calls.push_back(generate(draw));
    return test;
  };
}

CheckKind followed_by(CheckKind kind, int cases, Generator generate) {
  const int own = kind.cases;
  kind.cases += cases;
  kind.generate = [own, cases, first = kind.generate, second = std::move(generate)](Draw& draw) {
    const int split = (draw.count * own + own + cases - 1) / (own + cases);
    const bool is_first = draw.index < split;
    draw.count = is_first ? split : draw.count - split;
    draw.index -= is_first ? 0 : split;
    return is_first ? first(draw) : second(draw);
  };
  return kind;
}

CheckKind strided_check(int cases, CallGenerator generate) {
  const auto with_layouts = [generate = std::move(generate)](Draw& draw) {
    Call call = generate(draw);
    std::vector<Tensor*> tensors;
    for (Argument& argument : call.args) {
      if (auto* tensor = std::get_if<Tensor>(&argument.value)) tensors.push_back(tensor);
    }
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (i != draw.index % tensors.size() && !draw.chance(0.3)) continue;
      const Tensor plain = *tensors[i];
      tensors[i]->set_layout(draw_layout(draw, plain.shape()));
      // Broadcasting repeats values, which a tensor of sizes or offsets may not survive.
      if (why_invalid(call, draw.setting.contract)) *tensors[i] = plain;
    }
    return call;
  };
  return {"strided", "Inputs that are transposed, sliced, offset or broadcast views.", cases,
          single(with_layouts), [](const Setting& setting) { return setting.contract.strided; }};
}

CheckKind sequence_check(int cases, CallGenerator generate) {
  return {"sequence", "Nothing that one call leaves behind reaches the next.", cases,
          [generate = std::move(generate)](Draw& draw) { return draw_sequence(draw, generate); }};
}

CheckKind repeat_check(int cases, CallGenerator generate) {
  return {"repeat", "The same call gives the same result again.", cases,
          [generate = std::move(generate)](Draw& draw) {
            const Call call = generate(draw);
            return Case{{call, generate(draw), call}, repeatable_law().name};
          },
          [](const Setting& setting) {
            // Stochastic rounding draws anew in each call.
            return !setting.contract.nondeterministic &&
                   setting.contract.rounding != Contract::Rounding::kStochastic;
          }};
}

CheckKind invalid_check(int cases, CallGenerator generate) {
  return {"invalid", "Invalid input is refused: no answer and no crash.", cases,
          single(std::move(generate)),
          [](const Setting& setting) { return setting.contract.validates; }};
}

Law repeatable_law() { return {"repeatable", judge_repeatable}; }

}  // namespace opconform
