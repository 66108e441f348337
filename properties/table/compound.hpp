// What the engine asks of an op whose call stands for several calls of other ops. Each function
// gets a valid call, but `ops`, which gets any.
#pragma once

#include <functional>

#include "reference/call.hpp"

namespace opconform {

class Enclosure;
struct Contract;

struct Compound {
  using Texts = std::function<std::vector<std::string>(const Call&)>;
  // Gives nothing if it would make the call invalid.
  using Edit = std::function<std::optional<Call>()>;

  // Those other ops. The call may do all that their contracts admit.
  Texts ops = {};
  std::function<std::vector<Enclosure>(const Call&, const Contract&)> bounds = {};
  // The rest are optional. Lines in place of a list of the arguments:
  Texts describe = {};
  // The statements about its nodes that hold (docs/reference/gate-file.md), and those that a
  // shrunk call needs.
  Texts statements = {};
  Texts trigger = {};
  // Ways to make it simpler, the most hopeful first.
  std::function<std::vector<Edit>(const Call&)> edits = {};
  // The argument that holds it as a serialized ONNX model.
  std::string onnx_argument = {};
};

}  // namespace opconform
