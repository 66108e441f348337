#include "properties/generate/values/attention.hpp"

#include <algorithm>
#include <cmath>

#include "properties/generate/builder/choices/traits.hpp"
#include "properties/generate/values/elements.hpp"

namespace opconform::builder {

namespace {

enum class Scores { kSharp, kCodes, kModerate, kFlat, kFarFromZero, kSloping, kLured, kSpecial };
enum class Kept { kScattered, kFirst, kLast, kBand, kFew };

// A score this far below the largest adds less than a float32 rounding.
constexpr double kGap = 20;

// Vectors of one width, as the rows of a tensor.
struct Vectors {
  explicit Vectors(const Tensor& tensor)
      : heads(tensor.extent(1)),
        length(tensor.extent(2)),
        width(tensor.extent(3)),
        values(tensor.size()) {}
  std::span<double> at(int64_t head, int64_t position) {
    return std::span(values).subspan((head * length + position) * width, width);
  }

  int64_t heads;
  int64_t length;
  int64_t width;
  std::vector<double> values;
};

class AttentionPainter {
 public:
  AttentionPainter(Stream& random, Call& call)
      : random_(random),
        call_(call),
        query_(call.tensor("query")),
        key_(call.tensor("key")),
        value_(call.tensor("value")),
        batch_(call.tensor("query").extent(0)),
        width_(static_cast<double>(key_.width)),
        scale_(call.has("scale") ? call.get<double>("scale") : 1 / std::sqrt(width_)) {}

  void paint(Scores sort) {
    for (double& element : value_.values) element = signed_real(random_, -1, 1);
    for (double& element : key_.values) element = signed_real(random_, -2, -1);
    // Scores then spread by about 1.
    const double amplitude = sort == Scores::kFlat ? 0 : 2 / (scale_ * std::sqrt(width_));
    for (double& element : query_.values) element = amplitude * signed_real(random_, -2, -1);
    const bool is_long = key_.length > 64 && random_.chance(0.7);
    if (sort == Scores::kCodes || (sort == Scores::kSharp && is_long))
      use_codes(sort == Scores::kSharp);
    if (sort == Scores::kFarFromZero || sort == Scores::kSloping)
      shift_scores(sort == Scores::kSloping);
    if (sort == Scores::kLured) plant_lure();
    if (sort == Scores::kSpecial) plant_nan();
    for (const auto& [name, vectors] :
         {std::pair{"query", &query_}, {"key", &key_}, {"value", &value_}}) {
      Tensor& tensor = call_.tensor(name);
      tensor = Tensor::of_reals(tensor.dtype(), tensor.shape(), vectors->values);
    }
  }

 private:
  // Keys are signs, and a query is a multiple of one key. With `shares`, a few keys have each code,
  // and differ in their last element.
  void use_codes(bool shares) {
    for (double& element : key_.values) element = random_.sign();
    const int64_t coded = key_.width - (shares && key_.width > 2 ? 1 : 0);
    for (int64_t head = 0; head < batch_ * key_.heads && shares; ++head) {
      for (int64_t s = 0; s < key_.length; ++s) {
        const std::span<double> other = key_.at(head, random_.integer(0, s));
        const std::span<double> own = key_.at(head, s);
        if (random_.chance(0.5) && other.data() != own.data())
          std::ranges::copy(other, own.begin());
        if (coded < key_.width) own.back() = signed_real(random_, -2, -1);
      }
    }
    // Two random codes differ in a quarter of their signs or more.
    const double amplitude =
        std::exp2(std::ceil(std::log2(kGap / (2 * scale_ * std::max(1.0, width_ / 4)))));
    for (int64_t head = 0; head < batch_ * query_.heads; ++head) {
      for (int64_t l = 0; l < query_.length; ++l) {
        // Under `causal`, the key just past the last one would win if it were seen.
        const int64_t seen = call_.get<bool>("causal") ? std::min(l + 2, key_.length) : key_.length;
        const int64_t s = random_.chance(0.3)   ? seen - 1
                          : random_.chance(0.5) ? random_.position(seen)
                                                : random_.integer(0, seen - 1);
        const std::span<double> code = key_.at(head / (query_.heads / key_.heads), s);
        const std::span<double> query = query_.at(head, l);
        for (int64_t e = 0; e < key_.width; ++e)
          query[e] = e < coded ? amplitude * code[e] : 2 / scale_;
      }
    }
  }

  // Adds to each score, by way of the first elements.
  void shift_scores(bool slopes) {
    const double reach = random_.pick({15.0, 100.0, 100.0, 800.0, 1e5});
    const auto length = static_cast<double>(key_.length);
    const double root = std::sqrt(reach / scale_);
    for (int64_t i = 0; i < std::ssize(key_.values); i += key_.width) {
      key_.values[i] =
          slopes ? root * static_cast<double>(i / key_.width % key_.length + 1) / length : root;
    }
    for (int64_t i = 0; i < std::ssize(query_.values); i += key_.width)
      query_.values[i] = root * random_.sign();
  }

  // The last key scores far above any finite penalty, and only its removal keeps it from winning.
  void plant_lure() {
    const double root = std::sqrt(30000 / scale_);
    for (int64_t i = 0; i < std::ssize(key_.values); i += key_.width)
      key_.values[i] = (i / key_.width + 1) % key_.length == 0 ? root : 0;
    for (int64_t i = 0; i < std::ssize(query_.values); i += key_.width) query_.values[i] = root;
  }

  // What a mask removes must stay finite.
  void plant_nan() {
    const bool keeps_all = !call_.has("mask") && !call_.get<bool>("causal");
    Vectors* target = keeps_all ? random_.pick({&query_, &key_, &value_}) : &query_;
    if (!target->values.empty()) target->values[random_.position(std::ssize(target->values))] = NAN;
  }

  Stream& random_;
  Call& call_;
  Vectors query_;
  Vectors key_;
  Vectors value_;
  int64_t batch_;
  double width_;
  double scale_;
};

void fill_mask(Stream& random, Tensor& mask, Kept kept, bool removes_last) {
  const bool is_bool = mask.dtype() == DType::kBool;
  const double removed = is_bool ? 0 : random.pick({-HUGE_VAL, -HUGE_VAL, -10000.0});
  const bool has_biases = !is_bool && random.chance(0.6);
  const int64_t length = mask.shape().back();
  const int64_t keepable = removes_last && length > 1 ? length - 1 : length;
  std::vector<double> entries(mask.size(), removed);
  for (int64_t first = 0; first < mask.size(); first += length) {
    const int64_t edge = random.position(keepable);
    for (int64_t s = 0; s < keepable; ++s) {
      const bool keeps =
          s == edge ||
          (kept == Kept::kFirst  ? s < edge
           : kept == Kept::kLast ? s > edge
           : kept == Kept::kBand
               ? std::abs(s - edge) <= length / 8 + 1
               : random.chance(kept == Kept::kFew ? 2 / static_cast<double>(length) : 0.7));
      entries[first + s] = !keeps       ? removed
                           : is_bool    ? 1
                           : has_biases ? signed_real(random, -2, 0)
                                        : 0;
    }
  }
  mask = Tensor::of_reals(mask.dtype(), mask.shape(), entries);
}

}  // namespace

Table attention_choices(unsigned has_mask) {
  using enum Scores;
  using enum Kept;
  return {{"values",
           {{"sharp", kSharp, 8},
            {"exact", kCodes, 4, kElements},
            {"moderate", kModerate, 2, kElements, 0, true},
            {"flat", kFlat, 1, kElements, 0, true},
            {"far from zero", kFarFromZero, 1, kElements, 0, true},
            {"on a slope", kSloping, 1, kElements, 0, true},
            {"a removed key on top", kLured, 1, kElements, 0, true},
            {"special", kSpecial, 1, kElements, 0, true}}},
          {"kept keys",
           {{"scattered", kScattered, 2},
            {"the first", kFirst, 1, has_mask},
            {"the last", kLast, 2, has_mask},
            {"a band", kBand, 1, has_mask},
            {"a few", kFew, 1, has_mask}}}};
}

void fill_attention(Stream& random, Call& call, const Chosen& chosen) {
  AttentionPainter(random, call).paint(chosen.get<Scores>("values"));
  if (call.has("mask"))
    fill_mask(random, call.tensor("mask"), chosen.get<Kept>("kept keys"),
              chosen.get<Scores>("values") == Scores::kLured);
}

}  // namespace opconform::builder
