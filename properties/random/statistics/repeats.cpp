#include "properties/random/statistics/repeats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "properties/generate/draw.hpp"
#include "properties/random/statistics/batteries.hpp"
#include "properties/random/statistics/tails.hpp"

namespace opconform {
namespace {

uint64_t hash_of(double unit) { return Stream(std::bit_cast<uint64_t>(unit)).bits(); }

// The first position of each hash. std::unordered_map would take most of a run's time.
class FirstSeen {
 public:
  static constexpr int64_t kNever = -1;

  explicit FirstSeen(int64_t capacity) : slots_(std::bit_ceil<uint64_t>(2 * capacity + 1)) {}

  int64_t find(uint64_t hash) { return slot_of(hash).position; }
  // Gives what find() did before.
  int64_t insert(uint64_t hash, int64_t position) {
    Slot& slot = slot_of(hash);
    if (slot.position != kNever) return slot.position;
    slot = {hash, position};
    return kNever;
  }
  void clear() { std::ranges::fill(slots_, Slot{}); }

 private:
  struct Slot {
    uint64_t hash = 0;
    int64_t position = kNever;
  };

  Slot& slot_of(uint64_t hash) {
    for (uint64_t index = hash;; ++index) {
      Slot& slot = slots_[index & (slots_.size() - 1)];
      if (slot.position == kNever || slot.hash == hash) return slot;
    }
  }

  std::vector<Slot> slots_;
};

// Several samples, end to end.
class Sequence {
 public:
  explicit Sequence(std::span<const Sample> samples) : samples_(samples), units_(samples[0].units) {
    if (samples.size() == 1) return;
    for (const Sample& sample : samples) {
      joined_.insert(joined_.end(), sample.units.begin(), sample.units.end());
    }
    units_ = joined_;
  }
  Sequence(const Sequence&) = delete;
  Sequence& operator=(const Sequence&) = delete;

  std::span<const double> units() const { return units_; }
  std::string place(int64_t position) const {
    size_t index = 0;
    while (position >= samples_[index].size()) position -= samples_[index++].size();
    return fmt::format("element {} of {}", position, samples_[index].name);
  }

 private:
  std::span<const Sample> samples_;
  std::vector<double> joined_;
  std::span<const double> units_;
};

struct Match {
  int64_t earlier = 0;
  int64_t later = 0;
  int64_t step = 1;  // of the earlier stretch
  int64_t length = 0;
};

Match extended(std::span<const double> units, Match match) {
  auto& [earlier, later, step, length] = match;
  while (later + length < std::ssize(units) && earlier + step * length >= 0 &&
         units[later + length] == units[earlier + step * length]) {
    ++length;
  }
  return match;
}

// Looks each window up among earlier ones by a rolling hash. It remembers only one in `spacing`,
// which keeps the table in the cache and still finds every match of window + spacing elements.
Match first_match(std::span<const double> units, int window) {
  constexpr int64_t kRemembered = 1 << 13;
  const int64_t spacing = std::ssize(units) / kRemembered + 1;
  FirstSeen seen(4 * std::min(std::ssize(units), kRemembered));
  uint64_t forward = 0;
  uint64_t backward = 0;
  for (int64_t last = 0, next_kept = 0; last < std::ssize(units); ++last) {
    const int64_t first = last + 1 - window;
    const uint64_t entering = hash_of(units[last]);
    const uint64_t leaving = first > 0 ? hash_of(units[first - 1]) : 0;
    forward = std::rotl(forward, 1) ^ std::rotl(leaving, window) ^ entering;
    backward = std::rotr(backward ^ leaving, 1) ^ std::rotl(entering, window - 1);
    if (first < 0) continue;
    if (const int64_t start = seen.find(forward); start != FirstSeen::kNever) {
      const Match match = extended(units, {start, first, 1});
      if (match.length >= window) return match;
    }
    // A stretch that overlapped its own mirror image would need only half as many coincidences.
    if (const int64_t start = seen.find(backward);
        start != FirstSeen::kNever && start + window <= first) {
      const Match match = extended(units, {start + window - 1, first, -1});
      if (match.length >= window) return match;
    }
    if (first == next_kept) {
      seen.insert(forward, first);
      next_kept += spacing;
    }
  }
  return {};
}

Statistic constant_run(const Sample& sample) {
  int64_t longest = 1;
  int64_t start = 0;
  for (int64_t flat = 1, length = 1; flat < sample.size(); ++flat) {
    length = sample.units[flat] == sample.units[flat - 1] ? length + 1 : 1;
    if (length > longest) {
      longest = length;
      start = flat + 1 - length;
    }
  }
  return out_of(sample.size(), {"constant run", std::pow(sample.envelope.among(1), longest - 1),
                                fmt::format("the {} elements from element {} of {} are all equal",
                                            longest, start, sample.name),
                                "part of the output is not drawn"});
}

bool agree_everywhere(std::span<const Sample> samples, int64_t first, int64_t second) {
  return std::ranges::all_of(
      samples, [&](const Sample& sample) { return sample.units[first] == sample.units[second]; });
}

}  // namespace

Envelope envelope_of_all(std::span<const Sample> samples) {
  Envelope envelope = samples[0].envelope;
  for (const Sample& sample : samples) envelope.widen_to(sample.envelope);
  return envelope;
}

int64_t shortest_size(std::span<const Sample> samples) {
  return std::ranges::min_element(samples, {}, &Sample::size)->size();
}

// Independent samples of any one distribution are exchangeable. So where just one of the next two
// elements equals a sample, each is as likely to be that one.
Statistic echoes(const Sample& sample) {
  int64_t next = 0;
  int64_t after_next = 0;
  for (int64_t flat = 0; flat + 2 < sample.size(); flat += 3) {
    const std::span<const double> three = std::span(sample.units).subspan(flat, 3);
    if (three[1] == three[2]) continue;
    next += three[0] == three[1] ? 1 : 0;
    after_next += three[0] == three[2] ? 1 : 0;
  }
  return {"echoes",
          next + after_next == 0 ? 1 : binomial_tails(next, next + after_next, {0.5, 0.5}),
          fmt::format("in {}, {} elements equal the next one and {} the one after, expected about "
                      "as many of each",
                      sample.name, next, after_next),
          "an earlier sample is given again, perhaps in place of a rejected one"};
}

Statistic duplicates(std::string name, std::string meaning, std::span<const Sample> samples,
                     int64_t longest_block) {
  const Sequence sequence(samples);
  const Envelope envelope = envelope_of_all(samples);
  // The bound counts every earlier element as a new value, which is close while most of them are.
  int64_t block = std::min({longest_block, std::ssize(sequence.units()), int64_t{1} << 17});
  while (block > 2 && envelope.among(block) > 0.3) block /= 2;
  const int64_t trials = std::ssize(sequence.units()) / block * block;

  FirstSeen seen(block);
  int64_t count = 0;
  for (int64_t start = 0; start < trials; start += block) {
    seen.clear();
    for (const double unit : sequence.units().subspan(start, block)) {
      count += seen.insert(hash_of(unit), start) != FirstSeen::kNever ? 1 : 0;
    }
  }
  const double chance = envelope.among((block - 1) / 2.0);
  return {std::move(name), chernoff_tail(count, trials, chance),
          fmt::format("{} of {} elements equal an earlier one in their block of {}, expected at "
                      "most about {:.0f}",
                      count, trials, block, trials * chance),
          std::move(meaning)};
}

Statistic repeated_stretch(std::string name, std::string meaning, std::span<const Sample> samples) {
  constexpr int kLongestWindow = 63;
  const Sequence sequence(samples);
  const double chance = envelope_of_all(samples).among(1);
  // Each pair of positions, in two directions.
  const double pairs = std::pow(sequence.units().size(), 2);
  // The first match ends the search, so it must be long enough to fail any case.
  int window = 1;
  while (window < kLongestWindow && pairs * std::pow(chance, window) > kCaseFalseAlarms / 100) {
    ++window;
  }
  const auto [earlier, later, step, length] = first_match(sequence.units(), window);
  return out_of(pairs, {std::move(name), std::pow(chance, length),
                        fmt::format("the {} elements from {} equal those from {}{}", length,
                                    sequence.place(later), sequence.place(earlier),
                                    step < 0 ? ", read backward" : ""),
                        std::move(meaning)});
}

Statistics frozen_positions(std::span<const Sample> samples) {
  const int64_t size = shortest_size(samples);
  const double chance = envelope_of_all(samples).among(1);
  Statistic fixed{"fixed element", 1, {}, "it is not drawn, or the seed does not reach it"};
  Statistic twins{"twin elements", 1, {}, "one random value serves both"};
  FirstSeen seen(size);
  for (int64_t flat = 0; flat < size; ++flat) {
    uint64_t hash = 0;
    bool constant = true;
    for (const Sample& sample : samples) {
      hash = std::rotl(hash, 1) + hash_of(sample.units[flat]);
      constant = constant && sample.units[flat] == samples[0].units[flat];
    }
    if (constant && fixed.finding.empty()) {
      fixed.p = std::pow(chance, samples.size() - 1);
      fixed.finding = fmt::format("element {} is the same in all {} outputs", flat, samples.size());
    }
    const int64_t other = seen.insert(hash, flat);
    if (other != FirstSeen::kNever && twins.finding.empty() &&
        agree_everywhere(samples, other, flat)) {
      twins.p = std::pow(chance, samples.size());
      twins.finding = fmt::format("element {} equals element {} in each of {} outputs", flat, other,
                                  samples.size());
    }
  }
  return {out_of(size, fixed), out_of(std::pow(size, 2), twins)};
}

Statistics repetition_statistics(const Sample& sample) {
  return {constant_run(sample),
          repeated_stretch("repeated stretch", "the period is short, or tiles share a stream",
                           {&sample, 1})};
}

}  // namespace opconform
