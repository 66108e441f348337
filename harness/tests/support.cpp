#include "harness/tests/support.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "golden/files.hpp"
#include "harness/system/text.hpp"

namespace opconform::testing {
namespace {

constexpr const char* kBackend = R"(
import json, os, time, zlib
import numpy as np

class Backend:
    dtypes = ["float32"]

    def __init__(self, fault="", log="", note=""):
        self.fault, self.log = fault, log
        if fault == "loads_once":
            os.mkdir("loaded")

    def reduce_min(self, x, dims, keepdim, dtype):
        return self.reduce(np.min, x, dims, keepdim)

    def reduce_max(self, x, dims, keepdim, dtype):
        if self.fault == "hang":
            with open("pid", "w") as file:
                print(os.getpid(), file=file)
            time.sleep(600)
        if self.fault in ("crash", "loads_once") and np.isnan(x).any():
            os.write(2, b"<script>&\x1b[2J\xff\x00 last words\n")
            os.abort()
        out = self.reduce(np.fmax.reduce if self.fault == "nan" else np.max, x, dims, keepdim)
        wrong = {"shape": out[None], "type": out.astype(np.float64), "count": (out, out)}
        return wrong.get(self.fault, out)

    def reduce(self, function, x, dims, keepdim):
        if self.log:
            with open(self.log, "a") as file:
                print(function.__name__, x.shape, dims, zlib.crc32(x.tobytes()), file=file)
        axis = None if dims is None or x.ndim == 0 else tuple(dims)
        return np.asarray(function(x, axis=axis, keepdims=keepdim))

class Weak(Backend):
    contract = {"subnormals": "flush", "ops": {"reduce_max": {"rounding": "stochastic"}}}

class Defects(Backend):
    """Has each defect that the option `has` names."""

    def __init__(self, has="", contract="{}"):
        super().__init__()
        self.has, self.contract, self.stuck = has.split("+"), json.loads(contract), False

    def reduce_min(self, x, dims, keepdim, dtype):
        if self.stuck:
            raise RuntimeError("the device is in an error state")
        if "declines" in self.has and x.size > 4:
            raise NotImplementedError("too large for the device")
        return super().reduce_min(x, dims, keepdim, dtype)

    def reduce_max(self, x, dims, keepdim, dtype):
        out = self.reduce(np.max, x, dims, keepdim)
        if "views" in self.has and not x.flags.c_contiguous:
            return np.zeros_like(out) + np.float32(7)
        if np.isnan(x).any() and x.size >= 12 * out.size:
            if "segfault" in self.has:
                os.abort()
            if "nan" in self.has:
                self.stuck = "sticky" in self.has
                return self.reduce(np.fmax.reduce, x, dims, keepdim)
        if "flush" in self.has:
            return np.where(abs(out) < np.finfo(x.dtype).tiny, 0, out).astype(x.dtype)
        return out

class Uneven(Defects):
    """Flushes subnormals in all but float16."""

    dtypes = ["float32", "float16"]

    def reduce_max(self, x, dims, keepdim, dtype):
        out = self.reduce(np.max, x, dims, keepdim)
        flushes = x.dtype == np.float32 or "float16" in self.has
        return np.where(flushes & (abs(out) < np.finfo(x.dtype).tiny), 0, out).astype(x.dtype)

class Newer(Backend):
    opset = 2

class Stuck:
    dtypes = ["float32"]

    def reduce_any(self, **arguments):
        time.sleep(600)

    reduce_all = reduce_sum = reduce_mean = reduce_nansum = reduce_min = reduce_max = reduce_any
    reduce_count_nonzero = reduce_any
)";

constexpr const char* kGate = R"(backend = "backend.py"
python = "/usr/bin/python3"
effort = "quick"
ops = ["reduce_max", "reduce_min"]
)";

}  // namespace

::testing::Matcher<Ran> Exits(int status, const std::string& text) {
  return AllOf(::testing::Field("status", &Ran::status, status),
               ::testing::Field("output", &Ran::output, HasSubstr(text)));
}

Command::Command() {
  std::string pattern = std::filesystem::temp_directory_path() / "opconform-test-XXXXXX";
  folder_ = mkdtemp(pattern.data());
  write("backend.py", kBackend);
  write("gate.toml", kGate);
}

Command::~Command() { std::filesystem::remove_all(folder_); }

Ran Command::shell(const std::string& command) const {
  const std::string script =
      fmt::format("PATH={}:$PATH; cd {} && ( {} ) >output.txt 2>&1",
                  shell_quoted(std::filesystem::absolute("bin")), shell_quoted(folder_), command);
  const int status = std::system(script.c_str());
  return {WEXITSTATUS(status), read("output.txt")};
}

Ran Command::run(const std::string& flags) const {
  return shell("opconform run --gate gate.toml --json report.json --jobs 1 " + flags);
}

void Command::paste_waivers(const Ran& ran) const {
  for (size_t start = 0; (start = ran.output.find("\n[[waiver]]", start)) != std::string::npos;) {
    const size_t end = ran.output.find("\n\n", start);
    add_to_gate(ran.output.substr(start, end - start + 1));
    start = end;
  }
}

void Command::write(const std::string& name, const std::string& text) const {
  write_file_atomically(folder_ / name, text);
}

std::string Command::read(const std::string& name) const {
  return read_file(folder_ / name, 1 << 26);
}

std::string Command::field(const std::string& pointer, const std::string& report) const {
  const auto value = nlohmann::json::parse(read(report)).at(nlohmann::json::json_pointer(pointer));
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Statuses Command::statuses(const std::string& report) const {
  const auto json = nlohmann::json::parse(read(report));
  Statuses result;
  for (const auto& check : json.at("checks")) result[check.at("name")] = check.at("status");
  return result;
}

std::string Command::findings(const std::string& report) const {
  auto json = nlohmann::json::parse(read(report));
  for (auto& check : json.at("checks")) {
    check.erase("seconds");
    check.erase("judge_seconds");
  }
  json.erase("date");
  return json.dump(1);
}

}  // namespace opconform::testing
