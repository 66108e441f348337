#include "properties/spline/laws.hpp"

#include <algorithm>

#include "properties/spline/judge.hpp"
#include "reference/errors.hpp"
#include "reference/spline/calls.hpp"

namespace opconform::spline {
namespace {

// A result's values, and how far each may be from the truth.
struct Measured {
  std::vector<double> values;
  std::vector<Wide> room;
};

Measured measure(const Case& test, const std::vector<Reply>& replies, size_t call, size_t result,
                 const Contract& contract) {
  const std::vector<Tensor>& outputs = replies[call].outputs;
  const auto results = judge_call(test.calls[call], outputs, contract, Tier::kHardware).results;
  const auto intervals = results.empty() ? std::vector<Interval>() : results[result].intervals();
  const Comparison comparison(outputs[result].dtype(), contract, Tier::kHardware);
  Measured measured{outputs[result].reals()};
  for (size_t i = 0; i < measured.values.size(); ++i) {
    measured.room.push_back(intervals.empty() ? HUGE_VALL
                                              : comparison.room(measured.values[i], intervals[i]));
  }
  return measured;
}

// A weighted sum of results that must come to a constant.
class Balance {
 public:
  explicit Balance(double constant = 0) : excess_(-constant) {}

  void add(double weight, const Measured& result, size_t i) {
    excess_ += Precise(weight) * result.values[i];
    room_ += std::abs(weight) * result.room[i];
  }

  Verdict verdict(std::string_view what) const {
    const Wide excess = excess_.wide();
    if (!(std::abs(excess) > room_)) return {};
    return Verdict::failure("law",
                            fmt::format("{} is off by {:.3g}; rounding allows {:.3g}", what,
                                        static_cast<double>(excess), static_cast<double>(room_)));
  }

 private:
  Precise excess_;
  Wide room_ = 0;
};

void require_form(bool holds, const Case& test) {
  if (!holds)
    throw UserError(fmt::format("the calls do not have the form of the law {}", test.law));
}

// Whether the calls are of one op, and agree in all but these arguments.
bool alike_but(const Call& a, const Call& b, std::initializer_list<std::string_view> names) {
  return a.op == b.op && std::ranges::equal(a.args, b.args, [&](const auto& x, const auto& y) {
           return std::ranges::count(names, x.name) > 0 || x == y;
         });
}

// The sum of each call's first result, times its sign, is zero.
Verdict judge_elementwise(const Case& test, const std::vector<Reply>& replies,
                          const Contract& contract, const std::vector<double>& signs,
                          std::string_view what) {
  std::vector<Measured> results;
  for (size_t call = 0; call < signs.size(); ++call)
    results.push_back(measure(test, replies, call, 0, contract));
  for (size_t i = 0; i < results[0].values.size(); ++i) {
    Balance balance;
    for (size_t call = 0; call < signs.size(); ++call) balance.add(signs[call], results[call], i);
    if (Verdict verdict = balance.verdict(what); verdict.failed()) return verdict;
  }
  return {};
}

Verdict judge_unity(const Case& test, const std::vector<Reply>& replies, const Contract& contract) {
  require_form(test.calls.size() == 1 && test.calls[0].op == "spline_basis", test);
  const Measured basis = measure(test, replies, 0, 0, contract);
  const size_t slots = replies[0].outputs[0].extent(1);
  for (size_t first = 0; first < basis.values.size(); first += slots) {
    Balance balance(1);
    for (size_t s = 0; s < slots; ++s) balance.add(1, basis, first + s);
    if (Verdict verdict = balance.verdict("a row's sum of 1"); verdict.failed()) return verdict;
  }
  return {};
}

Verdict judge_linearity(const Case& test, const std::vector<Reply>& replies,
                        const Contract& contract) {
  const std::vector<Call>& calls = test.calls;
  require_form(calls.size() == 3 && alike_but(calls[0], calls[1], {"x"}) &&
                   alike_but(calls[0], calls[2], {"x"}),
               test);
  require_form(
      calls[0].op == "spline_weighting" || (calls[0].op == "spline_conv" && !calls[0].has("bias")),
      test);
  const Tensor& a = calls[0].tensor("x");
  const Tensor& b = calls[1].tensor("x");
  const Tensor& sum = calls[2].tensor("x");
  require_form(a.shape() == b.shape() && a.shape() == sum.shape(), test);
  for (int64_t i = 0; i < a.size(); ++i)
    require_form(Precise(a.real(i)) + b.real(i) == sum.real(i), test);
  return judge_elementwise(test, replies, contract, {1, 1, -1}, "f(a) + f(b) = f(a + b)");
}

std::vector<std::vector<double>> sorted_edges(const Call& call) {
  const Tensor& pseudo = call.tensor("pseudo");
  const Tensor& ends = call.tensor("edge_index");
  std::vector<std::vector<double>> edges;
  for (int64_t e = 0; e < pseudo.extent(0); ++e) {
    auto& edge = edges.emplace_back(pseudo.take(0, {e}).reals());
    edge.insert(edge.end(), {ends.real(e), ends.real(pseudo.extent(0) + e)});
  }
  std::ranges::sort(edges);
  return edges;
}

Verdict judge_edge_order(const Case& test, const std::vector<Reply>& replies,
                         const Contract& contract) {
  const std::vector<Call>& calls = test.calls;
  require_form(calls.size() == 2 && calls[0].op.starts_with("spline_conv") &&
                   alike_but(calls[0], calls[1], {"edge_index", "pseudo"}) &&
                   sorted_edges(calls[0]) == sorted_edges(calls[1]),
               test);
  return judge_elementwise(test, replies, contract, {1, -1}, "the result for reordered edges");
}

// <g, f(v)> = <gradient by v, v>, for each input v that f is linear in.
Verdict judge_adjoint(const Case& test, const std::vector<Reply>& replies,
                      const Contract& contract) {
  require_form(test.calls.size() == 2, test);
  const Call& backward = test.calls[0];
  const Call& forward = test.calls[1];
  require_form(forward.op != backward.op && forward.op == forward_of(backward.op) &&
                   forward.op != "spline_basis",
               test);
  require_form(forward.op != "spline_conv" || !forward.has("bias"), test);
  for (const auto& [name, value] : backward.args) {
    require_form(name == "grad_out" || name == "num_weights" || value == forward.at(name), test);
  }
  const std::string input = result_names(backward.op)[0].substr(std::string_view("grad_").size());
  const Measured gradient = measure(test, replies, 0, 0, contract);
  const Measured out = measure(test, replies, 1, 0, contract);
  const Tensor& v = forward.tensor(input);
  const Tensor& g = backward.tensor("grad_out");
  require_form(
      v.shape() == replies[0].outputs[0].shape() && g.shape() == replies[1].outputs[0].shape(),
      test);
  Balance balance;
  for (int64_t i = 0; i < v.size(); ++i) balance.add(v.real(i), gradient, i);
  for (int64_t i = 0; i < g.size(); ++i) balance.add(-g.real(i), out, i);
  return balance.verdict(fmt::format("<grad_{0}, {0}> = <grad_out, out>", input));
}

}  // namespace

std::string forward_of(const std::string& op) { return op.substr(0, op.find("_backward")); }

std::vector<Law> laws() {
  return {{"partition_of_unity", judge_unity},
          {"linearity", judge_linearity},
          {"edge_order", judge_edge_order},
          {"adjoint", judge_adjoint}};
}

}  // namespace opconform::spline
