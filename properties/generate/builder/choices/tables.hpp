// The choices that the case builder crosses. Every op draws on the same ones, as far as its
// signature gives them a meaning.
#pragma once

#include "properties/generate/builder/covering.hpp"
#include "properties/table/op.hpp"
#include "reference/signature.hpp"

namespace opconform::builder {

// Making, sending and judging one element costs about as much as this many terms.
constexpr int64_t kElementCost = 16;
// A backend may gather or scatter through a dense matrix of indices by their targets.
constexpr int64_t kLargestDenseMatrix = 1 << 25;

struct Span {
  int64_t low;
  int64_t high;
};

// "fit": how extents lie against tile widths.
enum class Fit {
  kRagged,
  kWholeTiles,
  kOddTiles,
  kPowersOfTwo,
  kOnePast,
  kOneShort,
  kEqual,
  kEach
};

// "size"
struct Size {
  Span focus;
  Span second;
  Span others;
  // Of work, in terms. Short axes give way to it, and the two above do not.
  int64_t budget;
  char axis = 0;                     // the focus, or any
  std::optional<Fit> fit = {};       // in place of the one that is chosen
  std::vector<int64_t> listed = {};  // if not empty, the focus is one of these
  Extents fixed = {};                // of free axes, whatever the above say
  bool is_0d = false;
};

// "placement": the order of the named ('#') and the other ('*') axes.
struct Placement {
  std::string pattern;
  bool is_unnamed = false;  // the attribute is none
  bool alternates = false;  // further axes keep unlike neighbours
};

// "broadcasting": what is left of the tensors that are stretched.
enum class Stretch { kNone, kScalar, kRow, kColumn, kChannel, kEachOther, kAny };

// "thin axis": one that is 1, or that a vector lacks.
struct Thin {
  std::string letters;
  bool is_missing = false;
};

// "spelling": how the axes are named.
enum class Spelling { kAscending, kNegative, kShuffled };

// The option of an attribute that names a type.
enum class Asked { kNone, kSame, kReal, kInteger };

// "layout"
enum class View {
  kDense,
  kTransposed,
  kPermuted,
  kChannelsLast,
  kSliced,
  kStepped,
  kOffset,
  kBroadcast,
  kUnitStrides,
  kCompound,
  kReversedOutside,  // the first axis, and at times others
  kReversedInside,   // the last
  kOverlapping,
};

// "indices": the pattern of an index tensor.
enum class Pattern {
  kScattered,
  kSorted,
  kOneTarget,
  kRuns,
  kRegular,
  kConsecutive,
  kAtEdges,
  kSkewed,
  // Graphs, for narrow checks.
  kStarIn,  // the first row is one node throughout
  kStarOut,
  kLadder,  // degrees at each power of two, and beside it
};

// "values", for a sum of products. Other ops choose a Filler.
enum class Factors {
  kSharp,       // full mantissas, two in some sums and hundreds in others
  kExact,       // small integers, as sparse as an exact sum needs
  kFull,        // signed, with every mantissa bit in use
  kFewTerms,    // the same, with two non-zero positions along the longest sum
  kOneSign,     // so that a narrow accumulator stalls
  kEqual,       // one full mantissa in each tensor, so that a sum's roundings all err one way
  kCancelling,  // exact, with partial sums far above the result
  kZeros,       // exact, with zeros of both signs, and whole slices of them
  kTiny,
  kHuge,
  kUneven,  // magnitudes far apart along an axis
  kSpecial,
  kOverflowing,
  kLeastNormal,  // which no contract may flush
};

// "history"
enum class History {
  kFresh,
  kNewValues,
  kAfterLarger,
  kAfterSmaller,
  kOtherLayout,
  kOtherAttribute
};

enum class Views { kNone, kStrided, kAnyStrides };

// The axes whose extents the builder draws, and no attribute or other extent decides.
std::string free_axes_of(const Signature& signature);
// Whether the '*' axes are all that the op has, and so are split into rows and their elements.
bool has_rows(const Signature& signature);
// Whether they are the one to three after a batch and its channels.
inline bool is_spatial(const Signature& signature) { return signature.inputs[0].axes == "NC*"; }
inline bool multiplies(const Signature& signature) {
  return signature.fold == Fold::kProducts || !signature.summed.empty();
}
// Whether two factors can be one tensor.
bool may_be_twins(const Input& one, const Input& other);
// The types that a tensor may have in this setting.
std::vector<DType> types_of(const Input& input, const Setting& setting);
// The tensors that the results are linear in, or that are folded: data without a range.
std::vector<const Input*> factors_of(const Signature& signature);
// Whether the op takes the setting's type with this type asked for, and the backend has it.
bool can_ask(const Signature& signature, const Setting& setting, std::optional<DType> asked);
std::vector<DType> types_for(const Signature& signature, const Setting& setting, Asked asked);

Choice sizes(const Signature& signature);
Table table_for(const Signature& signature, const Setting& setting, Views views);

// Leaves a choice the options whose names match one of the globs, if the table has the choice.
void keep(Table& table, std::string_view choice, const std::vector<std::string>& globs);

// One row of a table, by the names of its choices.
class Chosen {
 public:
  Chosen(const Table& table, Row row) : table_(&table), row_(std::move(row)) {}

  // `otherwise` if the table has no such choice.
  template <class T>
  T get(std::string_view choice, T otherwise = {}) const {
    const Option* option = find(choice);
    return option == nullptr ? otherwise : std::any_cast<T>(option->meaning);
  }
  const Option* find(std::string_view choice) const;

 private:
  const Table* table_;
  Row row_;
};

}  // namespace opconform::builder
