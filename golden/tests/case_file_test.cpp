#include "golden/format/case_file.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "golden/files.hpp"
#include "golden/format/json_tree.hpp"
#include "golden/tests/scratch.hpp"
#include "properties/generate/check.hpp"
#include "properties/generate/draw.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::Scratch;

std::string file_with(const std::string& args, const std::string& more = "") {
  return R"({"format": 1, "calls": [{"op": "reduce_sum", "args": {)" + args + "}" + more + "}]}";
}

std::string file_of_tensor(const std::string& tensor) {
  return file_with(R"("keepdim": false, "x": )" + tensor);
}

Tensor tensor_from(const std::string& json) {
  return parse_case_file(file_of_tensor(json), "f").test.calls[0].tensor("x");
}

double decimal_as(const std::string& dtype, const std::string& decimal) {
  return tensor_from(R"({"dtype": ")" + dtype + R"(", "data": )" + decimal + "}").real(0);
}

std::string error_of(const std::string& text) {
  try {
    parse_case_file(text, "f.json");
  } catch (const UserError& error) {
    return error.what();
  }
  return "no error";
}

Call sum_of(const Tensor& x) {
  return {"reduce_sum", {{"x", x}, {"dims", None{}}, {"keepdim", false}, {"dtype", None{}}}};
}

CaseFile round_trip(const CaseFile& file) { return parse_case_file(to_json(file), "f"); }

bool survives(const Tensor& x) {
  const CaseFile file{{{sum_of(x)}}};
  return round_trip(file).test == file.test;
}

TEST(CaseFile, KeepsEvery16BitPattern) {
  for (const DType dtype : {DType::kFloat16, DType::kBFloat16}) {
    for (int first = 0; first < 1 << 16; first += 64) {
      Tensor x(dtype, {64});
      for (int i = 0; i < 64; ++i) {
        const auto bits = static_cast<uint16_t>(first + i);
        std::memcpy(&x.bytes()[2 * i], &bits, 2);
      }
      ASSERT_TRUE(survives(x)) << name_of(dtype) << " from " << first;
    }
  }
}

TEST(CaseFile, KeepsRandomBitsOfEveryTypeAndSize) {
  Stream stream(1);
  for (const DType dtype : all_dtypes()) {
    for (const Shape& shape : {Shape{}, {0}, {2, 0, 3}, {1}, {3, 4, 5}, {257}, {258}, {259}}) {
      for (int repeat = 0; repeat < 10; ++repeat) {
        Tensor x(dtype, shape);
        for (std::byte& byte : x.bytes()) byte = static_cast<std::byte>(stream.bits());
        ASSERT_TRUE(survives(x)) << name_of(dtype) << to_string(shape);
      }
    }
  }
}

TEST(CaseFile, SpellsOutSpecialValues) {
  for (const DType real : real_dtypes()) {
    const Format& format = format_of(real);
    const Tensor x = Tensor::of_reals(
        real, {7},
        {-0.0, NAN, -NAN, INFINITY, -INFINITY, format.smallest_subnormal, format.largest});
    EXPECT_TRUE(survives(x));
    EXPECT_THAT(to_json({{{sum_of(x)}}}), HasSubstr(R"([-0.0, "nan", "-nan", "inf", "-inf", )"));
  }
  EXPECT_TRUE(survives(Tensor::of_integers(DType::kInt64, {3}, {INT64_MIN, INT64_MAX, -1})));
}

TEST(CaseFile, KeepsTheCasesOfEveryCheck) {
  Contract contract;
  contract.strided = contract.validates = true;
  for (const Op& op : all_ops()) {
    const DType dtype = op.dtypes.empty() ? DType::kInt64 : op.dtypes[0];
    for (const Check& check :
         checks_for({&op, dtype, contract, all_dtypes(), Effort::kQuick, {}, op.opset})) {
      const CaseFile file{generate_case(check, kDefaultSeed, 0), check.name()};
      const CaseFile back = round_trip(file);
      EXPECT_EQ(back.check, file.check);
      // A NaN attribute differs from itself, so the texts decide then.
      EXPECT_TRUE(back.test == file.test || file.test != file.test) << check.name();
      EXPECT_TRUE(to_json(back) == to_json(file)) << check.name();
    }
  }
}

TEST(CaseFile, KeepsReversedViewsAndTwins) {
  Tensor x = Tensor::of_reals(DType::kFloat32, {1, 2}, {1, 2});
  x.set_layout(Layout{{2, -1}, 1});
  const Call call{"spline_weighting",
                  {{"x", x},
                   {"weight", Tensor(DType::kFloat32, {1, 2, 1})},
                   {"basis", x},
                   {"weight_index", Tensor(DType::kInt64, {1, 2})}},
                  {"x", "basis"}};
  std::string text = to_json({{{call}}});
  EXPECT_TRUE(parse_case_file(text, "f").test.calls[0] == call);
  text.replace(text.rfind("basis"), 5, "weight");
  EXPECT_THAT(error_of(text), HasSubstr("twins must name tensors of the call that are equal"));
}

TEST(CaseFile, KeepsSeedsPast2To63) {
  const CaseFile file = parse_case_file(R"({"format": 1, "calls": [{"op": "random_uniform", "args":
      {"shape": [2], "dtype": "float32", "low": 0, "high": 0.1, "seed": 18446744073709551615}}]})",
                                        "f");
  const Call call = round_trip(file).test.calls[0];
  EXPECT_EQ(call.get<uint64_t>("seed"), UINT64_MAX);
  EXPECT_EQ(call.get<double>("low"), 0);
  EXPECT_EQ(call.get<double>("high"), 0.1);
}

TEST(CaseFile, KeepsPreludeLawRepliesAndExpected) {
  using enum Reply::Status;
  const Tensor one = Tensor::of_reals(DType::kFloat32, {}, {1});
  CaseFile file{
      {std::vector(7, sum_of(one)), "repeatable", {sum_of(one)}}, "a/b/c", "\"a\"\n", "s"};
  file.replies = {Reply{kAnswered, {one, one}},
                  Reply{kRefused, {}, ""},
                  std::nullopt,
                  Reply{kUnsupported, {}, "no"},
                  Reply{kMisbehaved, {}, "wrote"},
                  Reply{kTimedOut, {}, "slow"},
                  Reply{kCrashed, {}, "died", "\xff\x1b[0m"}};
  file.expected = {{one}};

  const CaseFile back = round_trip(file);
  EXPECT_TRUE(back.test == file.test);
  EXPECT_EQ(back.note + back.source, "\"a\"\ns");
  EXPECT_TRUE(back.expected.at(0) == file.expected[0] && back.expected.at(6).empty());
  for (size_t i = 0; i < file.replies.size(); ++i) {
    ASSERT_EQ(back.replies.at(i).has_value(), file.replies[i].has_value());
    if (!file.replies[i]) continue;
    EXPECT_EQ(back.replies[i]->status, file.replies[i]->status);
    EXPECT_EQ(back.replies[i]->message, file.replies[i]->message);
    EXPECT_TRUE(back.replies[i]->outputs == file.replies[i]->outputs);
  }
  EXPECT_EQ(back.replies[6]->log, "\ufffd\x1b[0m");
}

TEST(CaseFile, IsCompactWhenLarge) {
  Tensor x = Tensor::of_reals(DType::kFloat32, {30000}, std::vector<double>(30000, 1));
  EXPECT_LT(to_json({{{sum_of(x)}}}).size(), 300);
  x.set_real(7, 2);
  EXPECT_LT(to_json({{{sum_of(x)}}}).size(), 300 + x.bytes().size() * 4 / 3);
}

TEST(CaseFile, RoundsDecimalsOnce) {
  // Each of these is a tie only after rounding to float64.
  EXPECT_EQ(decimal_as("float16", "2049.00000000000000000001"), 2050);
  EXPECT_EQ(decimal_as("float16", "-2050.99999999999999999999"), -2050);
  EXPECT_EQ(decimal_as("float16", "65519.99999999999999999"), 65504);
  EXPECT_EQ(decimal_as("bfloat16", "257.00000000000000000001"), 258);
  EXPECT_EQ(decimal_as("float32", "16777217.0000000000000001"), 16777218);
  EXPECT_EQ(decimal_as("float16", "2049"), 2048);
  EXPECT_EQ(decimal_as("float16", "2051"), 2052);
  EXPECT_EQ(decimal_as("float64", "4.9e-324"), 0x1p-1074);
  EXPECT_TRUE(std::signbit(decimal_as("float32", "-0")));
  EXPECT_TRUE(std::signbit(decimal_as("float32", "-1e-999")));
}

TEST(CaseFile, ReadsWhatPeopleType) {
  const std::string typed =
      "\xef\xbb\xbf{\"Calls\": [{\"ARGS\": {\"KeepDim\": \"False\",\r\n"
      R"("x": {"data": [[1, " -Infinity"], ["0.5", 1e1]], "dtype": "Float16 "},)"
      R"("dims": [-1.0], "dtype": "FLOAT32"}, "op": "Reduce_Sum"}], "format": 1})"
      "\r\n";
  Call call = sum_of(Tensor::of_reals(DType::kFloat16, {2, 2}, {1, -INFINITY, 0.5, 10}));
  call.at("dims") = IntList{-1};
  call.at("dtype") = "float32";
  const CaseFile file = parse_case_file(typed, "f");
  EXPECT_TRUE(file.test == Case{{call}});
  EXPECT_TRUE(file.replies.empty() && file.expected.empty());
  EXPECT_TRUE(tensor_from(R"({"dtype": "int32", "shape": [2, 1], "data": [1, 2]})") ==
              Tensor::of_integers(DType::kInt32, {2, 1}, {1, 2}));
}

TEST(CaseFile, NamesTheFileAndThePlace) {
  EXPECT_EQ(error_of(file_of_tensor("{\"dtype\": \"int32\", \"data\": [[1],\n [true]]}")),
            "f.json: line 2, column 6: calls[0].args.x.data[1][0]: expected an integer from "
            "-2147483648 to 2147483647, not true");
}

TEST(CaseFile, RefusesMalformedTensors) {
  const std::vector<std::pair<std::string, std::string>> rows{
      {R"("int16", "data": 1)", "unknown dtype 'int16'"},
      {R"("int32", "data": [[1, 2], [3]])", "data[1]: has 1 items, where shape [2, 2] needs 2"},
      {R"("int32", "data": [[1], 2])", "data[1]: expected a list"},
      {R"("int32", "data": [1, [2]])", "data[1]: expected an integer"},
      {R"("int32", "data": [1], "shape": [2])", "has 1 items"},
      {R"("int32", "data": 1.5)", "not 1.5"},
      {R"("uint8", "data": 256)", "from 0 to 255"},
      {R"("int64", "data": 9223372036854775808)", "expected an integer"},
      {R"("int64", "data": -9223372036854775809)", "expected an integer"},
      {R"("bool", "data": 2)", "expected true or false"},
      {R"("float32", "data": "1,5")", "expected a number"},
      {R"("float32", "data": "")", "expected a number"},
      {R"("float32", "data": [null])", "not null"},
      {R"("float32", "data": NaN)", R"(write "nan")"},
      {R"("float32", "data": 1e999)", "overflow"},
      {R"("float32")", R"("data" is missing)"},
      {R"("float32", "fill": 1)", R"("shape" is missing)"},
      {R"("float32", "fill": 1, "data": 1)", "not both"},
      {R"("float32", "data": 1, "DATA": 1)", "duplicate key"},
      {R"("float32", "values": 1)", "x.values: unknown key; the keys here are dtype, shape"},
      {R"("float32", "shape": [1], "base64": "AAAA")", "holds 3 bytes, where float32 [1] needs 4"},
      {R"("float32", "shape": [1], "base64": "AA!AAA==")", "character 3 is not base64"},
      {R"("float32", "shape": [1], "base64": "A=AAAA==")", "character 2 is not base64"},
      {R"("float32", "shape": [-1], "fill": 0)", "negative"},
      {R"("float32", "shape": [4294967296, 4294967296], "fill": 0)", "past the limit"},
      {R"("float32", "shape": [0, 4294967296], "data": [])", "past the limit"},
      {R"("float32", "data": [[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]])", "rank 17"},
      {R"("float32", "data": [1, 2], "strides": [1, 1])", "a stride for each axis"},
      {R"("float32", "data": [1, 2], "strides": [-1])", "do not suit shape"},
      {R"("float32", "data": [1, 2], "strides": [0])", "different values in one place"},
      {R"("float32", "data": [1, 2, 3], "strides": [67108864])", "past the limit"}};
  for (const auto& [tensor, message] : rows) {
    EXPECT_THAT(error_of(file_of_tensor(R"({"dtype": )" + tensor + "}")),
                AllOf(HasSubstr("f.json: line 1, column "), HasSubstr(message)));
  }
}

TEST(CaseFile, RefusesMalformedFiles) {
  const std::string args = R"("keepdim": false, "x": {"dtype": "float32", "data": 1})";
  const std::string huge = R"({"dtype": "float64", "shape": [40000000], "fill": 0})";
  const std::vector<std::pair<std::string, std::string>> rows{
      {"", "the file is empty"},
      {"// a case", "it has no comments"},
      {R"({"format": 1, })", "remove the comma"},
      {"\xff\xfe{", "UTF-16"},
      {"[]", "expected an object"},
      {"{}", R"("format": 1 is missing)"},
      {R"({"novel": 1, "format": 2})", "format 2 needs a newer opconform"},
      {R"({"format": 1, "calls": []})", "at least one call"},
      {R"({"format": 1, "law": "murphy"})", "unknown law"},
      {R"({"format": 1, "calls": [{"op": "sum"}]})", "calls[0].op: unknown op 'sum'"},
      {file_with(args) + "x", "not valid JSON"},
      {file_with(args) + std::string("\0{}", 3), "not valid JSON"},
      {file_with(R"("keepdim": false)"), R"(args: "x" is missing)"},
      {file_of_tensor("[1, 2]"), "expected a tensor such as"},
      {file_with(args + R"(, "dim": 0)"), "the keys here are x, dims, keepdim, dtype"},
      {file_with(args + R"(, "dims": 0)"), "dims: expected a list"},
      {file_with(args, R"(, "outputs": [], "refused": "")"), "not both"},
      {file_with(args, R"(, "outputs": [{"dtype": "bool", "data": 1, "offset": 1}])"),
       "no strides"},
      {file_with(args, R"(, "outputs": [)" + huge + ", " + huge + "]"), "elements in all"},
      {std::string(100000, '['), "nested past the limit of 32"}};
  for (const auto& [text, message] : rows) {
    EXPECT_THAT(error_of(text), AllOf(HasSubstr("f.json: line 1, column "), HasSubstr(message)));
  }
}

TEST(CaseFile, RefusesTooManyValues) {
  std::string text = "[";
  for (size_t i = 0; i < kMaxJsonValues; ++i) text += "[],";
  EXPECT_THAT(error_of(text), HasSubstr("give large tensors as base64"));
}

TEST(CaseFile, RefusesTooManyKeys) {
  std::string text = "{";
  for (int i = 0; i < 256; ++i) text += R"("note": "", )";
  EXPECT_THAT(error_of(text + R"("format": 1})"), HasSubstr("past the limit of 256 keys"));
}

TEST(CaseFile, RefusesEveryTruncation) {
  const std::string text = file_of_tensor(R"({"dtype": "float32", "data": [[1.5, "nan"]]})");
  for (size_t size = 0; size < text.size(); ++size) {
    EXPECT_THAT(error_of(text.substr(0, size)), HasSubstr("not valid JSON"));
  }
}

TEST(Files, ReadingNamesTheCause) {
  const Scratch folder;
  write_file_atomically(folder / "a/b.txt", "12345");
  EXPECT_EQ(read_file(folder / "a/b.txt", 5), "12345");
  const auto fails_with = [](const char* text) {
    return ::testing::ThrowsMessage<UserError>(HasSubstr(text));
  };
  EXPECT_THAT([&] { read_file(folder / "a/b.txt", 4); }, fails_with("b.txt is past the limit"));
  EXPECT_THAT([&] { read_file(folder / "a", 4); }, fails_with("Is a directory"));
  EXPECT_THAT([&] { read_file(folder / "c", 4); }, fails_with("No such file"));
  EXPECT_THAT([&] { case_files_in(folder / "a/b.txt"); }, fails_with("Not a directory"));
}

TEST(Files, AFailedWriteLeavesWhatWasThere) {
  const Scratch folder;
  write_file_atomically(folder / "report", "before");
  EXPECT_THAT(
      [&] {
        const testing::FullDisk full;
        write_file_atomically(folder / "report", std::string(100, 'x'));
      },
      ::testing::ThrowsMessage<std::system_error>(HasSubstr("report")));
  EXPECT_EQ(read_file(folder / "report", 100), "before");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, WritingFollowsALink) {
  const Scratch folder;
  write_file_atomically(folder / "target", "before");
  fs::create_symlink("target", folder / "link");
  write_file_atomically(folder / "link", "after");
  EXPECT_EQ(read_file(folder / "target", 100), "after");
}

TEST(Files, ListsCaseFilesInOrder) {
  const Scratch folder;
  for (const char* name : {"z.json", "m/a.JSON", "._z.json", "notes.txt"}) {
    write_file_atomically(folder / name, "");
  }
  EXPECT_THAT(case_files_in(folder.path()), ElementsAre(folder / "m/a.JSON", folder / "z.json"));
}

}  // namespace
}  // namespace opconform
