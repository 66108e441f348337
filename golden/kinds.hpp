// Which check a golden belongs to. Each sort of input that real libraries get wrong has a kind of
// its own, so that waiving one defect leaves the other goldens gated.
#pragma once

#include <filesystem>
#include <string>

#include "golden/format/case_file.hpp"
#include "reference/contract.hpp"

namespace opconform {

// Throws UserError unless it holds calls of one op, under a check op/dtype/golden[_...].
CaseFile read_golden(const std::filesystem::path& path);

std::string kind_of(const CaseFile& golden);
std::string purpose_of(const std::string& kind);

bool is_strided(const Call& call);
// Whether every backend must refuse it, whether or not it declares `validates`.
bool must_be_refused(const Call& call, const Contract& contract);
// The kind that an invalid, strided, empty or NaN input calls for. Empty for any other call.
std::string required_kind(const Call& call);

}  // namespace opconform
