#include "harness/run/stored_case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "golden/files.hpp"
#include "harness/script/script.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/text.hpp"
#include "properties/large/judge.hpp"
#include "properties/table/compound.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

bool holds(const fs::path& path, const Case& test) {
  try {
    return read_case_file(path).test == test;
  } catch (const UserError&) {
    return false;
  }
}

void save_onnx(CheckRecord& check, const Call& call) {
  const Compound* compound = op_named(call.op).compound.get();
  if (compound == nullptr || compound->onnx_argument.empty()) return;
  const std::span<const std::byte> bytes = call.tensor(compound->onnx_argument).bytes();
  const fs::path path = fs::path(check.case_file).replace_extension(".onnx");
  write_file_atomically(path, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  check.lines.push_back("as an ONNX model: " + path.string());
}

std::string why_not_sent(const Call& call, const BackendInfo& backend, const Contract& contract) {
  const Op& op = op_named(call.op);
  if (std::ranges::count(backend.ops, op.name) == 0) return "the backend lacks " + op.name;
  for (const DType dtype : data_types(call)) {
    const std::string reason = why_unsupported(backend, {&op, dtype, contract, backend.dtypes});
    if (!reason.empty()) return reason;
  }
  if (std::string reason = large::why_unfit(call, contract); !reason.empty()) return reason;
  const std::optional<std::string> invalid = why_invalid(call, contract);
  const bool must_refuse =
      op.required_refusal && invalid && !op.required_refusal(call, contract).empty();
  if (!invalid || contract.validates || must_refuse) return "";
  return "the input is invalid, and the backend does not declare `validates`: " + *invalid;
}

void try_witness(Waiver& waiver, const Case& test, Worker& worker, const Declaration& declaration) {
  std::vector<Reply> replies(test.calls.size(), {Reply::Status::kUnsupported});
  if (why_not_sent(test, worker.info(), declaration).empty()) replies = run_case(test, worker);
  if (interrupted()) return;
  const Outcome outcome = judge(test, replies, declaration, Oracle::kAuto).outcome;
  // Once a backend has failed, only a fresh one shows that the next failure is the case's own.
  if (is_failure(outcome)) worker.reset();
  waiver.witness_status = status_of(outcome);
  waiver.covers_witness = waiver.excuse.covers(test, replies, outcome, declaration);
}

}  // namespace

CaseFile case_file_of(const Failure& failure) {
  CaseFile file{failure.smallest};
  file.replies.assign(failure.replies.begin(), failure.replies.end());
  file.replies.resize(file.test.calls.size());
  return file;
}

// The seed is in the name, so that a nightly run's cases can be told apart in a corpus.
void save_failure(CheckRecord& check, const Failure& failure, const Request& request,
                  const Report& report) {
  std::string name = check.name;
  std::ranges::replace(name, '/', '-');
  if (report.seed != kDefaultSeed) name += fmt::format("-seed{}", report.seed);
  CaseFile file = case_file_of(failure);
  file.check = check.name;
  file.note = printable("Failed on " + title_of(report));
  try {
    fs::path path = fs::path(request.failures) / (name + ".json");
    for (int number = 2; fs::exists(path) && !holds(path, file.test); ++number) {
      path.replace_filename(fmt::format("{}-{}.json", name, number));
    }
    if (!fs::exists(path)) write_file_atomically(path, to_json(file));
    check.case_file = path;
    check.replay = request.replay_command(path);
    save_onnx(check, file.test.calls.back());
    save_script(check, failure, request, report);
  } catch (const std::exception& error) {
    check.lines.push_back(fmt::format("the case was not saved: {}", error.what()));
  }
}

std::string why_not_sent(const Case& test, const BackendInfo& backend,
                         const Declaration& declaration) {
  for (const Call& call : test.calls) {
    const std::string reason = why_not_sent(call, backend, declaration.contract_of(call));
    if (!reason.empty()) return reason;
  }
  return "";
}

void try_witnesses(Report& report, const std::vector<std::string>& ops, Worker& worker,
                   const Declaration& declaration) {
  for (int entry = 0; Waiver & waiver : report.waivers) {
    // The globs of one entry share its case.
    if (waiver.witness.empty() || std::exchange(entry, waiver.entry_line) == waiver.entry_line) {
      continue;
    }
    const Case stored = read_case_file(waiver.witness).test;
    if (std::ranges::count(ops, stored.calls.at(0).op) == 0) continue;
    try {
      try_witness(waiver, fitted_to(stored, declaration), worker, declaration);
    } catch (const UserError& error) {
      throw UserError(fmt::format("{}: {}", waiver.witness, error.what()));
    }
  }
}

}  // namespace opconform
