// cluster_epoch's arguments, checked.
#pragma once

#include <vector>

#include "impl/support/backend.hpp"

namespace opconform::impl::cluster {

// The values of edge_index and part are checked where they are first read, which saves a pass.
struct Request {
  explicit Request(const Call& call);

  View x;
  View edge_index;
  View edge_attr;
  bool labels_nodes;
  View y;
  View part;
  std::vector<int32_t> position_of_part;  // the inverse of `order`
  int64_t batch_size;
  int64_t batches;
  int64_t num_nodes;
  int64_t num_edges;
  double node_pad;
  double edge_pad;
  double label_pad;
  bool trims_nodes;
  bool trims_edges;
};

}  // namespace opconform::impl::cluster
