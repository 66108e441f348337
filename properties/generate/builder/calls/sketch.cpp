#include "properties/generate/builder/calls/sketch.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <iterator>
#include <numeric>

#include "properties/generate/builder/calls/arrange.hpp"
#include "properties/generate/builder/calls/extents.hpp"
#include "properties/generate/builder/calls/layouts.hpp"
#include "properties/generate/builder/cost.hpp"

namespace opconform::builder {
namespace {

using Role = Input::Role;

bool holds(const std::string& letters, char letter) {
  return letters.find(letter) != std::string::npos;
}

class Sketcher {
 public:
  Sketcher(Draw& draw, const Signature& signature, const Chosen& chosen, const Size& size)
      : draw_(draw),
        signature_(signature),
        chosen_(chosen),
        size_(size),
        fit_(size.fit.value_or(chosen.get("fit", Fit::kEach))),
        view_(chosen.get("layout", View::kDense)),
        placement_(chosen.get("placement", Placement{"*"})),
        factors_(signature.in_role(Role::kFactors)),
        free_(free_axes_of(signature)) {
    sketch_.call.op = signature.name;
  }

  Sketch draw(int64_t largest_factor) {
    for (const Input& input : signature_.inputs) {
      sketch_.call.args.push_back({input.name, first_value_of(input)});
    }
    choose_viewed();
    draw_extents();
    for (const auto& [letter, extent] : size_.fixed) {
      if (holds(free_, letter)) extents_[letter] = extent;
      floors_.erase(letter);
    }
    if (signature_.in_role(Role::kWindow) != nullptr)
      windows_.emplace(draw_, signature_, chosen_, least_extents());
    keep_to_budget();
    if (fit_ == Fit::kEqual) make_two_equal();
    make_alike();
    sketch_.call = with_groups(draw_, signature_, chosen_, std::move(sketch_.call), extents_);
    if (chosen_.get<bool>("tensors")) make_twins();
    if (factors_ != nullptr) draw_factors(largest_factor);
    if (extents_.contains('*')) draw_variadic_axes();
    derive();
    sketch_.shapes = arrange(draw_, signature_, chosen_, extents_, windows_, group_, sketch_.call);
    for (const Input& input : signature_.inputs) settle(input);
    if (const auto& twins = sketch_.call.twins;
        !twins.empty() && sketch_.shapes[twins[0]] != sketch_.shapes[twins[1]]) {
      sketch_.call.twins.clear();
      sketch_.unmet.insert("tensors");
    }
    return std::move(sketch_);
  }

 private:
  bool is_given(const Input& input) const {
    return input.is_tensor() && sketch_.call.has(input.name);
  }

  Value first_value_of(const Input& input) {
    if (input.role == Role::kType) {
      const auto asked = chosen_.get<Asked>(input.name);
      if (asked == Asked::kNone) return None{};
      return std::string(name_of(draw_.pick(types_for(signature_, draw_.setting, asked))));
    }
    if (input.is_tensor() && !input.optional) return Tensor();
    if (!input.is_tensor() && input.role > Role::kFactors) return None{};
    const Value value = chosen_.get(input.name, Value{true});
    return input.is_tensor() && value != Value{} ? Tensor() : value;
  }

  void choose_viewed() {
    const auto named = chosen_.get<std::string>("viewed");
    // A fast path that asks for dense inputs may forget to ask of one, or of two.
    const double others = named.empty() ? 1 : draw_.pick({0.0, 0.0, 0.3});
    for (const Input& input : signature_.inputs) {
      if (view_ == View::kDense || !is_given(input)) continue;
      if (input.name == named || draw_.chance(others)) {
        viewed_.insert(input.name == named ? viewed_.begin() : viewed_.end(), &input);
      }
    }
  }

  char pick_among(std::string letters, const std::string& but) {
    std::erase_if(letters, [&](char letter) { return holds(but, letter); });
    return letters.empty() ? '\0' : letters[draw_.integer(0, std::ssize(letters) - 1)];
  }

  // An index and what it points into are long together in real use.
  bool is_linked(char one, char other) const {
    return std::ranges::any_of(signature_.inputs, [&](const Input& input) {
      const char along = input.points_into == 0 ? '\0'
                         : input.along != 0     ? input.along
                                                : input.axes[input.axes.find_first_not_of("2")];
      return std::minmax(one, other) == std::minmax(along, input.points_into);
    });
  }

  void draw_extents() {
    if (holds(free_, '#') && !holds(placement_.pattern, '*')) pin('*');
    if (chosen_.get<Span>("rank", {1, 1}).high == 0) pin('*');
    for (const char letter : chosen_.get<Thin>("thin axis").letters) pin(letter);
    focus_ = holds(free_, size_.axis) || signature_.opset == 1 ? size_.axis : '\0';
    // A batch may be empty where nothing else may.
    if (signature_.opset > 1 && size_.focus.high == 0 && size_.listed.empty())
      focus_ = pick_among(free_, "");
    if (focus_ == 0 && holds(free_, '#') && draw_.chance(0.4)) focus_ = '#';
    if (focus_ == 0) focus_ = pick_among(free_, signature_.minor);
    if (view_ == View::kUnitStrides && !holds(free_, '*')) {
      std::string letters = viewed_.front()->axes;
      std::erase_if(letters, [&](char letter) { return !holds(free_, letter); });
      if (const char letter = pick_among(letters, {focus_})) pin(letter);
    }
    // A model often runs on one row, or has one output, and libraries have kernels for that.
    const bool may_be_thin = !size_.listed.empty() && size_.second.low < size_.second.high;
    if (may_be_thin && !holds(free_, '*') && free_.size() > 2 && signature_.opset == 1 &&
        draw_.chance(0.3)) {
      pin(pick_among(free_, {focus_}));
    }
    second_ = pick_among(free_, signature_.minor + focus_);
    // Axes that are often equal are often long together.
    if (const size_t at = signature_.alike.find(focus_);
        at != std::string::npos && holds(free_, signature_.alike[at ^ 1]) && draw_.chance(0.5)) {
      second_ = signature_.alike[at ^ 1];
    }
    if (factors_ != nullptr) {
      const auto [low, high] = chosen_.get<Span>(factors_->axes, {1, 1});
      extents_[factors_->axes[0]] = draw_.integer(low, high);
      floors_[factors_->axes[0]] = low;
    }
    extents_[focus_] =
        size_.listed.empty() ? draw_extent(draw_, size_.focus, fit_) : draw_.pick(size_.listed);
    // Only one minor axis of a network's op is long at a time.
    std::string minor = signature_.minor;
    std::erase_if(minor, [&](char letter) { return !holds(free_, letter); });
    const char longest = signature_.opset > 1 ? pick_among(minor, {focus_}) : '\0';
    for (const char letter : free_) {
      if (letter == focus_) continue;
      Span span = letter == second_ ? size_.second : size_.others;
      if (holds(signature_.minor, letter)) span = chosen_.get<Span>("minor axes", {1, 3});
      if (holds(minor, letter) && longest != 0 && (letter != longest || size_.second.low > 100))
        span = {1, 2};
      // One position on a minor axis would hide how it is indexed.
      floors_[letter] = std::max<int64_t>(span.low, std::min<int64_t>(size_.others.low, 2));
      if (is_linked(letter, focus_) && extents_[focus_] > span.high && draw_.chance(0.6)) {
        span.high = std::min(extents_[focus_], kLargestDenseMatrix / extents_[focus_] / 2);
      }
      extents_[letter] = draw_extent(draw_, span, fit_);
      if (factors_ != nullptr && letter == factors_->multiplies_to) {
        for (int64_t i = 1; i < extents_[factors_->axes[0]]; ++i)
          extents_[letter] *= draw_.integer(2, 5);
      }
    }
  }

  void pin(char letter) {
    extents_[letter] = 1;
    std::erase(free_, letter);
  }

  void derive() {
    for (const Derived& derived : signature_.derived) {
      extents_[derived.axis] = derived.extent(sketch_.call, extents_);
    }
    if (windows_) extents_['T'] = element_count(windows_->kernel());
  }

  int64_t cost() {
    derive();
    return cost_of(signature_, sketch_.call, extents_, windows_ ? windows_->least_input() : 0);
  }

  Extents least_extents() const {
    Extents extents = extents_;
    for (const auto& [letter, least] : floors_) extents[letter] = std::min(least, extents[letter]);
    return extents;
  }

  // Halves the axis that saves most, which keeps a multiple of a tile one of a narrower tile.
  void keep_to_budget() {
    const Extents drawn = extents_;
    extents_ = least_extents();
    const int64_t budget = std::max(size_.budget, cost() * 3 / 2);
    if (size_.budget == 0 && !multiplies(signature_)) floors_.clear();
    for (extents_ = drawn; cost() > budget;) {
      std::pair<int64_t, Extents> best{cost(), {}};
      for (const auto& [letter, least] : floors_) {
        const Extents before = extents_;
        const int64_t extent = extents_[letter];
        extents_[letter] = std::max(std::min(least, extent), extent / 2 | (extent & 1));
        if (cost() < best.first) best = {cost(), extents_};
        extents_ = before;
      }
      if (best.second.empty()) return;
      extents_ = best.second;
    }
  }

  // Code that guesses an axis from its extent goes wrong when two are equal.
  void make_two_equal() {
    const char other = second_ != 0 ? second_ : pick_among(free_, {focus_});
    if (other == 0) return;
    const auto mean = std::sqrt(static_cast<double>(extents_[focus_] * extents_[other]));
    extents_[focus_] = extents_[other] = std::llround(mean);
  }

  void make_alike() {
    constexpr int64_t kLongestCopied = 200;
    for (LikePairs pair = 0; pair < chosen_.get<LikePairs>("like axes"); ++pair) {
      const std::string letters = signature_.alike.substr(2 * static_cast<size_t>(pair), 2);
      const int64_t longer = std::max(extents_[letters[0]], extents_[letters[1]]);
      if (longer > kLongestCopied || !holds(free_, letters[0]) || !holds(free_, letters[1]))
        continue;
      extents_[letters[0]] = extents_[letters[1]] = longer;
    }
  }

  void make_twins() {
    std::vector<std::pair<const Input*, const Input*>> pairs;
    for (const Input* one : factors_of(signature_)) {
      for (const Input* other : factors_of(signature_)) {
        if (one < other && is_given(*one) && is_given(*other) && may_be_twins(*one, *other)) {
          pairs.emplace_back(one, other);
        }
      }
    }
    if (pairs.empty()) return static_cast<void>(sketch_.unmet.insert("tensors"));
    const auto [one, other] = draw_.pick(pairs);
    sketch_.call.twins = {one->name, other->name};
    if (other->along != 0) {
      extents_[other->along] = extents_[one->along != 0 ? one->along : '#'];
      return;
    }
    // An axis may be in two of the pairs, so this goes round twice.
    for (size_t i = 0; i < 2 * one->axes.size(); ++i) {
      const char a = one->axes[i % one->axes.size()];
      const char b = other->axes[i % one->axes.size()];
      if (a != b && a != '~' && b != '~')
        extents_[a] = extents_[b] = std::min(extents_[a], extents_[b]);
    }
  }

  bool shares_places(const Input& input) const {
    return (view_ == View::kBroadcast || view_ == View::kCompound) &&
           std::ranges::count(viewed_, &input) > 0;
  }

  void draw_factors(int64_t largest) {
    int64_t& product = extents_[factors_->multiplies_to];
    const int64_t count = extents_[factors_->axes[0]];
    std::vector<int64_t> factors(count, 1);
    for (int64_t made = 1; made < product && std::ranges::min(factors) < largest;) {
      int64_t& factor = factors[draw_.integer(0, count - 1)];
      factor = std::min(count == 1 ? product : factor + 1 + factor / 8, largest);
      made = std::accumulate(factors.begin(), factors.end(), int64_t{1}, std::multiplies<>());
    }
    if (shares_places(*factors_)) {
      std::ranges::fill(factors, std::reduce(factors.begin(), factors.end()) / count);
    }
    product = std::accumulate(factors.begin(), factors.end(), int64_t{1}, std::multiplies<>());
    sketch_.call.at(factors_->name) = Tensor::of_integers(DType::kInt64, {count}, factors);
  }

  void draw_variadic_axes() {
    const auto [low, high] = chosen_.get<Span>("rank", {1, 1});
    if (high == 0 || size_.is_0d) return;
    int64_t unit_axes = chosen_.get<bool>("axes of 1") ? draw_.integer(1, high > 5 ? 3 : 2) : 0;
    int64_t rank = draw_.integer(low, high);
    if (is_spatial(signature_)) {
      if (rank == 1 && unit_axes > 0) sketch_.unmet.insert("axes of 1");
      group_ = draw_group(draw_, placement_, extents_, rank, std::min(unit_axes, rank - 1), false,
                          size_.listed.empty() && size_.budget > 0 && draw_.chance(0.3));
      return;
    }
    const int64_t lettered = signature_.opset > 1 ? std::ssize(signature_.inputs[0].axes) - 1 : 0;
    if (view_ == View::kChannelsLast && lettered == 0) {
      // A batch of images, or at times of volumes.
      unit_axes = std::min<int64_t>(unit_axes, 1);
      rank = placement_.pattern.size() < 4 && draw_.chance(0.2) ? 5 : 4;
    }
    if (view_ != View::kDense) rank = std::max(rank, axes_needed(view_) + unit_axes - lettered);
    group_ = draw_group(draw_, placement_, extents_, rank, unit_axes,
                        signature_.in_role(Role::kAxis) != nullptr,
                        size_.fit || (fit_ == Fit::kWholeTiles && draw_.chance(0.7)));
  }

  Value dims() {
    if (placement_.is_unnamed) return None{};
    const auto spelling = chosen_.get<Spelling>("spelling");
    const int64_t rank = std::ssize(group_.shape);
    if (rank == 0 && signature_.in_role(Role::kNamedShape) != nullptr) return None{};
    if (rank == 0) return IntList{spelling == Spelling::kAscending ? 0 : -1};
    IntList dims;
    for (const int64_t axis : draw_.permutation(rank)) {
      if (group_.named[axis]) dims.push_back(axis);
    }
    if (spelling != Spelling::kShuffled) std::ranges::sort(dims);
    for (int64_t& dim : dims) {
      if (spelling == Spelling::kNegative ||
          (spelling == Spelling::kShuffled && draw_.chance(0.4))) {
        dim -= rank;
      }
    }
    return dims;
  }

  void settle(const Input& input) {
    Value& value = sketch_.call.at(input.name);
    if (input.role == Role::kAxes || input.role == Role::kAxis) value = dims();
    if (input.role == Role::kAxis && value != Value{}) value = int64_t{std::get<IntList>(value)[0]};
    if (input.kind == Parameter::Kind::kInt && !input.axes.empty())
      value = extents_.at(input.axes[0]);
    if (!is_given(input)) return;
    const Shape& shape = sketch_.shapes.at(input.name);
    if (std::ranges::count(viewed_, &input) == 0) return;
    if (const std::optional<Layout> layout = draw_view(draw_, view_, shape)) {
      sketch_.layouts[input.name] = *layout;
      sketch_.unmet.erase("layout");
    } else if (input.name == chosen_.get<std::string>("viewed")) {
      sketch_.unmet.insert("viewed");
    }
    if (sketch_.layouts.empty()) sketch_.unmet.insert("layout");
  }

  Draw& draw_;
  const Signature& signature_;
  const Chosen& chosen_;
  const Size& size_;
  const Fit fit_;
  const View view_;
  const Placement placement_;
  const Input* factors_;
  std::string free_;

  Sketch sketch_;
  std::vector<const Input*> viewed_;  // the one that was chosen comes first
  char focus_ = 0;
  char second_ = 0;
  Extents extents_;
  Extents floors_;  // of the axes that may give way to the budget
  Group group_;
  std::optional<Windows> windows_;
};

}  // namespace

Sketch draw_sketch(Draw& draw, const Signature& signature, const Chosen& chosen, const Size& size,
                   int64_t largest_factor) {
  return Sketcher(draw, signature, chosen, size).draw(largest_factor);
}

}  // namespace opconform::builder
