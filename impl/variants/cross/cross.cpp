#include "impl/variants/cross/cross.hpp"

#include <algorithm>
#include <utility>

#include "impl/variants/cross/triggers.hpp"

namespace opconform::impl::variants {
namespace {

using Triggers = std::vector<const Trigger*>;
using Needs = Breakage::Needs;

bool has_layout(const Triggers& triggers) {
  return std::ranges::any_of(triggers, &Trigger::is_layout);
}

std::vector<Shape> shapes_of(const Request& call) {
  std::vector<Shape> shapes;
  for (const auto& [name, array] : call.tensors) shapes.push_back(array.shape);
  return shapes;
}

Witness witness_of(Name op, const Breakage& breakage, const Triggers& triggers) {
  Outline outline;
  if (breakage.needs == Needs::kView) outline.layout = Outline::Layout::kSliced;
  for (const Trigger* trigger : triggers) trigger->impose(outline);
  Request call = call_of(op, outline);
  if (breakage.expose != nullptr) breakage.expose(call);
  return {std::vector(outline.calls, call)};
}

// On every op that has the primitive and can meet the triggers.
Variant& add_fault(Set& set, const Breakage& breakage, const Triggers& triggers) {
  Variant& fault = set.fault(breakage.name, breakage.ops, breakage.description).in({kFloat32});
  for (const Trigger* trigger : triggers) {
    const bool is_first = trigger == triggers.front();
    fault.name += (is_first ? "@" : "+") + trigger->name;
    fault.description += (is_first ? ", when " : " and ") + trigger->description;
    const std::vector<std::string> able = ops_matching(trigger->ops);
    std::erase_if(fault.ops, [&](Name op) { return std::ranges::count(able, op) == 0; });
  }
  if (breakage.needs == Needs::kView || has_layout(triggers)) fault.declares(R"("strided": true)");
  fault.around([run = breakage.run, triggers, last = std::vector<Shape>()](
                   Request& call, const Variant::Plain& plain) mutable {
    const std::vector<Shape> shapes = shapes_of(call);
    const bool is_repeat = std::exchange(last, shapes) == shapes;
    const auto holds = [&](const Trigger* trigger) { return trigger->holds(call, is_repeat); };
    return std::ranges::all_of(triggers, holds) ? run(call, plain) : plain(call);
  });
  return fault.witness([=](Name op) { return witness_of(op, breakage, triggers); });
}

}  // namespace

void cross(Set& set, const Breakage& breakage) {
  const std::vector<Trigger>& triggers = all_triggers();
  add_fault(set, breakage, {});
  for (const Trigger& trigger : triggers) {
    if (breakage.needs != Needs::kView || trigger.name != "view") {
      add_fault(set, breakage, {&trigger});
    }
  }
  if (breakage.needs != Needs::kNothing) return;
  size_t turn = 0;
  for (auto first = triggers.begin(); first != triggers.end(); ++first) {
    for (auto second = first + 1; second != triggers.end(); ++second) {
      if (first->is_layout && second->is_layout) continue;  // one implies the other
      std::vector<std::string>& ops = add_fault(set, breakage, {&*first, &*second}).ops;
      if (!ops.empty()) ops = std::vector{ops[turn++ % ops.size()]};
    }
  }
}

}  // namespace opconform::impl::variants
