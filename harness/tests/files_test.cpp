// No file of the user's is lost, and no closed or full stream misleads.
#include "harness/tests/support.hpp"

namespace opconform::testing {
namespace {

class Files : public Command {};

TEST_F(Files, NoReportReplacesAnInput) {
  write("model.bin", "weights");
  write("known.json", "{}");
  add_to_gate("[[waiver]]\nchecks = '*'\ncase = 'known.json'\nreason = 'known'\n");
  ASSERT_THAT(shell("ln -s backend.py link.py; cp backend.py before.py"), Exits(0));
  for (const char* command :
       {"run --gate gate.toml --json backend.py", "run --gate gate.toml --html ./link.py",
        "run --backend backend.py:Weak --junit backend.py",
        "list --gate gate.toml --json backend.py", "probe --backend backend.py --json backend.py",
        "probe --gate gate.toml --json gate.toml",
        "replay known.json --backend backend.py --json backend.py",
        "run --gate gate.toml --json known.json", "run --option note=model.bin --json model.bin"}) {
    EXPECT_THAT(shell(std::string("opconform ") + command), Exits(2, "would overwrite")) << command;
  }
  EXPECT_EQ(read("backend.py"), read("before.py"));
  EXPECT_EQ(read("model.bin"), "weights");
}

TEST_F(Files, ASavedFailureReplacesNoOther) {
  const std::string flags = "--check 'reduce_max/*/special' --failures corpus --option fault=";
  ASSERT_THAT(run(flags + "nan"), Exits(1));
  const std::string first = read("corpus/reduce_max-float32-special.json");
  for (int again = 0; again < 2; ++again) {
    ASSERT_THAT(run(flags + "shape"), Exits(1));
    EXPECT_EQ(field("/checks/0/case_file"), "corpus/reduce_max-float32-special-2.json");
  }
  EXPECT_EQ(read("corpus/reduce_max-float32-special.json"), first);
}

TEST_F(Files, AListThatCannotBeWrittenIsAnError) {
  for (const char* command :
       {"list --json >/dev/full", "list >/dev/full", "list >&-", "--version >/dev/full"}) {
    EXPECT_THAT(shell(std::string("opconform ") + command),
                Exits(3, "cannot write the standard output"));
  }
  EXPECT_THAT(shell("{ opconform list; echo status $? >&2; } | head -1"), Exits(0, "status 0"));
}

TEST_F(Files, ClosedStreamsAreNoFaultOfTheBackend) {
  for (const char* closed : {"<&- >&-", "<&- >&- 2>&-"}) {
    EXPECT_THAT(run(std::string("--check '*/short' ") + closed), Exits(0));
    EXPECT_EQ(field("/exit_status"), "0");
  }
}

}  // namespace
}  // namespace opconform::testing
