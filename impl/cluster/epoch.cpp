// A counting sort places the nodes and one pass selects the edges. Each is then copied straight
// into its batch, so time and memory are linear in the graph and the results.
#include <algorithm>
#include <cstring>
#include <string>

#include "impl/cluster/kernels.hpp"
#include "impl/cluster/request.hpp"

namespace opconform::impl::cluster {
namespace {

// The rows of a matrix with any strides, as bytes.
class Rows {
 public:
  explicit Rows(const View& view)
      : data_(view.as<std::byte>()),
        width_(size_of(view.type)),
        bytes_(view.shape[1] * width_),
        row_step_(view.strides[0] * width_),
        column_step_(view.shape[1] == 1 ? width_ : view.strides[1] * width_) {}

  // The target is row-major.
  void copy(int64_t row, std::byte* target, int64_t target_row) const {
    const std::byte* source = data_ + row * row_step_;
    target += target_row * bytes_;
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

template <class Index>
class Epoch {
 public:
  // Refuses whatever is to be refused, before there is any result.
  explicit Epoch(const Request& request) : request_(request) {
    place_nodes();
    select_edges();
    for (size_t batch = 0; batch < sizes_.size(); ++batch) fit(batch);
  }

  void write(Call& call) const {
    std::vector<Batch> batches;
    batches.reserve(sizes_.size());
    for (const Size& size : sizes_) batches.push_back(add_batch(call, size.nodes));
    copy_nodes(batches);
    copy_edges(batches);
    for (size_t i = 0; i < batches.size(); ++i) pad_edges(batches[i], sizes_[i].nodes);
  }

 private:
  struct Place {
    int32_t batch;  // one past the last for a node of a dropped batch
    int32_t row;
  };
  struct Size {
    int64_t nodes = 0;
    int64_t edges = 0;
  };
  // The results that remain to be filled in.
  struct Batch {
    std::byte* x;
    Index* edge_index;
    View edge_attr;
    Index* y;
    View edges_mask;
    int64_t edges = 0;
  };

  Index end_of(int64_t side, int64_t edge) const {
    const View& edges = request_.edge_index;
    return edges.as<Index>()[side * edges.strides[0] + edge * edges.strides[1]];
  }

  void place_nodes() {
    const int64_t parts = std::ssize(request_.position_of_part);
    std::vector<Place> next(parts);  // by position in the order
    places_.resize(request_.x.shape[0]);
    const auto position_of = [&](size_t node) {
      const Index part = request_.part.as<Index>()[node * request_.part.strides[0]];
      require(part >= 0 && part < parts, "part names a cluster that does not exist");
      return request_.position_of_part[part];
    };
    for (size_t node = 0; node < places_.size(); ++node) ++next[position_of(node)].row;

    sizes_.resize(request_.batches + 1);
    for (int64_t position = 0; position < parts; ++position) {
      const auto batch = static_cast<int32_t>(position / request_.batch_size);
      const int32_t members = next[position].row;
      next[position] = {batch, static_cast<int32_t>(sizes_[batch].nodes)};
      sizes_[batch].nodes += members;
    }
    for (size_t node = 0; node < places_.size(); ++node) {
      Place& place = next[position_of(node)];
      places_[node] = place;
      ++place.row;
    }
  }

  void select_edges() {
    const int64_t edges = request_.edge_index.shape[1];
    inner_edges_.resize(edges);
    size_t selected = 0;
    for (int64_t edge = 0; edge < edges; ++edge) {
      const auto from = static_cast<size_t>(end_of(0, edge));
      const auto to = static_cast<size_t>(end_of(1, edge));
      require(std::max(from, to) < places_.size(), "edge_index names a node that does not exist");
      // No branch, since in a shuffled edge list it could not be predicted.
      const bool is_inner = places_[from].batch == places_[to].batch;
      inner_edges_[selected] = static_cast<int32_t>(edge);
      selected += is_inner;
      sizes_[places_[from].batch].edges += is_inner;
    }
    inner_edges_.resize(selected);
    sizes_.pop_back();
  }

  // A trim keeps the first nodes of a batch, and the first edges between them.
  void fit(size_t batch) {
    Size& size = sizes_[batch];
    const auto refuse = [&](const char* reason) {
      throw Refusal("batch " + std::to_string(batch) + " has " + std::to_string(size.nodes) +
                    " nodes and " + std::to_string(size.edges) + " edges: " + reason);
    };
    if (size.nodes == 0) refuse("a batch needs a node");
    if (size.edges > request_.num_edges && !request_.trims_edges) refuse("more than num_edges");
    const int64_t room = request_.num_nodes - (size.edges < request_.num_edges ? 1 : 0);
    if (size.nodes <= room) return;
    if (!request_.trims_nodes) {
      refuse(size.nodes > request_.num_nodes ? "more than num_nodes"
                                             : "no node is left for its padding edges");
    }
    size.nodes = request_.num_nodes - 1;
  }

  bool is_kept(Place place) const {
    return place.batch < request_.batches && place.row < sizes_[place.batch].nodes;
  }

  // Adds the nine results, and writes all that follows from the number of real nodes.
  Batch add_batch(Call& call, int64_t real_nodes) const {
    const Type index = request_.edge_index.type;
    const int64_t nodes = request_.num_nodes;
    const int64_t edges = request_.num_edges;
    const View x = call.output(request_.x.type, {nodes, request_.x.shape[1]});
    const View edge_index = call.output(index, {2, edges});
    View edge_attr = call.output(request_.x.type, {edges, request_.edge_attr.shape[1]});
    const View y = call.output(index, {request_.labels_nodes ? nodes : 2});
    fill_split<Index>(call.output(index, {nodes}), real_nodes, 0, 1);
    std::ranges::copy(std::initializer_list<int64_t>{0, real_nodes, nodes},
                      call.output(index, {3}).as<Index>());
    fill_split(call.output(Type::kBool, {nodes}), real_nodes, true, false);
    View edges_mask = call.output(Type::kBool, {edges});
    fill_split(call.output(Type::kBool, {2}), 1, true, false);

    pad_rows(x, real_nodes, request_.node_pad);
    fill_split(y, request_.labels_nodes ? 0 : 1, *request_.y.as<Index>(),
               static_cast<Index>(request_.label_pad));
    return {x.as<std::byte>(), edge_index.as<Index>(), std::move(edge_attr), y.as<Index>(),
            std::move(edges_mask)};
  }

  void copy_nodes(const std::vector<Batch>& batches) const {
    const Rows features(request_.x);
    const Index* labels = request_.y.as<Index>();
    for (int64_t node = 0; node < std::ssize(places_); ++node) {
      const Place place = places_[node];
      if (!is_kept(place)) continue;
      const Batch& batch = batches[place.batch];
      features.copy(node, batch.x, place.row);
      if (request_.labels_nodes) batch.y[place.row] = labels[node * request_.y.strides[0]];
    }
  }

  void copy_edges(std::vector<Batch>& batches) const {
    const Rows attributes(request_.edge_attr);
    const int64_t slots = request_.num_edges;
    for (const int32_t edge : inner_edges_) {
      const Place from = places_[end_of(0, edge)];
      const Place to = places_[end_of(1, edge)];
      if (!is_kept({from.batch, std::max(from.row, to.row)})) continue;
      Batch& batch = batches[from.batch];
      if (batch.edges == slots) continue;
      const int64_t slot = batch.edges++;
      batch.edge_index[slot] = from.row;
      batch.edge_index[slots + slot] = to.row;
      attributes.copy(edge, static_cast<std::byte*>(batch.edge_attr.data), slot);
    }
  }

  // Padding edges are self-loops on the first padding node.
  void pad_edges(const Batch& batch, int64_t real_nodes) const {
    const int64_t slots = request_.num_edges;
    for (Index* row : {batch.edge_index, batch.edge_index + slots}) {
      std::fill(row + batch.edges, row + slots, static_cast<Index>(real_nodes));
    }
    pad_rows(batch.edge_attr, batch.edges, request_.edge_pad);
    fill_split(batch.edges_mask, batch.edges, true, false);
  }

  const Request& request_;
  std::vector<Place> places_;
  std::vector<Size> sizes_;
  std::vector<int32_t> inner_edges_;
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
