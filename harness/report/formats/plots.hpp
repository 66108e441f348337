// The HTML report's figures, as inline SVG.
#pragma once

#include <string>

#include "harness/report/report.hpp"

namespace opconform {

// Printable text with its markup characters escaped, for an element or a quoted attribute.
std::string html_text(std::string_view text);

// For each op, the worst error as a share of its bound, by length. Empty if there is no figure.
std::string error_plots(const Report& report);
// For each function, its error by input, beside its budget. Empty if there is no figure.
std::string function_plots(const Report& report);
// For each random op and type, where its samples fell. Empty if there is no figure.
std::string distribution_plots(const Report& report);

}  // namespace opconform
