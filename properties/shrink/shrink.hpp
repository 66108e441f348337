#pragma once

#include <functional>

#include "properties/contract/declaration.hpp"
#include "properties/table/case.hpp"

namespace opconform {

// Walks RapidCheck's shrink tree of the case, to a local minimum or until `exhausted`. A candidate
// is tried only if its calls are as valid, or invalid, as the case's own.
void shrink(const Case& test, const Declaration& declaration,
            const std::function<bool(const Case&)>& still_fails,
            const std::function<bool()>& exhausted);

}  // namespace opconform
