#include "properties/model/chains.hpp"

#include <algorithm>

#include "properties/explain/describe.hpp"
#include "properties/graph/calls.hpp"
#include "properties/graph/onnx_form.hpp"
#include "properties/judge/judge.hpp"
#include "properties/model/leaves.hpp"
#include "reference/errors.hpp"

namespace opconform::model {
namespace {

using graph::Node;
using graph::Numbers;

// Enough for a product, its bias, a residual sum and a norm that is written out.
constexpr size_t kMostChainNodes = 16;
// The judge holds three float64 numbers for each.
constexpr int64_t kMostElements = 1 << 23;
// A mask's -3.4e38 might overflow under a rewrite, which would leave the judge nothing to say.
constexpr double kLargestScalar = 1024;

class Linker {
 public:
  explicit Linker(const Values& values) : values_(values), readers_(values.nodes.size()) {
    for (size_t place = 0; place < values.nodes.size(); ++place) {
      for (const size_t source : sources_of(place)) readers_[source].push_back(place);
      for (const std::string& name : values.nodes[place].results) maker_of_[name] = place;
    }
  }

  Chains run() {
    Chains all;
    for (size_t first = 0; first < readers_.size(); ++first) {
      for (const size_t second : readers_[first]) {
        if (linked_.contains({first, second})) continue;
        std::set<size_t> chain;
        if (!join(first, chain) || !join(second, chain) || !has_input(chain)) {
          // Weights alone make no graph, and go with the node that reads their result.
          if (!values_.is_fixed(values_.nodes[second].results[0])) all.unlinked.insert(second);
          continue;
        }
        extend(chain);
        for (const size_t place : chain) {
          for (const size_t source : sources_of(place)) {
            if (chain.contains(source)) linked_.emplace(source, place);
          }
        }
        all.chains.emplace_back(chain.begin(), chain.end());
      }
    }
    return all;
  }

 private:
  std::set<size_t> sources_of(size_t place) const {
    std::set<size_t> sources;
    for (const auto& [parameter, name] : values_.nodes[place].tensors) {
      if (maker_of_.contains(name)) sources.insert(maker_of_.at(name));
    }
    return sources;
  }

  bool has_input(const std::set<size_t>& chain) const {
    return !Excerpt(values_, {chain.begin(), chain.end()}).program.inputs.empty();
  }

  // No values could be drawn for the sake of an index that the chain computes.
  bool fits(const std::set<size_t>& chain, size_t most_products) const {
    std::set<std::string> names;
    std::set<std::string> computed;
    size_t products = 0;
    for (const size_t place : chain) {
      const Node& node = values_.nodes[place];
      if (node.tensors.contains("index") && computed.contains(node.tensors.at("index"))) {
        return false;
      }
      bool computes = !graph::moves(node.op) && node.op != "cast";
      for (const auto& [parameter, name] : node.tensors) {
        names.insert(name);
        computes = computes || computed.contains(name);
      }
      names.insert(node.results[0]);
      if (computes) computed.insert(node.results[0]);
      if (terms_in_each(node, values_.forms) > 0) ++products;
    }
    int64_t elements = 0;
    for (const std::string& name : names) elements += element_count(values_.forms.at(name).shape);
    return chain.size() <= kMostChainNodes && products <= most_products &&
           elements <= kMostElements;
  }

  // With the nodes that prepare its weights, such as a transpose or a dequantize.
  bool join(size_t place, std::set<size_t>& chain, size_t most_products = 2) const {
    std::set<size_t> longer = chain;
    longer.insert(place);
    if (!graph::has_onnx_form(values_.nodes[place], values_.forms) ||
        !fits(longer, most_products)) {
      return false;
    }
    chain.insert(place);
    for (const size_t source : sources_of(place)) {
      if (!chain.contains(source) && values_.is_fixed(values_.nodes[source].results[0])) {
        join(source, chain, most_products);
      }
    }
    return true;
  }

  // Up to the next product, after which a bound would be too wide to say much.
  void extend(std::set<size_t>& chain) const {
    for (auto place = chain.begin(); place != chain.end(); ++place) {
      const std::vector<size_t>& readers = readers_[*place];
      for (const size_t reader :
           std::span(readers).first(std::min(readers.size(), kMostChainNodes))) {
        if (terms_in_each(values_.nodes[reader], values_.forms) == 0) join(reader, chain);
      }
    }
  }

  const Values& values_;
  std::vector<std::vector<size_t>> readers_;
  std::map<std::string, size_t> maker_of_;
  std::set<std::pair<size_t, size_t>> linked_;
};

void set_outputs(graph::Program& program) {
  program.outputs.clear();
  for (const Node& node : program.nodes) {
    const auto reads_it = [&](const Node& other) { return other.reads(node.results[0]); };
    if (std::ranges::none_of(program.nodes, reads_it)) program.outputs.push_back(node.results[0]);
  }
}

}  // namespace

Chains chains_of(const Values& values) { return Linker(values).run(); }

Excerpt::Excerpt(const Values& values, const Chain& chain) {
  std::map<std::string, std::string> names;
  const auto rename = [&](std::string& name) {
    const auto [entry, is_new] = names.emplace(name, fmt::format("v{}", names.size()));
    forms[entry->second] = values.forms.at(name);
    name = entry->second;
    return is_new;
  };
  for (const size_t place : chain) {
    Node& node = program.nodes.emplace_back(values.nodes[place]);
    for (auto& [parameter, name] : node.tensors) {
      const auto known = values.known.find(name);
      const bool varies = !values.is_fixed(name);
      if (!rename(name)) continue;
      if (known == values.known.end() || known->second.size() != 1) {
        open.push_back(name);
        if (varies) program.inputs.push_back(name);
        continue;
      }
      Tensor& scalar = program.leaves[name] = known->second;
      if (is_real(scalar.dtype()) && std::isfinite(scalar.real(0))) {
        scalar.set_real(0, std::clamp(scalar.real(0), -kLargestScalar, kLargestScalar));
      }
    }
    rename(node.results[0]);
  }
  set_outputs(program);
  // The check is named for the type of the first.
  const auto rank_of = [&](const std::string& name) {
    const DType dtype = forms.at(name).dtype;
    return is_real(dtype) ? 0 : is_index_type(dtype) ? 1 : 2;
  };
  std::ranges::stable_sort(program.inputs, {}, rank_of);
  program.inputs.resize(std::min(program.inputs.size(), graph::kMostInputs));
}

std::string Excerpt::key() const {
  std::string text;
  for (const Node& node : program.nodes) {
    text += key_of(node, forms);
    for (const auto& [parameter, name] : node.tensors) {
      text += " " + name + (program.is_input(name) ? "!" : "");
    }
  }
  for (const auto& [name, scalar] : program.leaves) text += name + describe(scalar);
  return text;
}

Case Excerpt::draw_case(Draw& draw) const {
  Case test;
  graph::Program filled = program;
  for (int attempt = 0;; ++attempt) {
    const Numbers usual = attempt > 0 ? Numbers::kPositive : Numbers::kWhole;
    for (const std::string& name : open) {
      const Needs needs = needs_of(name, program.nodes, forms);
      Tensor& leaf = filled.leaves[name] = draw_leaf(draw.data, needs, usual, forms.at(name));
      if (needs.terms > 0) thin_out(draw.data, leaf, needs.terms);
    }
    test.calls = {graph::graph_call(filled)};
    if (filled.nodes.size() == 1 || !why_invalid(test.calls[0], draw.setting.contract)) return test;
    if (attempt == 0) continue;
    test.choices = {"cut short"};
    filled.nodes.pop_back();
    set_outputs(filled);
  }
}

}  // namespace opconform::model
