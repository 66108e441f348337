// One line of a journal: a label for people, a digest, and the value as CBOR in base64. JSON text
// would lose a backend's bytes that are not UTF-8, and numbers that are not finite.
#pragma once

#include <optional>
#include <string>

#include "harness/report/formats/json_file.hpp"
#include "harness/run/pool.hpp"

namespace opconform {

// With its line end.
std::string journal_line(const std::string& label, const Json& value);
// Nothing, if the line is cut short or damaged.
std::optional<JsonInput::Tree> value_of_line(const std::string& line);

// The failing cases go with it, since the folder of failures may be lost with the machine.
Json json_of(const Finding& finding);
// Throws UserError.
Finding read_finding(const JsonInput& json);

}  // namespace opconform
