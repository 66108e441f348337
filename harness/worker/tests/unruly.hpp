// The two unruly backends, and calls for them.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "harness/worker/worker.hpp"

namespace opconform {

constexpr const char* kUnrulyC = "tests/unruly.so";
constexpr const char* kUnrulyPython = "tests/unruly.py";

inline BackendSpec spec_of(std::string backend, std::map<std::string, std::string> options = {}) {
  return {std::move(backend), std::move(options), "/usr/bin/python3"};
}

inline Tensor matrix(DType dtype = DType::kFloat32) {
  return Tensor::of_reals(dtype, {2, 3}, {1, 2, 3, 4, 5, 6});
}

inline Call act(const std::string& how, Tensor x = matrix()) {
  return {"act", {{"how", how}, {"x", std::move(x)}}};
}

MATCHER_P2(IsReply, status, text, "") {
  *result_listener << "status " << static_cast<int>(arg.status) << ": " << arg.message << "\n"
                   << arg.log;
  return arg.status == status && arg.message.find(text) != std::string::npos;
}

class EitherLanguage : public testing::TestWithParam<const char*> {
 protected:
  static BackendSpec spec(std::map<std::string, std::string> options = {}) {
    return spec_of(GetParam(), std::move(options));
  }
  static bool is_python() { return std::string_view(GetParam()) == kUnrulyPython; }
};

inline std::string language_name(const testing::TestParamInfo<const char*>& info) {
  return std::string_view(info.param) == kUnrulyPython ? "Python" : "C";
}

// A new folder, removed at the end.
class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = std::filesystem::temp_directory_path() / "opconform-worker-XXXXXX";
    path_ = mkdtemp(name.data());
  }
  ~ScratchFolder() { std::filesystem::remove_all(path_); }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace opconform
