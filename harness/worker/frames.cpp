#include "harness/worker/frames.hpp"

#include <opconform/backend.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "reference/errors.hpp"

namespace opconform {
namespace {

static_assert(kWireMaxRank == kMaxRank && kWireMaxElements == kMaxElements);
static_assert(static_cast<int>(Reply::Status::kMisbehaved) == kWireMisbehaved);

// The outputs' elements, and room for their shapes.
constexpr uint64_t kMaxBodyBytes = kWireMaxOutputBytes + uint64_t{kWireMaxOutputs} * 256;
constexpr uint64_t kMaxTextBytes = 1 << 20;
constexpr uint64_t kMaxNames = 1 << 16;

uint64_t wire_type(DType dtype) { return 256 * row_of(dtype).dlpack_code + 8 * size_of(dtype); }

}  // namespace

// No one value shows in every op: nansum drops a NaN, max a low value, a sum a zero. So it varies,
// and with the shape alone, so that a case replays.
// Integers beside other tensors are indices. A stray 0 gives a wrong result, where a stray -1 would
// have the backend write over its own heap and fail some later check.
std::byte filler_for(const Tensor& tensor, bool is_alone) {
  // In every real type these make NaN, a large number, NaN, a large negative number and zero.
  constexpr std::array<uint8_t, 5> kRealFillers{0xFF, 0x7B, 0xFF, 0xFB, 0x00};
  uint64_t hash = 0;
  for (const int64_t extent : tensor.shape()) hash = (hash + extent) * 0x9E3779B97F4A7C15;
  hash >>= 40;
  if (is_real(tensor.dtype())) return std::byte{kRealFillers[hash % kRealFillers.size()]};
  if (!is_alone || hash % 3 == 0) return std::byte{0};
  return tensor.dtype() == DType::kBool ? std::byte{1} : std::byte{0xFF};
}

namespace {

class Writer {
 public:
  Writer(uint64_t kind, uint64_t serial, Bytes& frame, Window* window = nullptr)
      : frame_(frame), window_(window) {
    frame_.clear();
    const WireHeader header{WIRE_MAGIC, kind, serial, 0};
    append(std::as_bytes(std::span(&header, 1)));
  }
  void finish() {
    const uint64_t size = frame_.size() - sizeof(WireHeader);
    std::memcpy(&frame_[offsetof(WireHeader, body_size)], &size, sizeof size);
  }

  void word(uint64_t value) { append(std::as_bytes(std::span(&value, 1))); }
  void words(const std::vector<int64_t>& values) {
    word(values.size());
    append(std::as_bytes(std::span(values)));
  }
  void bytes(std::span<const std::byte> data) {
    word(data.size());
    append(data);
    frame_.resize(frame_.size() + wire_padded(data.size()) - data.size());
  }
  void text(std::string_view value) { bytes(std::as_bytes(std::span(value))); }

  void value(None) { word(OPCONFORM_NONE); }
  void value(int64_t number) { scalar(OPCONFORM_INT, number); }
  void value(uint64_t number) { scalar(OPCONFORM_UINT, number); }
  void value(double number) { scalar(OPCONFORM_FLOAT, std::bit_cast<uint64_t>(number)); }
  void value(bool flag) { scalar(OPCONFORM_BOOL, flag ? 1 : 0); }
  void value(const std::string& string) {
    word(OPCONFORM_STRING);
    text(string);
  }
  void value(const IntList& list) {
    word(OPCONFORM_INT_LIST);
    words(list);
  }
  void tensor(const Tensor& tensor, std::byte filler) {
    const std::optional<Layout>& layout = tensor.layout();
    scalar(OPCONFORM_TENSOR, wire_type(tensor.dtype()));
    words(tensor.shape());
    words(layout ? layout->strides : row_major_strides(tensor.shape()));
    word(layout ? layout->offset : 0);
    word(std::to_integer<uint64_t>(filler));
    if (layout) {
      elements(tensor.laid_out(filler));
    } else {
      elements(tensor.bytes());
    }
  }
  void tiling(const large::Tiling& tiling) {
    word(tiling.block);
    bytes(std::as_bytes(std::span(tiling.keys)));
  }
  void tiled(const large::Tiling& whole, const Tensor& model, std::byte filler) {
    word(kWireTiled);
    tiling(whole);
    word(wire_type(model.dtype()));
    words(whole.shape);
    words(row_major_strides(whole.shape));
    word(0);
    word(std::to_integer<uint64_t>(filler));
    bytes(model.bytes());
  }

 private:
  void scalar(opconform_kind kind, uint64_t bits) {
    word(kind);
    word(bits);
  }
  void elements(std::span<const std::byte> data) {
    if (window_ == nullptr || data.size() < kWireMinWindowField ||
        !window_->has_room(data.size())) {
      bytes(data);
      return;
    }
    word(WIRE_IN_WINDOW + data.size());
    std::memcpy(window_->take(data.size()).data(), data.data(), data.size());
  }
  void append(std::span<const std::byte> data) {
    frame_.insert(frame_.end(), data.data(), data.data() + data.size());
  }

  Bytes& frame_;
  Window* window_;
};

class Reader {
 public:
  explicit Reader(std::span<const std::byte> body) : rest_(body) {}
  bool is_at_end() const { return rest_.empty(); }
  void finish() const {
    if (!rest_.empty()) throw ProtocolError(fmt::format("{} bytes are left over", rest_.size()));
  }

  uint64_t word() {
    uint64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  uint64_t word_up_to(uint64_t limit, std::string_view what) { return up_to(word(), limit, what); }
  std::span<const std::byte> bytes(uint64_t limit) { return padded(word(), limit); }
  std::string text() {
    const auto data = bytes(kMaxTextBytes);
    return {reinterpret_cast<const char*>(data.data()), data.size()};
  }
  std::vector<std::string> texts() {
    std::vector<std::string> values(word_up_to(kMaxNames, "the number of names"));
    for (std::string& value : values) value = text();
    return values;
  }

  OutputForm form() {
    OutputForm form{type(), Shape(word_up_to(kMaxRank, "an output's rank"))};
    for (int64_t& extent : form.shape) extent = static_cast<int64_t>(word());
    return form;
  }
  Tensor tensor(Window& window) {
    auto [dtype, shape] = form();
    const auto data = elements(window);
    // Checked first, so that memory is spent only on bytes that came.
    if (checked_count(shape) * size_of(dtype) != std::ssize(data)) {
      throw ProtocolError(fmt::format("an output of type {} and shape {} has {} bytes",
                                      name_of(dtype), to_string(shape), data.size()));
    }
    Tensor result(dtype, std::move(shape));
    // GCC 12's ranges::copy would move one byte at a time.
    std::copy_n(data.data(), data.size(), result.bytes().data());
    return result;
  }

 private:
  static uint64_t up_to(uint64_t value, uint64_t limit, std::string_view what) {
    if (value <= limit) return value;
    throw ProtocolError(fmt::format("{} is {}, past the limit of {}", what, value, limit));
  }
  std::span<const std::byte> padded(uint64_t size, uint64_t limit) {
    return take(wire_padded(up_to(size, limit, "a field's size"))).first(size);
  }
  std::span<const std::byte> elements(Window& window) {
    const uint64_t field = word();
    if (field < WIRE_IN_WINDOW) return padded(field, kWireMaxOutputBytes);
    const uint64_t size = field - WIRE_IN_WINDOW;
    if (window.has_room(size)) return window.take(size);
    throw ProtocolError(fmt::format("an output of {} bytes ends past the {} that are shared", size,
                                    window.memory.size()));
  }
  static int64_t checked_count(const Shape& shape) {
    try {
      return element_count(shape);
    } catch (const UserError& error) {
      throw ProtocolError(error.what());
    }
  }
  DType type() {
    const uint64_t code = word();
    const auto found = std::ranges::find(all_dtypes(), code, wire_type);
    if (found == all_dtypes().end()) throw ProtocolError(fmt::format("unknown type {}", code));
    return *found;
  }
  std::span<const std::byte> take(uint64_t size) {
    if (size > rest_.size()) throw ProtocolError("the frame ends in the middle of a field");
    const auto taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  std::span<const std::byte> rest_;
};

void write_call(Writer& writer, const Call& call,
                const std::map<std::string, large::Tiling>& tiled) {
  writer.text(call.op);
  writer.word(call.args.size());
  const auto tensors = std::ranges::count_if(
      call.args, [](const Argument& given) { return std::holds_alternative<Tensor>(given.value); });
  const auto write = [&]<class T>(const T& value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      writer.tensor(value, filler_for(value, tensors == 1));
    } else {
      writer.value(value);
    }
  };
  for (size_t position = 0; position < call.args.size(); ++position) {
    writer.text(call.args[position].name);
    if (const std::optional<size_t> twin = call.twin_of(position)) {
      writer.word(kWireTwin);
      writer.word(*twin);
    } else if (const auto found = tiled.find(call.args[position].name); found != tiled.end()) {
      const auto& model = std::get<Tensor>(call.args[position].value);
      writer.tiled(found->second, model, filler_for(model, tensors == 1));
    } else {
      std::visit(write, call.args[position].value);
    }
  }
}

}  // namespace

void encode_open(const OpenRequest& request, uint64_t serial, Bytes& frame) {
  Writer writer(kWireOpen, serial, frame);
  writer.text(request.path);
  writer.text(request.class_name);
  writer.word(request.options.size());
  for (const auto& [key, value] : request.options) {
    writer.text(key);
    writer.text(value);
  }
  writer.word(request.known_ops.size());
  for (const std::string& op : request.known_ops) writer.text(op);
  writer.finish();
}

void encode_call(const Call& call, uint64_t serial, Bytes& frame, Window& window) {
  Writer writer(kWireCall, serial, frame, &window);
  write_call(writer, call, {});
  writer.finish();
}

void encode_large(const large::Expansion& expansion, uint64_t serial, Bytes& frame) {
  Writer writer(kWireLarge, serial, frame);
  // An eighth more, for the backend's own use.
  writer.word(expansion.bytes() + expansion.bytes() / 8);
  int64_t result_bytes = 0;
  for (const large::Tiling& result : expansion.results) result_bytes += result.bytes();
  writer.word(result_bytes);
  writer.word(expansion.results.size());
  for (const large::Tiling& result : expansion.results) writer.tiling(result);
  write_call(writer, expansion.sent, expansion.inputs);
  writer.finish();
}

void encode_close(uint64_t serial, Bytes& frame) { Writer(kWireClose, serial, frame).finish(); }

void encode_digest(uint64_t serial, Bytes& frame) { Writer(kWireDigest, serial, frame).finish(); }

void check_header(const WireHeader& header, uint64_t serial) {
  if (header.magic >> 16 != WIRE_MAGIC >> 16) {
    throw ProtocolError(
        fmt::format("what came on descriptor {} is not a frame", int{kWireDescriptor}));
  }
  if (header.magic != WIRE_MAGIC) {
    throw ProtocolError(fmt::format("the worker speaks version {}, and the harness version {}",
                                    header.magic & 0xFFFF, WIRE_MAGIC & 0xFFFF));
  }
  if (header.serial != serial) throw ProtocolError("the frame answers another question");
  if (header.body_size > kMaxBodyBytes) {
    throw ProtocolError(fmt::format("a frame of {} bytes is past the limit of {}", header.body_size,
                                    kMaxBodyBytes));
  }
}

Greeting decode_ready(std::span<const std::byte> body) {
  Reader reader(body);
  Greeting greeting{reader.text(), reader.text(), reader.text(), reader.texts(), reader.texts()};
  greeting.opset = static_cast<int>(std::min<uint64_t>(reader.word(), INT32_MAX));
  if (!reader.is_at_end()) greeting.window_bytes = reader.word();
  reader.finish();
  return greeting;
}

uint64_t decode_digest(std::span<const std::byte> body) {
  Reader reader(body);
  const uint64_t digest = reader.word();
  reader.finish();
  return digest;
}

std::string decode_failed(std::span<const std::byte> body) {
  Reader reader(body);
  std::string message = reader.text();
  reader.finish();
  return message;
}

Reply decode_reply(std::span<const std::byte> body, Window& window) {
  Reader reader(body);
  Reply reply;
  reply.status = static_cast<Reply::Status>(reader.word_up_to(kWireMisbehaved, "the status"));
  reply.message = reader.text();
  const uint64_t count = reader.word_up_to(kWireMaxOutputs, "the number of outputs");
  for (uint64_t i = 0; i < count; ++i) reply.outputs.push_back(reader.tensor(window));
  reader.finish();
  return reply;
}

OutputForm decode_output(std::span<const std::byte> body) {
  Reader reader(body);
  OutputForm form = reader.form();
  reader.finish();
  return form;
}

Block decode_block(std::span<const std::byte> body) {
  Reader reader(body);
  const Block block{reader.word(), reader.bytes(kWireMaxOutputBytes)};
  reader.finish();
  return block;
}

}  // namespace opconform
