#include "properties/generate/builder/choices/shaping.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "properties/generate/builder/choices/traits.hpp"

namespace opconform::builder {

namespace {

using Role = Input::Role;
// One entry of a window's list, from those that are drawn before it.
using Entry = int64_t (*)(Stream&, const Window&);

constexpr const char* kGlobal = "the whole input";

// Of all axes of a window together: what keeps the work to some millions of terms, but no less
// than 3 x 3.
int64_t most_reach(Extents extents, bool is_transposed) {
  const auto outputs = static_cast<double>(extents.contains('O') ? extents['O'] : kElementCost);
  const double room =
      4e6 / std::max(1.0, static_cast<double>(extents['N'] * extents['C']) * outputs);
  const double reach = room / static_cast<double>(std::max<int64_t>(extents['*'], 1));
  // The result of a transposed one is no smaller than its window.
  return std::llround(
      std::clamp(is_transposed ? std::min(reach, std::sqrt(room / 16)) : reach, 9.0, 300.0));
}

template <int64_t kLow, int64_t kHigh = kLow>
constexpr Entry kAmong = [](Stream& stream, const Window&) { return stream.integer(kLow, kHigh); };

Choice kernels() {
  return {"kernel",
          {{"1", kAmong<1>, 2},
           {"2", kAmong<2>, 2, kSeveralTaps},
           {"3", kAmong<3>, 6, kSeveralTaps},
           {"5 or 7", Entry([](Stream& s, const Window&) {
              return s.pick<int64_t>({5, 7});
            }),
            1, kShort},
           {"unequal", kAmong<1, 4>, 2, kModest},
           {"wide", kAmong<8, 17>, 1, kShort, 0, true},
           {"very wide", kAmong<31, 65>, 1, kShort, kImageRank, true},
           {kGlobal, kAmong<4, 14>, 1, kShort, 0, true}},
          true};
}

Choice window_choice(const std::string& name) {
  if (name == "stride") {
    return {name,
            {{"1", kAmong<1>, 5},
             {"2", kAmong<2>, 3},
             {"the kernel's", Entry([](Stream&, const Window& w) { return w.kernel; })},
             {"unequal", kAmong<1, 4>, 1, kModest}},
            true};
  }
  if (name == "dilation") {
    return {
        name,
        {{"1", kAmong<1>, 6}, {"2", kAmong<2>, 1, kModest}, {"unequal", kAmong<1, 4>, 1, kShort}}};
  }
  if (name == "padding") {
    return {name,
            {{"none", kAmong<0>, 3},
             {"half the window", Entry([](Stream&, const Window& w) { return w.reach() / 2; }), 4},
             {"unequal", Entry([](Stream& s, const Window& w) { return s.integer(0, w.kernel); }),
              2, kModest}}};
  }
  const Entry any = [](Stream& s, const Window& w) {
    return s.integer(0, std::max(w.stride, w.dilation) - 1);
  };
  const Entry most = [](Stream&, const Window& w) { return std::max(w.stride, w.dilation) - 1; };
  return {name, {{"none", kAmong<0>, 2}, {"the most", most}, {"unequal", any}}};
}

Choice groups(const Signature& signature) {
  const bool are_heads = !signature.multiple.empty();
  Choice choice{"groups",
                {{"1", Groups{}, are_heads ? 2 : 8},
                 {"2", Groups{{2}}, 2, kSeveralTaps | kUnlike},
                 {"3 or 4", Groups{{3, 4}}, 1, kModest | kUnlike},
                 {"one for each", Groups{{0}}, are_heads ? 8 : 2}}};
  if (!are_heads) choice.options.push_back({"8 to 32", Groups{{8, 16, 32}}, 1, kShort});
  if (signature.fold == Fold::kProducts) {
    choice.options.push_back({"one for each, with two outputs", Groups{{0}, 2}, 1, kModest});
  }
  return choice;
}

int64_t named_extent(const Group& group) {
  return group.shape[std::ranges::find(group.named, true) - group.named.begin()];
}

Choice counts(const std::string& name) {
  const auto count = [](auto draw) {
    return Shaper([=](Stream& s, const Group& group) -> Value {
      return std::min<int64_t>(draw(s, named_extent(group)), named_extent(group));
    });
  };
  return {name,
          {{"1", count([](Stream&, int64_t) { return 1; }), 2},
           {"a few", count([](Stream& s, int64_t) { return s.integer(2, 10); }), 4},
           {"tens", count([](Stream& s, int64_t) {
              return s.pick({16, 20, 32, 50});
            }),
            4},
           {"a tile",
            count([](Stream& s, int64_t) { return (16 << s.integer(2, 4)) + (s.bits() & 1); }), 2},
           {"any",
            count([](Stream& s, int64_t n) { return s.integer(std::min<int64_t>(n, 1), n); }), 2},
           {"all", count([](Stream&, int64_t n) { return n; })},
           {"0", count([](Stream&, int64_t) { return 0; }), 1, 0, 0, true}}};
}

Choice bounds(const std::string& name, bool is_start) {
  const auto bound = [](bool is_low, bool from_end) {
    return Shaper([=](Stream& s, const Group& group) -> Value {
      const int64_t extent = named_extent(group);
      const int64_t margin = s.position(extent / 3 + 1);
      const int64_t at = is_low ? margin : extent - margin;
      return from_end ? std::min<int64_t>(at - extent, -1) : at;
    });
  };
  const Shaper outside = [=](Stream& s, const Group& group) -> Value {
    const int64_t far = s.pick<int64_t>({named_extent(group) + 1, int64_t{1} << 32, INT64_MAX});
    return is_start ? -far : far;
  };
  return {name,
          {{"none", Shaper([](Stream&, const Group&) { return Value(); })},
           {"inside", bound(is_start, false), 3},
           {"from the end", bound(is_start, true), 2},
           {"outside", outside},
           {"at the other end", bound(!is_start, false), 1, 0, 0, true}}};
}

Choice permutations(const std::string& name) {
  const auto order = [](void (*change)(Stream&, IntList&)) {
    return Shaper([=](Stream& s, const Group& group) -> Value {
      IntList dims = first_positions(std::ssize(group.shape));
      if (dims.size() > 1) change(s, dims);
      const double negative = s.pick({0.0, 0.0, 0.5});
      for (int64_t& dim : dims) dim -= s.chance(negative) ? std::ssize(dims) : 0;
      return dims;
    });
  };
  return {name,
          {{"any", order([](Stream& s, IntList& d) { d = s.permutation(std::ssize(d)); }), 3},
           {"last two swapped",
            order([](Stream&, IntList& d) { std::swap(d.back(), d[d.size() - 2]); }), 2},
           {"reversed", order([](Stream&, IntList& d) { std::ranges::reverse(d); })},
           {"channels moved", order([](Stream& s, IntList& d) {
              const auto first = d.begin() + (d.size() > 3 ? 1 : 0);
              std::rotate(first, s.chance(0.5) ? first + 1 : d.end() - 1, d.end());
            })},
           {"heads swapped",
            order([](Stream&, IntList& d) { std::swap(d[d.size() / 2 - 1], d[d.size() / 2]); })}}};
}

Choice new_shapes(const std::string& name) {
  const auto regrouped = [](int64_t most_cuts, bool has_open) {
    return Shaper([=](Stream& s, const Group& group) -> Value {
      IntList shape{element_count(group.shape)};
      for (int64_t cuts = s.integer(std::min<int64_t>(most_cuts, 1), most_cuts); cuts > 0; --cuts) {
        const int64_t old = group.shape.empty() ? 1 : s.pick(group.shape);
        const int64_t part =
            std::gcd(shape.back(), s.chance(0.5) ? std::max<int64_t>(old, 1) : s.integer(1, 12));
        shape.back() /= part;
        shape.insert(shape.end() - 1, part);
      }
      if (s.chance(0.5)) std::ranges::reverse(shape);
      if (has_open) shape[s.integer(0, std::ssize(shape) - 1)] = -1;
      return shape == IntList{1} && s.chance(0.5) ? IntList{} : shape;
    });
  };
  return {name,
          {{"flat", regrouped(0, false)},
           {"regrouped", regrouped(4, false), 2},
           {"with -1", regrouped(3, true), 2}}};
}

// On at most three axes, so that the result stays near the input's size.
Choice margins(const std::string& name) {
  const auto margin = [](int64_t axes, int64_t most) {
    return Shaper([=](Stream& s, const Group& group) -> Value {
      const int64_t rank = std::ssize(group.shape);
      IntList margins(rank);
      int64_t room = 4096 + element_count(group.shape) / 2;
      for (int64_t i = 0; i < std::min(axes, rank); ++i) {
        const int64_t axis = i == 0 || s.chance(0.6) ? rank - 1 - i : s.integer(0, rank - 1);
        const int64_t slice =
            1 + element_count(group.shape) / std::max<int64_t>(group.shape[axis], 1);
        margins[axis] = std::min(s.integer(i == 0 ? 1 : 0, most), 1 + room / slice);
        room /= 4;
      }
      return margins;
    });
  };
  return {name,
          {{"none", margin(0, 0)},
           {"narrow", margin(3, 3), 3},
           {"on the last axis", margin(1, 9)},
           {"wide", margin(2, 40), 1, kShort}}};
}

}  // namespace

Table shaping_choices(const Signature& signature) {
  Table table;
  if (signature.in_role(Role::kWindow) != nullptr) table.push_back(kernels());
  if (signature.in_role(Role::kGroups) != nullptr || !signature.multiple.empty())
    table.push_back(groups(signature));
  if (!signature.alike.empty()) {
    table.push_back({"like axes",
                     {{"apart", LikePairs{0}},
                      {"one pair equal", LikePairs{1}, 3},
                      {"all equal", LikePairs{2}, 2}}});
  }
  bool has_form = false;
  for (const Input& input : signature.inputs) {
    const Role role = input.role;
    if (role == Role::kWindow && input.name != "kernel") table.push_back(window_choice(input.name));
    if (role == Role::kCount) table.push_back(counts(input.name));
    if (role == Role::kBound)
      table.push_back(bounds(input.name, &input == signature.in_role(role)));
    if (role == Role::kPermutation) table.push_back(permutations(input.name));
    if (role == Role::kNewShape) table.push_back(new_shapes(input.name));
    if (role == Role::kMargin) table.push_back(margins(input.name));
    if (input.may_be_shorter)
      table.push_back({"other axes", {{"whole", false, 2}, {"shorter", true, 1, kRoom}}});
    if (!input.broadcasts || std::exchange(has_form, true)) continue;
    table.push_back({"form", {{"whole", Form::kWhole, 3}, {"all axes of 1", Form::kAllOnes}}});
    if (input.axes.size() <= 2) continue;
    const unsigned presence = presence_of(signature, input.name);
    table.back().options.back() = {"the last two axes", Form::kLastTwo, 2, presence};
    table.back().options.push_back({"some axes of 1", Form::kSomeOnes, 3, presence});
  }
  return table;
}

bool pads_images(const Signature& signature, const Input& input, const Value& sample) {
  return signature.in_role(Role::kMargin) != nullptr && input.kind == Parameter::Kind::kString &&
         sample != input.samples.front();
}

Windows::Windows(Stream& stream, const Signature& signature, const Chosen& chosen, Extents extents)
    : windows_(chosen.get<Span>("rank").low), is_global_(chosen.find("kernel")->name == kGlobal) {
  const auto entry = [&](const char* name, const Window& window, int64_t otherwise) {
    const Option* option = chosen.find(name);
    if (option == nullptr) return otherwise;
    const bool is_alike = &window != &windows_.back() && option->name == "5 or 7";
    return is_alike ? windows_.back().kernel
                    : std::any_cast<Entry>(option->meaning)(stream, window);
  };
  const bool is_transposed = chosen.find("output_padding") != nullptr;
  int64_t room = most_reach(std::move(extents), is_transposed);
  for (auto window = windows_.rbegin(); window != windows_.rend(); ++window) {
    window->kernel = std::min(entry("kernel", *window, 1),
                              std::max<int64_t>(room, window != windows_.rbegin() ? 2
                                                      : is_transposed             ? 33
                                                                                  : 65));
    window->dilation = entry("dilation", *window, 1);
    if (window->reach() > room && window != windows_.rbegin()) window->dilation = 1;
    room /= window->reach();
    window->stride = entry("stride", *window, 1);
    window->padding = entry("padding", *window, 0);
    if (signature.fold != Fold::kProducts)
      window->padding = std::min(window->padding, window->kernel / 2);
    window->is_transposed = is_transposed;
    window->output = entry("output_padding", *window, 0);
  }
}

Value Windows::list(std::string_view name) const {
  IntList entries;
  for (const Window& window : windows_) {
    entries.push_back(name == "kernel"     ? window.kernel
                      : name == "stride"   ? window.stride
                      : name == "padding"  ? window.padding
                      : name == "dilation" ? window.dilation
                                           : window.output);
  }
  return entries;
}

int64_t Windows::least_input() const {
  int64_t positions = 1;
  for (const Window& window : windows_)
    positions *= window.reach() + (window.is_transposed ? window.stride - 1 : 0);
  return positions;
}

Shape Windows::input_near(Stream& stream, Shape drawn, bool is_roomy) const {
  for (size_t axis = 0; axis < drawn.size(); ++axis) {
    const Window& window = windows_[axis];
    int64_t& extent = drawn[axis];
    if (extent == 0) continue;
    const int64_t spare = window.reach() - 2 * window.padding;
    if (window.is_transposed) {
      const int64_t least = spare > 0 ? 1 : 2 - spare / window.stride;
      extent =
          std::max({extent / window.stride, least, std::min<int64_t>(extent, is_roomy ? 2 : 1)});
    } else if (is_global_) {
      extent = window.reach();
    } else if (extent < spare + window.stride && (extent > 1 || spare > 1)) {
      extent = std::max(
          extent,
          spare + (is_roomy ? stream.integer(0, 2 * std::min<int64_t>(window.stride, 4)) : 0));
    }
  }
  return drawn;
}

}  // namespace opconform::builder
