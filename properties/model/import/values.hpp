// The values of a model, as its nodes become ours. Each has a form, and a few have known elements.
#pragma once

#include "properties/model/import/onnx_file.hpp"

namespace opconform::model {

// The same for two nodes if and only if they have the same op, attributes and forms.
std::string key_of(const graph::Node& node, const Forms& forms);

class Values {
 public:
  // Each of these gives the names of new values.
  std::string input(Form form);
  std::string weight(Form form);
  std::string constant(Tensor tensor);
  // A node whose results are known integers is not kept. Throws InvalidInput, or UserError past the
  // op's limits.
  Names add(graph::Node node);

  // Whether it is the same in every run of the model.
  bool is_fixed(const std::string& name) const { return fixed_.contains(name); }

  std::vector<graph::Node> nodes;
  Forms forms;
  std::map<std::string, Tensor> known;
  bool splits_unevenly = false;  // some axis or extent is divided, with a remainder

 private:
  bool fold(const graph::Node& node);

  std::set<std::string> fixed_;
  std::map<std::string, std::vector<Form>> results_by_key_;
};

}  // namespace opconform::model
