// One experiment for each contract key; docs/reference/contracts.md describes them. Each gives
// nothing where the key has no bearing on the op and type, and may throw NoAnswer.
#pragma once

#include <optional>

#include "properties/probe/bench.hpp"

namespace opconform::probe {

using Sighting = std::optional<Observation>;

// These add chosen numbers, of a real type.
Sighting observe_mean(const Bench& bench);
Sighting observe_accumulate(const Bench& bench);
Sighting observe_adder(const Bench& bench);
Sighting observe_rounding(const Bench& bench);
Sighting observe_subnormals(const Bench& bench);
Sighting observe_overflow(const Bench& bench);
Sighting observe_convert(const Bench& bench);

// These send cases for the judge to read.
Sighting observe_summation(const Bench& bench);
Sighting observe_index(const Bench& bench);
Sighting observe_operands(const Bench& bench);
Sighting observe_arithmetic(const Bench& bench);
Sighting observe_determinism(const Bench& bench);

// These draw samples.
Sighting observe_uniform_interval(const Bench& bench);
Sighting observe_seed_bits(const Bench& bench);

}  // namespace opconform::probe
