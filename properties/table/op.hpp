// The table of ops and laws: all that the judge, the shrinker and the harness know of them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "properties/table/case.hpp"
#include "reference/contract.hpp"
#include "reference/parameter.hpp"

namespace opconform {

class Draw;
struct Compound;
struct Op;
struct Probing;
struct Signature;

// Set 1 is the ops and kinds of the first release. Each later set adds to the one before it.
constexpr int kLatestOpSet = 2;

enum class Effort { kQuick, kStandard, kDeep };

// What a check's cases are made for.
struct Setting {
  const Op* op = nullptr;
  DType dtype = DType::kFloat32;
  Contract contract;
  std::vector<DType> backend_dtypes;  // bounds a call's data and its dtype argument
  Effort effort = Effort::kStandard;
  std::vector<std::string> backend_ops = {};  // for a law that spans two ops
  int opset = 1;
  bool large = false;  // --large

  bool backend_has(DType other) const;
};

using Generator = std::function<Case(Draw&)>;

// The last part of a check's name, op/dtype/kind. One kind holds one sort of input, so that
// waiving a known defect leaves the rest of the op gated.
struct CheckKind {
  std::string name;
  std::string purpose;  // one sentence
  int cases;            // at standard effort
  Generator generate;
  std::function<bool(const Setting&)> applies = {};  // always, if empty
  bool shrinks = true;
  int opset = 1;  // the first that has it
  // Optional: how many cases the setting calls for, in place of `cases`.
  std::function<int(const Setting&)> count = {};
  // Optional: the pairs of choices that its cases are to reach, each as "first & second".
  std::function<std::vector<std::string>(const Setting&)> pairs = {};
};

// Which scalar the reference runs in.
enum class Tier { kHardware, kPrecise };

struct Op {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<std::string> results;
  // Empty for an op without data, whose checks are named for the index type.
  std::vector<DType> dtypes;

  // Throws InvalidInput. The functions below see valid calls only.
  std::function<void(const Call&, const Contract&)> validate;
  // The reference's results, correctly rounded. Empty where no single answer is right.
  std::function<std::vector<Tensor>(const Call&, const Contract&)> evaluate;
  std::function<Verdict(const Call&, const std::vector<Tensor>& outputs, const Contract&, Tier)>
      judge;

  std::vector<CheckKind> checks;
  // Optional: simpler calls, beyond those found by cutting axes and simplifying values.
  std::function<std::vector<Call>(const Call&)> simplify = {};
  // Optional: what a call reaches beyond sizes, layouts and special values, such as "knot".
  std::function<std::vector<std::string>(const Call&)> features = {};
  // Optional: a glob that this invalid call's refusal must hold. If there is one, the call must
  // be refused whether or not the contract says `validates`.
  std::function<std::string(const Call&, const Contract&)> required_refusal = {};
  // Optional: the types of a call that neither a data tensor nor a `dtype` argument shows.
  std::function<std::vector<DType>(const Call&)> inner_types = {};
  int opset = 1;  // the first that has it
  // Optional: what the parameters, the validation and the builder's cases come from.
  std::shared_ptr<const Signature> signature = {};
  // Optional: how `probe` makes it show its arithmetic.
  std::shared_ptr<const Probing> probing = {};
  // For an op whose call stands for several calls of other ops.
  std::shared_ptr<const Compound> compound = {};
  bool is_users = false;  // it comes from --define
};

// Judges a case's calls together, once each has been answered and has passed by itself. It gets
// the contract of the first call's op, and throws UserError if the calls are not of its form.
struct Law {
  std::string name;
  std::function<Verdict(const Case&, const std::vector<Reply>&, const Contract&)> judge;
  // Optional: simpler cases of the law's form. Without it, a case that breaks the law stays whole.
  std::function<std::vector<Case>(const Case&)> simplify = {};
  // It holds only if each later call gives a part of the first one's results. So it is asked as
  // soon as that has passed, when the others' outputs may still have any form.
  bool repeats_first_call = false;
};

const std::vector<Op>& all_ops();
// Gives it back if it could name an op, and so a folder or a method. Otherwise throws UserError.
std::string valid_op_name(std::string_view name);
// Only before anything keeps the address of an op. Throws UserError if the name will not do.
void add_op(Op op);
// Both throw UserError, listing the valid names.
const Op& op_named(std::string_view name);
const Law& law_named(std::string_view name);

// Whether the tensor's bytes are no numbers to vary, as a serialised model's are not.
inline bool is_opaque(const Op& op, const Parameter& parameter) {
  return parameter.kind == Parameter::Kind::kBytes && (op.opset == 1 || !op.signature);
}

// Throws UserError unless the call has its op's parameters, in order and each of its kind.
void check_signature(const Call& call);

// The types of the call's data, and then the one that its `dtype` argument names.
std::vector<DType> data_types(const Call& call);

// The call as a backend with this contract takes it: index tensors of its index type, and no
// layouts unless it is `strided`, nor reversed or overlapping ones without `any_strides`.
Call fitted_to(Call call, const Contract& contract);

}  // namespace opconform
