#include "harness/request/user_files.hpp"

#include <algorithm>
#include <set>

#include "golden/files.hpp"
#include "harness/system/text.hpp"
#include "properties/model/defined/defined_ops.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

// Protobuf reads no more.
constexpr uint64_t kMaxModelBytes = INT32_MAX;

template <class Reader>
auto read_onnx(const std::string& path, Reader read) {
  const std::string bytes = read_file(path, kMaxModelBytes);
  try {
    return read(bytes);
  } catch (const UserError& error) {
    throw UserError(fmt::format("{}: {}", path, error.what()));
  }
}

Notice summary_of(const model::Model& model) {
  std::string text =
      fmt::format("the model has {} to check, in {} and {}", counted(model.checked, "node"),
                  counted(model.calls, "distinct call"), counted(model.chains, "distinct chain"));
  std::vector<std::string> idle;
  for (const auto& [op_type, count] : model.idle) {
    idle.push_back(fmt::format("{} {}", count, op_type));
  }
  if (!idle.empty()) text += "; these give only shapes, constants or their input: " + listed(idle);
  return {"model", "", text};
}

}  // namespace

const model::Model& model_in(const std::string& path, const std::map<std::string, int64_t>& dims) {
  static std::map<std::pair<std::string, std::map<std::string, int64_t>>, model::Model> models;
  if (const auto known = models.find({path, dims}); known != models.end()) return known->second;
  return models[{path, dims}] = read_onnx(
             path, [&](const std::string& bytes) { return model::model_from(bytes, dims); });
}

void define_ops_in(const std::string& path) {
  static std::set<std::string> defined;
  read_onnx(path, [](const std::string& bytes) {
    if (defined.insert(bytes).second) std::ranges::for_each(model::ops_defined_by(bytes), add_op);
  });
}

std::vector<Notice> notices_of(const model::Model& model, const std::vector<Check>& plan) {
  std::vector<Notice> notices{summary_of(model)};
  int64_t in_gaps = 0;
  // One node may have become calls of several ops.
  std::set<std::string> unselected;
  const auto add = [&](const std::string& what, const std::string& why, const auto& nodes) {
    notices.push_back({"unchecked nodes", "",
                       fmt::format("NOT CHECKED: {}, as {}: {}", what, why, listed(nodes))});
  };
  for (const model::Gap& gap : model.gaps) {
    add(counted(std::ssize(gap.nodes), gap.op_type + " node"), gap.reason, gap.nodes);
    in_gaps += std::ssize(gap.nodes);
  }
  for (const model::Part& part : model.parts) {
    const auto is_its = [&](const Check& check) {
      return check.setting.op->name == part.op && check.setting.dtype == part.dtype;
    };
    if (std::ranges::any_of(plan, is_its)) continue;
    const std::string check = fmt::format("{}/{}/model", part.op, name_of(part.dtype));
    if (part.is_of_chains) {
      notices.push_back({"unchecked chains", "",
                         fmt::format("NOT CHECKED: the chains of {}, which is not selected or "
                                     "whose op the backend lacks",
                                     check)});
    } else {
      add(counted(std::ssize(part.nodes), "node"), check + " is not selected", part.nodes);
      unselected.insert(part.nodes.begin(), part.nodes.end());
    }
  }
  if (!model.unlinked.empty()) {
    notices.push_back({"unlinked nodes", "",
                       "checked alone, but in no chain with a node that they read, for their size "
                       "or their op: " +
                           listed(model.unlinked)});
  }
  if (const int64_t unchecked = in_gaps + std::ssize(unselected); unchecked > 0) {
    notices.front().brief = counted(unchecked, "node") + " of the model NOT CHECKED";
  }
  return notices;
}

}  // namespace opconform
