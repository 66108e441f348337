#include "harness/worker/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <system_error>

#include "harness/worker/protocol.h"

namespace opconform {
namespace {

constexpr int kFirstFreeDescriptor = kWireAnswersDescriptor + 1;
constexpr size_t kLogBytes = 2048;
constexpr int kLogLines = 20;
// A child's own children may hold its socket open, so its death is looked for this often.
constexpr int kWatchMilliseconds = 50;
// From a child's hanging up to its exit.
constexpr double kExitSeconds = 1;

std::atomic<bool> interrupt_requested;
// For interrupt_all, which can take no lock. Zero marks a free place.
std::array<std::atomic<pid_t>, 4096> live_groups;

void replace_group(pid_t old_group, pid_t new_group) {
  for (std::atomic<pid_t>& place : live_groups) {
    pid_t expected = old_group;
    if (place.compare_exchange_strong(expected, new_group)) return;
  }
}

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

struct Ends {
  Descriptor child;
  Descriptor harness;
};

// A copy that is clear of the numbers that a child will be given.
Descriptor moved_clear(const Descriptor& file) {
  return Descriptor(checked(fcntl(file.number(), F_DUPFD_CLOEXEC, kFirstFreeDescriptor), "fcntl"));
}

Ends ends_of(int child, int harness) {
  const Descriptor original(child);
  Descriptor kept(harness);
  checked(fcntl(harness, F_SETFL, O_NONBLOCK), "fcntl");
  return {moved_clear(original), std::move(kept)};
}

Ends make_socket() {
  int ends[2];
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "socketpair");
  return ends_of(ends[0], ends[1]);
}

Ends make_pipe(bool child_writes) {
  int ends[2];
  checked(pipe2(ends, O_CLOEXEC), "pipe");
  return child_writes ? ends_of(ends[1], ends[0]) : ends_of(ends[0], ends[1]);
}

// The descriptors that a child is given, by their numbers there.
using Files = std::map<int, int>;

pid_t spawn(const std::vector<std::string>& command, const Files& given) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (int number = kWireDescriptor; number < kFirstFreeDescriptor; ++number) {
    posix_spawn_file_actions_addclose(&files, number);
  }
  for (const auto& [there, here] : given) posix_spawn_file_actions_adddup2(&files, here, there);
  posix_spawn_file_actions_addclosefrom_np(&files, kFirstFreeDescriptor);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, words[0], &files, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);
  }
  return pid;
}

// Has the kernel kill `group` once the pipe's other end closes, as it does even when the harness
// is killed. PR_SET_PDEATHSIG would spare the worker's children, and fire when a thread ends.
void arm_lifeline(int read_end, pid_t group) {
  fcntl(read_end, F_SETOWN, -group);
  fcntl(read_end, F_SETSIG, SIGKILL);
  fcntl(read_end, F_SETFL, O_ASYNC);
}

// Also those that left the group, as a compiler server or a launcher's children do.
std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::vector<pid_t> found{ancestor};
  for (size_t next = 0; next < found.size(); ++next) {
    std::error_code ended;
    std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", found[next]), ended);
    for (; !ended && thread != end(thread); thread.increment(ended)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t child = 0; children >> child;) found.push_back(child);
    }
  }
  found.erase(found.begin());
  return found;
}

bool has_passed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::string describe_exit(bool is_signal, int number) {
  if (!is_signal) return fmt::format("exited with status {}", number);
  const char* name = sigabbrev_np(number);
  if (name == nullptr) return fmt::format("was killed by signal {}", number);
  return fmt::format("was killed by SIG{} ({})", name, sigdescr_np(number));
}

Process::Process(const std::vector<std::string>& command, Wire wire, Descriptor window)
    : wire_(wire) {
  Ends socket = make_socket();
  Ends output = make_pipe(true);
  Ends lifeline = make_pipe(false);
  Files files{{STDERR_FILENO, output.child.number()},
              {kWireLifelineDescriptor, lifeline.child.number()}};
  Ends question_pipe;
  Ends answer_pipe;
  if (window.number() >= 0) {
    window = moved_clear(window);
    question_pipe = make_pipe(false);
    answer_pipe = make_pipe(true);
    files.insert({{kWireWindowDescriptor, window.number()},
                  {kWireQuestionsDescriptor, question_pipe.child.number()},
                  {kWireAnswersDescriptor, answer_pipe.child.number()}});
  }
  Ends answers;
  if (wire == Wire::kDescriptor) {
    answers.harness =
        Descriptor(checked(fcntl(socket.harness.number(), F_DUPFD_CLOEXEC, 0), "fcntl"));
    files.insert(
        {{STDOUT_FILENO, output.child.number()}, {kWireDescriptor, socket.child.number()}});
  } else {
    // One for each direction, so that either side can close one alone.
    answers = make_socket();
    files.insert({{STDIN_FILENO, socket.child.number()}, {STDOUT_FILENO, answers.child.number()}});
  }
  pid_ = spawn(command, files);
  arm_lifeline(lifeline.child.number(), pid_);
  replace_group(0, pid_);
  to_child_ = std::move(socket.harness);
  from_child_ = std::move(answers.harness);
  output_ = std::move(output.harness);
  lifeline_ = std::move(lifeline.harness);
  questions_ = std::move(question_pipe.harness);
  unused_reader_ = std::move(question_pipe.child);
  answers_ = std::move(answer_pipe.harness);
}

void Process::move_to_pipes() {
  to_child_ = std::move(questions_);
  from_child_ = std::move(answers_);
  is_on_pipes_ = true;
}

void Process::send(std::span<const std::byte> data, Deadline deadline) {
  while (!data.empty()) {
    const ssize_t sent = is_on_pipes_
                             ? write(to_child_.number(), data.data(), data.size())
                             : ::send(to_child_.number(), data.data(), data.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      data = data.subspan(sent);
    } else if (errno == EAGAIN) {
      await_ready(to_child_, POLLOUT, deadline);
    } else {
      throw_lost();
    }
  }
}

void Process::receive(std::span<std::byte> data, Deadline deadline) {
  while (!data.empty()) {
    if (!unread_.empty()) {
      const size_t size = std::min(data.size(), unread_.size());
      std::memcpy(data.data(), unread_.data(), size);
      data = data.subspan(size);
      unread_ = unread_.subspan(size);
    } else if (data.size() < read_ahead_.size()) {
      unread_ = std::span(read_ahead_).first(await_some(read_ahead_, deadline));
    } else {
      data = data.subspan(await_some(data, deadline));
    }
  }
}

// It waits first, since an answer is seldom there when its question has just gone.
size_t Process::await_some(std::span<std::byte> data, Deadline deadline) {
  for (;;) {
    await_ready(from_child_, POLLIN, deadline);
    const ssize_t received = receive_some(data);
    if (received > 0) return received;
    if (received == 0 || errno != EAGAIN) throw_lost();
  }
}

ssize_t Process::receive_some(std::span<std::byte> data) {
  const ssize_t received = read(from_child_.number(), data.data(), data.size());
  if (received <= 0) return received;
  const auto last = data.first(received).last(std::min<size_t>(received, sizeof(WireHeader)));
  last_bytes_.append(reinterpret_cast<const char*>(last.data()), last.size());
  last_bytes_.erase(0, last_bytes_.size() - std::min(last_bytes_.size(), sizeof(WireHeader)));
  return received;
}

std::string Process::last_bytes() {
  std::array<std::byte, 1 << 16> unread;
  for (int reads = 0; reads < 32 && receive_some(unread) > 0; ++reads) {
  }
  return last_bytes_;
}

void Process::await_ready(const Descriptor& channel, short event, Deadline deadline) {
  // The channel gets one more look after the child's exit, for what it sent just before.
  for (bool exited = false; !interrupted(); exited = !exit_description().empty()) {
    pollfd watched[] = {{channel.number(), event, 0}, {output_.number(), POLLIN, 0}};
    poll(watched, 2, exited ? 0 : kWatchMilliseconds);
    if (watched[1].revents != 0) read_log();
    if (watched[0].revents != 0) return;
    if (exited) break;
    if (has_passed(deadline)) throw DeadlinePassed();
  }
  throw_lost();
}

bool Process::await_exit(Deadline deadline) {
  // The exit usually comes within a moment, so the pauses start short.
  for (long pause_nanoseconds = 20'000; exit_description().empty();) {
    if (has_passed(deadline) || interrupted()) return false;
    pollfd watched{output_.number(), POLLIN, 0};
    const timespec pause{0, pause_nanoseconds};
    if (ppoll(&watched, 1, &pause, nullptr) > 0) {
      read_log();
    } else {
      pause_nanoseconds = std::min(2 * pause_nanoseconds, 10'000'000L);
    }
  }
  return true;
}

void Process::throw_lost() {
  throw ProcessLost(await_exit(seconds_from_now(kExitSeconds))
                        ? exit_description()
                        : "closed its connection to the harness");
}

// Empty while the child runs. It stays unreaped, so that no other process can take its number.
std::string Process::exit_description() const {
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) < 0) return "ended";
  if (info.si_pid == 0) return "";
  return describe_exit(info.si_code != CLD_EXITED, info.si_status);
}

void Process::end() {
  if (pid_ == 0) return;
  // A launcher gets the time to pass the hangup on, and the last of the log back.
  if (wire_ == Wire::kStandardStreams) {
    to_child_ = Descriptor();
    await_exit(seconds_from_now(kExitSeconds));
  }
  // Stopped first, since a dead parent has no children to list.
  kill(-pid_, SIGSTOP);
  for (const pid_t descendant : descendants_of(pid_)) kill(descendant, SIGKILL);
  kill(-pid_, SIGKILL);
  replace_group(pid_, 0);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  pid_ = 0;
  // A process that left the group may print for ever.
  for (int reads = 0; reads < 32 && read_log(); ++reads) {
  }
}

bool Process::read_log() {
  char chunk[1 << 16];
  const ssize_t size = read(output_.number(), chunk, sizeof chunk);
  if (size == 0) output_ = Descriptor();
  if (size <= 0) return false;
  log_.append(chunk, size);
  if (log_.size() > kLogBytes) log_.erase(0, log_.size() - kLogBytes);
  return true;
}

std::string Process::log_tail() const {
  const std::string text = log_.substr(0, log_.find_last_not_of(" \r\n") + 1);
  // A full log begins in the middle of a line, which is kept only if it is the last one.
  size_t start = log_.size() == kLogBytes ? text.find('\n') + 1 : 0;
  while (std::count(text.begin() + start, text.end(), '\n') >= kLogLines) {
    start = text.find('\n', start) + 1;
  }
  return text.substr(start);
}

void Process::interrupt_all() {
  const int saved_errno = errno;
  interrupt_requested = true;
  for (const std::atomic<pid_t>& place : live_groups) {
    if (const pid_t group = place.load(); group != 0) kill(-group, SIGKILL);
  }
  errno = saved_errno;
}

bool Process::interrupted() { return interrupt_requested; }

}  // namespace opconform
