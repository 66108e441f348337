#include "harness/selftest/selftest.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "golden/files.hpp"
#include "harness/run/plan.hpp"
#include "harness/selftest/scoreboard.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

using selftest::Score;
using selftest::Variant;

// A glob matches a variant's name or its set's. The faulty variants come first.
std::vector<Variant> selected_variants(const SelftestOptions& options) {
  const auto matches = [](const std::vector<std::string>& globs, const Variant& variant) {
    return selects(globs, variant.name) || selects(globs, variant.set) ||
           std::ranges::count(globs, variant.set_alias) > 0;
  };
  std::vector<Variant> variants = selftest::list_variants();
  std::erase_if(variants, [&](const Variant& variant) {
    const bool is_wanted = options.only.empty() || (options.only == "faulty") == variant.faulty;
    return !is_wanted || !matches(options.variants, variant);
  });
  for (const std::string& glob : options.variants) {
    if (std::ranges::any_of(variants, [&](const auto& one) { return matches({glob}, one); }))
      continue;
    throw UserError(fmt::format(
        "'{}' matches no {}variant; a fault is named op.fault, as in reduce_sum.tail_dropped", glob,
        options.only.empty() ? "" : options.only + " "));
  }
  std::ranges::stable_sort(variants, std::greater<>(), &Variant::faulty);
  return selftest::sample_of(std::move(variants), options.sample, options.seed);
}

// Scores several variants at once, and prints them in order as they finish.
std::vector<Score> score_all(const std::vector<Variant>& variants, const SelftestOptions& options) {
  std::vector<std::packaged_task<Score()>> tasks;
  std::vector<std::future<Score>> pending;
  size_t name_width = 0;
  for (const Variant& variant : variants) {
    tasks.emplace_back([&] { return selftest::score(variant, options); });
    pending.push_back(tasks.back().get_future());
    name_width = std::max(name_width, variant.name.size());
  }
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads;
  while (threads.size() < std::min<size_t>(options.jobs, tasks.size())) {
    threads.emplace_back([&](const std::stop_token& stop) {
      for (size_t i = next++; i < tasks.size() && !stop.stop_requested(); i = next++) tasks[i]();
    });
  }
  print_line(selftest::heading(name_width, options));
  std::vector<Score> scores;
  for (std::future<Score>& score : pending) {
    std::ranges::for_each(lines_of(scores.emplace_back(score.get()), name_width), print_line);
  }
  return scores;
}

}  // namespace

int run_selftest(const SelftestOptions& options) {
  const std::vector<Score> scores = score_all(selected_variants(options), options);
  print_line();
  std::ranges::for_each(summary_of(scores, options), print_line);
  if (!options.json.empty()) write_file_atomically(options.json, json_of(scores, options));
  return selftest::Totals(scores).is_perfect() ? 0 : 1;
}

}  // namespace opconform
