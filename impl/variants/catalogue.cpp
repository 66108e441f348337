#include "impl/variants/catalogue.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <stdexcept>

namespace opconform::impl::variants {
namespace {

struct Source {
  const char* set_name;
  void (*add)(Set&);
};

std::vector<Source>& sources() {
  static std::vector<Source> all;
  return all;
}

void add_variants(const Source& source, std::map<std::string, Variant>& by_name) {
  const auto keep = [&](Variant variant) {
    variant.set = source.set_name;
    if (!by_name.emplace(variant.name, variant).second) {
      throw std::logic_error("two variants are named " + variant.name);
    }
  };
  Set set;
  source.add(set);
  for (const Variant& variant : set.variants) {
    if (!variant.faulty) {
      keep(variant);
      continue;
    }
    for (const std::string& op : variant.ops) {
      Variant single = variant;
      single.name = op + "." + variant.name;
      single.ops = {op};
      keep(std::move(single));
    }
  }
}

}  // namespace

Witness::Witness(Request call) : calls{std::move(call)} {}

Witness::Witness(std::vector<Request> in_order, Test test)
    : calls(std::move(in_order)), is_right(std::move(test)) {}

Variant& Variant::in(std::vector<Type> types) {
  dtypes = std::move(types);
  return *this;
}

Variant& Variant::declares(const std::string& members) {
  contract += (contract.empty() ? "" : ", ") + members;
  return *this;
}

Variant& Variant::with(std::function<void(Model&)> change) {
  changes_.emplace_back([change](Model& model, const Variant&) { change(model); });
  return *this;
}

Variant& Variant::formats(std::function<void(Formats&)> change) {
  return with([change](Model& model) { model.formats = change; });
}

Variant& Variant::plan(std::function<void(const Request&, Plan&)> change) {
  return with([change](Model& model) { model.plan = change; });
}

Variant& Variant::admits(std::function<void(Request&)> change) {
  return with([change](Model& model) { model.admit = change; });
}

Variant& Variant::at(const std::string& step_names) {
  std::istringstream words(step_names);
  steps_.assign(std::istream_iterator<std::string>(words), {});
  return *this;
}

Variant& Variant::before(std::function<void(Request&)> change) {
  return around([change](Request& request, const Plain& plain) mutable {
    change(request);
    return plain(request);
  });
}

Variant& Variant::after(std::function<void(const Request&, Results&)> change) {
  return around([change](Request& request, const Plain& plain) mutable {
    Results results = plain(request);
    change(request, results);
    return results;
  });
}

Variant& Variant::around(std::function<Results(Request&, const Plain&)> change) {
  changes_.emplace_back([change, steps = steps_](Model& model, const Variant& variant) {
    for (const std::string& name : steps.empty() ? variant.ops : steps) {
      Step& step = model.steps.at(name);
      step = [change, inner = step](Request& request, const Model& self) {
        return change(request, [&](Request& edited) { return inner(edited, self); });
      };
    }
  });
  return *this;
}

Variant& Variant::witness(std::function<Witness(Name)> make) {
  make_witness = std::move(make);
  return *this;
}

bool Variant::changes(const Request& request) const {
  // A model's types lie within its bytes, so a variant of onnx_run changes every model. Nor does a
  // graph say which of its types names its check.
  return std::ranges::count(ops, request.op) > 0 &&
         (request.op == "onnx_run" || request.op == "graph" ||
          std::ranges::count(dtypes, data_type(request)) > 0);
}

Model Variant::model() const {
  Model changed;
  for (const auto& change : changes_) change(changed, *this);
  return changed;
}

Variant& Set::fault(const std::string& name, const std::string& ops,
                    const std::string& description) {
  Variant& variant = correct(name, ops, description);
  variant.faulty = true;
  // A fault declares `strided` or `validates` only if it lies there, as no other may rely on the
  // checks that those keys add.
  variant.contract.clear();
  return variant.in({kFloat32, kFloat16});
}

Variant& Set::correct(const std::string& name, const std::string& ops,
                      const std::string& description) {
  Variant& variant = variants.emplace_back();
  variant.name = name;
  variant.description = description;
  variant.ops = ops_matching(ops);
  variant.in({kFloat32, kFloat16, kBFloat16, kFloat64, kBool, kUInt8, kInt32, kInt64})
      .declares(R"("strided": true, "any_strides": true)");
  if (!is_tensor_op(variant.ops.at(0))) return variant.declares(R"("validates": true)");
  variant.dtypes.insert(variant.dtypes.end(), {kInt8, kFloat8E4M3, kFloat8E5M2});
  return variant;
}

Registration::Registration(const char* set_name, void (*add)(Set&)) {
  sources().push_back({set_name, add});
}

const Variant& plain_variant_of(const std::string& op) {
  return variant_named(is_tensor_op(op) ? "plain_tensor_ops" : "plain");
}

const std::vector<Variant>& all_variants() {
  static const std::vector<Variant> all = [] {
    std::map<std::string, Variant> by_name;
    for (const Source& source : sources()) add_variants(source, by_name);
    std::vector<Variant> ordered;
    for (auto& [name, variant] : by_name) ordered.push_back(std::move(variant));
    return ordered;
  }();
  return all;
}

const Variant& variant_named(const std::string& name) {
  const auto found = std::ranges::find(all_variants(), name, &Variant::name);
  if (found != all_variants().end()) return *found;
  throw std::invalid_argument("unknown variant '" + name + "'; `opconform selftest` names them");
}

}  // namespace opconform::impl::variants
