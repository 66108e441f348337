#include "properties/generate/builder/shared_shapes.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <tuple>

#include "properties/generate/builder/calls/build.hpp"

namespace opconform::builder {
namespace {

template <class Made>
class Memo {
 public:
  const Made& operator()(const Setting& setting, Views views, const std::function<Made()>& make) {
    const Key key{setting.op->name, setting.dtype,          views,
                  setting.effort,   setting.backend_dtypes, setting.contract};
    const std::lock_guard lock(mutex_);
    for (const auto& [known, made] : entries_) {
      if (known == key) return made;
    }
    return entries_.emplace_back(key, make()).second;
  }

 private:
  using Key = std::tuple<std::string, DType, Views, Effort, std::vector<DType>, Contract>;
  std::mutex mutex_;
  std::list<std::pair<Key, Made>> entries_;
};

class SharedPlanner {
 public:
  SharedPlanner(const Setting& setting, const Habits& habits, Views views)
      : setting_(setting), views_(views), random_(static_cast<uint64_t>(setting.dtype)) {
    plan_.table = table_for(*setting.op->signature, setting, views);
    if (habits.restrict) habits.restrict(plan_.table);
    for (const Choice& choice : plan_.table) {
      is_of_values_.push_back(is_of_values(*setting.op->signature, choice.name));
    }
  }

  SharedPlan make() {
    const Table& table = plan_.table;
    const int size = setting_.effort == Effort::kQuick ? 1 : 2;
    std::vector<Combination> of_shapes;
    std::vector<Combination> with_values;
    for (Combination& cells : wanted(table, size, setting_, views_)) {
      const auto has_values = [&](Cell cell) { return is_of_values_[cell.choice]; };
      (std::ranges::any_of(cells, has_values) ? with_values : of_shapes).push_back(cells);
    }
    for (const Row& row : cover(table, of_shapes, random_.bits())) add_shape(row);
    for (const Combination& cells : with_values) {
      const auto holds_them = [&](const SharedPlan::Use& use) { return holds(use.row, cells); };
      if (std::ranges::none_of(plan_.uses, holds_them)) add_use(cells);
    }
    for (int option = 0; option < std::ssize(table[0].options); ++option) {
      const bool is_due = size > 1 && views_ == Views::kNone && precedence_of(setting_) == 0;
      if (is_due && table[0].options[option].cost == Cost::kOnce) add_shape(row_of({{0, option}}));
    }
    // Small cases come first, so that a failure is found on one if it can be.
    std::ranges::stable_sort(plan_.uses, {}, [&](const SharedPlan::Use& use) {
      return table[0].options[use.row[0]].cost != Cost::kLow;
    });
    return std::move(plan_);
  }

 private:
  Row row_of(const Combination& cells) const {
    Row row(plan_.table.size(), kOpen);
    for (const Cell cell : cells) row[cell.choice] = cell.option;
    return row;
  }

  void add_shape(const Row& row) {
    plan_.shapes.push_back(completed(plan_.table, row, random_.bits()));
    plan_.uses.push_back({static_cast<int>(plan_.shapes.size()) - 1, plan_.shapes.back()});
  }

  // An option that stands apart would hide the combination, unless it is part of it.
  bool holds(const Row& row, const Combination& cells) const {
    const auto is_held = [&](Cell cell) { return row[cell.choice] == cell.option; };
    if (!std::ranges::all_of(cells, is_held)) return false;
    for (int choice = 0; choice < std::ssize(row); ++choice) {
      if (row[choice] != kOpen && plan_.table[choice].options[row[choice]].stands_apart &&
          std::ranges::count(cells, choice, &Cell::choice) == 0) {
        return false;
      }
    }
    return true;
  }

  // The shape with those values among the cells that it can have, and its other values open.
  Row with_values(Row row, const Combination& cells) const {
    Combination kept;
    for (int choice = 0; choice < std::ssize(row); ++choice) {
      if (is_of_values_[choice]) row[choice] = kOpen;
      if (row[choice] != kOpen) kept.push_back({choice, row[choice]});
    }
    for (const Cell cell : cells) {
      if (is_of_values_[cell.choice] && can_join(plan_.table, kept, cell))
        row[cell.choice] = cell.option;
    }
    return row;
  }

  void add_use(const Combination& cells) {
    for (const int64_t shape : random_.permutation(std::ssize(plan_.shapes))) {
      const auto differs = [&](Cell cell) {
        return !is_of_values_[cell.choice] && plan_.shapes[shape][cell.choice] != cell.option;
      };
      if (std::ranges::any_of(cells, differs)) continue;
      const Row row = with_values(plan_.shapes[shape], cells);
      if (!holds(row, cells)) continue;
      plan_.uses.push_back({static_cast<int>(shape), completed(plan_.table, row, random_.bits())});
      return;
    }
    add_shape(row_of(cells));
  }

  const Setting& setting_;
  Views views_;
  Stream random_;
  std::vector<bool> is_of_values_;
  SharedPlan plan_;
};

SharedSketch sketch_of(const Signature& signature, Call call) {
  SharedSketch shared{{}, extents_of(signature, call)};
  for (const Input& input : signature.inputs) {
    if (!input.is_tensor() || !call.has(input.name)) continue;
    shared.sketch.shapes[input.name] = call.tensor(input.name).shape();
    if (input.role != Input::Role::kFactors) call.at(input.name) = Tensor();
  }
  shared.sketch.call = std::move(call);
  return shared;
}

}  // namespace

// Deep effort is for whoever can wait, and its triples would leave little to share.
bool shares_shapes(const Setting& setting) {
  return setting.contract.compiles && setting.effort != Effort::kDeep;
}

bool is_of_values(const Signature& signature, std::string_view choice) {
  const auto is_ranged = [&](const Input& input) {
    return input.name == choice && input.kind == Parameter::Kind::kData && input.range;
  };
  return choice == "values" || choice == "rows" || choice == "indices" || choice == "kept keys" ||
         std::ranges::any_of(signature.inputs, is_ranged);
}

const SharedPlan& shared_plan(const Setting& setting, const Habits& habits, Views views) {
  static Memo<SharedPlan> plans;
  return plans(setting, views, [&] { return SharedPlanner(setting, habits, views).make(); });
}

Case shared_case(Draw& draw, const Habits& habits, const SharedPlan& plan,
                 const SharedPlan::Use& use) {
  const Setting& setting = draw.setting;
  const uint64_t structure = Stream(use.shape << 8 | static_cast<int>(setting.dtype)).bits();
  Draw shared(setting, draw.index, draw.count, structure, draw.data.bits());
  return build_case(shared, *setting.op->signature, habits, plan.table, use.row);
}

const std::vector<SharedSketch>& shared_sketches(const Setting& setting, const Habits& habits) {
  static Memo<std::vector<SharedSketch>> sketches;
  return sketches(setting, Views::kNone, [&] {
    const SharedPlan& plan = shared_plan(setting, habits, Views::kNone);
    std::vector<SharedSketch> all;
    for (int shape = 0; shape < std::ssize(plan.shapes); ++shape) {
      Draw draw(setting, 0, 1, 0, 0);
      Call call = shared_case(draw, habits, plan, {shape, plan.shapes[shape]}).calls[0];
      if (call.twins.empty()) all.push_back(sketch_of(*setting.op->signature, std::move(call)));
    }
    return all;
  });
}

}  // namespace opconform::builder
