// Large cases, with 2^18 standing for 2^32 and 2^17 for 2^31.
#include <fmt/core.h>

#include <boost/algorithm/string/join.hpp>
#include <boost/crc.hpp>
#include <fstream>
#include <future>

#include "harness/worker/large_answer.hpp"
#include "harness/worker/tests/unruly.hpp"
#include "properties/large/checks.hpp"
#include "properties/search/search.hpp"

extern "C" {
#include "harness/worker/host/memory.h"
}

namespace opconform {
namespace {

using enum DType;
using testing::HasSubstr;

constexpr int kBits = 18;

Check check_of(const std::string& op, DType dtype, int bits = kBits,
               Effort effort = Effort::kStandard) {
  const Setting setting{&op_named(op), dtype, {}, all_dtypes(), effort, {}, 2, true};
  const CheckKind kind = large::kind_for(op, bits);
  return {setting, kind, kind.count(setting)};
}

// Each op, in the narrowest type that it takes.
std::map<std::string, DType> narrowest_types() {
  std::map<std::string, DType> types;
  for (const DType dtype : large::types()) {
    for (const large::Scheme& scheme : large::schemes()) {
      if (scheme.takes(dtype)) types.try_emplace(scheme.op, dtype);
    }
  }
  return types;
}

class Wrapping : public testing::TestWithParam<const char*> {
 protected:
  static CheckResult run(const std::string& op, const std::string& fault, int bits = kBits) {
    Worker worker(spec_of(GetParam(), {{"fault", fault}, {"bits", std::to_string(bits)}}));
    const Declaration declaration{{{"layer_norm", "rounding", "stochastic"}}};
    return run_check(check_of(op, narrowest_types().at(op)), worker, declaration, {});
  }
  static std::string failure(const std::string& op, const std::string& fault, int bits = kBits) {
    const CheckResult result = run(op, fault, bits);
    return result.outcome == Outcome::kFail ? boost::join(describe(*result.failure), "\n") : "";
  }
};

TEST_P(Wrapping, RightIndicesPass) {
  for (const char* op : {"flip", "gather", "reduce_count_nonzero"}) {
    const CheckResult result = run(op, "");
    EXPECT_EQ(result.outcome, Outcome::kPass) << op;
    EXPECT_EQ(result.reached.count("elements > 2^19"), 1);
  }
}

TEST_P(Wrapping, EachWrapIsCaught) {
  for (const int bits : {kBits - 1, kBits}) {
    for (const char* fault : {"read", "write", "count"}) {
      EXPECT_THAT(failure("flip", fault, bits), HasSubstr("the first wrong element")) << fault;
    }
    EXPECT_THAT(failure("gather", "read", bits), HasSubstr("the first wrong element"));
    for (const char* fault : {"read", "count", "total"}) {
      EXPECT_THAT(failure("reduce_count_nonzero", fault, bits), HasSubstr("out = ")) << fault;
    }
  }
}

TEST_P(Wrapping, OneWrongElementIsNamed) {
  EXPECT_THAT(failure("flip", "one"),
              testing::ContainsRegex(R"(out\[262149\] = 0, expected exactly [0-9]+   )"
                                     R"(\(the first wrong element, number 2\^18 \+ 5\))"));
}

TEST_P(Wrapping, AChangedInputAndAWrongShapeFail) {
  EXPECT_THAT(failure("flip", "input"), HasSubstr("changed its input x"));
  EXPECT_THAT(failure("flip", "shape"), HasSubstr("out has shape"));
}

TEST_P(Wrapping, ABackendThatRunsOutOfMemoryIsNotJudged) {
  for (const char* fault : {"memory", "killed"}) {
    const CheckResult result = run("flip", fault);
    EXPECT_EQ(result.outcome, Outcome::kInconclusive);
    EXPECT_EQ(result.cases, 0);
    EXPECT_THAT(result.not_run, testing::ElementsAre(HasSubstr("not run")));
  }
}

INSTANTIATE_TEST_SUITE_P(Large, Wrapping, testing::Values("tests/wrapping.so", "tests/wrapping.py"),
                         [](const auto& info) { return info.index == 0 ? "C" : "Python"; });

class Varying : public Wrapping {};

TEST_P(Varying, StochasticRoundingPassesAndHidesNoWrongElement) {
  EXPECT_EQ(run("layer_norm", "").outcome, Outcome::kPass);
  EXPECT_THAT(failure("layer_norm", "one"), HasSubstr("first wrong element, number 2^18 + 5)"));
}

TEST_P(Varying, ARandomStreamMustNotStartAgainOrStop) {
  EXPECT_EQ(run("random_uniform", "").outcome, Outcome::kPass);
  EXPECT_THAT(failure("random_uniform", "total"), HasSubstr("from number 2^18 on repeat"));
  EXPECT_THAT(failure("random_uniform", "count"), HasSubstr("the first wrong element"));
}

INSTANTIATE_TEST_SUITE_P(Large, Varying, testing::Values("tests/wrapping.py"),
                         [](const auto&) { return "Python"; });

TEST(Large, CpuPassesEveryScheme) {
  Worker worker(spec_of("cpu"));
  for (const auto& [op, narrowest] : narrowest_types()) {
    for (const DType dtype : {narrowest, kFloat32}) {
      const Check check = check_of(op, dtype);
      if (check.count == 0) continue;
      const CheckResult result = run_check(check, worker, worker.info().declaration, {});
      EXPECT_EQ(result.outcome, Outcome::kPass) << check.name();
      EXPECT_EQ(result.cases, check.count) << check.name();
    }
  }
}

TEST(Large, FullSizeCasesPassAPowerOfTwoWithinTheLimit) {
  for (const auto& [op, dtype] : narrowest_types()) {
    const Check check = check_of(op, dtype, 32);
    for (int index = 0; index < check.count; ++index) {
      const large::Expansion expansion(generate_case(check, 1, index).calls[0]);
      EXPECT_LE(expansion.bytes(), int64_t{9} << 30) << op;
      if (expansion.recipe.parts == 9 * 1024) continue;
      // Each element of a sort has 8 bytes of index.
      EXPECT_GT(expansion.most_elements(), int64_t{1} << (op == "sort" ? 29 : 30)) << op;
    }
  }
  const Check deep = check_of("softmax", kFloat32, 32, Effort::kDeep);
  std::vector<std::string> reached;
  for (int index = 0; index < deep.count; ++index) {
    reached.push_back(large::reach_of(generate_case(deep, 1, index).calls[0]));
  }
  EXPECT_THAT(reached,
              testing::ElementsAre("elements > 2^28", "elements > 2^30", "elements > 2^32"));
}

// A stored case is only its recipe, so what a recipe makes must never change.
TEST(Large, RecipesKeepTheirMeaning) {
  boost::crc_32_type crc;
  for (const large::Scheme& scheme : large::schemes()) {
    const large::Recipe recipe{&scheme, narrowest_types().at(scheme.op), 100, 1};
    Bytes frame;
    encode_large(large::Expansion(recipe.call()), 0, frame);
    crc.process_bytes(&frame[sizeof(WireHeader)], frame.size() - sizeof(WireHeader));
  }
  EXPECT_EQ(crc.checksum(), 1600759191U);
}

TEST(Large, OneCaseRunsAtATime) {
  const ScratchFolder folder;
  const Call call = generate_case(check_of("flip", kUInt8), 1, 0).calls[0];
  const BackendSpec spec = spec_of("tests/wrapping.py", {{"alone", folder / "busy"}});
  Worker first(spec);
  Worker second(spec);
  std::future<Reply> other = std::async(std::launch::async, [&] { return second.call(call); });
  EXPECT_THAT(first.call(call), IsReply(Reply::Status::kAnswered, ""));
  EXPECT_THAT(other.get(), IsReply(Reply::Status::kAnswered, ""));
}

TEST(Large, AWorkerCannotLeaveOutOrRepeatBlocks) {
  const std::vector<large::Tiling> results{{kUInt8, {8}, 4, {0, 1}}};
  const auto take = [](LargeAnswer& answer, uint64_t kind, const std::vector<uint64_t>& words) {
    return answer.take(kind, std::as_bytes(std::span(words)));
  };
  LargeAnswer answer(results);
  take(answer, kWireOutput, {0x108, 1, 8});
  take(answer, kWireBlock, {0, 4, 0});
  EXPECT_THROW(take(answer, kWireBlock, {0, 4, 0}), ProtocolError);
  EXPECT_THROW(take(answer, kWireBlock, {1, 5, 0}), ProtocolError);
  EXPECT_THROW(take(answer, kWireBlock, {2, 4, 0}), ProtocolError);
  EXPECT_THROW(take(answer, kWireReply, {0, 0, 0, 0}), ProtocolError);
}

TEST(Large, BothWorkersHeedTheLimitsOfControlGroups) {
  const ScratchFolder root;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  const auto expect_free = [&](uint64_t bytes) {
    EXPECT_EQ(free_memory((root / "").c_str()), bytes);
    const std::string command = fmt::format(
        "PYTHONPATH=share/opconform/python /usr/bin/python3 -B -c 'from opconform_large import *; "
        "assert free_memory(Path(\"{}\")) == {}'",
        root / "", bytes);
    EXPECT_EQ(std::system(command.c_str()), 0);
  };
  write("proc/meminfo", "MemTotal:  99 kB\nMemAvailable:   10 kB\n");
  expect_free(10240);
  write("proc/self/cgroup", "4:memory:/docker/abc\n0::/jobs/one\n");
  write("sys/fs/cgroup/jobs/one/memory.max", "max\n");
  write("sys/fs/cgroup/jobs/memory.max", "9000\n");
  write("sys/fs/cgroup/jobs/memory.current", "3000\n");
  write("sys/fs/cgroup/jobs/memory.stat", "anon 2000\ninactive_file 1000\n");
  expect_free(7000);
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
  expect_free(4000);
}

}  // namespace
}  // namespace opconform
