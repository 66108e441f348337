// Reductions past the limits of tiles, threads, accumulators and counters.
#pragma once

#include "properties/reduction/forms.hpp"

namespace opconform::reduction {

constexpr int kLongCases = 10;
constexpr int kWideCases = 8;

// Each placement in turn, with elements enough that a backend splits them among threads.
Form threaded_form(Draw& draw);

Call long_call(Draw& draw);
Call wide_call(Draw& draw);
Call accumulator_call(Draw& draw);
Call counter_call(Draw& draw);
Call huge_call(Draw& draw);

}  // namespace opconform::reduction
