// What a backend is shown, and what comes back from one that stays alive.
#include <cmath>
#include <cstring>
#include <fstream>
#include <set>

#include "harness/worker/frames.hpp"
#include "harness/worker/tests/unruly.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

using enum Reply::Status;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Calls = EitherLanguage;
INSTANTIATE_TEST_SUITE_P(Worker, Calls, testing::Values(kUnrulyC, kUnrulyPython), language_name);

TEST_P(Calls, DeclarationsHaveDefaults) {
  const Worker worker(spec());
  EXPECT_EQ(worker.info().name, "unruly");
  EXPECT_EQ(worker.info().version, "1.2");
  EXPECT_THAT(worker.info().ops, ElementsAre(is_python() ? "reduce_sum" : "act"));
  EXPECT_THAT(worker.info().dtypes, ElementsAre(DType::kFloat32, DType::kFloat16));
  EXPECT_EQ(worker.info().declaration.contract_for("act"), Contract{.strided = is_python()});
}

TEST_P(Calls, DeclarationsReachTheHarness) {
  const Worker worker(
      spec({{"dtype", "int32"},
            {"contract", R"({"strided": false, "ops": {"a*": {"seed_bits": 32}}})"}}));
  EXPECT_THAT(worker.info().dtypes, ElementsAre(DType::kInt32));
  EXPECT_EQ(worker.info().declaration.contract_for("act"), Contract{.seed_32_bits = true});
  EXPECT_EQ(worker.info().declaration.contract_for("other"), Contract{});
}

TEST_P(Calls, EveryKindOfArgumentArrives) {
  const Call call{"act",
                  {{"how", std::string("arguments")},
                   {"a", None{}},
                   {"b", int64_t{-7}},
                   {"c", ~uint64_t{0}},
                   {"d", -0.25},
                   {"e", true},
                   {"f", std::string("8 bytes!")},
                   {"g", IntList{3, -1}}}};
  EXPECT_THAT(Worker(spec()).call(call),
              IsReply(kRefused, "None -7 18446744073709551615 -0.25 True 8 bytes! [3, -1]"));
}

TEST_P(Calls, EveryBitPatternComesBack) {
  Worker worker(spec());
  for (const DType dtype : all_dtypes()) {
    // NumPy alone lacks these.
    if (is_python() && (dtype == DType::kBFloat16 || is_float8(dtype))) continue;
    // The larger spans several socket buffers. Both hold the poison of the narrow types.
    for (const Shape& shape : {Shape{0, 3}, Shape{256, 256}, Shape{3, 100'000}}) {
      Tensor x(dtype, shape);
      for (size_t i = 0; i + 1 < x.bytes().size(); i += 2) {
        const auto pattern = static_cast<uint16_t>(i / 2);
        std::memcpy(&x.bytes()[i], &pattern, sizeof pattern);
      }
      const Reply reply = worker.call(act("copy", x));
      ASSERT_THAT(reply, IsReply(kAnswered, "")) << name_of(dtype);
      EXPECT_TRUE(reply.outputs == std::vector{x}) << name_of(dtype) << to_string(shape);
    }
  }
}

TEST_P(Calls, LayoutsAreShownAsRealViews) {
  Worker worker(spec());
  for (const Layout& layout :
       {Layout{{1, 2}}, Layout{{9, 2}, 5}, Layout{{0, 1}, 1}, Layout{{-3, 1}, 3}, Layout{{2, 1}}}) {
    Tensor x = matrix();
    x.set_layout(layout);
    EXPECT_EQ(worker.call(act("copy", x)).outputs.at(0).reals(), x.reals());
    EXPECT_NE(worker.call(act("ignore_strides", x)).outputs.at(0).reals(), x.reals());
  }
}

TEST_P(Calls, ATensorGivenTwiceHasOneAddress) {
  Worker worker(spec());
  Call call = act("is_one_tensor");
  call.args.push_back({"y", matrix()});
  EXPECT_EQ(worker.call(call).outputs.at(0).integer(0), 0);
  call.twins = {"x", "y"};
  EXPECT_EQ(worker.call(call).outputs.at(0).integer(0), 1);
}

TEST_P(Calls, ReadingOutsideAnInputMeetsEachKindOfFiller) {
  Worker worker(spec());
  for (const char* how : {"read_past", "read_before"}) {
    std::set<std::string> met;
    for (int64_t length = 1; length <= 24; ++length) {
      const Call call = act(how, Tensor(DType::kFloat32, {1, length}));
      const Reply reply = worker.call(call);
      EXPECT_EQ(worker.call(call).outputs, reply.outputs);
      const double value = reply.outputs.at(0).real(0);
      met.insert(std::isnan(value) ? "NaN" : value > 1e30 ? "high" : value < -1e30 ? "low" : "0");
    }
    EXPECT_THAT(met, ElementsAre("0", "NaN", "high", "low"));
  }
}

TEST(Filler, AnIndexReadOutsideItsTensorStaysInRange) {
  Worker worker(spec_of(kUnrulyC));
  std::set<int64_t> alone;
  std::set<int64_t> beside_data;
  for (int64_t length = 1; length <= 12; ++length) {
    Call call = act("read_past", Tensor(DType::kInt64, {1, length}));
    alone.insert(worker.call(call).outputs.at(0).integer(0));
    call.args.push_back({"data", matrix()});
    beside_data.insert(worker.call(call).outputs.at(0).integer(0));
  }
  EXPECT_THAT(alone, ElementsAre(-1, 0));
  EXPECT_THAT(beside_data, ElementsAre(0));
}

TEST_P(Calls, MisbehaviourIsNamedAndTheNextCallIsClean) {
  std::map<std::string, std::string> faults{{"change_input", "changed its input x"},
                                            {"write_past_input", "wrote outside its input x"},
                                            {"bad_type", "type"},
                                            {"huge", "past the limit"}};
  if (is_python()) {
    faults.insert({{"nothing", "returned None"},
                   {"text", "output 1 is of class str"},
                   {"plain_list", "output 1 is of class list"}});
  } else {
    faults.insert({{"write_past", "wrote past the end of output 1"},
                   {"write_before", "wrote before the start of output 1"},
                   {"bad_status", "returned 7"}});
  }
  Worker worker(spec());
  for (const auto& [how, text] : faults) {
    EXPECT_THAT(worker.call(act(how)), IsReply(kMisbehaved, text));
    EXPECT_THAT(worker.call(act("copy")).outputs, ElementsAre(matrix())) << how;
  }
}

TEST_P(Calls, WhatIsMissingIsUnsupported) {
  Worker worker(spec());
  EXPECT_THAT(worker.call(act("unsupported")), IsReply(kUnsupported, ""));
  EXPECT_THAT(worker.call({"other"}), IsReply(kUnsupported, "other"));
}

TEST_P(Calls, StateLastsUntilAReset) {
  Worker worker(spec());
  const auto calls_seen = [&] { return worker.call(act("count_calls")).outputs.at(0).integer(0); };
  EXPECT_EQ(calls_seen(), 1);
  EXPECT_EQ(calls_seen(), 2);
  worker.reset();
  EXPECT_EQ(calls_seen(), 1);
}

TEST(CBackend, AnUnwrittenElementIsCaughtEvenWhereNanIsRight) {
  Worker worker(spec_of(kUnrulyC));
  for (const DType dtype : all_dtypes()) {
    Tensor x = matrix(dtype);
    if (is_real(dtype)) x.set_real(5, NAN);
    const Reply reply = worker.call(act("skip_last", x));
    EXPECT_THAT(reply, IsReply(kMisbehaved, "left 1 of the 6 elements of output 1 unwritten"));
    EXPECT_THAT(reply.message, HasSubstr("element 5"));
  }
}

TEST(CBackend, AResultThatEqualsThePoisonIsAnAnswer) {
  EXPECT_THAT(Worker(spec_of(kUnrulyC)).call(act("poison")), IsReply(kAnswered, ""));
}

TEST(CBackend, IsClosedAtTheEnd) {
  const ScratchFolder folder;
  Worker(spec_of(kUnrulyC, {{"closing_note", folder / "closed"}})).call(act("copy"));
  EXPECT_TRUE(std::filesystem::exists(folder / "closed"));
}

TEST(PythonBackend, MayReturnScalarsTuplesAndNone) {
  EXPECT_THAT(Worker(spec_of(kUnrulyPython)).call(act("several")).outputs,
              ElementsAre(Tensor::of_reals(DType::kFloat16, {}, {1.5}), matrix(DType::kFloat64),
                          Tensor::of_integers(DType::kBool, {}, {1})));
}

TEST(PythonBackend, AnEmptyListIsNoOutputs) {
  const Reply reply = Worker(spec_of(kUnrulyPython)).call(act("no_batches"));
  EXPECT_EQ(reply.status, Reply::Status::kAnswered) << reply.message;
  EXPECT_TRUE(reply.outputs.empty());
}

TEST(PythonBackend, MayKeepItsArguments) {
  Worker worker(spec_of(kUnrulyPython));
  worker.call(act("keep"));
  EXPECT_THAT(worker.call(act("keep", Tensor(DType::kFloat32, {2, 3}))).outputs,
              ElementsAre(matrix()));
}

TEST(PythonBackend, ARefusalNamesTheExceptionAndTheBackendsOwnLine) {
  EXPECT_THAT(Worker(spec_of(kUnrulyPython)).call(act("deep_error")).message,
              testing::ContainsRegex(R"(AxisError: axis 9 .* \(unruly\.py:[0-9]+\)$)"));
}

TEST(PythonBackend, MayNameItsClassAndDelegateItsMethods) {
  EXPECT_THAT(Worker(spec_of(kUnrulyPython + std::string(":Delegating"))).info().ops,
              ElementsAre("reduce_sum"));
}

TEST(PythonBackend, RunsAsAScriptWouldFromItsOwnFolder) {
  const ScratchFolder folder;
  std::ofstream(folder / "kernels.py") << "NAME = 'from a neighbour'\n";
  std::ofstream(folder / "my backend.py")
      << "\xEF\xBB\xBFimport dataclasses, kernels\r\n"
         "assert __name__ != '__main__'\r\n"
         "@dataclasses.dataclass\r\nclass Backend:\r\n  name: 'str' = kernels.NAME\r\n";
  EXPECT_EQ(Worker(spec_of(folder / "my backend.py")).info().name, "from a neighbour");
}

Reply decode(const std::vector<uint64_t>& words) {
  Window none;
  return decode_reply(std::as_bytes(std::span(words)), none);
}

TEST(Decoder, RefusesEveryCutOfAReply) {
  // Answered, no message, and one int64 output of shape [1].
  std::vector<uint64_t> words{0, 0, 0, 1, 64, 1, 1, 8, 42, 0};
  EXPECT_THAT(decode(words).outputs, ElementsAre(Tensor::of_integers(DType::kInt64, {1}, {42})));
  while (!words.empty()) {
    words.pop_back();
    EXPECT_THROW(decode(words), ProtocolError);
  }
}

TEST(Decoder, NamesWhatIsWrong) {
  const std::map<std::string, std::vector<uint64_t>> replies{
      {"the status is 4", {4, 0, 0, 0}},
      {"a field's size", {0, ~uint64_t{0}, 0, 0}},
      {"the number of outputs", {0, 0, 0, 1 << 30}},
      {"unknown type", {0, 0, 0, 1, 16, 0, 2, 0}},
      {"rank is 17", {0, 0, 0, 1, 64, 17}},
      {"is negative", {0, 0, 0, 1, 64, 1, ~uint64_t{0}, 0, 0}},
      {"elements", {0, 0, 0, 1, 64, 2, 1UL << 32, 1UL << 32, 0, 0}},
      {"has 0 bytes", {0, 0, 0, 1, 64, 1, 1 << 26, 0, 0}},
      {"left over", {0, 0, 0, 0, 0}}};
  for (const auto& reply : replies) {
    EXPECT_THAT([&] { decode(reply.second); },
                ThrowsMessage<ProtocolError>(HasSubstr(reply.first)));
  }
}

TEST(Decoder, RefusesAnotherVersionAndAStaleAnswer) {
  EXPECT_THAT(
      [] {
        check_header({WIRE_MAGIC + 1, kWireReply, 1, 0}, 1);
      },
      ThrowsMessage<ProtocolError>(HasSubstr("version 2")));
  EXPECT_THROW(check_header({WIRE_MAGIC, kWireReply, 1, 0}, 2), ProtocolError);
}

}  // namespace
}  // namespace opconform
