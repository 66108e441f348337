// A child in a process group of its own, with a socket to it and the tail of what it prints.
#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace opconform {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();
  int number() const { return number_; }

 private:
  int number_;
};

// Counted in a double, so that any timeout fits.
using Deadline = std::chrono::time_point<std::chrono::steady_clock, std::chrono::duration<double>>;

inline Deadline seconds_from_now(double seconds) {
  return std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
}

struct DeadlinePassed : std::exception {};

// The child has ended or hung up. The text says how, as in "exited with status 1".
struct ProcessLost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// "exited with status 1", or "was killed by SIGSEGV (Segmentation fault)"
std::string describe_exit(bool is_signal, int number);

// Where the child finds the socket. Its standard error goes to the log either way.
enum class Wire { kDescriptor, kStandardStreams };

// The group ends with this object, and with the harness however that ends.
class Process {
 public:
  // Looks for the program on PATH. Throws std::system_error.
  // If `window` is open, the child is offered it with the two pipes of protocol.h's shortcut.
  Process(const std::vector<std::string>& command, Wire wire, Descriptor window = Descriptor());
  ~Process() { end(); }

  // Leaves the socket, once the child has taken the shortcut.
  void move_to_pipes();

  // All of `data`, or else DeadlinePassed or ProcessLost.
  void send(std::span<const std::byte> data, Deadline deadline);
  void receive(std::span<std::byte> data, Deadline deadline);

  // The last bytes that the child has sent, received or not, up to the size of a frame's header.
  std::string last_bytes();

  // Whether the child ended by itself in time.
  bool await_exit(Deadline deadline);
  // Kills the group and the child's descendants, and reads the last of what it printed.
  void end();
  std::string log_tail() const;

  // Safe in a signal handler.
  static void interrupt_all();
  static bool interrupted();

 private:
  void await_ready(const Descriptor& channel, short event, Deadline deadline);
  size_t await_some(std::span<std::byte> data, Deadline deadline);
  ssize_t receive_some(std::span<std::byte> data);
  bool read_log();
  std::string exit_description() const;
  [[noreturn]] void throw_lost();

  pid_t pid_ = 0;
  Wire wire_;
  Descriptor to_child_;
  Descriptor from_child_;
  Descriptor questions_;  // these two pipes until they replace the socket
  Descriptor answers_;
  Descriptor unused_reader_;  // of the questions, so that writing them raises no SIGPIPE
  bool is_on_pipes_ = false;
  Descriptor output_;
  Descriptor lifeline_;
  std::string log_;
  std::string last_bytes_;
  // So that one system call brings a frame's header and its body.
  std::array<std::byte, 1 << 14> read_ahead_;
  std::span<const std::byte> unread_;
};

}  // namespace opconform
