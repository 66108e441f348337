#include "harness/resume/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <sstream>

#include "golden/files.hpp"
#include "harness/compare/identity.hpp"
#include "harness/report/waivers.hpp"
#include "harness/resume/entry.hpp"
#include "harness/run/scope.hpp"
#include "harness/system/text.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

const std::string kLabel = "opconform journal";
constexpr uint64_t kMaxBytes = uint64_t{1} << 30;

// All that a check's result depends on. What is first named is first reported.
Identity identity_of_run(const Request& request, const Report& report) {
  Identity identity = identity_of(report);
  const auto add = [&](const std::string& name, const auto& value) {
    identity.emplace_back(name, fmt::format("{}", value));
  };
  add("build of the backend", report.backend_digest);
  add("build of opconform", digest_of_file("/proc/self/exe"));
  add("shard", report.shard.index);
  add("--python", request.backend().python);
  add("--launcher", report.launcher);
  add("--timeout", request.backend().timeout_seconds);
  add("--fail-fast", request.fail_fast);
  add("--allow-unsupported", request.allow_unsupported);
  add("--no-shrink", !request.shrink);
  add("--oracle", request.oracle == Oracle::kPrecise ? "precise" : "auto");
  add("number of expired waivers", std::ranges::count_if(report.waivers, [&](const Waiver& waiver) {
        return has_expired(waiver, report);
      }));
  for (const std::string& path : request.inputs()) {
    if (fs::is_regular_file(path)) add("digest of " + path, digest_of_file(path));
  }
  return identity;
}

}  // namespace

Journal::Journal(const Request& request) : path_(request.journal) {
  if (fs::is_other(path_)) throw UserError(fmt::format("the journal {} must be a file", path_));
  std::vector<std::string> others = request.inputs();
  others.insert(others.end(), {request.reports.json, request.reports.junit, request.reports.html});
  require_writable({path_}, others);
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file_.number() < 0) {
    throw UserError(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
  }
  // A file system without locks is no reason to refuse.
  if (flock(file_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UserError(path_ + " is the journal of a run that is still going; each needs its own");
  }
  text_ = read_file(path_, kMaxBytes);
  const std::string start = kLabel + "\t";
  if (!text_.starts_with(start) && !start.starts_with(text_)) {
    throw UserError(path_ + " is not a journal, and --resume would overwrite it");
  }
  text_.resize(text_.rfind('\n') + 1);
  size_ = text_.size();
  if (text_.empty()) return;
  const std::optional<JsonInput::Tree> first = value_of_line(text_.substr(0, text_.find('\n')));
  if (!first) {
    throw UserError(path_ + ": the first line is damaged; delete the file to start again");
  }
  for (const auto& [name, value] : JsonInput(*first, path_ + ": ").members()) {
    facts_[name] = value.text();
  }
}

Journal::~Journal() {
  if (size_ == 0) remove();
}

void Journal::restore_random_seed(Request& request) const {
  Settings& settings = request.flags.seed ? request.flags : request.gate.settings;
  if (!settings.seed_is_random || !facts_.contains("seed")) return;
  settings.seed = std::strtoull(facts_.at("seed").c_str(), nullptr, 10);
}

std::map<int, Finding> Journal::begin(const Request& request, const Schedule& schedule) {
  Json facts;
  for (const auto& [name, value] : identity_of_run(request, schedule.report)) {
    facts[name] = value;
    // A file that an option names may be the backend's own log, which was not there at first.
    const auto known = facts_.find(name);
    if (known == facts_.end() || known->second == value) continue;
    throw UserError(fmt::format(
        "cannot resume from {}, as the {} has changed: it was '{:.200}', and is '{:.200}'; delete "
        "the file to start again",
        path_, name, printable(known->second), printable(value)));
  }
  // What follows the last line end was being written when the run was killed.
  if (ftruncate(file_.number(), static_cast<off_t>(size_)) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
  }
  if (size_ == 0) append(journal_line(kLabel, facts));

  std::map<int, Finding> findings;
  std::istringstream lines(std::exchange(text_, ""));
  std::string line;
  std::getline(lines, line);
  for (int number = 2; std::getline(lines, line); ++number) {
    try {
      const std::string place = fmt::format("{}:{}: ", path_, number);
      const std::optional<JsonInput::Tree> value = value_of_line(line);
      if (!value) throw UserError(place + "the line is damaged");
      Finding finding = read_finding(JsonInput(*value, place));
      const int position = finding.record.position;
      findings[position] = std::move(finding);
    } catch (const UserError& error) {
      print_error(fmt::format("{}, so its check is run again", error.what()));
    }
  }
  return findings;
}

void Journal::add(const Finding& finding) {
  try {
    const CheckRecord& check = finding.record;
    append(journal_line(check.name + " " + name_of(check.status), json_of(finding)));
  } catch (const std::exception& error) {
    print_error(fmt::format("{}; the run goes on, but would have to repeat what comes from here on",
                            error.what()));
  }
}

void Journal::append(const std::string& line) {
  const std::lock_guard lock(mutex_);
  // Nothing may follow a line that was written in part.
  if (std::exchange(is_broken_, true)) return;
  if (size_ + line.size() > kMaxBytes) {
    throw std::runtime_error(fmt::format("{} has reached the limit of {} bytes", path_, kMaxBytes));
  }
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file_.number(), rest.data(), rest.size()));
    // The machine may vanish, and not just this process.
    if (written < 0 || fdatasync(file_.number()) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
    }
    rest.remove_prefix(written);
  }
  size_ += line.size();
  is_broken_ = false;
}

void Journal::remove() {
  if (file_.number() >= 0) unlink(path_.c_str());
  file_ = Descriptor();
}

}  // namespace opconform
