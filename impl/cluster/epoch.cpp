// A counting sort places the nodes, and one pass copies each edge straight into its batch, so time
// and memory are linear in the graph and the results.
#include <algorithm>
#include <cstring>
#include <string>

#include "impl/cluster/kernels.hpp"
#include "impl/cluster/request.hpp"

namespace opconform::impl::cluster {
namespace {

// Edges are selected and then copied this many at a time, so that the selection stays in cache.
constexpr int64_t kChunk = 256;

// The batches are more streams of writes than the hardware follows, so each asks for its own lines.
[[gnu::always_inline]] inline void prepare_lines_after(const void* written) {
  constexpr int64_t kLineBytes = 64;
  __builtin_prefetch(static_cast<const std::byte*>(written) + 2 * kLineBytes, 1);
  __builtin_prefetch(static_cast<const std::byte*>(written) + 3 * kLineBytes, 1);
}

// The rows of a matrix with any strides, as bytes.
class Rows {
 public:
  explicit Rows(const View& view)
      : data_(view.as<std::byte>()),
        width_(size_of(view.type)),
        bytes_(view.shape[1] * width_),
        row_step_(view.strides[0] * width_),
        column_step_(view.shape[1] == 1 ? width_ : view.strides[1] * width_) {}

  int64_t bytes() const { return bytes_; }

  void copy(int64_t row, std::byte* target) const {
    const std::byte* source = data_ + row * row_step_;
    // A size known here becomes one move, and an edge's attribute is often one float32.
    if (bytes_ == sizeof(float) && column_step_ == width_) {
      std::memcpy(target, source, sizeof(float));
      return;
    }
    if (column_step_ == width_) {
      std::memcpy(target, source, bytes_);
      return;
    }
    for (int64_t offset = 0; offset < bytes_; offset += width_, source += column_step_) {
      std::memcpy(target + offset, source, width_);
    }
  }

 private:
  const std::byte* data_;
  int64_t width_;
  int64_t bytes_;
  int64_t row_step_;
  int64_t column_step_;
};

// Writes one element, then doubles it.
void pad_rows(const View& matrix, int64_t first_row, double value) {
  const int64_t width = size_of(matrix.type);
  const int64_t bytes = (matrix.shape[0] - first_row) * matrix.shape[1] * width;
  if (bytes == 0) return;
  std::byte* start = matrix.as<std::byte>() + first_row * matrix.shape[1] * width;
  View{start, matrix.type}.assign(std::span<const double>(&value, 1));
  for (int64_t done = width; done < bytes; done *= 2) {
    std::memcpy(start + done, start, std::min(done, bytes - done));
  }
}

template <class T>
void fill_split(const View& vector, int64_t split, T before, T after) {
  std::fill_n(std::fill_n(vector.as<T>(), split, before), vector.shape[0] - split, after);
}

// One batch's results, in their order.
struct Results {
  View x, edge_index, edge_attr, y, batch, ptr, nodes_mask, edges_mask, graphs_mask;
};

template <class Index>
class Epoch {
 public:
  explicit Epoch(const Request& request) : request_(request) { place_nodes(); }

  void write(Call& call) {
    for (int64_t i = 0; i < request_.batches; ++i) {
      if (batches_[i].nodes == 0) refuse(i, "a batch needs a node");
    }
    std::vector<Results> results;
    results.reserve(request_.batches);
    for (int64_t i = 0; i < request_.batches; ++i)
      results.push_back(add_results(call, batches_[i]));
    // Whether a batch fits depends on its edges, which are counted as they are copied.
    copy_edges();
    bool trimmed = false;
    for (int64_t i = 0; i < request_.batches; ++i) trimmed |= fit(i);
    if (trimmed) copy_edges();
    for (int64_t i = 0; i < request_.batches; ++i) pad(batches_[i], results[i]);
    copy_nodes(results);
  }

 private:
  // A batch holds the nodes whose positions in the order are from `first` on.
  struct Batch {
    uint32_t first = 0;
    uint32_t nodes = 0;
    int64_t edges = 0;  // with those past num_edges, which are not copied
    Index* edge_index = nullptr;
    std::byte* edge_attr = nullptr;
  };
  struct InnerEdge {
    Batch* batch;
    uint32_t from, to;  // rows of the batch
    int64_t id;
  };

  void place_nodes() {
    const int64_t nodes = request_.x.shape[0];
    const int64_t parts = std::ssize(request_.position_of_part);
    struct Place {
      int32_t batch;
      uint32_t position;
    };
    std::vector<Place> next(parts);  // by the part's position in the order
    const auto next_of = [&](int64_t node) -> Place& {
      const Index part = request_.part.as<Index>()[node * request_.part.strides[0]];
      require(part >= 0 && part < parts, "part names a cluster that does not exist");
      return next[request_.position_of_part[part]];
    };
    for (int64_t node = 0; node < nodes; ++node) ++next_of(node).position;

    batches_.resize(request_.batches + 1);
    uint32_t placed = 0;
    for (int64_t part = 0; part < parts; ++part) {
      const auto batch = static_cast<int32_t>(part / request_.batch_size);
      if (part % request_.batch_size == 0) batches_[batch].first = placed;
      const uint32_t members = next[part].position;
      next[part] = {batch, placed};
      batches_[batch].nodes += members;
      placed += members;
    }
    batches_.back().nodes = 0;

    batch_of_.resize(nodes);
    position_of_.resize(nodes);
    for (int64_t node = 0; node < nodes; ++node) {
      Place& place = next_of(node);
      batch_of_[node] = place.batch;
      position_of_[node] = place.position++;
    }
  }

  Results add_results(Call& call, Batch& batch) const {
    const Type index = request_.edge_index.type;
    const int64_t nodes = request_.num_nodes;
    const int64_t edges = request_.num_edges;
    Results results{call.output(request_.x.type, {nodes, request_.x.shape[1]}),
                    call.output(index, {2, edges}),
                    call.output(request_.x.type, {edges, request_.edge_attr.shape[1]}),
                    call.output(index, {request_.labels_nodes ? nodes : 2}),
                    call.output(index, {nodes}),
                    call.output(index, {3}),
                    call.output(Type::kBool, {nodes}),
                    call.output(Type::kBool, {edges}),
                    call.output(Type::kBool, {2})};
    batch.edge_index = results.edge_index.as<Index>();
    batch.edge_attr = results.edge_attr.as<std::byte>();
    return results;
  }

  // Lists those of the edges [first, end) that have both ends in one batch, and returns their end.
  InnerEdge* select_edges(int64_t first, int64_t end, InnerEdge* selected) {
    const Index* sources = request_.edge_index.as<Index>();
    const Index* targets = sources + request_.edge_index.strides[0];
    const int64_t step = request_.edge_index.strides[1];
    const auto checked = [nodes = position_of_.size()](Index node) {
      require(static_cast<size_t>(node) < nodes, "edge_index names a node that does not exist");
      return node;
    };
    // A loop of its own keeps more of these reads under way at once.
    uint32_t target_positions[kChunk];
    for (int64_t edge = first; edge < end; ++edge) {
      target_positions[edge - first] = position_of_[checked(targets[edge * step])];
    }
    for (int64_t edge = first; edge < end; ++edge) {
      __builtin_prefetch(targets + (edge + kChunk) * step);
      const Index source = checked(sources[edge * step]);
      Batch& batch = batches_[batch_of_[source]];
      // A position before the batch wraps to a row past its end.
      const uint32_t from = position_of_[source] - batch.first;
      const uint32_t to = target_positions[edge - first] - batch.first;
      // No branch, since in a shuffled edge list it could not be predicted.
      const bool is_inner = std::max(from, to) < batch.nodes;
      *selected = {&batch, from, to, edge};
      selected += is_inner;
    }
    return selected;
  }

  void copy_edges() {
    const Rows attributes(request_.edge_attr);
    const int64_t edges = request_.edge_index.shape[1];
    for (Batch& batch : batches_) batch.edges = 0;
    InnerEdge inner[kChunk];
    for (int64_t first = 0; first < edges; first += kChunk) {
      const InnerEdge* end = select_edges(first, std::min(first + kChunk, edges), inner);
      for (const InnerEdge* edge = inner; edge < end;) edge = copy_run(edge, end, attributes);
    }
  }

  // Copies edges for as long as they have one batch, as those of a node do in a sorted list.
  const InnerEdge* copy_run(const InnerEdge* edge, const InnerEdge* end, Rows attributes) const {
    Batch& batch = *edge->batch;
    const int64_t slots = request_.num_edges;
    Index* sources = batch.edge_index;
    Index* targets = sources + slots;
    std::byte* edge_attr = batch.edge_attr;
    int64_t slot = batch.edges;
    if (slot < slots) {
      prepare_lines_after(sources + slot);
      prepare_lines_after(targets + slot);
      prepare_lines_after(edge_attr + slot * attributes.bytes());
    }
    for (; edge < end && edge->batch == &batch; ++edge, ++slot) {
      if (slot >= slots) continue;
      sources[slot] = edge->from;
      targets[slot] = edge->to;
      attributes.copy(edge->id, edge_attr + slot * attributes.bytes());
    }
    batch.edges = slot;
    return edge;
  }

  [[noreturn]] void refuse(int64_t batch, const char* reason) const {
    throw Refusal("batch " + std::to_string(batch) + " has " +
                  std::to_string(batches_[batch].nodes) + " nodes and " +
                  std::to_string(batches_[batch].edges) + " edges: " + reason);
  }

  // A trim keeps the first nodes of a batch, and the first edges between them. Returns whether
  // nodes were trimmed.
  bool fit(int64_t index) {
    Batch& batch = batches_[index];
    if (batch.edges > request_.num_edges && !request_.trims_edges)
      refuse(index, "more than num_edges");
    const int64_t room = request_.num_nodes - (batch.edges < request_.num_edges ? 1 : 0);
    if (batch.nodes <= room) return false;
    if (!request_.trims_nodes) {
      refuse(index, batch.nodes > request_.num_nodes ? "more than num_nodes"
                                                     : "no node is left for its padding edges");
    }
    batch.nodes = request_.num_nodes - 1;
    return true;
  }

  // Writes all that follows from the numbers of real nodes and edges.
  void pad(const Batch& batch, const Results& results) const {
    const int64_t nodes = batch.nodes;
    pad_rows(results.x, nodes, request_.node_pad);
    fill_split(results.y, request_.labels_nodes ? 0 : 1, *request_.y.as<Index>(),
               static_cast<Index>(request_.label_pad));
    fill_split<Index>(results.batch, nodes, 0, 1);
    std::ranges::copy(std::initializer_list<int64_t>{0, nodes, request_.num_nodes},
                      results.ptr.as<Index>());
    fill_split(results.nodes_mask, nodes, true, false);
    fill_split(results.graphs_mask, 1, true, false);

    // Padding edges are self-loops on the first padding node.
    const int64_t slots = request_.num_edges;
    const int64_t edges = std::min(batch.edges, slots);
    for (Index* row : {batch.edge_index, batch.edge_index + slots}) {
      std::fill(row + edges, row + slots, static_cast<Index>(nodes));
    }
    pad_rows(results.edge_attr, edges, request_.edge_pad);
    fill_split(results.edges_mask, edges, true, false);
  }

  void copy_nodes(const std::vector<Results>& results) const {
    const Rows features(request_.x);
    const Index* labels = request_.y.as<Index>();
    for (int64_t node = 0; node < std::ssize(batch_of_); ++node) {
      const Batch& batch = batches_[batch_of_[node]];
      const uint32_t row = position_of_[node] - batch.first;
      if (row >= batch.nodes) continue;
      const Results& to = results[batch_of_[node]];
      std::byte* features_row = to.x.as<std::byte>() + row * features.bytes();
      prepare_lines_after(features_row);
      features.copy(node, features_row);
      if (request_.labels_nodes) to.y.as<Index>()[row] = labels[node * request_.y.strides[0]];
    }
  }

  const Request& request_;
  std::vector<Batch> batches_;  // and one that holds no nodes, for those of a dropped batch
  // Apart, so that the table which the edges' targets read at random is small.
  std::vector<int32_t> batch_of_;
  std::vector<uint32_t> position_of_;
};

}  // namespace

void cluster_epoch(Call& call) {
  const Request request(call);
  if (request.edge_index.type == Type::kInt32) {
    Epoch<int32_t>(request).write(call);
  } else {
    Epoch<int64_t>(request).write(call);
  }
}

}  // namespace opconform::impl::cluster
