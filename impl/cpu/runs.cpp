#include "impl/cpu/runs.hpp"

#include <algorithm>

namespace opconform::impl::cpu {
namespace {

template <class T>
constexpr Type kWideType = std::is_integral_v<T> ? Type::kInt64 : kTypeOf<T>;

}  // namespace

void* Scratch::take_bytes(int64_t bytes) {
  if (bytes > bytes_) {
    memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes + kVectorBytes);
    bytes_ = bytes;
  }
  return memory_.get() + -reinterpret_cast<uintptr_t>(memory_.get()) % kVectorBytes;
}

Reader::Reader(const Machine& machine, const View& view) : machine_(machine), view_(view) {
  merge_axes(view_, view_);
}

const void* Reader::stored(int64_t first, int64_t count) {
  if (count == 0) return view_.data;
  const int64_t bytes = size_of(view_.type);
  const int64_t extent = view_.shape.back();
  const int64_t step = view_.strides.back();
  const auto at = [&](int64_t position) {
    return view_.as<std::byte>() + offset_of(view_, view_.rank(), position) * bytes;
  };
  if (step == 1 && view_.rank() == 1) {
    const std::byte* run = view_.as<std::byte>() + first * bytes;
    prefetch(run + count * bytes, std::min(count, extent - first - count) * bytes);
    return run;
  }
  if (step == 1 && first % extent + count <= extent) return at(first);
  auto* copy = stored_.take<std::byte>(count * bytes);
  for (int64_t done = 0; done < count;) {
    const int64_t run = std::min(count - done, extent - (first + done) % extent);
    copy_run(at(first + done), step, copy + done * bytes, 1, run, bytes);
    done += run;
  }
  return copy;
}

template <class T>
const T* Reader::wide(int64_t first, int64_t count) {
  const void* from = stored(first, count);
  if (view_.type == kWideType<T>) return static_cast<const T*>(from);
  T* to = wide_.take<T>(count);
  if constexpr (std::is_floating_point_v<T>) {
    machine_.rows<T>(view_.type).widen(from, to, count);
  } else if (view_.type == Type::kInt32) {
    std::copy_n(static_cast<const int32_t*>(from), count, to);
  } else if (view_.type == Type::kInt8) {
    std::copy_n(static_cast<const int8_t*>(from), count, to);
  } else {
    std::copy_n(static_cast<const uint8_t*>(from), count, to);
  }
  return to;
}

Writer::Writer(const Machine& machine, const View& result)
    : machine_(machine), data_(result.as<std::byte>()), type_(result.type) {}

template <class T>
T* Writer::open(int64_t first, int64_t count) {
  first_ = first;
  count_ = count;
  if (type_ != kWideType<T>) prefetch(data_ + first * size_of(type_), count * size_of(type_));
  return type_ == kWideType<T> ? reinterpret_cast<T*>(data_) + first : staged_.take<T>(count);
}

template <class T>
void Writer::close() {
  if (type_ == kWideType<T>) return;
  const T* from = staged_.take<T>(count_);
  void* to = data_ + first_ * size_of(type_);
  if constexpr (std::is_floating_point_v<T>) {
    machine_.rows<T>(type_).narrow(from, to, count_);
  } else if (type_ == Type::kInt32) {
    std::copy_n(from, count_, static_cast<int32_t*>(to));
  } else {
    std::copy_n(from, count_, static_cast<uint8_t*>(to));
  }
}

template const float* Reader::wide(int64_t, int64_t);
template const double* Reader::wide(int64_t, int64_t);
template const int64_t* Reader::wide(int64_t, int64_t);
template float* Writer::open(int64_t, int64_t);
template double* Writer::open(int64_t, int64_t);
template int64_t* Writer::open(int64_t, int64_t);
template void Writer::close<float>();
template void Writer::close<double>();
template void Writer::close<int64_t>();

void prefetch(const void* run, int64_t bytes) {
  constexpr int64_t kLine = 64;
  constexpr int64_t kMost = 2048;
  for (int64_t i = 0; i < std::min(bytes, kMost); i += kLine) {
    __builtin_prefetch(static_cast<const std::byte*>(run) + i, 0, 2);
  }
}

}  // namespace opconform::impl::cpu
