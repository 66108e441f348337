#include "properties/large/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <boost/algorithm/string/predicate.hpp>

#include "properties/large/digest.hpp"
#include "reference/errors.hpp"

namespace opconform::large {
namespace {

// The worker found too little, the backend says that it did, or the kernel ended it.
bool lacked_memory(const Reply& reply) {
  using enum Reply::Status;
  if (reply.status == kCrashed) {
    return boost::contains(reply.message, "SIGKILL") || boost::contains(reply.log, "bad_alloc") ||
           boost::contains(reply.log, "out of memory");
  }
  const auto says = [&](const char* words) { return boost::icontains(reply.message, words); };
  return (reply.status == kRefused || reply.status == kUnsupported) &&
         std::ranges::any_of(std::array{"out of memory", "MemoryError", "bad_alloc", "allocate"},
                             says);
}

// "2^31 + 17"
std::string place_text(int64_t flat) {
  const auto power = static_cast<int64_t>(std::bit_floor<uint64_t>(flat));
  if (power < 1 << 16 || flat - power > power / 32) return std::to_string(flat);
  const std::string text = fmt::format("2^{}", std::countr_zero<uint64_t>(power));
  return flat == power ? text : fmt::format("{} + {}", text, flat - power);
}

std::string position_text(int64_t flat, const Shape& shape) {
  return shape.empty() ? "" : to_string(unravel(flat, shape));
}

std::span<const std::byte> element_of(const Tensor& tensor, int64_t flat) {
  return tensor.bytes().subspan(flat * size_of(tensor.dtype()), size_of(tensor.dtype()));
}

// A counter that wraps starts the stream again. Independent samples all but never do.
Verdict of_stream(const Digest& samples) {
  for (int64_t start = Digest::kLeastPower; start + Digest::kWindow <= samples.shape[0];
       start *= 2) {
    const std::span<const std::byte> window = samples.window_at(start);
    if (!window.empty() && !std::ranges::equal(window, samples.window_at(0))) continue;
    return Verdict::failure(
        "period", fmt::format("the samples from number {} on repeat {}", place_text(start),
                              window.empty() ? "earlier ones" : "those from number 0 on"));
  }
  return {};
}

class Judge {
 public:
  Judge(const Call& call, const Declaration& declaration, Oracle oracle)
      : expansion_(call),
        model_{call.op, call.args},
        op_(op_named(call.op)),
        declaration_(declaration),
        oracle_(oracle) {
    for (const Model::Result& result : expansion_.recipe.model().results) {
      shapes_.push_back(result.shape);
    }
  }

  Verdict of(const Reply& reply) const {
    if (lacked_memory(reply)) {
      return {Outcome::kInconclusive,
              kNoMemory,
              {fmt::format("not run: '{}', with {:.1f} GiB of tensors: {}",
                           expansion_.recipe.scheme->name, expansion_.bytes() / 0x1p30,
                           reply.message.substr(0, reply.message.find('\n')))}};
    }
    if (reply.status != Reply::Status::kAnswered) {
      return opconform::judge({{model_}}, {reply}, declaration_, oracle_);
    }
    const std::vector<Digest> digests = Digest::all_in(reply);
    if (Verdict forms = of_forms(digests); forms.failed()) return forms;
    std::vector<Envelope> envelopes;
    for (size_t r = 0; r < digests.size(); ++r) {
      Envelope& envelope =
          envelopes.emplace_back(digests[r].values.dtype(), element_count(shapes_[r]));
      for (int64_t i = 0; i < digests[r].places.size(); ++i) widen(envelope, r, digests[r], i);
    }
    Verdict verdict = of_envelopes(envelopes, oracle_);
    verdict.histogram.clear();  // of the extremes, and not of the samples
    if (verdict.failed()) return first_wrong(digests).value_or(verdict);
    const auto is_cut = [](const Digest& one) {
      return one.places.size() >= Digest::kMostElements;
    };
    if (std::ranges::any_of(digests, is_cut)) {
      return {Outcome::kInconclusive, kNoMemory, {"not judged: its results vary too much to keep"}};
    }
    if (form() == Form::kSamples) verdict.merge(of_stream(digests[0]));
    return verdict;
  }

 private:
  Verdict of_forms(const std::vector<Digest>& digests) const {
    if (digests.size() != shapes_.size()) {
      return expect_output_count(std::vector<Tensor>(digests.size()), shapes_.size());
    }
    for (size_t r = 0; r < digests.size(); ++r) {
      const Shape& expected = expansion_.results[r].shape;
      if (digests[r].shape == expected) continue;
      return Verdict::failure("shape",
                              fmt::format("{} has shape {}, expected {}", op_.results[r],
                                          to_string(digests[r].shape), to_string(expected)));
    }
    return {};
  }

  int64_t place_in_model(size_t result, const Digest& digest, int64_t i) const {
    return expansion_.results[result].place_in_model(digest.places.integer(i));
  }

  void widen(Envelope& envelope, size_t result, const Digest& digest, int64_t i) const {
    envelope.widen(place_in_model(result, digest, i), element_of(digest.values, i));
  }

  Form form() const { return expansion_.recipe.scheme->form; }
  bool counts_over_all_parts() const { return form() == Form::kTotal || form() == Form::kPosition; }

  // In the model's shapes.
  std::vector<Tensor> right_results() const {
    const Contract contract = declaration_.contract_of(model_);
    if (form() == Form::kSamples) {
      const std::vector lowest(element_count(shapes_[0]), model_.get<double>("low"));
      return {Tensor::of_reals(expansion_.recipe.dtype, shapes_[0], lowest)};
    }
    if (!counts_over_all_parts()) return op_.evaluate(model_, contract);
    const std::vector<uint8_t>& order = expansion_.order;
    const int64_t length = model_.tensor("x").size() / kParts;
    int64_t right = 0;
    if (form() == Form::kPosition) {
      const int64_t place = op_.evaluate(model_, contract)[0].integer(0);
      right = (std::ranges::find(order, place / length) - order.begin()) * length + place % length;
    } else {
      Call alone = model_;
      for (int64_t part = 0; part < kParts; ++part) {
        alone.at("x") = model_.tensor("x").reshaped({kParts, length}).take(0, {part});
        right += std::ranges::count(order, part) * op_.evaluate(alone, contract)[0].integer(0);
      }
    }
    return {Tensor::of_integers(DType::kInt64, {}, {right})};
  }

  Verdict of_results(std::vector<Tensor> results, Oracle oracle) const {
    if (counts_over_all_parts()) {
      return expect_equal(op_.results[0], results[0], right_results()[0]);
    }
    return opconform::judge({{model_}}, {{Reply::Status::kAnswered, std::move(results)}},
                            declaration_, oracle);
  }

  Verdict of_envelopes(const std::vector<Envelope>& envelopes, Oracle oracle) const {
    std::vector<Tensor> lows;
    std::vector<Tensor> highs;
    for (size_t r = 0; r < envelopes.size(); ++r) {
      lows.push_back(envelopes[r].low(shapes_[r]));
      highs.push_back(envelopes[r].high(shapes_[r]));
    }
    Verdict verdict = of_results(lows, oracle);
    if (!verdict.failed() && highs != lows) verdict.merge(of_results(highs, oracle));
    return verdict;
  }

  // Adds ever more of a digest to the right results, and bisects for the element that spoils them.
  std::optional<Verdict> first_wrong(const std::vector<Digest>& digests) const {
    const std::vector<Tensor> right = right_results();
    std::vector<Envelope> start;
    for (size_t r = 0; r < right.size(); ++r) {
      if (right[r].dtype() != digests[r].values.dtype()) return std::nullopt;
      start.emplace_back(right[r].dtype(), right[r].size()).widen(0, right[r].bytes());
    }
    for (size_t r = 0; r < right.size(); ++r) {
      const Digest& digest = digests[r];
      std::vector<int64_t> suspects;
      for (int64_t i = 0; i < digest.places.size(); ++i) {
        if (!std::ranges::equal(element_of(digest.values, i),
                                element_of(right[r], place_in_model(r, digest, i)))) {
          suspects.push_back(i);
        }
      }
      const auto is_right_up_to = [&](int64_t last) {
        std::vector<Envelope> envelopes = start;
        for (const int64_t i : suspects) {
          if (i <= last) widen(envelopes[r], r, digest, i);
        }
        return !of_envelopes(envelopes, Oracle::kAuto).failed();
      };
      if (suspects.empty()) continue;
      // Where results are exact, the first suspect is the one.
      const auto found = is_right_up_to(suspects[0])
                             ? std::ranges::partition_point(suspects, is_right_up_to)
                             : suspects.begin();
      if (found != suspects.end()) return of_element(right, r, digest, *found);
    }
    return std::nullopt;
  }

  // The judge's words on that element alone, with its place in the large result.
  std::optional<Verdict> of_element(std::vector<Tensor> results, size_t r, const Digest& digest,
                                    int64_t i) const {
    const int64_t offset = place_in_model(r, digest, i) * size_of(digest.values.dtype());
    std::ranges::copy(element_of(digest.values, i), results[r].bytes().begin() + offset);
    Verdict verdict = of_results(std::move(results), Oracle::kAuto);
    if (!verdict.failed()) return std::nullopt;
    std::string& line = verdict.lines.at(0);
    const size_t value = line.find(" = ");
    const int64_t flat = digest.places.integer(i);
    const std::string words = value == std::string::npos
                                  ? ": in the model, " + line
                                  : line.substr(value, line.rfind("   (") - value);
    line = op_.results[r] + position_text(flat, digest.shape) + words;
    if (!digest.shape.empty()) {
      line += fmt::format("   (the first wrong element, number {})", place_text(flat));
    }
    return verdict;
  }

  const Expansion expansion_;
  const Call model_;
  const Op& op_;
  const Declaration& declaration_;
  const Oracle oracle_;
  std::vector<Shape> shapes_;  // of the model's results
};

}  // namespace

Verdict judge(const Call& call, const Reply& reply, const Declaration& declaration, Oracle oracle) {
  return Judge(call, declaration, oracle).of(reply);
}

std::string why_unfit(const Call& call, const Contract& contract) {
  if (call.recipe.empty() || !contract.index_int32 || !Recipe::of(call).scheme->needs_int64) {
    return "";
  }
  return "the case needs int64 indices, and the contract has index=int32";
}

}  // namespace opconform::large
