#include "properties/triggers/excuse.hpp"

#include <algorithm>
#include <boost/algorithm/string/finder.hpp>
#include <boost/algorithm/string/iter_find.hpp>

#include "properties/judge/judge.hpp"

namespace opconform {

bool Excuse::admits(Outcome outcome) const {
  return outcome >= Outcome::kUnsupported &&
         (outcomes.empty() || std::ranges::count(outcomes, outcome) > 0);
}

bool Excuse::covers(const Case& test, const std::vector<Reply>& replies, Outcome outcome,
                    const Declaration& declaration) const {
  if (!admits(outcome)) return false;
  if (!when.empty() && !all_hold(when, Facts::of(test, declaration))) return false;
  return under.empty() ||
         judge(test, replies, declaration.overridden_by(under), Oracle::kAuto).outcome <=
             Outcome::kPass;
}

std::vector<Declaration::Rule> rules_of(const std::string& departure) {
  std::vector<std::string> parts;
  boost::iter_split(parts, departure, boost::first_finder(" and "));
  std::vector<Declaration::Rule> rules;
  for (const std::string& part : parts) rules.push_back(Declaration::Rule::parse(part));
  return rules;
}

}  // namespace opconform
