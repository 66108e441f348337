#include "properties/generate/builder/calls/arrange.hpp"

#include <algorithm>
#include <cctype>

#include "properties/generate/builder/calls/stretch.hpp"

namespace opconform::builder {

namespace {

using Role = Input::Role;

// Of an input that may grow to make room for a few windows.
constexpr int64_t kMostRoomy = 8192;

class Arranger {
 public:
  Arranger(Stream& stream, const Signature& signature, const Chosen& chosen, const Extents& extents,
           const std::optional<Windows>& windows, Group& group, Call& call)
      : stream_(stream),
        signature_(signature),
        chosen_(chosen),
        extents_(extents),
        windows_(windows),
        group_(group),
        call_(call) {}

  std::map<std::string, Shape> run() {
    if (windows_) {
      const int64_t outputs = extents_.contains('O') ? 1 + extents_.at('O') / 4 : 1;
      const bool is_roomy =
          extents_.at('N') * extents_.at('C') * outputs * windows_->least_input() <= kMostRoomy;
      group_.shape = windows_->input_near(stream_, group_.shape, is_roomy);
    }
    for (const Input& input : signature_.inputs) {
      if (!input.is_tensor() && input.role > Role::kFactors) set_attribute(input);
    }
    const auto given_with = [&](char letter) {
      return std::ranges::count_if(signature_.inputs, [&](const Input& input) {
        return input.axes.find(letter) != std::string::npos && call_.has(input.name);
      });
    };
    stretched_ = stretched_shapes(stream_, chosen_.get<Stretch>("broadcasting"), group_.shape,
                                  given_with('~'), given_with('*') > 0);
    std::map<std::string, Shape> shapes;
    for (const Input& input : signature_.inputs) {
      if (input.is_tensor() && call_.has(input.name)) shapes[input.name] = last_ = shape_of(input);
    }
    return shapes;
  }

 private:
  void set_attribute(const Input& input) {
    Value& value = call_.at(input.name);
    if (input.role == Role::kGroups) return;
    if (input.role == Role::kWindow && windows_) {
      value = windows_->list(input.name);
    } else if (input.role == Role::kTrailing) {
      const auto first = std::ranges::find(group_.named, true);
      std::fill(first, group_.named.end(), true);
      value = int64_t{group_.named.end() - first};
    } else {
      value = chosen_.get<Shaper>(input.name)(stream_, group_);
    }
    if (input.role == Role::kMargin) keep_to_mode(std::get<IntList>(value));
  }

  void keep_to_mode(IntList& margins) const {
    for (const Input& mode : signature_.inputs) {
      if (mode.samples.empty() || !pads_images(signature_, mode, call_.at(mode.name))) continue;
      const bool reflects = call_.get<std::string>(mode.name) == "reflect";
      for (size_t axis = 0; axis < margins.size(); ++axis) {
        if (reflects) margins[axis] = std::min(margins[axis], group_.shape[axis] - 1);
        if (axis < 2) margins[axis] = 0;
      }
    }
  }

  // The '?' axes.
  Shape related_shape(const Input& input) {
    if (windows_) return windows_->kernel();
    const bool is_uneven = chosen_.get<bool>("other axes");
    Shape shape;
    if (input.role == Role::kNamedShape) {
      const bool names_none = chosen_.get<Placement>("placement").is_unnamed;
      for (size_t axis = 0; axis < group_.shape.size() && !names_none; ++axis) {
        if (group_.named[axis]) shape.push_back(group_.shape[axis]);
      }
    } else if (input.along == 0) {
      // The source of a scatter, which may be longer than the index before it.
      shape = last_;
      for (int64_t& extent : shape)
        extent += is_uneven && shape.size() < 5 && stream_.chance(0.5) ? 1 : 0;
    } else {
      for (size_t axis = 0; axis < group_.shape.size(); ++axis) {
        const int64_t extent = group_.shape[axis];
        const bool is_cut = is_uneven && extent > 1 && stream_.chance(0.7);
        shape.push_back(group_.named[axis] ? extents_.at(input.along)
                        : is_cut           ? stream_.integer(extent / 2, extent - 1)
                                           : extent);
      }
    }
    return shape;
  }

  Shape shape_of(const Input& input) {
    const auto thin = chosen_.get<Thin>("thin axis");
    Shape shape;
    for (const char letter : input.axes) {
      Shape axes;
      if (letter == '*' || letter == '?') {
        axes = letter == '*' ? group_.shape : related_shape(input);
      } else if (letter == '~') {
        axes = stretched_.at(next_stretched_++);
      } else if (letter == '.') {
        // A filter has the other channels of one group.
        axes = {extents_.at(input.axes[0] == 'O' ? 'C' : 'O') / call_.get<int64_t>("groups")};
      } else {
        axes = {std::isdigit(letter) != 0 ? letter - '0' : extents_.at(letter)};
      }
      shape.insert(shape.end(), axes.begin(), axes.end());
    }
    if (input.vector_axis != 0 && thin.is_missing &&
        input.axes.find_first_of(thin.letters) != std::string::npos) {
      return {extents_.at(input.vector_axis)};
    }
    return input.broadcasts ? in_form(stream_, chosen_.get<Form>("form"), shape) : shape;
  }

  Stream& stream_;
  const Signature& signature_;
  const Chosen& chosen_;
  const Extents& extents_;
  const std::optional<Windows>& windows_;
  Group& group_;
  Call& call_;
  std::vector<Shape> stretched_;
  size_t next_stretched_ = 0;
  Shape last_;
};

}  // namespace

Call with_groups(Stream& stream, const Signature& signature, const Chosen& chosen, Call call,
                 Extents& extents) {
  if (chosen.find("groups") == nullptr) return call;
  const auto [counts, multiplier] = chosen.get<Groups>("groups");
  const char split = signature.multiple.empty() ? 'C' : signature.multiple[0];
  int64_t count = stream.pick(counts);
  if (count == 0) {
    const auto outputs = extents.find('O');
    if (outputs != extents.end() && extents[split] > 1)
      extents[split] = std::max(extents[split], outputs->second);
    count = std::max<int64_t>(extents[split], 1);
    if (outputs != extents.end()) outputs->second = count * multiplier;
  } else if (count > 1) {
    // With one position in each group, taking them in turn would be right as well.
    for (auto& [letter, extent] : extents) {
      if (letter != split && letter != 'O') continue;
      extent = count * std::max<int64_t>((extent + count - 1) / count,
                                         extent > 0 && letter == split ? 2 : 0);
    }
  }
  if (signature.multiple.empty()) {
    call.at(signature.in_role(Role::kGroups)->name) = count;
  } else {
    extents[signature.multiple[1]] = count;
  }
  return call;
}

std::map<std::string, Shape> arrange(Stream& stream, const Signature& signature,
                                     const Chosen& chosen, const Extents& extents,
                                     const std::optional<Windows>& windows, Group& group,
                                     Call& call) {
  return Arranger(stream, signature, chosen, extents, windows, group, call).run();
}

}  // namespace opconform::builder
