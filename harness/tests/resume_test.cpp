// A killed run goes on from its journal.
#include <fmt/core.h>

#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

// The checks run in this order: reduce_min's short and special, and then reduce_max's.
class Resuming : public Command {
 protected:
  Resuming() {
    // While the file `doomed` exists, an op named in it waits for the journal to hold that many
    // checks, and then kills the harness.
    write("mortal.py", R"(
import faulthandler, os, signal, time
import numpy as np
from backend import Backend as Correct
class Backend(Correct):
    def reduce(self, function, x, dims, keepdim):
        print(function.__name__, file=open("calls", "a"))
        if os.path.exists("doomed"):
            op, checks, how = open("doomed").read().split()
            if op in function.__name__:
                while open("journal").read().count("\n") <= int(checks):
                    time.sleep(0.01)
                os.kill(os.getppid(), getattr(signal, how))
                time.sleep(60)
        if "min" in function.__name__ and np.isnan(x).any():
            os.write(2, b"not UTF-8: \xff\n")
            faulthandler.disable()  # it prints an address
            os.abort()
        return super().reduce(function, x, dims, keepdim)
)");
  }
  Ran resume(const std::string& flags = "") const {
    return run("--backend mortal.py --check '*/short,*/special' --resume journal " + flags);
  }
  void kill(const std::string& when, const std::string& flags = "") const {
    write("doomed", when);
    ASSERT_THAT(resume(flags), Not(Exits(0)));
    shell("rm -rf doomed calls failures report.json");
  }
};

std::string closing_of(const Ran& ran) { return ran.output.substr(ran.output.find("[2/4]")); }

TEST_F(Resuming, GivesTheReportsOfAnUnbrokenRun) {
  const Ran unbroken = resume("--json unbroken.json");
  ASSERT_THAT(unbroken, Exits(1, "not UTF-8: \\xff"));
  const auto saved_files = [&] { return shell("cat failures/*.json failures/*.py").output; };
  const std::string saved = saved_files();
  for (const std::string signal : {"SIGKILL", "SIGTERM"}) {
    kill("max 2 " + signal);
    const Ran resumed = resume();
    EXPECT_THAT(resumed, Exits(1, "resuming: journal has 2 of the 4 checks"));
    EXPECT_THAT(read("calls"), Not(HasSubstr("min")));
    EXPECT_EQ(closing_of(resumed), closing_of(unbroken));
    EXPECT_EQ(findings("report.json"), findings("unbroken.json"));
    EXPECT_EQ(saved_files(), saved);
    EXPECT_FALSE(exists(folder_ / "journal"));
  }
}

TEST_F(Resuming, KeepsChecksThatEndedOutOfOrder) {
  kill("min 2 SIGKILL", "--jobs 3 --seed random");
  EXPECT_THAT(resume("--seed random --no-shrink"), Exits(2, "--no-shrink has changed"));
  EXPECT_THAT(resume("--seed random").output, HasSubstr("has 2 of the 4 checks"));
  EXPECT_THAT(read("calls"), Not(HasSubstr("max")));
}

TEST_F(Resuming, RefusesTheJournalOfAnotherRun) {
  kill("max 2 SIGKILL");
  const std::string journal = read("journal");
  EXPECT_THAT(resume("--seed 2"), Exits(2, "the seed has changed: it was '1', and is '2'"));
  EXPECT_THAT(resume("--contract subnormals=flush"), Exits(2, "the contract has changed"));
  EXPECT_THAT(resume("--op reduce_min"), Exits(2, "the selection has changed"));
  add_to_gate("# edited\n");
  EXPECT_THAT(resume(), Exits(2, "the digest of gate.toml has changed"));
  write("mortal.py", read("mortal.py") + "# rebuilt\n");
  EXPECT_THAT(resume(), Exits(2, "the build of the backend has changed"));
  EXPECT_EQ(read("journal"), journal);
}

TEST_F(Resuming, SurvivesAJournalCutInMidLine) {
  kill("max 2 SIGKILL");
  const std::string whole = read("journal");
  const size_t second_line = whole.find('\n') + 1;
  write("journal", whole.substr(0, whole.size() - 9));
  kill("max 2 SIGKILL");
  EXPECT_THAT(resume(), AllOf(Exits(1, "has 2 of the 4"), Not(Exits(1, "damaged"))));
  write("journal", std::string(whole).replace(second_line + 80, 3, "!!!"));
  EXPECT_THAT(resume(), AllOf(Exits(1, "journal:2: the line is damaged"), Exits(1, "has 1 of")));
  write("journal", whole.substr(0, second_line - 9));
  EXPECT_THAT(resume(), AllOf(Exits(1, "1 crash, 3 pass"), Not(Exits(1, "resuming"))));
}

TEST_F(Resuming, TouchesNoOtherFile) {
  write("notes", "mine");
  EXPECT_THAT(resume("--resume notes"), Exits(2, "notes is not a journal"));
  EXPECT_EQ(read("notes"), "mine");
  EXPECT_THAT(resume("--resume report.json"), Exits(2, "would overwrite"));
  EXPECT_THAT(shell("flock held opconform run --resume held"), Exits(2, "still going"));
  EXPECT_THAT(resume("--backend absent.py"), Exits(3));
  EXPECT_FALSE(exists(folder_ / "journal"));
}

}  // namespace
}  // namespace opconform::testing
