// A case file's scalars, in and out. The readers throw UserError with the value's place.
#pragma once

#include <string>

#include "golden/format/json_tree.hpp"
#include "reference/call.hpp"

namespace opconform {

// A decimal rounded once to `real`, or "nan", "-nan", "inf" or "-inf".
double read_real(JsonValue value, DType real);
int64_t read_integer(JsonValue value, int64_t low = INT64_MIN, int64_t high = INT64_MAX);
uint64_t read_unsigned(JsonValue value);
bool read_bool(JsonValue value);
IntList read_int_list(JsonValue value);

// Reads back as the same value of `real`, whether a reader rounds once or by way of float64.
std::string real_json(DType real, double value);

}  // namespace opconform
