#include "harness/selftest/scoreboard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "harness/system/text.hpp"

namespace opconform::selftest {
namespace {

using Json = nlohmann::ordered_json;

std::string row(std::string_view name, size_t name_width, std::string_view gate,
                std::string_view baselines, std::string_view check) {
  return trimmed(fmt::format("{:<{}}  {:<9} {}{}", name, name_width, gate, baselines, check));
}

std::string baseline_columns(std::string_view upstream, std::string_view assert_close) {
  return fmt::format("{:<9} {:<13} ", upstream, assert_close);
}

const char* word_for(const Variant& variant, bool rejected) {
  if (variant.faulty) return rejected ? "caught" : "missed";
  return rejected ? "rejected" : "passed";
}

std::string catch_text(const Trial& trial) {
  if (!trial.rejection) return counted(trial.cases, "case");
  const Rejection& rejection = *trial.rejection;
  return fmt::format("{}, case {} ({} in all), size {}", rejection.check, rejection.check_cases,
                     trial.cases, rejection.size);
}

std::map<std::string, std::vector<Score>> by_set(const std::vector<Score>& scores) {
  std::map<std::string, std::vector<Score>> sets;
  for (const Score& score : scores) sets[score.variant.set].push_back(score);
  return sets;
}

std::string tally_text(std::string_view what, const Tally& tally, bool baselines) {
  std::string text = fmt::format("{}: {} of {}", what, tally.by_gate, tally.trials);
  if (tally.trials != tally.variants)
    text += fmt::format(" trials of {}", counted(tally.variants, "variant"));
  if (!baselines) return text;
  return text + fmt::format("; by the upstream tests {}, by assert_close on our cases {}",
                            tally.by_upstream, tally.by_assert_close);
}

Json json_of(const Tally& tally, bool baselines) {
  Json json{{"variants", tally.variants}, {"trials", tally.trials}, {"rejected", tally.by_gate}};
  if (baselines) {
    json["rejected_by_upstream"] = tally.by_upstream;
    json["rejected_by_assert_close"] = tally.by_assert_close;
  }
  return json;
}

Json json_of(const Totals& totals, bool baselines) {
  return {{"faulty", json_of(totals.faulty, baselines)},
          {"correct", json_of(totals.correct, baselines)},
          {"median_size", totals.median_size},
          {"worst_size", totals.worst_size}};
}

Json json_of(const Trial& trial) {
  Json json{{"seed", trial.seed},
            {"rejected", trial.rejection.has_value()},
            {"cases", trial.cases},
            {"seconds", trial.seconds}};
  if (const auto& rejection = trial.rejection) {
    json["check"] = rejection->check;
    json["check_cases"] = rejection->check_cases;
    json["size"] = rejection->size;
    for (const std::string& reason : rejection->reasons)
      json["reasons"].push_back(printable(reason));
  }
  return json;
}

Json json_of(const Score& score) {
  const Variant& variant = score.variant;
  Json json{{"name", variant.name},
            {"set", variant.set},
            {"faulty", variant.faulty},
            {"description", variant.description},
            {"ops", variant.ops}};
  for (const DType dtype : variant.dtypes) json["dtypes"].push_back(name_of(dtype));
  for (const Trial& trial : score.trials) json["trials"].push_back(json_of(trial));
  if (score.baselines) {
    json["rejected_by_upstream"] = score.baselines->upstream;
    json["rejected_by_assert_close"] = score.baselines->assert_close;
  }
  return json;
}

}  // namespace

Totals::Totals(const std::vector<Score>& scores) {
  std::vector<int64_t> sizes;
  for (const Score& score : scores) {
    Tally& tally = score.variant.faulty ? faulty : correct;
    const Baselines baselines = score.baselines.value_or(Baselines{});
    ++tally.variants;
    tally.by_upstream += baselines.upstream ? 1 : 0;
    tally.by_assert_close += baselines.assert_close ? 1 : 0;
    for (const Trial& trial : score.trials) {
      ++tally.trials;
      if (!trial.rejection) continue;
      ++tally.by_gate;
      if (score.variant.faulty) sizes.push_back(trial.rejection->size);
    }
  }
  if (sizes.empty()) return;
  std::ranges::sort(sizes);
  median_size = sizes[sizes.size() / 2];
  worst_size = sizes.back();
}

std::string heading(size_t name_width, const SelftestOptions& options) {
  return row("variant", name_width, "gate",
             options.baselines ? baseline_columns("upstream", "assert_close") : "",
             "first failure");
}

std::vector<std::string> lines_of(const Score& score, size_t name_width) {
  const Variant& variant = score.variant;
  std::vector<std::string> lines(1);
  const Trial* shown = &score.trials.front();
  for (const Trial& trial : score.trials) {
    if (!score.is_miss(trial)) continue;
    if (!score.is_miss(*shown)) shown = &trial;
    lines.push_back(fmt::format("  seed {}: {}", trial.seed,
                                trial.rejection ? trial.rejection->check : variant.description));
    if (!trial.rejection) continue;
    for (const std::string& reason : trial.rejection->reasons) lines.push_back("    " + reason);
  }
  const std::string gate = word_for(variant, shown->rejection.has_value());
  std::string baselines;
  if (score.baselines) {
    baselines = baseline_columns(word_for(variant, score.baselines->upstream),
                                 word_for(variant, score.baselines->assert_close));
  }
  lines[0] = row(variant.name, name_width, score.is_miss(*shown) ? upper_case(gate) : gate,
                 baselines, catch_text(*shown));
  return lines;
}

std::vector<std::string> summary_of(const std::vector<Score>& scores,
                                    const SelftestOptions& options) {
  const Totals totals(scores);
  std::vector<std::string> lines;
  if (totals.faulty.variants > 0) {
    if (options.sample > 1) {
      lines.push_back(fmt::format("a sample: one fault in {} of each set and op", options.sample));
    }
    lines.push_back(tally_text("faults caught", totals.faulty, options.baselines));
  }
  if (const auto sets = by_set(scores); sets.size() > 1) {
    for (const auto& [name, members] : sets) {
      const Tally faulty = Totals(members).faulty;
      if (faulty.variants == 0) continue;
      lines.push_back(tally_text("  in the set " + name, faulty, options.baselines));
    }
  }
  if (totals.correct.variants > 0) {
    lines.push_back(tally_text("correct variants rejected", totals.correct, options.baselines));
  }
  if (totals.faulty.by_gate > 0) {
    lines.push_back(fmt::format("elements in a {} case: median {}, worst {}",
                                options.shrink ? "shrunk" : "failing", totals.median_size,
                                totals.worst_size));
  }
  return lines;
}

std::string json_of(const std::vector<Score>& scores, const SelftestOptions& options) {
  constexpr std::array kEfforts{"quick", "standard", "deep"};
  Json json{{"format", 1},
            {"seed", options.seed},
            {"seeds", options.seeds},
            {"effort", kEfforts.at(static_cast<size_t>(options.effort))},
            {"opset", options.opset},
            {"sample", options.sample},
            {"shrunk", options.shrink},
            {"totals", json_of(Totals(scores), options.baselines)}};
  for (const auto& [name, members] : by_set(scores)) {
    json["sets"][name] = json_of(Totals(members), options.baselines);
  }
  for (const Score& score : scores) json["variants"].push_back(json_of(score));
  return json.dump(1) + "\n";
}

}  // namespace opconform::selftest
