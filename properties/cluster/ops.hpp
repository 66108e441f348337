// The parts of the cluster family.
#pragma once

#include "properties/table/op.hpp"

namespace opconform::cluster {

Verdict judge_epoch(const Call& call, const std::vector<Tensor>& outputs, const Contract& contract);
std::vector<CheckKind> epoch_checks();
// spline_conv gives the same on a padded batch's real nodes as on the unpadded subgraph.
Law inert_padding_law();

Verdict judge_partition(const Call& call, const std::vector<Tensor>& outputs);
// Which of balance and a small cut the judge asks of this graph.
std::vector<std::string> partition_features(const Call& call);
std::vector<CheckKind> partition_checks();

// A failure unless every element is in [0, limit).
Verdict expect_below(std::string_view name, const Tensor& indices, int64_t limit);

}  // namespace opconform::cluster
