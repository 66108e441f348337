#include "properties/shrink/shrink.hpp"

#include <rapidcheck/Seq.h>
#include <rapidcheck/Shrinkable.h>
#include <rapidcheck/seq/Create.h>
#include <rapidcheck/seq/Transform.h>
#include <rapidcheck/shrinkable/Create.h>
#include <rapidcheck/shrinkable/Operations.h>

#include <algorithm>
#include <memory>

#include "properties/judge/judge.hpp"
#include "properties/shrink/moves.hpp"

namespace opconform {
namespace {

struct Node {
  std::shared_ptr<const Case> test;
  decltype(Move::rank) reached_by{};
};

}  // namespace

void shrink(const Case& test, const Declaration& declaration,
            const std::function<bool(const Case&)>& still_fails,
            const std::function<bool()>& exhausted) {
  const bool valid = is_valid(test, declaration);
  const auto children = [&](const Node& parent) {
    // Going on from the move that last worked saves trying every failed one again.
    std::vector<Move> moves = moves_for(*parent.test, declaration);
    const auto next = std::ranges::lower_bound(moves, parent.reached_by, {}, &Move::rank);
    std::rotate(moves.begin(), next, moves.end());
    const auto child_by = [&, parent](const Move& move) -> rc::Maybe<Node> {
      std::optional<Case> child = exhausted() ? std::nullopt : move.apply(*parent.test);
      if (!child || *child == *parent.test || is_valid(*child, declaration) != valid) {
        return rc::Nothing;
      }
      return Node{std::make_shared<const Case>(std::move(*child)), move.rank};
    };
    return rc::seq::mapMaybe(rc::seq::fromContainer(std::move(moves)), child_by);
  };
  rc::shrinkable::findLocalMin(
      rc::shrinkable::shrinkRecur(Node{std::make_shared<const Case>(test)}, children),
      [&](const Node& node) { return still_fails(*node.test); });
}

}  // namespace opconform
