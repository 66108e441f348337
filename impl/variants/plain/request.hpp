// A call and its results as plain data, so that a variant can edit either.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "impl/support/backend.hpp"

namespace opconform::impl::variants {

using enum Type;

// Row-major. A real or float8 type fills `reals`, and any other fills `integers`.
struct Array {
  Array();
  // Filled with zeros.
  Array(Type element_type, Shape extents);
  Array(Type element_type, Shape extents, const std::vector<double>& values);
  explicit Array(const View& view);

  int64_t rank() const { return std::ssize(shape); }
  int64_t size() const;
  int64_t rows() const { return shape.at(0); }
  int64_t columns() const { return shape.back(); }
  double value(int64_t flat) const;
  // Writes the elements held, even if a variant has made them more or fewer than the shape's.
  void copy_to(void* memory) const;

  // Each element becomes `change` of it.
  void map(const std::function<double(double)>& change);
  void map_integers(const std::function<int64_t(int64_t)>& change);
  // Slice i of the axis becomes the old slice `source(i)`, or zeros if that is negative.
  void move_slices(int64_t axis, const std::function<int64_t(int64_t)>& source);
  // Slice i of the axis counts `times(i)` times.
  void scale_slices(int64_t axis, const std::function<double(int64_t)>& times);

  Type type = kFloat32;
  Shape shape;
  std::vector<double> reals;
  std::vector<int64_t> integers;
  Shape strides;          // as the caller laid it out; empty for an array made here
  uintptr_t address = 0;  // of the caller's first element; 0 for an array made here
};

using Results = std::vector<Array>;
using Attribute = std::variant<int64_t, uint64_t, double, bool, std::string, Shape>;

struct Request {
  explicit Request(std::string op_name);
  explicit Request(const Call& call);
  Request(const Request&);
  Request(Request&&) noexcept;
  Request& operator=(const Request&);
  Request& operator=(Request&&) noexcept;
  ~Request();

  // False for an argument that is none.
  bool has(const char* name) const;
  // Each accessor throws Refusal if the argument is missing.
  Array& operator[](const char* name);
  const Array& operator[](const char* name) const;
  int64_t integer(const char* name) const;
  double real(const char* name) const;
  bool flag(const char* name) const;
  const Shape& list(const char* name) const;
  const std::string& text(const char* name) const;
  uint64_t seed() const;
  // The `dtype` argument, or `otherwise` if that is none.
  Type dtype(Type otherwise) const;

  Request& set(const char* name, Array tensor);
  Request& set(const char* name, Attribute attribute);
  Request& erase(const char* name);

  std::string op;
  std::map<std::string, Array, std::less<>> tensors;
  std::map<std::string, Attribute, std::less<>> attributes;
  // An input that a faulty kernel used as scratch space: the caller's copy changes too.
  std::string overwritten;
};

// Adds the results to a call that came through the backend interface.
void deliver(const Results& results, Call& call);
// Runs the request on a kernel that speaks the backend interface.
Results run_on(const Backend& backend, const Request& request);

}  // namespace opconform::impl::variants
