// Each correct pass as an optimiser, and all of them as one.
#include "impl/variants/sets/optimiser/correct/rewrites.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

void add_optimiser(Set& set, const char* name, const char* description,
                   const std::vector<Pass>& passes) {
  std::vector<Rule> rules;
  for (const Pass& pass : passes) {
    for (const Rewrite& rewrite : pass.rewrites) {
      rules.emplace_back([rule = rewrite.rule](In node) {
        const Value other = rule(node);
        return other && same_form(other, node) ? other : Value();
      });
    }
  }
  optimises(set.correct(name, "graph", description), rules)
      .in({kFloat32, kFloat16, kBFloat16, kFloat64, kInt32, kInt64});
}

const Registration kOptimisersSet("optimiser", [](Set& set) {
  std::vector<Pass> passes = all_passes();
  for (const Pass& pass : passes) add_optimiser(set, pass.name, pass.description, {pass});
  add_optimiser(set, "every_pass_in_float64",
                "makes every rewrite, and keeps each node's result in float64", passes);
  std::erase_if(passes, [](const Pass& pass) {
    return std::string_view(pass.name).starts_with("graph_in_");
  });
  add_optimiser(set, "every_pass", "makes every rewrite, and rounds each node's result", passes);
});

}  // namespace

std::vector<Pass> all_passes() {
  std::vector<Pass> all;
  for (const auto family : {movement_passes, algebra_passes, layer_passes, precision_passes}) {
    for (const Pass& pass : family()) all.push_back(pass);
  }
  return all;
}

}  // namespace opconform::impl::variants::rewriting
