#include "properties/model/model.hpp"

#include <boost/algorithm/string.hpp>
#include <boost/crc.hpp>

#include "properties/model/chains.hpp"
#include "properties/model/import/import.hpp"
#include "properties/model/node_cases.hpp"
#include "reference/errors.hpp"

namespace opconform::model {
namespace {

// One call, or one chain, with all the places in the model that have it.
struct Item {
  Chain chain;
  int64_t others = 0;
  std::function<int(const Setting&)> count;
  std::function<Case(Draw&, int turn)> draw;
};

Dims bound_dims(const OnnxFile& file, const Dims& given) {
  Names open = open_extents(file);
  Dims dims;
  for (const auto& [name, extent] : given) {
    Names alike;
    for (const std::string& own : open) {
      if (boost::iequals(own, name)) alike.push_back(own);
    }
    if (std::ranges::count(open, name) > 0) alike = {name};
    if (alike.size() != 1) {
      throw UserError(
          fmt::format("--dim {} names no single open extent of its inputs; {}", name,
                      open.empty() ? "they have none" : "they have " + boost::join(open, ", ")));
    }
    dims[alike[0]] = extent;
  }
  std::erase_if(open, [&](const std::string& name) { return dims.contains(name); });
  if (open.empty()) return dims;
  throw UserError(fmt::format("its inputs leave {} open; bind each, as in --dim {}=1",
                              boost::join(open, ", "), open[0]));
}

class Planner {
 public:
  explicit Planner(Import import) : import_(std::make_shared<const Import>(std::move(import))) {}

  Model run() {
    count_sources();
    const Values& values = import_->values;
    for (size_t place = 0; place < values.nodes.size(); ++place) add_node(place);
    const Chains chains = chains_of(values);
    for (const Chain& chain : chains.chains) add_chain(chain);
    model_.unlinked = names_of({chains.unlinked.begin(), chains.unlinked.end()});
    for (auto& [key, group] : groups_) {
      (key.first == "graph" ? model_.chains : model_.calls) += std::ssize(group.items);
      model_.parts.push_back({key.first, key.second, kind_of(key.first, std::move(group.items)),
                              names_of({group.nodes.begin(), group.nodes.end()}),
                              key.first == "graph"});
    }
    model_.digest = digest_.checksum();
    return std::move(model_);
  }

 private:
  struct Group {
    std::vector<Item> items;
    std::map<std::string, size_t> place_by_key;
    std::set<size_t> nodes;
  };

  void count_sources() {
    std::map<std::pair<std::string, std::string>, Names> gaps;
    for (const Source& source : import_->sources) {
      if (!source.why_unchecked.empty()) {
        gaps[{source.op_type, source.why_unchecked}].push_back(source.name);
      } else {
        ++(source.has_nodes ? model_.checked : model_.idle[source.op_type]);
      }
    }
    for (auto& [key, names] : gaps)
      model_.gaps.push_back({key.first, key.second, std::move(names)});
  }

  Names names_of(const Chain& chain, bool with_types = false) const {
    std::set<size_t> sources;
    for (const size_t place : chain) sources.insert(import_->source_of[place]);
    Names names;
    for (const size_t place : sources) {
      const Source& source = import_->sources[place];
      names.push_back(source.name + (with_types ? " (" + source.op_type + ")" : ""));
    }
    return names;
  }

  void add(const std::string& op, DType dtype, const std::string& key, Item item) {
    Group& group = groups_[{op, dtype}];
    group.nodes.insert(item.chain.begin(), item.chain.end());
    const auto [entry, is_new] = group.place_by_key.emplace(key, group.items.size());
    if (!is_new) {
      ++group.items[entry->second].others;
      return;
    }
    digest_.process_bytes(key.data(), key.size());
    group.items.push_back(std::move(item));
  }

  void add_node(size_t place) {
    const Values& values = import_->values;
    const graph::Node& node = values.nodes[place];
    std::string key = key_of(node, values.forms);
    for (const auto& [parameter, name] : node.tensors) {
      const auto known = values.known.find(name);
      if (known == values.known.end() || known->second.size() != 1) continue;
      key += fmt::format(" {}={}", parameter, known->second.real(0));
    }
    const auto count = [import = import_, &node](const Setting& setting) {
      return case_count(node, import->values.forms, setting);
    };
    const auto draw = [import = import_, &node](Draw& random, int turn) {
      return Case{{draw_node_call(random, node, import->values, turn)}};
    };
    add(node.op, dtype_of(node, values.forms), key, {{place}, 0, count, draw});
  }

  void add_chain(const Chain& chain) {
    const Excerpt excerpt(import_->values, chain);
    const auto count = [](const Setting& setting) {
      return setting.effort == Effort::kDeep ? 4 : 1;
    };
    const auto draw = [excerpt](Draw& random, int) { return excerpt.draw_case(random); };
    add("graph", excerpt.forms.at(excerpt.program.inputs[0]).dtype, excerpt.key(),
        {chain, 0, count, draw});
  }

  std::string origin_of(const Item& item) const {
    const Names names = names_of(item.chain, true);
    return fmt::format("the model's node{} {}{}", names.size() > 1 ? "s" : "",
                       boost::join(names, ", "),
                       item.others > 0 ? fmt::format(", and {} more alike", item.others) : "");
  }

  CheckKind kind_of(const std::string& op, std::vector<Item> items) const {
    Names origins;
    for (const Item& item : items) origins.push_back(origin_of(item));
    const auto shared = std::make_shared<const std::vector<Item>>(std::move(items));
    CheckKind kind{"model", op == "graph" ? "The model's chains of adjacent nodes, at their size."
                                          : "The model's calls of this op, at their size."};
    kind.count = [shared](const Setting& setting) {
      int count = 0;
      for (const Item& item : *shared) count += item.count(setting);
      return count;
    };
    kind.generate = [shared, origins = std::move(origins)](Draw& draw) {
      int turn = draw.index;
      size_t place = 0;
      for (; turn >= shared->at(place).count(draw.setting); ++place) {
        turn -= (*shared)[place].count(draw.setting);
      }
      Case test = (*shared)[place].draw(draw, turn);
      test.origin = origins[place];
      return test;
    };
    return kind;
  }

  std::shared_ptr<const Import> import_;
  std::map<std::pair<std::string, DType>, Group> groups_;
  boost::crc_32_type digest_;
  Model model_;
};

}  // namespace

Model model_from(const std::string& bytes, const std::map<std::string, int64_t>& dims) {
  const OnnxFile file = parse_onnx_file(bytes);
  for (const std::string& input : file.graph.inputs) {
    const auto declared = file.graph.declared.find(input);
    if (declared == file.graph.declared.end() || declared->second.extents) continue;
    throw UserError(fmt::format("its input '{}' has no shape, not even a rank", input));
  }
  Model model = Planner(import_graph(file, bound_dims(file, dims))).run();
  if (!model.parts.empty()) return model;
  if (model.gaps.empty()) throw UserError("it has no node that computes anything");
  const Gap& gap = model.gaps.front();
  throw UserError(fmt::format("none of its nodes can be checked; of {} ({}), for one: {}",
                              gap.nodes.front(), gap.op_type, gap.reason));
}

}  // namespace opconform::model
