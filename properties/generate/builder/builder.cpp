#include "properties/generate/builder/builder.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <mutex>
#include <tuple>

#include "properties/generate/builder/calls/build.hpp"
#include "properties/generate/builder/calls/invalid.hpp"
#include "properties/generate/builder/pairs.hpp"
#include "properties/generate/builder/shared_shapes.hpp"
#include "properties/judge/formula.hpp"

namespace opconform::builder {
namespace {

// The rows of one check. The seed decides only their open choices, and what each choice leaves.
struct Plan {
  Table table;
  std::vector<Row> rows;
};

// The op's types that the backend has, of this one's class: real or not.
std::vector<DType> peers_of(const Setting& setting) {
  std::vector<DType> peers;
  for (const DType dtype : setting.op->dtypes) {
    const bool is_had = dtype == setting.dtype || setting.backend_has(dtype);
    if (is_had && is_real(dtype) == is_real(setting.dtype)) peers.push_back(dtype);
  }
  return peers;
}

}  // namespace

// The first real type, float32 in most backends, has the most kernels and the sharpest bounds, and
// the second is what accelerators run in. Others follow in any order.
int64_t precedence_of(const Setting& setting) {
  std::vector<DType> peers = peers_of(setting);
  bool follows = !is_real(setting.dtype) && !setting.op->dtypes.empty() &&
                 std::ranges::any_of(setting.backend_dtypes, is_real);
  if (setting.op->opset > 1) {
    follows = follows && setting.op->dtypes[0] == DType::kFloat32;
    // Of the integers, networks use int32 and int8 most.
    std::ranges::stable_sort(peers, {}, [](DType dtype) {
      return dtype == DType::kInt32 ? 0 : dtype == DType::kInt8 ? 1 : 2;
    });
  }
  return (follows ? 2 : 0) + (std::ranges::find(peers, setting.dtype) - peers.begin());
}

// A backend without a real type cannot be asked for the mean of integers.
bool can_be_called(const Signature& signature, const Setting& setting) {
  return can_ask(signature, setting, std::nullopt) ||
         !types_for(signature, setting, Asked::kReal).empty();
}

// The budget of work. Kernels seldom differ in structure from type to type, so the first type gets
// most combinations and each other a share. Those of a costly size with rare values are dealt out.
std::vector<Combination> wanted(const Table& table, int size, const Setting& setting, Views views) {
  const int64_t hands = std::max<int64_t>(std::ssize(peers_of(setting)), 1);
  const int64_t precedence = precedence_of(setting);
  const auto position_of = [&](std::string_view name) {
    return std::ranges::find(table, name, &Choice::name) - table.begin();
  };
  const int64_t layout = position_of("layout");
  const int64_t viewed = views == Views::kStrided ? position_of("viewed") : layout;
  const int64_t values = position_of("values");
  const auto is_wanted = [&](const Combination& cells) {
    bool has_view = views == Views::kNone;
    bool picks_a_kernel = false;
    Cost cost = Cost::kLow;
    bool is_apart = false;
    bool has_rare_values = false;
    int64_t turn = precedence;
    for (const Cell cell : cells) {
      const Choice& choice = table[cell.choice];
      has_view |= cell.choice == layout || cell.choice == viewed;
      picks_a_kernel |= choice.picks_a_kernel;
      cost = std::max(cost, choice.options[cell.option].cost);
      is_apart |= choice.options[cell.option].stands_apart;
      has_rare_values |= cell.choice == values && choice.options[cell.option].stands_apart;
      turn += 3 * cell.choice + cell.option;
    }
    if (size == 1) return cost == Cost::kLow;
    if (!has_view || cost == Cost::kOnce ||
        (cost == Cost::kHighest && (!picks_a_kernel || precedence > 1)))
      return false;
    // An element of a network's op costs the judge ten times what a term of a reduction does.
    if (setting.op->opset > 1 && cost != Cost::kLow) {
      const int64_t share = (cost == Cost::kHighest && views != Views::kNone ? 3 : 1) *
                            (views == Views::kAnyStrides ? 3 : 1) *
                            (precedence == 1 && cost == Cost::kHighest ? 2 : 1);
      if (static_cast<int64_t>(Stream(turn).bits() >> 1) % share != 0) return false;
    }
    if (cost != Cost::kLow && has_rare_values) return turn % hands == 0;
    if (precedence == 0) return true;
    if (precedence == 1) return !is_apart || turn % hands == 0;
    return turn % (cost != Cost::kLow ? 16 : is_apart ? 8 : 4) == 0;
  };
  return combinations_of(table, size, is_wanted);
}

namespace {

// A placement may spread an extent over several axes, and an axis of 1 may fall where it changes
// nothing. So each form of tensor meets the other forms again, and the sizes whose very extents
// matter, with the rest left to the seed.
void add_further_meetings(const Table& table, const std::vector<Combination>& pairs,
                          std::vector<Row>& rows) {
  constexpr int kMeetings = 3;
  if (std::ranges::count(table, "placement", &Choice::name) == 0) return;
  const auto is_delicate = [&](Cell cell) {
    const std::string& choice = table[cell.choice].name;
    const Option& option = table[cell.choice].options[cell.option];
    if (choice == "size")
      return option.cost < Cost::kHighest && std::any_cast<Size>(option.meaning).fit;
    return choice == "layout" ||
           ((choice == "rank" || choice == "axes of 1") && option.stands_apart);
  };
  for (const Combination& cells : pairs) {
    if (!std::ranges::all_of(cells, is_delicate)) continue;
    Row row(table.size(), kOpen);
    for (const Cell cell : cells) row[cell.choice] = cell.option;
    rows.insert(rows.end(), kMeetings, row);
  }
}

// A fast path asks for the usual option of many choices at once, and a covering design seldom gives
// it that. So each option comes again among usual ones.
void add_usual_company(const Table& table, Views views, int times, std::vector<Row>& rows) {
  for (int choice = 0; choice < std::ssize(table); ++choice) {
    const std::string& name = table[choice].name;
    if (views != Views::kNone && name != "layout" && name != "viewed") continue;
    for (int option = 0; option < std::ssize(table[choice].options); ++option) {
      if (table[choice].options[option].cost >= Cost::kHighest) continue;
      Row row(table.size(), kLeaning);
      // Sizes and their fit have no usual option.
      row[0] = row[1] = kOpen;
      row[choice] = option;
      rows.insert(rows.end(), choice == 0 || views != Views::kNone ? 2 * times : times, row);
    }
  }
}

// An option that lists sizes stands for several, and one case meets only one of them.
void repeat_listed_sizes(const Table& table, std::vector<Row>& rows) {
  // The sizes of a product may also fall on any of its axes.
  const int times = std::ranges::count(table, "placement", &Choice::name) > 0 ? 1 : 3;
  for (const Row& row : std::vector(rows)) {
    if (row[0] == kOpen) continue;
    const Option& size = table[0].options[row[0]];
    const auto* meaning = std::any_cast<Size>(&size.meaning);
    if (meaning != nullptr && !meaning->listed.empty() && size.cost != Cost::kHighest) {
      rows.insert(rows.end(), times, row);
    }
  }
}

// Makes each plan once, since every case of a check needs it.
class Planner {
 public:
  Planner(std::function<Table(const Setting&)> make_table, Views views, int deepest)
      : make_table_(std::move(make_table)), views_(views), deepest_(deepest) {}

  const Plan& operator()(const Setting& setting) {
    const Key key{setting.dtype, setting.effort, setting.contract.index_type(),
                  setting.backend_dtypes};
    const std::lock_guard lock(mutex_);
    const auto known = plans_.find(key);
    if (known != plans_.end()) return known->second;
    return plans_.emplace(key, plan_for(setting)).first->second;
  }

  std::vector<std::string> pairs(const Setting& setting) {
    if (setting.effort == Effort::kQuick) return {};
    const Table& table = (*this)(setting).table;
    std::vector<std::string> pairs;
    for (const Combination& cells : wanted(table, 2, setting, views_)) {
      pairs.push_back(pair_text(text_of(table, cells[0]), text_of(table, cells[1])));
    }
    return pairs;
  }

 private:
  Plan plan_for(const Setting& setting) const {
    Table table = make_table_(setting);
    const int size = setting.effort == Effort::kQuick  ? 1
                     : setting.effort == Effort::kDeep ? deepest_
                                                       : 2;
    std::vector<Row> rows =
        cover(table, wanted(table, size, setting, views_), static_cast<uint64_t>(setting.dtype));
    // Rows that are left wholly to the seed meet further conjunctions.
    rows.resize(rows.size() * 9 / 8, Row(table.size(), kOpen));
    if (size > 1 && precedence_of(setting) == 0 && setting.op->opset == 1) {
      add_further_meetings(table, wanted(table, 2, setting, views_), rows);
    }
    if (size > 1 && setting.op->opset > 1 && views_ != Views::kAnyStrides) {
      add_usual_company(table, views_,
                        precedence_of(setting) < 2              ? 2
                        : setting.op->signature->is_elementwise ? 0
                                                                : 1,
                        rows);
    }
    // Small cases come first, so that a failure is found on one if it can be.
    std::ranges::stable_sort(rows, {}, [&](const Row& row) {
      return row[0] == kOpen || table[0].options[row[0]].cost != Cost::kLow;
    });
    if (size > 1 && precedence_of(setting) == 0 &&
        (setting.op->opset == 1 || views_ == Views::kNone))
      repeat_listed_sizes(table, rows);
    for (int option = 0; option < std::ssize(table[0].options); ++option) {
      if (table[0].options[option].cost != Cost::kOnce || size == 1 || views_ != Views::kNone ||
          precedence_of(setting) > 0)
        continue;
      rows.emplace_back(table.size(), kOpen)[0] = option;
    }
    return {std::move(table), std::move(rows)};
  }

  using Key = std::tuple<DType, Effort, DType, std::vector<DType>>;
  std::function<Table(const Setting&)> make_table_;
  Views views_;
  int deepest_;
  std::mutex mutex_;
  std::map<Key, Plan> plans_;
};

// Whether any call of the op is invalid, its types aside.
bool has_rules(const Signature& signature) {
  return std::ranges::any_of(signature.inputs, [&](const Input& input) {
    const auto binds = [&](const Input& other) {
      return &other != &input &&
             input.axes.find_first_of(other.axes + "*~?0123456789") != std::string::npos;
    };
    const bool is_bound_tensor = input.is_tensor() && &input != signature.inputs.data() &&
                                 std::ranges::any_of(signature.inputs, binds);
    return is_bound_tensor || input.range ||
           (input.role != Input::Role::kPlain && input.role != Input::Role::kType) ||
           (input.kind == Parameter::Kind::kString && !input.samples.empty());
  });
}

CheckKind crossed_invalid(const Signature& signature, const Habits& habits) {
  const Generator valid =
      plain_calls(signature, habits, {"small", "vectors", "hundreds", "long [A-Zt]*"}, true);
  return {"crossed_invalid", "Invalid input is refused in calls of any size and layout.", 24,
          [=](Draw& draw) {
            const Call call = valid(draw).calls[0];
            return Case{{spoilt(draw, signature, call).value_or(call)}};
          },
          [=](const Setting& setting) {
            return setting.contract.validates && can_be_called(signature, setting);
          }};
}

// A race or a counter is seldom particular to a type, so one is enough short of deep effort.
CheckKind repetition(const Signature& signature, const Habits& habits) {
  const Generator small = plain_calls(signature, habits, {"small"}, false);
  const auto generate = [=](Draw& draw) {
    const Effort effort = draw.setting.effort;
    const size_t times = effort == Effort::kQuick ? 130 : effort == Effort::kDeep ? 5000 : 1100;
    return Case{std::vector(times, small(draw).calls[0])};
  };
  CheckKind kind{"repetition", "One small call is right a thousand times over.", 1, generate};
  kind.count = [](const Setting&) { return 1; };
  kind.applies = [=](const Setting& setting) {
    return (precedence_of(setting) == 0 || setting.effort == Effort::kDeep) &&
           can_be_called(signature, setting);
  };
  return kind;
}

CheckKind covering_check(std::string name, std::string purpose, const Signature& signature,
                         const Habits& habits, Views views) {
  const auto make_table = [=](const Setting& setting) {
    Table table = table_for(signature, setting, views);
    if (habits.complete) {
      std::erase_if(table, [](const Choice& choice) {
        return choice.name == "values" || choice.name == "rows" || choice.name == "indices" ||
               choice.name == "tensors" || choice.name == "history";
      });
    }
    if (habits.restrict) habits.restrict(table);
    return table;
  };
  // Statistical cases share a budget for false alarms, which has no room for every triple.
  const auto planner = std::make_shared<Planner>(make_table, views, habits.complete ? 2 : 3);
  const auto is_shared = [completes = habits.complete != nullptr](const Setting& setting) {
    return shares_shapes(setting) && !completes;
  };
  const auto generate = [=](Draw& draw) {
    if (is_shared(draw.setting)) {
      const SharedPlan& shared = shared_plan(draw.setting, habits, views);
      return shared_case(draw, habits, shared, shared.uses[draw.index % shared.uses.size()]);
    }
    const Plan& plan = (*planner)(draw.setting);
    return build_case(draw, signature, habits, plan.table,
                      plan.rows[draw.index % plan.rows.size()]);
  };
  CheckKind kind{std::move(name), std::move(purpose), 0, generate};
  kind.applies = [=](const Setting& setting) {
    return (views == Views::kNone || setting.contract.strided) &&
           (views != Views::kAnyStrides || setting.contract.any_strides) &&
           can_be_called(signature, setting);
  };
  kind.count = [=](const Setting& setting) {
    return static_cast<int>(is_shared(setting) ? shared_plan(setting, habits, views).uses.size()
                                               : (*planner)(setting).rows.size());
  };
  kind.pairs = [=](const Setting& setting) { return planner->pairs(setting); };
  return kind;
}

}  // namespace

Generator plain_calls(const Signature& signature, const Habits& habits,
                      const std::vector<std::string>& sizes, bool in_views) {
  return [=](Draw& draw) {
    const bool views = in_views && draw.setting.contract.strided && draw.chance(0.4);
    Table table = table_for(signature, draw.setting, views ? Views::kStrided : Views::kNone);
    keep(table, "size", sizes);
    keep(table, "minor axes", {"1 to 3"});
    keep(table, "history", {"fresh"});
    keep(table, "tensors", {"distinct"});
    if (habits.values) {
      habits.values(table);
    } else {
      keep(table, "values", {"sharp", "exact"});
    }
    return build_case(draw, signature, habits, table, Row(table.size(), kOpen));
  };
}

std::vector<CheckKind> crossed_checks(const Signature& signature, const Habits& habits) {
  std::vector<CheckKind> kinds{
      covering_check("crossed", "Every pair of the case builder's choices, in dense tensors.",
                     signature, habits, Views::kNone),
      covering_check("crossed_views",
                     "Every sort of view with every other choice of the case builder.", signature,
                     habits, Views::kStrided),
      covering_check("any_strides", "Reversed and overlapping views with every other choice.",
                     signature, habits, Views::kAnyStrides)};
  if (!habits.complete) {
    if (has_rules(signature)) kinds.push_back(crossed_invalid(signature, habits));
    kinds.push_back(repetition(signature, habits));
  }
  for (CheckKind& kind : kinds) kind.opset = 2;
  return kinds;
}

Op op_from(const Signature& signature) {
  const auto shared = std::make_shared<const Signature>(signature);
  Op op{.name = signature.name,
        .parameters = {signature.inputs.begin(), signature.inputs.end()},
        .dtypes = signature.dtypes,
        .validate =
            [shared](const Call& call, const Contract& contract) {
              validate(*shared, call, contract.index_type());
            },
        .opset = signature.opset,
        .signature = shared};
  for (const Output& output : signature.outputs) op.results.push_back(output.name);
  if (signature.formula) {
    op.evaluate = [shared](const Call& call, const Contract& contract) {
      return evaluate(shared->formula, call, contract.index_type());
    };
    op.judge = formula_judge(signature.formula, op.results);
  }
  return op;
}

}  // namespace opconform::builder
