// The variants, and the words in which a file under sets/ states one.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "impl/variants/plain/model.hpp"

namespace opconform::impl::variants {

using Name = const std::string&;

// Calls, made in order on one backend, that show a fault.
struct Witness {
  using Test = std::function<bool(const std::vector<Results>&)>;

  Witness(Request call);  // NOLINT: most witnesses are one call
  Witness(std::vector<Request> in_order, Test test = {});

  std::vector<Request> calls;
  // For ops with no single right answer. Without it, the right answer is the one on which the
  // correct variants agree.
  Test is_right;
};

// Each change applies only to calls of the variant's ops and types.
struct Variant {
  // The types of data that it changes. A fault's default is float32 and float16, and a correct
  // variant's is every type.
  Variant& in(std::vector<Type> types);
  // Members of the contract's JSON object, such as R"("rounding": "stochastic")".
  Variant& declares(const std::string& members);

  // Replaces parts of the model.
  Variant& with(std::function<void(Model&)> change);
  Variant& formats(std::function<void(Formats&)> change);
  Variant& plan(std::function<void(const Request&, Plan&)> change);
  // Edits the arguments before they are validated.
  Variant& admits(std::function<void(Request&)> change);

  // These wrap the variant's op, or with `at` the steps named there, separated by spaces.
  Variant& at(const std::string& step_names);
  Variant& before(std::function<void(Request&)> change);
  Variant& after(std::function<void(const Request&, Results&)> change);
  using Plain = std::function<Results(Request&)>;
  Variant& around(std::function<Results(Request&, const Plain&)> change);

  // Every fault needs one. It gets the name of the op.
  Variant& witness(std::function<Witness(Name op)> make);

  bool changes(const Request& request) const;
  // A fresh model, which remembers no call.
  Model model() const;

  std::string name;
  std::string set;
  bool faulty = false;
  std::string description;
  std::vector<std::string> ops;
  std::vector<Type> dtypes;
  std::string contract;
  std::function<Witness(Name op)> make_witness;

 private:
  std::vector<std::function<void(Model&, const Variant&)>> changes_;
  std::vector<std::string> steps_;
};

// What a file under sets/ adds its variants to. `ops` holds globs, separated by spaces.
class Set {
 public:
  // Becomes one variant for each op, named "op.name", so that each op must catch it by itself.
  Variant& fault(const std::string& name, const std::string& ops, const std::string& description);
  Variant& correct(const std::string& name, const std::string& ops, const std::string& description);

  std::deque<Variant> variants;
};

// At namespace scope, adds a file's variants to the named set.
struct Registration {
  Registration(const char* set_name, void (*add)(Set&));
};

// Ordered by name.
const std::vector<Variant>& all_variants();
// Throws if there is none.
const Variant& variant_named(const std::string& name);
// `plain_tensor_ops` for a tensor op, and `plain` for any other.
const Variant& plain_variant_of(const std::string& op);

// A variant as a backend: plain outside its own ops and types.
class Instance {
 public:
  explicit Instance(const Variant& variant) : variant_(variant), changed_(variant.model()) {
    plain_.index_type = changed_.index_type;
  }
  Results answer(Request& request) const {
    return (variant_.changes(request) ? changed_ : plain_).answer(request);
  }

 private:
  const Variant& variant_;
  Model changed_;
  Model plain_;
};

}  // namespace opconform::impl::variants
