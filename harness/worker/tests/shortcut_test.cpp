// The window and the pipes that a worker without a launcher is offered.
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <numeric>
#include <random>

#include "harness/worker/launch.hpp"
#include "harness/worker/process.hpp"
#include "harness/worker/tests/unruly.hpp"

namespace opconform {
namespace {

using enum Reply::Status;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Random bytes, which repeat after a prime number of them.
Tensor noise(DType dtype, Shape shape) {
  static std::mt19937 random;
  Tensor x(dtype, std::move(shape));
  const std::span bytes = x.bytes();
  size_t done = std::min<size_t>(bytes.size(), 4099);
  for (std::byte& byte : bytes.first(done)) byte = static_cast<std::byte>(random());
  for (; done < bytes.size(); done *= 2) {
    std::copy_n(bytes.data(), std::min(done, bytes.size() - done), &bytes[done]);
  }
  return x;
}

void expect_echo(Worker& worker, const std::vector<Tensor>& tensors) {
  Call call = act("echo", tensors.front());
  for (size_t i = 1; i < tensors.size(); ++i) call.args.push_back({std::to_string(i), tensors[i]});
  const Reply reply = worker.call(call);
  ASSERT_THAT(reply, IsReply(kAnswered, ""));
  EXPECT_TRUE(reply.outputs == tensors);
}

pid_t pid_of(Worker& worker) {
  return static_cast<pid_t>(worker.call(act("whereabouts")).outputs.at(0).integer(0));
}

int64_t resident_mebibytes(pid_t pid, const std::string& label) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  std::string word;
  while (status >> word && word != label) {
  }
  status >> word;
  return std::stoll(word) / 1024;
}

// Also checks that the tensor comes back.
bool sends_through_window(Worker& worker) {
  expect_echo(worker, {noise(DType::kFloat32, {1 << 20})});
  return resident_mebibytes(pid_of(worker), "RssShmem:") >= 3;
}

using Shortcut = EitherLanguage;
INSTANTIATE_TEST_SUITE_P(Worker, Shortcut, testing::Values(kUnrulyC, kUnrulyPython), language_name);

TEST_P(Shortcut, IsTakenAgainAfterACrashAndNeverBehindALauncher) {
  Worker worker(spec());
  EXPECT_TRUE(sends_through_window(worker));
  worker.call(act("exit"));
  EXPECT_TRUE(sends_through_window(worker));

  BackendSpec remote = spec();
  remote.launcher = {"env"};
  Worker launched(remote);
  EXPECT_FALSE(sends_through_window(launched));
}

TEST_P(Shortcut, TensorsInTheFrameAndInTheWindowMix) {
  std::vector<Tensor> tensors;
  for (const int64_t size : {1025, 0, 1023, 1024, 70'001, 3, 1087}) {
    tensors.push_back(noise(DType::kUInt8, {size}));
    tensors.push_back(noise(DType::kFloat64, {size}));
  }
  // Together these are more than a pipe holds.
  for (int i = 0; i < 100; ++i) tensors.push_back(noise(DType::kUInt8, {1000}));
  Worker worker(spec());
  expect_echo(worker, tensors);
}

TEST_P(Shortcut, ACallPastTheWindowArrivesAndItsMemoryIsGivenBack) {
  Worker worker(spec());
  const pid_t pid = pid_of(worker);
  [[maybe_unused]] const int64_t before = resident_mebibytes(pid, "VmRSS:");
  // The second finds no room, and the third fills the window to its last byte.
  expect_echo(worker, {noise(DType::kFloat64, {(kWireWindowBytes - (40 << 20)) / 8}),
                       noise(DType::kFloat64, {(40 << 20) / 8 + 1}),
                       noise(DType::kFloat64, {(40 << 20) / 8})});
  // Once it answers again, it has tidied up.
  EXPECT_EQ(pid_of(worker), pid);
  EXPECT_LE(resident_mebibytes(getpid(), "RssShmem:"), 16);
  EXPECT_LE(resident_mebibytes(pid, "RssShmem:"), 16);
#ifndef __SANITIZE_ADDRESS__  // which holds on to freed memory
  EXPECT_LE(resident_mebibytes(pid, "VmRSS:") - before, 64);
#endif
}

TEST_P(Shortcut, AnInputFromTheWindowIsStillGuarded) {
  Worker worker(spec());
  const Tensor x(DType::kFloat32, {1, kWireMinWindowField / 4});
  EXPECT_THAT(worker.call(act("change_input", x)), IsReply(kMisbehaved, "changed its input x"));
  EXPECT_THAT(worker.call(act("write_past_input", x)), IsReply(kMisbehaved, "wrote outside"));
}

TEST_P(Shortcut, AWorkerThatDiedBetweenCallsIsACrash) {
  Worker worker(spec());
  const pid_t pid = pid_of(worker);
  kill(pid, SIGKILL);
  siginfo_t ending{};
  waitid(P_PID, pid, &ending, WEXITED | WNOWAIT);
  // More than a pipe holds.
  EXPECT_THAT(worker.call(act(std::string(1 << 20, 'x'))), IsReply(kCrashed, "killed by SIGKILL"));
}

TEST_P(Shortcut, AScriptMayCloseOrReuseItsDescriptors) {
  const ScratchFolder folder;
  for (const std::string& change : {std::string("5>&-"), std::string("6<&-"),
                                    std::string("7>/dev/null"), "5<>" + folder / "own"}) {
    BackendSpec wrapped = spec();
    const std::string program = launch_for(wrapped).command.front();
    std::ofstream(folder / "own").close();
    std::filesystem::resize_file(folder / "own", kWireWindowBytes);
    std::ofstream(folder / "start")
        << fmt::format("#!/bin/sh\nexec '{}' \"$@\" {}\n", program, change);
    std::filesystem::permissions(folder / "start", std::filesystem::perms::owner_all);
    (is_python() ? wrapped.python : wrapped.worker) = folder / "start";
    Worker worker(wrapped);
    EXPECT_FALSE(sends_through_window(worker)) << change;
  }
}

TEST_P(Shortcut, ABackendMayCloseEveryDescriptorAboveFour) {
  Worker worker(spec());
  ASSERT_THAT(worker.call(act("close_descriptors")), IsReply(kAnswered, ""));
  EXPECT_TRUE(sends_through_window(worker));
}

TEST_P(Shortcut, FramesThatArriveTogetherAreEachAnswered) {
  const Launch launch = launch_for(spec());
  Bytes frames;
  encode_open(launch.request, 1, frames);
  for (const uint64_t serial : {2, 3}) {
    Bytes frame;
    Window none;
    encode_call(act("count_calls"), serial, frame, none);
    frames.insert(frames.end(), frame.begin(), frame.end());
  }
  Process process(launch.command, Wire::kDescriptor);
  const Deadline deadline = seconds_from_now(30);
  process.send(frames, deadline);
  Bytes body;
  for (const uint64_t serial : {1, 2, 3}) {
    WireHeader header{};
    process.receive(std::as_writable_bytes(std::span(&header, 1)), deadline);
    check_header(header, serial);
    body.resize(header.body_size);
    process.receive(body, deadline);
  }
  Window none;
  EXPECT_EQ(decode_reply(body, none).outputs.at(0).integer(0), 2);
}

TEST(WindowDeathTest, IsLeftOutUnderALimitOnFileSizes) {
  const auto call_under_limit = [] {
    const rlimit small{1 << 20, 1 << 20};
    setrlimit(RLIMIT_FSIZE, &small);
    Worker worker(spec_of(kUnrulyC));
    _exit(sends_through_window(worker) || testing::Test::HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(call_under_limit(), testing::ExitedWithCode(0), "");
}

TEST(Window, CannotBeCutShortAndAScribblerSpoilsOnlyValues) {
  Worker worker(spec_of(kUnrulyPython));
  const Tensor x = noise(DType::kFloat32, {1 << 18});
  EXPECT_THAT(worker.call(act("truncate_window", x)), IsReply(kRefused, "PermissionError"));
  expect_echo(worker, {x});

  Reply reply = worker.call(act("scribble_on_window", x));
  int spoilt = 0;
  for (int calls = 0; calls < 10'000 && spoilt < 10; ++calls) {
    ASSERT_THAT(reply.status, testing::AnyOf(kAnswered, kMisbehaved)) << reply.message;
    if (reply.outputs != std::vector{x}) ++spoilt;
    reply = worker.call(act("echo", x));
  }
  EXPECT_EQ(spoilt, 10);
  worker.reset();
  expect_echo(worker, {x});
}

TEST(Window, APythonResultInAnyLayoutKeepsItsBits) {
  Worker worker(spec_of(kUnrulyPython));
  for (const DType dtype : {DType::kBool, DType::kFloat16, DType::kFloat32}) {
    const Tensor x = noise(dtype, {40, 40});
    std::vector<int64_t> down_the_columns(1600);
    std::vector<int64_t> backwards(1600);
    for (int i = 0; i < 1600; ++i) down_the_columns[i] = i % 40 * 40 + i / 40;
    std::iota(backwards.rbegin(), backwards.rend(), 0);
    const auto in_order = [&](const std::vector<int64_t>& order) {
      return x.reshaped({1600}).take(0, order).reshaped({40, 40});
    };
    EXPECT_THAT(worker.call(act("transposed", x)).outputs,
                ElementsAre(in_order(down_the_columns), in_order(backwards)));
  }
}

TEST(Window, APythonBackendMayKeepWhatCameThroughIt) {
  Worker worker(spec_of(kUnrulyPython));
  const Tensor first = noise(DType::kFloat32, {1000});
  worker.call(act("keep", first));
  EXPECT_THAT(worker.call(act("keep", noise(DType::kFloat32, {1000}))).outputs, ElementsAre(first));
}

TEST(Window, AReplyCannotClaimMoreThanItHolds) {
  Bytes memory(128, std::byte{7});
  // Answered, no message, and two uint8 outputs.
  const auto decode_sizes = [&](uint64_t first, uint64_t second) {
    const std::vector<uint64_t> words{
        0, 0, 0, 2, 264, 1, first, WIRE_IN_WINDOW + first, 264, 1, second, WIRE_IN_WINDOW + second};
    Window window{memory};
    return decode_reply(std::as_bytes(std::span(words)), window);
  };
  memory[64] = std::byte{9};
  EXPECT_EQ(decode_sizes(1, 64).outputs.at(1).integer(0), 9);
  for (const uint64_t second : {uint64_t{65}, uint64_t{1} << 40, ~uint64_t{0} - WIRE_IN_WINDOW}) {
    EXPECT_THAT([&] { decode_sizes(1, second); },
                ThrowsMessage<ProtocolError>(HasSubstr("ends past the 128 that are shared")));
  }
  memory.clear();
  EXPECT_THROW(decode_sizes(1, 1), ProtocolError);
}

TEST(CBackend, AnUnwrittenElementIsFoundAnywhereInALongOutput) {
  Worker worker(spec_of(kUnrulyC));
  for (const DType dtype : all_dtypes()) {
    // Past the piece of poison that is copied, and not a whole number of the blocks that are read.
    const int64_t count = 33'000 / size_of(dtype);
    Call call = act("copy", Tensor(dtype, {1, count}));
    call.args.push_back({"skipped", None{}});
    for (int64_t i = 0; i < 140; ++i) {
      const int64_t skipped = i < 70 ? 2 * i + i / 8 % 2 : count - 1 - 3 * (i - 70);
      call.args.back().value = skipped;
      const std::string message = worker.call(call).message;
      ASSERT_THAT(message, testing::StartsWith("left 1 of")) << name_of(dtype) << skipped;
      ASSERT_THAT(message, testing::EndsWith(fmt::format("is element {}", skipped)));
    }
  }
}

TEST(CBackend, ARepeatedCallHasTheSameAddressThoughMemoryWasGivenBack) {
  Worker worker(spec_of(kUnrulyC));
  const Call call = act("whereabouts", Tensor(DType::kFloat32, {12 << 20}));
  const Reply first = worker.call(call);
  ASSERT_THAT(first, IsReply(kAnswered, ""));
  EXPECT_EQ(worker.call(call).outputs, first.outputs);
}

}  // namespace
}  // namespace opconform
