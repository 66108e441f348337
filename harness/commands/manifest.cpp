#include "harness/commands/manifest.hpp"

#include <boost/crc.hpp>

#include "golden/files.hpp"
#include "harness/report/formats/json_file.hpp"
#include "harness/run/schedule.hpp"

namespace opconform {
namespace {

std::vector<std::string> names_of(const std::vector<DType>& dtypes) {
  std::vector<std::string> names;
  for (const DType dtype : dtypes) names.emplace_back(name_of(dtype));
  return names;
}

}  // namespace

std::string digest_of(std::string_view text) {
  boost::crc_optimal<64, 0x42f0e1eba9ea3693, ~0ULL, ~0ULL, true, true> crc;  // CRC-64/XZ
  crc.process_bytes(text.data(), text.size());
  return fmt::format("{:016x}", crc.checksum());
}

// Not named .json, so that a script which walks the case files passes it by.
std::filesystem::path manifest_path(const std::filesystem::path& directory) {
  return directory / "MANIFEST";
}

void write_manifest(const std::filesystem::path& directory, const Manifest& manifest) {
  const auto& [backend, settings, checks, keeps_ops_without_data, digests] = manifest;
  Json json{{"format", 1},
            {"opconform", opconform_version()},
            {"contract", Json::parse(backend.declaration.to_json())},
            {"backend_dtypes", names_of(backend.dtypes)},
            {"effort", name_of(settings.effort.value())},
            {"seed", settings.seed.value()},
            {"opset", settings.opset.value()},
            {"ops", settings.ops},
            {"keeps_ops_without_data", keeps_ops_without_data},
            {"dtypes", names_of(settings.dtypes)},
            {"checks", checks}};
  if (settings.profile != nullptr) json["profile"] = settings.profile->name;
  if (digests) json["digests"] = *digests;
  write_file_atomically(manifest_path(directory), json_text(json));
}

Manifest read_manifest(const std::filesystem::path& directory) {
  const std::string path = manifest_path(directory);
  const JsonInput::Tree tree = JsonInput::read(path);
  const JsonInput json(tree, path + ": ");
  Manifest manifest{.checks = json["checks"].texts()};
  auto& [backend, settings, checks, keeps_ops_without_data, digests] = manifest;
  try {
    backend.declaration = Declaration::parse(json["contract"].dump());
  } catch (const UserError& error) {
    json["contract"].fail(error.what());
  }
  for (const JsonInput& name : json["backend_dtypes"].elements()) {
    backend.dtypes.push_back(name.parsed(dtype_named));
  }
  settings.seed = json["seed"].natural();
  // The first release wrote neither.
  settings.opset = json.has("opset") ? static_cast<int>(json["opset"].natural(kLatestOpSet)) : 1;
  keeps_ops_without_data =
      json.has("keeps_ops_without_data") && json["keeps_ops_without_data"].boolean();
  settings.effort = json["effort"].parsed(effort_named);
  if (json.has("profile"))
    settings.profile =
        json["profile"].parsed([](const std::string& name) { return &Profile::named(name); });
  for (const char* key : {"ops", "dtypes"}) {
    for (const JsonInput& item : json[key].elements()) {
      item.parsed([&](const std::string& text) { manifest.settings.set(key, text); });
    }
  }
  if (!json.has("digests")) return manifest;
  digests.emplace();
  for (const auto& [check, list] : json["digests"].members()) {
    if (list.elements().empty()) list.fail("a check has no case");
    (*digests)[check] = list.texts();
  }
  return manifest;
}

}  // namespace opconform
