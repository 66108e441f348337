// The ONNX files that --model and --define name.
#pragma once

#include "harness/report/report.hpp"
#include "properties/model/model.hpp"

namespace opconform {

// Each file is read once. Both throw UserError, naming the file.
const model::Model& model_in(const std::string& path, const std::map<std::string, int64_t>& dims);
void define_ops_in(const std::string& path);

// What the plan covers of the model, and each node that it does not.
std::vector<Notice> notices_of(const model::Model& model, const std::vector<Check>& plan);

}  // namespace opconform
