// What a run is of: which backend, under which contract, and what the gate leaves open.
#pragma once

#include <vector>

#include "harness/request/request.hpp"

namespace opconform {

// It tells builds apart, and is no guard against forgery.
std::string digest_of_file(const std::string& path);

// Adds the backend, its contract, and where that departs from ieee in these checks.
void describe_backend(Report& report, const BackendInfo& backend, const Declaration& declaration,
                      const std::vector<CheckRecord>& records);

// Adds a notice if the gate file leaves the contract to the backend.
void note_unpinned_contract(Report& report, const Request& request);

// For a backend that is run here: adds the digest of its file, and notices if it was not named,
// or if its declaration is not all that counts or is all that counts.
void note_scope(Report& report, const Request& request, Worker& worker);

}  // namespace opconform
