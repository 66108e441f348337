// The words in which this set states a fault: the path that it lies on, and what goes wrong there.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "impl/variants/plain/tensor_ops.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants::tensor_ops {

using In = const Request&;
using Plain = const Variant::Plain&;

// One result of an elementwise op.
struct Element {
  double a, b, right;
  int64_t at, count;
};

class Fault {
 public:
  Fault(Set& set, const char* op, const char* name, const char* description)
      : variant_(set.fault(name, op, description)) {}

  Fault& in(std::vector<Type> types) {
    variant_.in(std::move(types));
    return *this;
  }
  Fault& declares(const char* members) {
    variant_.declares(members);
    return *this;
  }
  // A path is taken by calls with no empty tensor, unless it is one for empty tensors.
  Fault& when(bool (*path)(In), bool on_empty = false) {
    path_ = path;
    on_empty_ = on_empty;
    return *this;
  }

  Fault& around(std::function<Results(Request&, Plain)> kernel) {
    variant_.around([path = path_, on_empty = on_empty_, kernel](Request& call, Plain plain) {
      bool is_empty = false;
      for (const auto& [name, tensor] : call.tensors) is_empty |= tensor.size() == 0;
      return is_empty == on_empty && path(call) ? kernel(call, plain) : plain(call);
    });
    return *this;
  }
  Fault& instead(Array (*kernel)(In)) {
    return around([kernel](Request& call, Plain) { return Results{kernel(call)}; });
  }
  Fault& before(void (*edit)(Request&)) {
    return around([edit](Request& call, Plain plain) {
      edit(call);
      return plain(call);
    });
  }
  Fault& after(void (*edit)(In, Array& out)) {
    return around([edit](Request& call, Plain plain) {
      Results out = plain(call);
      edit(call, out[0]);
      return out;
    });
  }
  Fault& each(double (*result)(Element)) {
    return around([result](Request& call, Plain plain) {
      Results out = plain(call);
      const Operands in(call);
      Element element{.at = -1, .count = in.a.size()};
      out[0].map([&](double right) {
        element.a = in.a.value(++element.at);
        element.b = in.b.value(element.at);
        element.right = right;
        return result(element);
      });
      return out;
    });
  }

  void witness(Witness (*make)(Name op)) { variant_.witness(make); }

 private:
  Variant& variant_;
  bool (*path_)(In) = [](In) { return true; };
  bool on_empty_ = false;
};

constexpr const char* kStrided = R"("strided": true)";
constexpr const char* kBatchInvariant = R"("batch_invariant": true)";

inline double sum_of(Line values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// In float32, so that the number of lanes shows in the last bits.
inline double dot_in_lanes(Line a, Line b, size_t count) {
  std::vector<float> lanes(count);
  for (size_t i = 0; i < a.size(); ++i) lanes[i % count] += static_cast<float>(a[i] * b[i]);
  return std::accumulate(lanes.begin(), lanes.end(), 0.0F);
}

inline Witness call_of(Name op, std::initializer_list<std::pair<const char*, Array>> tensors,
                       std::initializer_list<std::pair<const char*, Attribute>> attributes = {}) {
  Request call(op);
  for (const auto& [name, tensor] : tensors) call.set(name, tensor);
  for (const auto& [name, attribute] : attributes) call.set(name, attribute);
  return call;
}

// The values repeat to fill the shape.
inline Array floats(const Shape& shape, const Values& values) { return {kFloat32, shape, values}; }
inline Array data(const Shape& shape, uint64_t salt = 0) { return pattern(kFloat32, shape, salt); }

inline Array by_place(Type type, const Shape& shape, double (*value)(int64_t place)) {
  Array array(type, shape);
  int64_t place = 0;
  array.map([&](double) { return value(place++); });
  return array;
}

// Values of full precision, of which a taller tensor repeats a shorter one's rows.
inline Array inexact(const Shape& shape) {
  return by_place(kFloat32, shape, [](int64_t place) { return unit_of(mix(place + 1), 24); });
}

// Right if the rows of the first call's result keep their bits in the second's.
inline Witness among_more_rows(const Witness& few, const Witness& many) {
  return {{few.calls[0], many.calls[0]}, [](Calls calls) {
            const Values& rows = calls[0][0].reals;
            return std::equal(rows.begin(), rows.end(), calls[1][0].reals.begin());
          }};
}

inline Array viewed(Array array, Shape strides) {
  array.strides = std::move(strides);
  return array;
}

inline bool is_view(const Array& array) {
  return !array.strides.empty() &&
         !View{nullptr, array.type, array.shape, array.strides}.is_row_major();
}

// What a kernel reads if it assumes these strides. Memory outside the view reads as 0.
inline void reread(Array& view, const Shape& assumed) {
  std::map<int64_t, int64_t> place_at;
  int64_t place = 0;
  for (const int64_t offset : offsets_of(view.shape, view.strides)) place_at[offset] = place++;
  Shape places = offsets_of(view.shape, assumed);
  for (int64_t& offset : places) offset = place_at.contains(offset) ? place_at[offset] : -1;
  view = taken(view, view.shape, places);
}

}  // namespace opconform::impl::variants::tensor_ops
