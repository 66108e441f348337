#include "impl/variants/rewriting/value.hpp"

#include "impl/variants/plain/tensor_ops.hpp"

namespace opconform::impl::variants::rewriting {

const Model& plain_kernels() {
  static const Model plain;
  return plain;
}

Results Node::run(const Model& kernels) const {
  if (!kernels.validators.contains(call.op)) throw Unsupported("no op " + call.op);
  Request request = call;
  for (const auto& [name, operand] : operands) request.set(name.c_str(), operand->array);
  Results results = kernels.answer(request);
  // A plain sum leaves its wrapping to the store, which a value inside a graph never meets.
  for (Array& result : results) {
    for (int64_t& element : result.integers) element = tensor_ops::wrapped(result.type, element);
  }
  return results;
}

// Out of line, since every rewrite would otherwise compile its own copy.
Value::Value() = default;
Value::Value(const Value&) = default;
Value& Value::operator=(const Value&) = default;
Value::~Value() = default;

Value::Value(const std::string& op, const Operands& operands, const Attributes& attributes)
    : node_(std::make_shared<Node>(Node{.call = Request(op), .is_constant = true})) {
  node_->call.attributes = attributes;
  for (const auto& [name, operand] : operands) {
    if (!operand) continue;
    node_->operands.emplace(name, operand);
    node_->is_constant &= operand.is_constant();
  }
  node_->array = node_->run(plain_kernels()).at(0);
}

Value Value::input(Array array) {
  Value value;
  value.node_ = std::make_shared<Node>(Node{.call = Request(""), .array = std::move(array)});
  return value;
}

Value Value::constant(Array array) {
  Value value = input(std::move(array));
  value->is_constant = true;
  return value;
}

Value Value::operator[](const char* operand) const {
  return node_ && node_->operands.contains(operand) ? node_->operands.at(operand) : Value();
}

bool Value::is(std::string_view ops) const {
  return node_ && !call().op.empty() &&
         (' ' + std::string(ops) + ' ').find(' ' + call().op + ' ') != std::string::npos;
}

bool Value::is_constant() const { return node_ && node_->is_constant; }

bool Value::is_scalar() const { return is_constant() && node_->array.size() == 1; }

bool Value::is_all(double element) const {
  if (!is_constant()) return false;
  for (int64_t i = 0, size = node_->array.size(); i < size; ++i) {
    if (node_->array.value(i) != element) return false;
  }
  return true;
}

Type Value::type() const { return node_->array.type; }
const Shape& Value::shape() const { return node_->array.shape; }
double Value::first() const { return node_->array.value(0); }
const Request& Value::call() const { return node_->call; }

Value Value::with(const Operands& operands, const Attributes& attributes) const {
  Operands all_operands = operands;
  all_operands.insert(node_->operands.begin(), node_->operands.end());
  Attributes all_attributes = attributes;
  all_attributes.insert(call().attributes.begin(), call().attributes.end());
  return {call().op, all_operands, all_attributes};
}

Value Value::run_on(const Model& kernels) const {
  Value copy;
  copy.node_ = std::make_shared<Node>(*node_);
  copy->array = node_->run(kernels).at(0);
  return copy;
}

}  // namespace opconform::impl::variants::rewriting
