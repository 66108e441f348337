#include "properties/shrink/moves.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <utility>

#include "properties/judge/judge.hpp"
#include "properties/table/axes.hpp"
#include "properties/table/compound.hpp"
#include "properties/table/op.hpp"

namespace opconform {
namespace {

enum Stage : int64_t { kCalls, kAxes, kOwn, kWholeTensors, kTensorParts };

constexpr int64_t kCallsEditedAlone = 4;
constexpr int64_t kMostPieces = 8;
constexpr int64_t kElementsEditedAlone = 16;

// The prelude's calls are numbered after the case's own.
template <class AnyCase>
auto& call_at(AnyCase& test, int64_t number) {
  const int64_t own = std::ssize(test.calls);
  return number < own ? test.calls[number] : test.prelude[number - own];
}

int64_t call_count(const Case& test) { return std::ssize(test.calls) + std::ssize(test.prelude); }

// Calls visit(first, count) for runs of each power-of-two length, longest first. Taking one out
// keeps the extent's remainder by every smaller tile.
template <class Visitor>
void for_each_run(int64_t extent, int64_t longest, Visitor visit) {
  if (longest < 1) return;
  for (auto count = static_cast<int64_t>(std::bit_floor<uint64_t>(longest)); count > 0;
       count /= 2) {
    visit(extent - count, count);
    const int64_t pieces = extent / count <= kMostPieces ? (extent - 1) / count : 1;
    for (int64_t piece = 0; piece < pieces; ++piece) visit(piece * count, count);
  }
}

void add_call_moves(const Case& test, std::vector<Move>& moves) {
  const auto add = [&](std::vector<Call> Case::*list, int64_t keep) {
    const int64_t size = std::ssize(test.*list);
    for_each_run(size, size - keep, [&](int64_t first, int64_t count) {
      moves.push_back({{kCalls, keep, -count}, [=](Case simpler) {
                         auto& calls = simpler.*list;
                         calls.erase(calls.begin() + first, calls.begin() + first + count);
                         if (list == &Case::calls) simpler.law.clear();
                         return simpler;
                       }});
    });
  };
  add(&Case::prelude, 0);
  add(&Case::calls, 1);
}

// The axis, and those that must stay as long as it for two arguments to remain one tensor.
std::vector<Axis> tied_to(const Call& call, const Axis& axis) {
  const std::vector<Parameter>& parameters = op_named(call.op).parameters;
  std::vector<Axis> tied{axis};
  for (size_t position = 0; position < call.args.size(); ++position) {
    const std::optional<size_t> twin = call.twin_of(position);
    if (!twin) continue;
    const std::string& one = parameters[position].axes;
    const std::string& other = parameters[*twin].axes;
    for (size_t next = 0; next < tied.size(); ++next) {
      for (size_t i = 0; i < std::min(one.size(), other.size()); ++i) {
        if (tied[next].name != std::string{one[i]} && tied[next].name != std::string{other[i]})
          continue;
        for (const char letter : {one[i], other[i]}) {
          const Axis partner{{letter}, axis.extent};
          if (std::ranges::count(tied, partner) == 0) tied.push_back(partner);
        }
      }
    }
  }
  return tied;
}

// With `together`, every call that has the same axis is cut alike, since a stale buffer or cache
// is often keyed by shape.
void add_axis_moves(const Case& test, int64_t number, bool together, std::vector<Move>& moves) {
  int64_t position = 0;
  std::vector<Axis> axes = axes_of(call_at(test, number));
  if (!together) std::ranges::copy(equal_axes_of(call_at(test, number)), std::back_inserter(axes));
  for (const Axis& axis : axes) {
    const auto add = [&](int64_t first, int64_t count) {
      const auto apply = [=](Case simpler) {
        for (int64_t other = 0; other < call_count(simpler); ++other) {
          Call& call = call_at(simpler, other);
          if (other == number || (together && std::ranges::count(axes_of(call), axis) > 0)) {
            for (const Axis& tied : tied_to(call, axis))
              call = cut(std::move(call), tied, first, count);
          }
        }
        return simpler;
      };
      moves.push_back({{kAxes, together ? -1 : number, position, -count}, apply});
    };
    if (axis.extent > 2) add(1, axis.extent - 1);
    for_each_run(axis.extent, axis.extent - 1, add);
    ++position;
  }
}

// Each edit must lower this, so that shrinking ends.
int complexity(double value) {
  if (value == 0 && !std::signbit(value)) return 0;
  if (value == 1) return 1;
  if (!(std::abs(value) <= 8)) return 4;
  if (value == std::trunc(value)) return 2;
  return value * 8 == std::trunc(value * 8) ? 3 : 4;
}

using Edit = double (*)(double);
constexpr Edit kToZero = [](double) { return 0.0; };
constexpr Edit kToOne = [](double) { return 1.0; };
constexpr Edit kToWhole = [](double value) { return std::round(value); };
constexpr Edit kToEighths = [](double value) { return std::round(value * 8) / 8; };

bool edit_values(Tensor& tensor, int64_t first, int64_t count, Edit edit) {
  bool changed = false;
  for (int64_t flat = first; flat < first + count; ++flat) {
    const double value = tensor.real(flat);
    if (complexity(edit(value)) >= complexity(value)) continue;
    tensor.set_real(flat, edit(value));
    changed = true;
  }
  return changed;
}

bool is_constant(const Tensor& tensor) {
  const auto bytes = tensor.bytes();
  return std::equal(bytes.begin() + size_of(tensor.dtype()), bytes.end(), bytes.begin());
}

bool fill_with_ones(Tensor& tensor) {
  if (is_constant(tensor)) return edit_values(tensor, 0, tensor.size(), kToOne);
  for (int64_t flat = 0; flat < tensor.size(); ++flat) tensor.set_real(flat, 1);
  return true;
}

void add_tensor_moves(const Case& test, int64_t number, int64_t argument,
                      std::vector<Move>& moves) {
  const Call& call = call_at(test, number);
  const auto* tensor = std::get_if<Tensor>(&call.args[argument].value);
  if (tensor == nullptr || tensor->size() == 0 || call.twin_of(argument)) return;
  const auto add = [&](Stage stage, int64_t order, const std::function<bool(Tensor&)>& edit) {
    const auto apply = [=](Case simpler) -> std::optional<Case> {
      Call& changed = call_at(simpler, number);
      std::vector<size_t> twins;
      for (size_t later = argument + 1; later < changed.args.size(); ++later) {
        if (changed.twin_of(later) == static_cast<size_t>(argument)) twins.push_back(later);
      }
      Tensor& edited = std::get<Tensor>(changed.args[argument].value);
      if (!edit(edited)) return std::nullopt;
      // Elements that a broadcast joins must stay equal.
      edited.set_layout(edited.layout());
      for (const size_t twin : twins) changed.args[twin].value = edited;
      return simpler;
    };
    moves.push_back({{stage, number, argument, order}, apply});
  };
  const auto add_edit = [&](Stage stage, int64_t first, int64_t count, Edit edit) {
    add(stage, stage == kTensorParts ? -count : 2,
        [=](Tensor& edited) { return edit_values(edited, first, count, edit); });
  };
  if (tensor->layout()) {
    add(kWholeTensors, 0, [](Tensor& edited) {
      edited.set_layout(std::nullopt);
      return true;
    });
  }
  const Parameter& parameter = op_named(call.op).parameters[argument];
  if (is_opaque(op_named(call.op), parameter)) return;
  std::vector<Edit> edits{kToZero};
  if (parameter.kind != Parameter::Kind::kIndex) {
    add(kWholeTensors, 1, fill_with_ones);
    edits.insert(edits.end(), {kToOne, kToWhole, kToEighths});
  }
  const int64_t size = tensor->size();
  for (const Edit edit : edits) add_edit(kWholeTensors, 0, size, edit);
  if (is_constant(*tensor)) return;
  const int64_t shortest = size <= kElementsEditedAlone ? 1 : size / kMostPieces;
  for (int64_t count = (size + 1) / 2; count >= shortest; count /= 2) {
    for (int64_t first = 0; first < size; first += count) {
      for (const Edit edit : edits)
        add_edit(kTensorParts, first, std::min(count, size - first), edit);
    }
  }
}

void add_own_moves(const Case& test, int64_t number, const Declaration& declaration,
                   std::vector<Move>& moves) {
  const Op& op = op_named(call_at(test, number).op);
  const bool has_edits = op.compound && op.compound->edits;
  if ((!op.simplify && !has_edits) ||
      why_invalid(call_at(test, number), declaration.contract_of(call_at(test, number))))
    return;
  int64_t position = 0;
  if (has_edits) {
    // They come before the axes, since each node that goes makes all later attempts cheaper.
    for (Compound::Edit& edit : op.compound->edits(call_at(test, number))) {
      moves.push_back({{kCalls, 4, number, position++},
                       [=, edit = std::move(edit)](Case simpler) -> std::optional<Case> {
                         std::optional<Call> call = edit();
                         if (!call) return std::nullopt;
                         call_at(simpler, number) = std::move(*call);
                         return simpler;
                       }});
    }
    return;
  }
  for (Call& call : op.simplify(call_at(test, number))) {
    const auto shared = std::make_shared<const Call>(std::move(call));
    moves.push_back({{kOwn, number, position++}, [=](Case simpler) {
                       call_at(simpler, number) = *shared;
                       return simpler;
                     }});
  }
}

void add_law_moves(const Case& test, std::vector<Move>& moves) {
  const Law& law = law_named(test.law);
  if (!law.simplify) return;
  int64_t position = 0;
  for (Case& simpler : law.simplify(test)) {
    const auto shared = std::make_shared<const Case>(std::move(simpler));
    moves.push_back({{kOwn, position++}, [=](const Case&) { return *shared; }});
  }
}

}  // namespace

std::vector<Move> moves_for(const Case& test, const Declaration& declaration) {
  std::vector<Move> moves;
  add_call_moves(test, moves);
  if (!test.law.empty()) {
    moves.push_back({{kCalls, 2}, [](const Case& whole) {
                       return Case{whole.calls, "", whole.prelude};
                     }});
    add_law_moves(test, moves);
  } else {
    if (call_count(test) > 1) add_axis_moves(test, 0, true, moves);
    for (int64_t number = 0; number < std::min(call_count(test), kCallsEditedAlone); ++number) {
      const Call& call = call_at(test, number);
      if (!call.twins.empty()) {
        moves.push_back({{kCalls, 3, number}, [=](Case simpler) {
                           call_at(simpler, number).twins.clear();
                           return simpler;
                         }});
      }
      add_axis_moves(test, number, false, moves);
      for (int64_t i = 0; i < std::ssize(call.args); ++i) add_tensor_moves(test, number, i, moves);
      add_own_moves(test, number, declaration, moves);
    }
  }
  std::ranges::stable_sort(moves, {}, &Move::rank);
  return moves;
}

}  // namespace opconform
