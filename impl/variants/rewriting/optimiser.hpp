// The op `graph` as a compiler runs it, and the words in which a set states an optimiser.
#pragma once

#include "impl/variants/catalogue.hpp"
#include "impl/variants/rewriting/patterns.hpp"

namespace opconform::impl::variants::rewriting {

// Gives a node's replacement. To leave the node alone it gives an empty value or throws Refusal.
// Only a node that no other reads may change its type or shape, since the kernels do not validate.
using Rule = std::function<Value(In node)>;
using Outputs = std::vector<Value>;

// Visits the nodes in order, and tries each rule once on each.
Results run_optimised(const Request& call, const std::vector<Rule>& rules);
// The call of `graph` that computes these values. It has no `model`.
Request call_of(const Outputs& outputs);

Variant& optimises(Variant& variant, const std::vector<Rule>& rules);
Variant& faulty_rewrite(Set& set, const char* name, const char* description, Value (*rule)(In),
                        Outputs (*witness)());

}  // namespace opconform::impl::variants::rewriting
