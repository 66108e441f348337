#include "properties/explain/departures.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "properties/judge/judge.hpp"
#include "properties/table/op.hpp"
#include "reference/signature.hpp"

namespace opconform {
namespace {

using Rules = std::vector<Declaration::Rule>;

bool is_subnormal(const Tensor& tensor, int64_t flat) {
  const double magnitude = std::abs(tensor.real(flat));
  return magnitude > 0 && magnitude < format_of(tensor.dtype()).smallest_normal;
}

bool has_subnormal(const Tensor& tensor) {
  for (int64_t flat = 0; is_real(tensor.dtype()) && flat < tensor.size(); ++flat) {
    if (is_subnormal(tensor, flat)) return true;
  }
  return false;
}

Call with_inputs_flushed(Call call) {
  for (Argument& argument : call.args) {
    auto* tensor = std::get_if<Tensor>(&argument.value);
    if (tensor == nullptr || !is_real(tensor->dtype())) continue;
    for (int64_t flat = 0; flat < tensor->size(); ++flat) {
      if (is_subnormal(*tensor, flat)) tensor->set_real(flat, 0);
    }
  }
  return call;
}

bool is_flushed(double given, const Tensor& right, int64_t flat) {
  return given == 0 && is_subnormal(right, flat);
}

bool is_lost_infinity(double given, const Tensor& right, int64_t flat) {
  return std::isnan(given) && std::isinf(right.real(flat));
}

// The reply with the right value wherever it has made this slip.
Reply with_results_restored(Reply reply, const Call& call, const Contract& contract,
                            bool (*is_slip)(double, const Tensor&, int64_t)) {
  const std::vector<Tensor> right = op_named(call.op).evaluate(call, contract);
  for (size_t i = 0; i < std::min(right.size(), reply.outputs.size()); ++i) {
    Tensor& output = reply.outputs[i];
    if (!is_real(right[i].dtype()) || output.size() != right[i].size()) continue;
    for (int64_t flat = 0; flat < output.size(); ++flat) {
      if (is_slip(output.real(flat), right[i], flat)) {
        output.set_real(flat, right[i].real(flat));
      }
    }
  }
  return reply;
}

class DepartureSearch {
 public:
  DepartureSearch(const Case& test, const std::vector<Reply>& replies,
                  const Declaration& declaration)
      : test_(test),
        replies_(replies),
        declaration_(declaration),
        held_(declaration.contract_of(test.calls.front())) {
    const auto& signature = op_named(test.calls.front().op).signature;
    is_function_ = signature && signature->function;
  }

  std::vector<Departure> run() {
    for (const ContractKey& key : contract_keys()) {
      if (key.name == "subnormals") {
        add_flushes(key);
      } else if (key.weakens && bears_on_types(key.name)) {
        for (const std::string& value : hopeful_values(key)) {
          add({{"*", std::string(key.name), value}}, breadth_of(key.name, value));
        }
      }
    }
    const Rules plain_strides{{"*", "any_strides", "false"}};
    if (held_.any_strides && fitted_to(test_, declaration_.overridden_by(plain_strides)) != test_) {
      found_.push_back({plain_strides, Breadth::kFewerCases, true});
    }
    if (held_.tree_summation) add({{"*", "summation", "any"}}, Breadth::kOneHabit);
    if (held_.correct_functions) add({{"*", "functions", "opencl"}}, Breadth::kOneHabit);
    if (held_.batch_invariant) add({{"*", "batch_invariant", "false"}}, Breadth::kOneHabit);
    for (const char* width : {"storage", "float16"}) {
      const auto is_weaker = [&](const char* key) { return !admits(key, held_.get(key), width); };
      if (is_weaker("arithmetic") && is_weaker("accumulate")) {
        add({{"*", "arithmetic", width}, {"*", "accumulate", width}}, Breadth::kPair);
      }
    }
    std::ranges::stable_sort(found_, {}, &Departure::breadth);
    if (!found_.empty() && loses_infinities_alone()) rank_for_lost_infinities();
    return found_;
  }

 private:
  static Breadth breadth_of(std::string_view key, std::string_view value) {
    if (key == "operands") {
      const bool keeps_eleven_bits = admits(key, "tf32", value) || admits(key, "bfloat16x3", value);
      return keeps_eleven_bits ? Breadth::kOperands : Breadth::kCoarse;
    }
    if (value == "float16" || value == "winograd") return Breadth::kCoarse;
    return key == "rounding" || value == "storage" ? Breadth::kLastPlaces : Breadth::kOneHabit;
  }

  // Eleven-bit operands would also admit float16 arithmetic, under a misleading name.
  bool bears_on_types(std::string_view key) const {
    return key != "operands" ||
           std::ranges::count(data_types(test_.calls.front()), DType::kFloat32) > 0;
  }

  Outcome outcome_under(const Rules& rules) const {
    return judge(test_, replies_, declaration_.overridden_by(rules), Oracle::kAuto).outcome;
  }

  // The last value admits all that any other does, so one judgement rules most keys out.
  std::vector<std::string> hopeful_values(const ContractKey& key) const {
    std::vector<std::string> values;
    const std::string_view held = held_.get(key.name);
    for (const std::string_view value : key.values) {
      if (value != held && admits(key.name, value, held)) values.emplace_back(value);
    }
    const bool is_hopeless =
        values.size() > 1 &&
        is_failure(outcome_under({{"*", std::string(key.name), values.back()}}));
    return is_hopeless ? std::vector<std::string>{} : values;
  }

  void add(Rules rules, Breadth breadth) {
    const Outcome outcome = outcome_under(rules);
    if (is_failure(outcome)) return;
    // An inaccurate function is no sign of another rounding, or of float16 arithmetic.
    const bool is_accidental =
        is_function_ && (rules[0].key == "rounding" || rules[0].value == "float16");
    found_.push_back({std::move(rules), breadth, outcome == Outcome::kPass && !is_accidental});
  }

  // Under a flush, the bound of a sum of subnormals is as wide as the sum. So that it is admitted
  // says little, and the replies must look flushed as well.
  void add_flushes(const ContractKey& key) {
    const size_t first = found_.size();
    for (const std::string& value : hopeful_values(key)) {
      add({{"*", std::string(key.name), value}}, Breadth::kOtherFlush);
    }
    if (found_.size() == first) return;
    const bool is_shown = shows_flush();
    const bool gives_subnormals = std::ranges::any_of(replies_, [](const Reply& reply) {
      return std::ranges::any_of(reply.outputs, has_subnormal);
    });
    for (Departure& flush : std::span(found_).subspan(first)) {
      if (is_shown) flush.breadth = Breadth::kShownFlush;
      flush.explains = flush.explains || is_shown || !gives_subnormals;
    }
  }

  // Whether some call is wrong, and each that is would be right but for zeros in place of its
  // subnormal inputs, its subnormal results, or both.
  bool shows_flush() const {
    const auto fails = [&](const Call& call, const Reply& reply) {
      return judge({{call}}, {reply}, declaration_, Oracle::kAuto).failed();
    };
    const auto fails_restored = [&](const Call& call, const Reply& reply) {
      return fails(call,
                   with_results_restored(reply, call, declaration_.contract_of(call), is_flushed));
    };
    bool is_any_wrong = false;
    for (size_t i = 0; i < replies_.size(); ++i) {
      const Call& call = test_.calls[i];
      if (!fails(call, replies_[i])) continue;
      is_any_wrong = true;
      if (!op_named(call.op).evaluate || (fails_restored(with_inputs_flushed(call), replies_[i]) &&
                                          fails_restored(call, replies_[i]))) {
        return false;
      }
    }
    return is_any_wrong;
  }

  // Whether the case would be right but for NaN in place of infinities.
  bool loses_infinities_alone() const {
    std::vector<Reply> restored;
    for (size_t i = 0; i < replies_.size(); ++i) {
      const Call& call = test_.calls[i];
      const Contract contract = declaration_.contract_of(call);
      if (!op_named(call.op).evaluate || why_invalid(call, contract)) return false;
      restored.push_back(with_results_restored(replies_[i], call, contract, is_lost_infinity));
    }
    return !judge(test_, restored, declaration_, Oracle::kAuto).failed();
  }

  // Saturation admits such a NaN only by the width of its bound. A split makes one as it subtracts
  // the first part of an infinity, so it explains as much as an overflow to NaN does.
  void rank_for_lost_infinities() {
    for (Departure& departure : found_) {
      const std::string& value = departure.rules[0].value;
      if (value == "saturate") departure.explains = false;
      if (value == "bfloat16x6") departure.breadth = Breadth::kOneHabit;
    }
    std::ranges::stable_sort(found_, {}, &Departure::breadth);
  }

  const Case& test_;
  const std::vector<Reply>& replies_;
  const Declaration& declaration_;
  Contract held_;
  bool is_function_;
  std::vector<Departure> found_;
};

}  // namespace

std::string Departure::text() const {
  std::string text;
  for (const Declaration::Rule& rule : rules) text += (text.empty() ? "" : " and ") + rule.text();
  return text;
}

std::vector<Departure> departures_admitting(const Case& test, const std::vector<Reply>& replies,
                                            const Declaration& declaration) {
  // A large call's reply holds digests, and the ordinary checks find any fault of arithmetic.
  if (!test.calls.at(0).recipe.empty()) return {};
  return DepartureSearch(test, replies, declaration).run();
}

}  // namespace opconform
