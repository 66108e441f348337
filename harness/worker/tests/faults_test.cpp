// Backends that do not load, die or hang, and what is left of them afterwards.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>

#include "harness/worker/tests/unruly.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

using enum Reply::Status;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

template <class Error = LoadError>
void expect_no_load(const BackendSpec& spec, const std::string& text) {
  EXPECT_THAT([&] { Worker{spec}; }, ThrowsMessage<Error>(HasSubstr(text)));
}

bool is_running(int64_t pid) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
  return !status.empty() && status.find(") Z ") == std::string::npos;
}

bool ends_soon(int64_t pid) {
  for (int tries = 0; tries < 1000 && is_running(pid); ++tries) usleep(10'000);
  return !is_running(pid);
}

using Family = std::array<int64_t, 2>;  // a worker and its child

Family start_family(Worker& worker, const std::string& how = "start_child") {
  const Reply reply = worker.call(act(how));
  return {reply.outputs.at(0).integer(0), reply.outputs.at(1).integer(0)};
}

void expect_ended(const Family& family) {
  EXPECT_TRUE(ends_soon(family[0])) << "the worker";
  EXPECT_TRUE(ends_soon(family[1])) << "its child";
}

using Faults = EitherLanguage;
INSTANTIATE_TEST_SUITE_P(Worker, Faults, testing::Values(kUnrulyC, kUnrulyPython), language_name);

TEST_P(Faults, EachDeathIsNamedAndTheNextCallMeetsAFreshBackend) {
  const std::map<std::string, std::string> deaths{
      {"segfault", "killed by SIGSEGV"},
      {"segfault_with_child", "killed by SIGSEGV"},
      {"abort", "killed by SIGABRT"},
      {"exit", "exited with status 0"},
      {"cut_off", "exited with status 0 in the middle of its reply"},
      {"oversized", "past the limit"},
      {"garbage", "not a frame"},
      {"hang_up", "closed its connection"}};
  for (const auto& [how, text] : deaths) {
    Worker worker(spec());
    EXPECT_THAT(worker.call(act(how)), IsReply(kCrashed, text)) << how;
    EXPECT_EQ(worker.call(act("count_calls")).outputs.at(0).integer(0), 1) << how;
  }
}

TEST_P(Faults, ACrashComesWithTheLastWords) {
  Worker worker(spec());
  EXPECT_THAT(worker.call(act("segfault")).log, HasSubstr("last words"));
  const std::string log = worker.call(act("flood_and_abort")).log;
  EXPECT_THAT(log, HasSubstr("last words"));
  EXPECT_LT(log.size(), 4096);
}

TEST_P(Faults, AHangTimesOutAndItsChildrenEnd) {
  BackendSpec impatient = spec();
  impatient.timeout_seconds = 1;
  Worker worker(impatient);
  const Family family = start_family(worker);
  const Family detached = start_family(worker, "start_detached_child");
  const Reply reply = worker.call(act("hang"));
  EXPECT_THAT(reply, IsReply(kTimedOut, "within 1 s"));
  EXPECT_EQ(reply.log, "last words");
  expect_ended(family);
  expect_ended(detached);
  EXPECT_THAT(worker.call(act("copy")).outputs, ElementsAre(matrix()));
}

TEST_P(Faults, AFloodNeitherBlocksNorFillsMemory) {
  EXPECT_THAT(Worker(spec()).call(act("flood")).outputs, ElementsAre(matrix()));
  const auto peak_kilobytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  BackendSpec impatient = spec();
  impatient.timeout_seconds = 0.3;
  const long before = peak_kilobytes();
  EXPECT_THAT(Worker(impatient).call(act("flood_for_ever")), IsReply(kTimedOut, ""));
  EXPECT_LT(peak_kilobytes() - before, 8 << 10);
}

TEST_P(Faults, AFailureToLoadSaysWhy) {
  expect_no_load(spec({{"load", "fail"}}), "no device found");
  EXPECT_THAT(
      [] {
        Worker(spec({{"load", "segfault"}}));
      },
      ThrowsMessage<LoadError>(AllOf(HasSubstr("SIGSEGV"), HasSubstr("last words"))));
  expect_no_load(spec({{"load", "exit"}}), "exited with status 0");
}

TEST_P(Faults, LoadingHasALimitOfItsOwn) {
  BackendSpec slow = spec({{"load", "slow"}});
  slow.timeout_seconds = 0.01;
  EXPECT_NO_THROW(Worker{slow});
  slow.options["load"] = "hang";
  slow.min_load_seconds = 0.2;
  expect_no_load(slow, "no answer within 0.2 s");
}

TEST_P(Faults, ABadDeclarationIsTheUsersError) {
  expect_no_load<UserError>(spec({{"contract", R"({"tolerance": 1})"}}), "key 'tolerance'");
  expect_no_load<UserError>(spec({{"contract", "[1]"}}), "must be an object");
  expect_no_load<UserError>(spec({{"dtype", "float8"}}), "float8");
}

TEST_P(Faults, ABackendThatNoLongerLoadsFailsEachCall) {
  const ScratchFolder folder;
  const std::string copy = folder / (is_python() ? "copy.py" : "copy.so");
  std::filesystem::copy_file(GetParam(), copy);
  Worker worker(spec_of(copy));
  worker.call(act("abort"));
  std::filesystem::remove(copy);
  EXPECT_THAT(worker.call(act("copy")), IsReply(kCrashed, "did not load"));
}

TEST_P(Faults, ChildrenEndWithTheWorker) {
  std::optional<Worker> worker(spec());
  const Family family = start_family(*worker);
  EXPECT_TRUE(is_running(family[1]));
  worker.reset();
  expect_ended(family);
}

TEST_P(Faults, NothingSurvivesAKilledHarness) {
  for (const bool busy : {false, true}) {
    int channel[2];
    ASSERT_EQ(pipe(channel), 0);
    Family family{};
    const pid_t harness = fork();
    if (harness == 0) {
      Worker worker(spec());
      family = start_family(worker);
      if (write(channel[1], &family, sizeof family) > 0 && busy) worker.call(act("hang"));
      for (;;) pause();
    }
    close(channel[1]);
    ASSERT_EQ(read(channel[0], &family, sizeof family), sizeof family);
    close(channel[0]);
    usleep(50'000);
    EXPECT_TRUE(is_running(family[0]));
    kill(harness, SIGKILL);
    waitpid(harness, nullptr, 0);
    expect_ended(family);
  }
}

TEST_P(Faults, ConcurrentWorkersHoldOnlyTheirOwnDescriptors) {
  const std::ifstream inheritable("/dev/null");
  std::vector<std::future<std::unique_ptr<Worker>>> starting;
  for (int i = 0; i < 4; ++i) {
    starting.push_back(
        std::async(std::launch::async, [] { return std::make_unique<Worker>(spec()); }));
  }
  // The three standard ones, two pipes, the lifeline, and the copy that Python keeps of a mapped
  // file. Each worker outlives its thread.
  for (auto& worker : starting) {
    EXPECT_EQ(worker.get()->call(act("count_descriptors")).outputs.at(0).integer(0),
              is_python() ? 7 : 6);
  }
}

// The worker is in a session of its own and is no child of the launcher, so that, as on another
// machine, no signal of the harness reaches it.
BackendSpec remote(BackendSpec spec) {
  spec.launcher = {"sh", "-c", R"(cat | setsid -f "$@" 4>&- | cat)", "sh"};
  return spec;
}

TEST_P(Faults, BehindALauncherEachDeathIsTheBackendsOwn) {
  Worker worker(remote(spec()));
  const Reply reply = worker.call(act("segfault_with_child"));
  EXPECT_THAT(reply, IsReply(kCrashed, "the backend was killed by SIGSEGV"));
  EXPECT_THAT(reply.log, HasSubstr("last words"));
  // It prints to both of its streams.
  EXPECT_THAT(worker.call(act("flood")).outputs, ElementsAre(matrix()));
  EXPECT_THAT(worker.call(act("exit")), IsReply(kCrashed, "the backend exited with status 0"));
  EXPECT_EQ(worker.call(act("count_calls")).outputs.at(0).integer(0), 1);

  BackendSpec direct = spec();
  direct.launcher = {"env"};
  EXPECT_THAT(Worker(direct).call(act("cut_off")), IsReply(kCrashed, "in the middle of its reply"));
}

TEST_P(Faults, BehindALauncherAHangEndsOnceTheHarnessHangsUp) {
  BackendSpec impatient = remote(spec());
  impatient.timeout_seconds = 1;
  Worker worker(impatient);
  const Family family = start_family(worker);
  EXPECT_THAT(worker.call(act("hang")), IsReply(kTimedOut, "within 1 s"));
  expect_ended(family);
}

TEST(Loading, ALauncherThatStartsNothingRunsOutOfTime) {
  BackendSpec silent = spec_of(kUnrulyC);
  silent.launcher = {"sh", "-c", "cat >/dev/null; true"};
  silent.timeout_seconds = 0.01;
  silent.min_load_seconds = 0.1;
  expect_no_load<LauncherError>(silent, "launcher failed: sh started no worker within 0.1 s");
}

TEST(Harness, KeepsNoDescriptorOfADeadWorker) {
  const auto open_descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = open_descriptors();
  {
    Worker worker(spec_of(kUnrulyC));
    for (const char* how : {"abort", "garbage", "copy"}) worker.call(act(how));
  }
  EXPECT_EQ(open_descriptors(), before);
}

// An interruption is for good, so this runs in a process of its own.
TEST(HarnessDeathTest, AnInterruptionEndsBusyAndIdleWorkers) {
  const auto interrupt = [] {
    Worker busy(spec_of(kUnrulyC));
    Worker idle(spec_of(kUnrulyC));
    const Family family = start_family(idle);
    std::signal(SIGALRM, [](int) { Worker::interrupt_all(); });
    ualarm(100'000, 0);
    const bool stopped = busy.call(act("hang")).message == "the run was interrupted" &&
                         ends_soon(family[0]) && ends_soon(family[1]) &&
                         idle.call(act("copy")).status == kCrashed;
    _exit(stopped ? 0 : 1);
  };
  EXPECT_EXIT(interrupt(), testing::ExitedWithCode(0), "");
}

TEST(Loading, ChecksTheAbi) {
  expect_no_load(spec_of(kUnrulyC, {{"load", "future_abi"}}), "ABI version 2");
  expect_no_load(spec_of(kUnrulyC, {{"load", "short_struct"}}), "struct_size");
  expect_no_load(spec_of(kUnrulyC, {{"load", "no_run"}}), "`run` is NULL");
  EXPECT_NO_THROW(Worker(spec_of(kUnrulyC, {{"load", "long_struct"}})));
}

TEST(Loading, NamesWhatIsNotABackend) {
  const ScratchFolder folder;
  std::ofstream(folder / "text.so") << "not a library";
  std::ofstream(folder / "broken.py") << "class Backend\n";
  expect_no_load<UserError>(spec_of("nmupy"), "unknown backend 'nmupy'");
  expect_no_load(spec_of(folder / "absent.py"), "No such file");
  expect_no_load(spec_of(folder / "text.so"), "text.so: ");
  expect_no_load(spec_of(folder / "broken.py"), "SyntaxError");
  expect_no_load(spec_of(kUnrulyPython + std::string(":Absent")), "no class named 'Absent'");
  expect_no_load(spec_of(kUnrulyPython, {{"typo", "1"}}), "unexpected keyword argument 'typo'");
  expect_no_load({kUnrulyPython, {}, folder / "python"}, "cannot run");
}

}  // namespace
}  // namespace opconform
