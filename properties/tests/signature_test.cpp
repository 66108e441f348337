#include "reference/signature.hpp"

#include <gmock/gmock.h>

#include "reference/errors.hpp"

namespace opconform {
namespace {

using enum DType;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Signatures, BindAxesThatBroadcast) {
  using namespace input;
  const Signature matmul{"matmul",         {data("a", "~MK"), data("b", "~KN")},
                         {{"out", "~MN"}}, real_dtypes(),
                         Fold::kProducts,  "K"};
  const auto extents = [&](const Shape& a, const Shape& b) {
    return extents_of(matmul, {"matmul", {{"a", Tensor(kFloat32, a)}, {"b", Tensor(kFloat32, b)}}});
  };
  EXPECT_EQ(extents({5, 1, 2, 3}, {7, 3, 4}),
            (Extents{{'*', 35}, {'#', 1}, {'M', 2}, {'K', 3}, {'N', 4}}));
  EXPECT_THAT(
      [&] {
        extents({2, 3}, {4, 4});
      },
      ThrowsMessage<InvalidInput>("b has an extent of 4 where a has 3"));
  EXPECT_THAT(
      [&] {
        extents({5, 2, 3}, {7, 3, 4});
      },
      ThrowsMessage<InvalidInput>("b does not match the axes [5]"));
  EXPECT_THAT(
      [&] {
        extents({3}, {3, 4});
      },
      ThrowsMessage<InvalidInput>("a must have rank 2 or more"));
}

TEST(Signatures, CheckTypesDomainsAndIndices) {
  using namespace input;
  const Signature lookup{
      "lookup",
      {data("table", "NC"), index("rows", "E", 'N'), word("mode", {"sum", "max"})},
      {{"out", "C"}},
      real_dtypes()};
  const auto check = [&](DType dtype, int64_t row, const std::string& mode) {
    return [=] {
      validate(lookup,
               {"lookup",
                {{"table", Tensor(dtype, {3, 2})},
                 {"rows", Tensor::of_integers(kInt64, {1}, {row})},
                 {"mode", mode}}},
               kInt64);
    };
  };
  EXPECT_NO_THROW(check(kFloat16, 2, "max")());
  EXPECT_THAT(check(kInt32, 2, "max"), ThrowsMessage<InvalidInput>("table cannot be int32"));
  EXPECT_THAT(check(kFloat16, 3, "max"),
              ThrowsMessage<InvalidInput>("rows holds 3, outside [0, 3)"));
  EXPECT_THAT(check(kFloat16, 2, "min"), ThrowsMessage<InvalidInput>(HasSubstr("'min'")));
}

}  // namespace
}  // namespace opconform
