// What the blind faults share: the facts that a kernel picks its path by, and state between calls.
#pragma once

#include <memory>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/reductions.hpp"

namespace opconform::impl::variants::blind {

// The results that lie side by side behind the last reduced axis.
inline int64_t kept_columns(const Request& call) {
  const std::vector<bool> reduced = reduced_axes(call);
  int64_t columns = 1;
  for (int64_t axis = std::ssize(reduced) - 1; axis >= 0 && !reduced[axis]; --axis) {
    columns *= call["x"].shape[axis];
  }
  return columns;
}

// The extents of the reduced axes once neighbours are merged, outermost first.
inline Shape reduced_runs(const Request& call) {
  const std::vector<bool> reduced = reduced_axes(call);
  Shape runs;
  bool continues = false;
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    const int64_t extent = call["x"].shape[axis];
    if (extent == 1) continue;
    if (reduced[axis] && !continues) runs.push_back(1);
    if (reduced[axis]) runs.back() *= extent;
    continues = reduced[axis];
  }
  return runs;
}

// Each result becomes `fold` of its row, its position and its right value.
inline void refold(const Request& call, Results& out,
                   const std::function<double(const Row&, int64_t, double)>& fold) {
  if (call["x"].size() == 0) return;
  const std::vector<Row> rows = rows_of(call);
  int64_t next = 0;
  out[0].map([&](double right) {
    const int64_t position = next++;
    return fold(rows[position], position, right);
  });
}

// Wraps an op, and gives it a State that lasts as long as the model.
template <class State>
std::function<void(Model&)> remembering(const char* op,
                                        Results (*run)(State&, Request&, const Variant::Plain&)) {
  return [op, run](Model& model) {
    const Step plain = model.steps.at(op);
    const auto state = std::make_shared<State>();
    model.steps[op] = [plain, state, run](Request& call, const Model& self) {
      return run(*state, call, [&](Request& changed) { return plain(changed, self); });
    };
  };
}

}  // namespace opconform::impl::variants::blind
