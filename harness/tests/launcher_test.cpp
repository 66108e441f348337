// The worker behind a prefix, and what a prefix can do wrong.
#include <fmt/core.h>

#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

class Launching : public Command {
 protected:
  Launching() {
    // Like ssh, it drops the host, joins the other words for a shell, and passes on no descriptor
    // but the standard ones.
    script("remote", R"(shift; cat | setsid -w sh -c "$*" 3>&- 4>&- | cat)");
  }
  void script(const std::string& name, const std::string& body) const {
    write(name, "#!/bin/sh\n" + body + "\n");
    shell("chmod +x " + name);
  }
  Ran behind(const std::string& launcher, const std::string& flags = "") const {
    return run(fmt::format("--check '*/short,*/special' --launcher '{}' {}", launcher, flags));
  }
};

TEST_F(Launching, ARemoteShellChangesNoResultAndThePrintedCommandReplays) {
  write("my backend's.py", "from backend import *\nprint('loaded')\n");
  const std::string flags =
      R"(--backend "my backend's.py" --option fault=crash --option 'note=a; b')";
  ASSERT_THAT(run("--check '*/short,*/special' --json here.json " + flags), Exits(1));
  ASSERT_THAT(behind("./remote \"my host\"", flags), Exits(1, "killed by SIGABRT"));
  EXPECT_EQ(statuses(), statuses("here.json"));
  for (const char* same : {"/backend/digest", "/checks/3/trigger", "/checks/3/cases"}) {
    EXPECT_EQ(field(same), field(same, "here.json")) << same;
  }
  EXPECT_THAT(shell(field("/checks/3/replay")),
              AllOf(Exits(1, "behind ./remote 'my host'"), Exits(1, "last words")));
}

TEST_F(Launching, TheShippedSourcesMakeWorkersThatAGateFileNames) {
  ASSERT_THAT(shell("opconform init worker board && cd board && "
                    "cc -Wall -Wextra -Werror opconform-worker.c -o by-cc -ldl && "
                    "c++ -x c opconform-worker.c -o worker -ldl"),
              Exits(0));
  write("board/gate.toml",
        fmt::format("launcher = '../remote host'\nworker = '{}/board/worker'\nbackend = 'cpu'\n",
                    folder_.string()));
  const std::string check = " --effort quick --jobs 1 --check reduce_sum/float32/axes --json ";
  ASSERT_THAT(shell("opconform run --gate board/gate.toml" + check + "there.json"), Exits(0));
  ASSERT_THAT(shell("opconform run" + check + "here.json"), Exits(0));
  EXPECT_EQ(field("/backend/digest", "there.json"), field("/backend/digest", "here.json"));
  EXPECT_THAT(behind("env", "--worker board/opconform_worker.py"), Exits(0, "4 pass"));
  EXPECT_THAT(shell("opconform run --launcher 'env -C board' --worker opconform_worker.py --python "
                    "/usr/bin/python3 --backend adapters/numpy_backend.py" +
                    check + "numpy.json"),
              Exits(0, "numpy"));
  EXPECT_THAT(behind("env", "--worker board/absent.py"), Exits(3, "absent.py"));
}

TEST_F(Launching, OnlyTheWorkerNeedsToSeeTheBackend) {
  shell("mkdir far && mv backend.py far");
  EXPECT_THAT(behind("env -C far"), Exits(0, "4 pass"));
  EXPECT_THAT(behind("env", "--backend /absent/lib.so"), Exits(3, "did not load: /absent/lib.so"));
  // Byte 18 of an ELF file names its processor.
  shell(
      "cc -shared -x c /dev/null -o far/lib.so && "
      "printf '\\2' | dd of=far/lib.so bs=1 seek=18 conv=notrunc");
  EXPECT_THAT(behind("env -C far", "--backend lib.so"), Exits(3, "another kind of processor"));
}

TEST_F(Launching, EachFaultOfTheLauncherHasItsNameAndNoVerdict) {
  script("refused", "echo 'Connection refused' >&2; exit 255");
  script("banner", R"(echo 'Welcome!'; exec "$@")");
  script("deaf", R"(exec "$@" </dev/null)");
  script("cut", R"(true | "$@")");
  script("swapped", R"(printf 'OPCONF\0\1%24s' ''; cat >/dev/null)");
  const std::vector<std::array<std::string, 3>> faults{
      {"./absent", "launcher failed", "cannot run ./absent"},
      {"./refused", "launcher failed", "status 255 before the worker started"},
      {"./refused", "launcher failed", "Connection refused"},
      {"./deaf", "launcher failed", "must pass on its standard input"},
      {"./cut", "connection lost", "with no word of how the backend ended"},
      {"./swapped", "launcher failed", "the other byte order"},
      {"./banner", "launcher banner", "Welcome!"}};
  for (const auto& [launcher, status, text] : faults) {
    for (const char* backend : {"", "--backend cpu"}) {
      EXPECT_THAT(behind(launcher, backend), AllOf(Exits(3, status + ": "), Exits(3, text)));
      EXPECT_EQ(field("/stopped"), status);
    }
  }
  script("talkative", R"("$@"; echo Goodbye)");
  EXPECT_THAT(behind("./talkative", "--option fault=crash"), Exits(1, "killed by SIGABRT"));
  script("polite", R"(echo 'Welcome!' >&2; exec "$@")");
  EXPECT_THAT(behind("./polite"), Exits(0, "4 pass"));
  EXPECT_THAT(behind("a | b"), Exits(2, "is not a simple command"));
  EXPECT_THAT(behind("$(touch ran)"), Exits(2, "is not a simple command"));
  EXPECT_FALSE(exists(folder_ / "ran"));
}

TEST_F(Launching, ALostConnectionIsNoCrashToWaiveAndTheRunCanBeResumed) {
  script("flaky", R"(echo $$ >launcher; exec ./remote host "$@")");
  write("unlucky.py", fmt::format(R"(
import os, time
from backend import Backend as Correct
class Backend(Correct):
    def reduce_max(self, **arguments):
        os.chdir("{}")
        if not os.path.exists("dropped"):
            os.mkdir("dropped")
            os.killpg(int(open("launcher").read()), 9)
            time.sleep(60)
        return super().reduce_max(**arguments)
)",
                                  folder_.string()));
  add_to_gate("[[waiver]]\nchecks = 'reduce_max/*'\nreason = 'anything'\n");
  const std::string flags = "--backend unlucky.py --resume journal";
  EXPECT_THAT(behind("./flaky", flags),
              AllOf(Exits(3, "at reduce_max/float32/short, connection lost: ./flaky was killed"),
                    Exits(3, "incomplete: connection lost, with 2 checks not run")));
  EXPECT_THAT(behind("./flaky", flags), AllOf(Exits(0, "has 2 of the 4"), Exits(0, "4 pass")));
}

}  // namespace
}  // namespace opconform::testing
