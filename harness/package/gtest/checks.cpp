#include "opconform/checks.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <system_error>

namespace opconform {
namespace {

namespace fs = std::filesystem;

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(fs::temp_directory_path() / "opconform-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot make " + path_);
    }
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::string file(const char* name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

// Whether it exited with status 0. No shell sees the words.
bool spawn_and_wait(std::vector<std::string> words, const std::string& log) {
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + words[0]);

  int status = 0;
  return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

struct Answer {
  bool succeeded;
  std::string printed;
  nlohmann::json checks;  // never empty
};

Answer ask(const GateCommand& gate, const std::vector<std::string>& command) {
  const TemporaryFolder folder;
  std::vector<std::string> words{gate.program};
  words.insert(words.end(), command.begin(), command.end());
  words.insert(words.end(), gate.flags.begin(), gate.flags.end());
  words.insert(words.end(), {"--json", folder.file("report")});
  const bool succeeded = spawn_and_wait(words, folder.file("log"));

  std::ifstream log(folder.file("log"));
  const std::string printed(std::istreambuf_iterator<char>(log), {});
  const auto report = nlohmann::json::parse(std::ifstream(folder.file("report")), nullptr, false);
  if (!report.contains("checks") || report["checks"].empty()) {
    throw std::runtime_error("opconform " + command[0] + " gave no checks:\n" + printed);
  }
  return {succeeded, printed, report["checks"]};
}

}  // namespace

std::vector<std::string> list_gate_checks(const GateCommand& gate) {
  std::vector<std::string> names;
  for (const nlohmann::json& check : ask(gate, {"list"}).checks) names.push_back(check.at("name"));
  return names;
}

CheckOutcome run_gate_check(const GateCommand& gate, const std::string& check) {
  std::vector<std::string> command{"run", "--check", check};
  command.insert(command.end(), gate.run_flags.begin(), gate.run_flags.end());
  const Answer answer = ask(gate, command);
  if (answer.checks.size() != 1) throw std::runtime_error("the flags must not include --check");

  const std::string status = answer.checks[0].at("status");
  const bool excused = status == "unsupported" && !answer.checks[0].value("required", true);
  using enum CheckOutcome::Result;
  const std::string message = status + "\n" + answer.printed;
  if (status == "waived" || status == "inconclusive" || excused) return {kSkipped, message};
  // A check that passes still fails the run if its waiver has gone stale.
  return {answer.succeeded ? kPassed : kFailed, message};
}

}  // namespace opconform
