// What the tests of every op family share.
#pragma once

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "properties/generate/draw.hpp"
#include "properties/search/search.hpp"
#include "reference/enclosure/arithmetic.hpp"
#include "reference/errors.hpp"

namespace opconform::testing {

using Kernel = std::function<std::vector<Tensor>(const Call&)>;

// A backend in this process. InvalidInput from the kernel is a refusal.
class FunctionBackend : public Backend {
 public:
  explicit FunctionBackend(Kernel kernel) : kernel_(std::move(kernel)) {}

  Reply call(const Call& call) override {
    try {
      return {Reply::Status::kAnswered, kernel_(call)};
    } catch (const InvalidInput& error) {
      return {Reply::Status::kRefused, {}, error.what()};
    }
  }
  void reset() override {}

 private:
  Kernel kernel_;
};

// The reference as a backend that validates.
inline std::vector<Tensor> reference_kernel(const Call& call) {
  const Op& op = op_named(call.op);
  op.validate(call, {});
  return op.evaluate(call, {});
}

inline Verdict judge_outputs(const Call& call, std::vector<Tensor> outputs,
                             std::string_view contract = "{}", Oracle oracle = Oracle::kAuto) {
  return judge({{call}}, {{Reply::Status::kAnswered, std::move(outputs)}},
               Declaration::parse(contract), oracle);
}

inline Check check_named(const std::string& op, DType dtype, const std::string& kind,
                         std::string_view contract = "{}", Effort effort = Effort::kQuick) {
  const Contract resolved = Declaration::parse(contract).contract_for(op);
  for (const Check& check : checks_for({&op_named(op), dtype, resolved, all_dtypes(), effort})) {
    if (check.kind.name == kind) return check;
  }
  throw std::logic_error("no check " + kind + " for " + op);
}

// A type, and the members of a contract.
struct Habit {
  DType real;
  std::string members = {};

  std::string json() const { return "{" + members + "}"; }
  friend void PrintTo(const Habit& habit, std::ostream* out) {
    *out << name_of(habit.real) << " " << habit.members;
  }
};

// Hardware that keeps a contract, with each function at the edge of its budget.
struct Machine {
  // A value whose operators round as its machine does. A constant has no machine.
  struct Number {
    Number(Wide value = 0, Machine* on = nullptr) : value(value), on(on) {}

    friend Number operator-(Number a) { return {-a.value, a.on}; }
    friend Number operator+(Number a, Number b) { return step(a, b, std::plus()); }
    friend Number operator-(Number a, Number b) { return a + -b; }
    friend Number operator*(Number a, Number b) { return step(a, b, std::multiplies()); }
    friend Number operator/(Number a, Number b) {
      Machine& on = *(a.on != nullptr ? a.on : b.on);
      return on.within_budget(Function::kDiv, on(a.value).value / on(b.value).value,
                              a.value == 0 || std::isinf(b.value));
    }
    // `exact` is the function itself.
    Number through(Function function, Wide (*exact)(Wide)) const {
      const Wide result = exact(value);
      return on->within_budget(function, result,
                               value == 0 || std::isinf(value) || (value == 1 && result == 0));
    }

    Wide value;
    Machine* on;
  };

  explicit Machine(Habit given)
      : habit(std::move(given)), contract(Declaration::parse(habit.json()).contract_for("")) {}

  static Number step(Number a, Number b, auto operation) {
    Machine& on = *(a.on != nullptr ? a.on : b.on);
    return on(operation(on(a.value).value, on(b.value).value));
  }

  Number rounded(DType type, Wide value) {
    const Format& format = format_of(type);
    const bool truncates = contract.rounding == Contract::Rounding::kTowardZero;
    const double result =
        round_to(type, value, truncates ? Direction::kTowardZero : Direction::kNearest);
    if (std::isinf(result) && contract.may_saturate()) {
      return {std::copysign(format.largest, result), this};
    }
    const bool is_flushed = contract.flushes(type) && std::abs(result) < format.smallest_normal;
    return {is_flushed ? result * 0 : result, this};
  }
  DType type_of(Contract::Width width) const {
    const bool widens = width == Contract::Width::kFloat32 && size_of(habit.real) < 4;
    return widens ? DType::kFloat32 : held_type(habit.real, contract);
  }
  Number operator()(Wide value) { return rounded(type_of(contract.arithmetic), value); }
  Number stored(Number x) { return rounded(held_type(habit.real, contract), x.value); }
  Number added(Number a, Number b) {
    return rounded(type_of(contract.accumulate), a.value + b.value);
  }

  // In a random tree.
  Number sum(std::vector<Number> terms) {
    return merged(std::move(terms), [&](Number a, Number b) { return added(a, b); });
  }
  template <class T>
  T merged(std::vector<T> parts, auto merge) {
    while (parts.size() > 1) {
      std::swap(parts.back(), parts[dice.integer(0, std::ssize(parts) - 1)]);
      const T last = parts.back();
      parts.pop_back();
      T& other = parts[dice.integer(0, std::ssize(parts) - 1)];
      other = merge(other, last);
    }
    return parts.at(0);
  }

  Number within_budget(Function function, Wide exact, bool is_fixed) {
    const DType type = type_of(contract.arithmetic);
    const Format& format = format_of(type);
    const auto [ulps, absolute] = contract.budget_of(function);
    if (is_fixed || ulps < 1 || !(std::abs(exact) < format.largest)) return (*this)(exact);
    const int exponent = std::ilogb(std::max<Wide>(std::abs(exact), format.smallest_normal));
    const Wide error =
        std::max<Wide>(std::ldexp(Wide{ulps}, exponent + 1 - format.precision), absolute);
    const bool is_high = lean == 0 ? dice.chance(0.5) : lean > 0;
    const Wide edge = is_high ? exact + error : exact - error;
    if (edge * exact < 0) return (*this)(0);  // no error changes a sign
    return (*this)(round_to(type, edge, is_high ? Direction::kDown : Direction::kUp));
  }

  std::vector<Number> read(const Tensor& x) {
    std::vector<Number> numbers;
    for (const double value : x.reals()) numbers.push_back(stored(value));
    return numbers;
  }
  Tensor written(const Shape& shape, const std::vector<Number>& numbers) {
    Tensor result(habit.real, shape);
    for (int64_t flat = 0; const Number number : numbers) {
      result.set_real(flat++, static_cast<double>(stored(number).value));
    }
    return result;
  }
  // Spread evenly, up to `spread` from `centre`.
  Tensor drawn(const Shape& shape, double spread = 1, double centre = 0) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) value = centre + spread * (2 * dice.unit() - 1);
    return Tensor::of_reals(habit.real, shape, values);
  }
  Verdict judged(const Call& call, const Tensor& output) {
    Verdict verdict = judge_outputs(call, {output}, habit.json());
    if (verdict.outcome == Outcome::kPass) reach = std::max(reach, verdict.worst_share);
    return verdict;
  }

  Habit habit;
  Contract contract;
  Stream dice{1};
  int lean = 0;      // the side on which functions err, or 0 for either
  double reach = 0;  // the largest share of a bound that a passing result has used
};

}  // namespace opconform::testing
