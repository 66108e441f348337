#include "harness/worker/worker.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <optional>
#include <system_error>

#include "harness/worker/frames.hpp"
#include "harness/worker/large_answer.hpp"
#include "harness/worker/launch.hpp"
#include "harness/worker/launcher.hpp"
#include "harness/worker/process.hpp"
#include "harness/worker/shared_memory.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

// For a backend to release its device before it is killed.
constexpr double kCloseSeconds = 2;
constexpr size_t kFirstReadBytes = 1 << 16;
// A buffer for frames that has grown past this is freed after the call.
constexpr size_t kKeptFrameBytes = 1 << 25;

// The worker is gone, and this stands for its answer.
struct WorkerFailed {
  Reply reply;
};

BackendInfo checked_info(Greeting greeting, bool is_python) {
  BackendInfo info{std::move(greeting.name), std::move(greeting.version), std::move(greeting.ops)};
  for (const std::string& name : greeting.dtypes) {
    const DType dtype = dtype_named(name);
    if (std::ranges::count(info.dtypes, dtype) == 0) info.dtypes.push_back(dtype);
  }
  info.opset = greeting.opset;
  info.declaration = Declaration::parse(greeting.contract);
  auto& rules = info.declaration.rules;
  if (is_python) rules.insert(rules.begin(), {"*", "strided", "true"});
  return info;
}

}  // namespace

struct Worker::State {
  explicit State(BackendSpec given) : spec(std::move(given)), launch(launch_for(spec)) {}
  ~State() { stop(); }

  bool is_remote() const { return !spec.launcher.empty(); }

  // Throws LoadError.
  Greeting start() {
    const auto failed = [&](const std::string& why, const std::string& log) {
      return LoadError(fmt::format("the backend {} did not load: {}{}{}", spec.backend, why,
                                   log.empty() ? "" : "\n", log));
    };
    try {
      if (is_remote()) {
        process.emplace(launch.command, Wire::kStandardStreams);
        await_start(*process, spec.launcher.front(), spec.load_seconds());
      } else {
        // A new one for each process, which nothing that is left of the last can reach.
        process.emplace(launch.command, Wire::kDescriptor, shared.emplace().take_file());
      }
      has_run = false;
      encode_open(launch.request, ++serial, question);
      return exchange(spec.load_seconds(), [&](uint64_t kind, std::span<const std::byte> body) {
        if (kind == kWireReady) return take_greeting(decode_ready(body));
        if (kind != kWireFailed) throw ProtocolError("the frame does not answer OPEN");
        throw fail(Reply::Status::kCrashed, decode_failed(body));
      });
    } catch (const std::system_error& error) {
      if (is_remote()) throw LauncherError(kLauncherFailed, error.what());
      throw failed(error.what(), "");
    } catch (const WorkerFailed& failure) {
      throw failed(failure.reply.message, failure.reply.log);
    }
  }

  // A worker that was built from an earlier release takes no shortcut.
  Greeting take_greeting(Greeting greeting) {
    if (greeting.window_bytes == 0) {
      shared.reset();
    } else if (shared && shared->bytes().size() == greeting.window_bytes) {
      process->move_to_pipes();
    } else {
      throw ProtocolError("the worker has a window that it was not offered");
    }
    return greeting;
  }

  // Throws WorkerFailed.
  Reply call(const Call& call) {
    has_run = true;
    if (!call.recipe.empty()) return call_large(large::Expansion(call));
    Window inputs{shared ? shared->bytes() : std::span<std::byte>()};
    Window outputs = inputs;
    encode_call(call, ++serial, question, inputs);
    Reply reply =
        exchange(spec.timeout_seconds, [&](uint64_t kind, std::span<const std::byte> body) {
          if (kind != kWireReply) throw ProtocolError("the frame does not answer CALL");
          return decode_reply(body, outputs);
        });
    if (shared) shared->give_back(std::max(inputs.used, outputs.used));
    for (Bytes* frame : {&question, &answer}) {
      if (frame->size() > kKeptFrameBytes) *frame = Bytes();
    }
    return reply;
  }

  // One at a time among all workers, and the process ends with it, which gives its memory back.
  Reply call_large(const large::Expansion& expansion) {
    static std::mutex turn;
    const std::lock_guard lock(turn);
    const double seconds = spec.timeout_seconds * std::ceil(expansion.bytes() / 0x1p30);
    encode_large(expansion, ++serial, question);
    LargeAnswer frames(expansion.results);
    std::optional<Reply> reply;
    for (; !reply; question.clear()) {
      reply = exchange(seconds, [&](uint64_t kind, std::span<const std::byte> body) {
        return frames.take(kind, body);
      });
    }
    stop();
    return std::move(*reply);
  }

  void stop() {
    if (!process) return;
    const Deadline deadline = seconds_from_now(kCloseSeconds);
    encode_close(++serial, question);
    try {
      process->send(question, deadline);
      if (is_remote()) {
        // ENDED, as a launcher may stay until it is hung up on.
        std::array<std::byte, sizeof(WireHeader)> ended;
        process->receive(ended, deadline);
      } else {
        process->await_exit(deadline);
      }
    } catch (const std::exception&) {
      // It is gone or stuck, and is killed below either way.
    }
    process.reset();
    shared.reset();
  }

  // Sends the question, and returns decode(kind, body) of the answer.
  template <class Decode>
  auto exchange(double seconds, Decode decode) -> decltype(decode(0, {})) {
    using enum Reply::Status;
    const Deadline deadline = seconds_from_now(seconds);
    const char* when = "";
    try {
      process->send(question, deadline);
      WireHeader header{};
      process->receive(std::as_writable_bytes(std::span(&header, 1)), deadline);
      if (const std::string ending = ending_told_by(header); is_remote() && !ending.empty()) {
        throw fail(kCrashed, "the backend " + ending);
      }
      check_header(header, serial);
      when = " in the middle of its reply";
      return decode(header.kind, receive_body(header.body_size, deadline));
    } catch (const DeadlinePassed&) {
      throw fail(kTimedOut, fmt::format("the backend gave no answer within {:g} s", seconds));
    } catch (const ProcessLost& lost) {
      const std::string ending =
          is_remote() ? ending_of_backend(*process, spec.launcher.front(), lost) : lost.what();
      throw fail(kCrashed, fmt::format("the backend {}{}", ending, when));
    } catch (const ProtocolError& error) {
      throw fail(kCrashed, fmt::format("the backend broke the protocol: {}", error.what()));
    }
  }

  // The buffer grows with what arrives, not with what the header promises.
  std::span<const std::byte> receive_body(size_t size, Deadline deadline) {
    for (size_t received = 0; received < size;) {
      const size_t end = std::min(size, std::max({2 * received, kFirstReadBytes, answer.size()}));
      if (answer.size() < end) answer.resize(end);
      process->receive(std::span(answer).subspan(received, end - received), deadline);
      received = end;
    }
    return std::span(answer).first(size);
  }

  WorkerFailed fail(Reply::Status status, std::string message) {
    process->end();
    Reply reply{status, {}, std::move(message), process->log_tail()};
    process.reset();
    shared.reset();
    return {Process::interrupted() ? interruption() : std::move(reply)};
  }

  static Reply interruption() { return {Reply::Status::kCrashed, {}, "the run was interrupted"}; }

  const BackendSpec spec;
  const Launch launch;
  BackendInfo info;
  std::optional<Process> process;
  std::optional<SharedMemory> shared;
  bool has_run = false;  // whether this process has had a call
  uint64_t serial = 0;
  Bytes question;
  Bytes answer;
};

Worker::Worker(BackendSpec spec) : state_(std::make_unique<State>(std::move(spec))) {
  Greeting greeting = state_->start();
  try {
    state_->info = checked_info(std::move(greeting), state_->launch.is_python);
  } catch (const UserError& error) {
    throw UserError(fmt::format("in what {} declares: {}", state_->spec.backend, error.what()));
  }
}

Worker::~Worker() = default;

const BackendInfo& Worker::info() const { return state_->info; }

uint64_t Worker::remote_digest() {
  if (!state_->process) state_->start();
  encode_digest(++state_->serial, state_->question);
  try {
    return state_->exchange(state_->spec.load_seconds(),
                            [](uint64_t kind, std::span<const std::byte> body) {
                              if (kind != kWireDigest)
                                throw ProtocolError("the frame does not answer DIGEST");
                              return decode_digest(body);
                            });
  } catch (const WorkerFailed& failure) {
    throw LoadError(fmt::format("no digest of {}: {}\n{}", state_->spec.backend,
                                failure.reply.message, failure.reply.log));
  }
}

Reply Worker::call(const Call& call) {
  if (Process::interrupted()) return State::interruption();
  try {
    if (!state_->process) state_->start();
    return state_->call(call);
  } catch (const LauncherError&) {
    state_->process.reset();
    if (Process::interrupted()) return State::interruption();
    throw;
  } catch (const LoadError& error) {
    return {Reply::Status::kCrashed, {}, error.what()};
  } catch (const WorkerFailed& failure) {
    return failure.reply;
  }
}

void Worker::reset() {
  if (state_->has_run) state_->stop();
}

void Worker::interrupt_all() { Process::interrupt_all(); }

}  // namespace opconform
