#include "properties/generate/builder/calls/build.hpp"

#include <algorithm>
#include <stdexcept>

#include "properties/generate/builder/calls/invalid.hpp"
#include "properties/generate/builder/calls/layouts.hpp"
#include "properties/generate/builder/calls/sketch.hpp"
#include "properties/generate/values/attention.hpp"
#include "properties/generate/values/indices.hpp"
#include "properties/generate/values/operands.hpp"
#include "properties/generate/values/rows.hpp"

namespace opconform::builder {
namespace {

using Kind = Parameter::Kind;
using Role = Input::Role;

// After so many, a call that leaves a choice unmet will do.
constexpr int kAttempts = 24;

class Builder {
 public:
  Builder(Draw& draw, const Signature& signature, const Habits& habits, const Chosen& chosen)
      : draw_(draw), signature_(signature), habits_(habits), chosen_(chosen) {}

  Sketch sketch(const Size& size) const {
    const int64_t largest =
        habits_.largest_factor ? habits_.largest_factor(draw_.setting) : kMaxElements;
    return draw_sketch(draw_, signature_, chosen_, size, largest);
  }

  // None if the call is invalid, as the maximum of nothing is.
  std::optional<Call> dressed(const Sketch& sketch) const {
    Call call = sketch.call;
    for (const Input& input : signature_.inputs) {
      if (!input.is_tensor() || !call.has(input.name) || input.role == Role::kFactors) continue;
      const DType dtype = chosen_.get(input.name + " type", types_of(input, draw_.setting)[0]);
      call.at(input.name) = blank_for(input, dtype, sketch.shapes.at(input.name));
    }
    if (habits_.complete) {
      call = habits_.complete(draw_, call);
    } else if (!is_valid(call, draw_.setting)) {
      return std::nullopt;
    } else {
      fill(call);
    }
    bool may_be_spoilt = habits_.complete != nullptr || signature_.opset > 1;
    for (const auto& [name, layout] : sketch.layouts) {
      Tensor& tensor = call.tensor(name);
      const bool is_as_sketched = tensor.shape() == sketch.shapes.at(name);
      tensor.set_layout(
          is_as_sketched ? layout : draw_view(draw_, chosen_.get<View>("layout"), tensor.shape()));
      // A broadcast repeats values, which a tensor of sizes may not survive.
      may_be_spoilt = may_be_spoilt || tensor.dtype() != draw_.setting.dtype;
    }
    if (may_be_spoilt && !is_valid(call, draw_.setting)) return std::nullopt;
    if (!call.twins.empty()) {
      const bool is_second_viewed = sketch.layouts.contains(call.twins[1]);
      call.at(call.twins[is_second_viewed ? 0 : 1]) = call.at(call.twins[is_second_viewed ? 1 : 0]);
    }
    return call;
  }

  // The call that comes before or after this one, if there is one and it is valid.
  std::optional<Call> neighbour(Sketch sketch, const Call& call, History history) const {
    if (history == History::kOtherAttribute) return with_other_attribute(call);
    if (history == History::kOtherLayout) sketch.layouts.clear();
    if (history == History::kAfterLarger || history == History::kAfterSmaller) {
      const auto size = chosen_.get<Size>("size");
      const int64_t most =
          std::clamp<int64_t>(size.listed.empty() ? size.focus.low - 1 : 40, 2, 300);
      sketch = this->sketch({{(most + 3) / 4, most}, {1, 5}, {1, 3}, 12'000, size.axis});
    }
    return dressed(sketch);
  }

 private:
  void fill(Call& call) const {
    const Extents extents = extents_of(signature_, call);
    for (const Input& input : signature_.inputs) {
      if (!input.is_tensor() || !call.has(input.name)) continue;
      Tensor& tensor = call.tensor(input.name);
      if (input.points_into != 0) {
        tensor = draw_indices(draw_.data, chosen_.get<Pattern>("indices"), tensor.shape(),
                              extents.at(input.points_into), input.axes[0] == '2');
      } else if (signature_.opset > 1) {
        continue;
      } else if (input.kind == Kind::kBytes) {
        for (std::byte& byte : tensor.bytes()) byte = static_cast<std::byte>(draw_.integer(0, 1));
      } else if (input.kind == Kind::kData && signature_.fold != Fold::kProducts) {
        fill_rows(draw_, tensor, folded_axes(signature_, call, input), signature_.fold,
                  result_type(call), chosen_.get<Filler>("values"), chosen_.get<bool>("rows"),
                  chosen_.get<std::optional<int>>("variety"));
      }
    }
    if (signature_.fold == Fold::kProducts) {
      fill_factors(draw_, signature_, call, chosen_, habits_.fill_ranged);
    } else if (signature_.fold == Fold::kAttention) {
      fill_attention(draw_.data, call, chosen_);
    } else if (signature_.opset > 1) {
      fill_operands(draw_, signature_, call, result_type(call), chosen_);
    }
  }

  DType result_type(const Call& call) const {
    const Setting& setting = draw_.setting;
    if (!signature_.result_type) return setting.dtype;
    const Input* type = signature_.in_role(Role::kType);
    std::optional<DType> asked;
    if (type != nullptr && call.has(type->name))
      asked = dtype_named(call.get<std::string>(type->name));
    return signature_.result_type(setting.dtype, asked, setting.contract.index_type());
  }

  // A plan that is cached by shape must still follow the attributes.
  std::optional<Call> with_other_attribute(const Call& call) const {
    for (const int64_t i : draw_.permutation(std::ssize(call.args))) {
      Call other = call;
      Value& value = other.args[i].value;
      const int64_t step = draw_.pick({-1, 1});
      if (auto* flag = std::get_if<bool>(&value)) *flag = !*flag;
      if (signature_.inputs[i].role == Role::kAxis && value != Value{})
        std::get<int64_t>(value) += step;
      if (signature_.inputs[i].role == Role::kAxes && value != Value{}) {
        for (int64_t& dim : std::get<IntList>(value)) dim += step;
      }
      if (const Input& input = signature_.inputs[i]; signature_.opset > 1) {
        if (input.samples.size() > 2 || input.kind == Kind::kString)
          value = input.samples.empty() ? value : draw_.pick(input.samples);
        if (input.role == Role::kWindow) std::get<IntList>(value).back() += step;
      }
      if (value != call.args[i].value && is_valid(other, draw_.setting) &&
          !is_costlier(other, call)) {
        return other;
      }
    }
    return std::nullopt;
  }

  // An output costs the judge many times what a term does.
  bool is_costlier(const Call& one, const Call& other) const {
    const auto outputs = [&](const Call& call) { return extents_of(signature_, call)['*']; };
    return outputs(one) > std::max<int64_t>(outputs(other), 8192);
  }

  Draw& draw_;
  const Signature& signature_;
  const Habits& habits_;
  const Chosen& chosen_;
};

}  // namespace

std::optional<Call> filled(Draw& draw, const Signature& signature, const Habits& habits,
                           const Chosen& chosen, const Sketch& sketch) {
  return Builder(draw, signature, habits, chosen).dressed(sketch);
}

Case build_case(Draw& draw, const Signature& signature, const Habits& habits, const Table& table,
                Row row) {
  for (int attempt = 0; attempt < 100 * kAttempts; ++attempt) {
    // Its options may rule each other out in a way that the table does not know. The report then
    // lists their pair as missed.
    if (attempt > 2 * kAttempts && (signature.opset > 1 || draw.setting.contract.compiles))
      row[draw.integer(0, std::ssize(row) - 1)] = kOpen;
    const Row full = completed(table, row, draw.bits());
    const Chosen chosen(table, full);
    const Builder builder(draw, signature, habits, chosen);
    Sketch sketch = builder.sketch(chosen.get<Size>("size"));
    const auto will_do = [&] {
      for (size_t choice = 0; choice < table.size() && attempt < kAttempts; ++choice) {
        const std::string& name = table[choice].name;
        if (sketch.unmet.contains(name) && (row[choice] >= 0 || name == "layout")) return false;
      }
      return true;
    };
    std::optional<Call> call = will_do() ? builder.dressed(sketch) : std::nullopt;
    if (!call) continue;
    Case test{.law = habits.law};
    test.calls.push_back(std::move(*call));
    if (const auto history = chosen.get<History>("history"); history != History::kFresh) {
      std::optional<Call> other = builder.neighbour(sketch, test.calls[0], history);
      const bool comes_first = history != History::kAfterLarger &&
                               (history == History::kAfterSmaller || draw.chance(0.5));
      if (other)
        test.calls.insert(comes_first ? test.calls.begin() : test.calls.end(), std::move(*other));
      if (!other) sketch.unmet.insert("history");
      if (!will_do()) continue;
    }
    for (int choice = 0; choice < std::ssize(table); ++choice) {
      if (!sketch.unmet.contains(table[choice].name))
        test.choices.push_back(text_of(table, {choice, full[choice]}));
    }
    return test;
  }
  throw std::logic_error(signature.name + ": a row of the case builder gives no valid call");
}

}  // namespace opconform::builder
