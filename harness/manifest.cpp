#include "harness/manifest.hpp"

#include "golden/files.hpp"
#include "harness/report/json_file.hpp"
#include "harness/schedule.hpp"

namespace opconform {
namespace {

// Not named .json, so that a script which walks the case files passes it by.
constexpr const char* kFileName = "MANIFEST";

std::vector<std::string> names_of(const std::vector<DType>& dtypes) {
  std::vector<std::string> names;
  for (const DType dtype : dtypes) names.emplace_back(name_of(dtype));
  return names;
}

}  // namespace

void write_manifest(const std::filesystem::path& directory, const Manifest& manifest) {
  const auto& [backend, settings, checks] = manifest;
  Json json{{"format", 1},
            {"opconform", opconform_version()},
            {"contract", Json::parse(backend.declaration.to_json())},
            {"backend_dtypes", names_of(backend.dtypes)},
            {"effort", name_of(settings.effort.value())},
            {"seed", settings.seed.value()},
            {"ops", settings.ops},
            {"dtypes", names_of(settings.dtypes)},
            {"checks", checks}};
  if (settings.profile != nullptr) json["profile"] = settings.profile->name;
  write_file_atomically(directory / kFileName, json_text(json));
}

Manifest read_manifest(const std::filesystem::path& directory) {
  const std::string path = directory / kFileName;
  const JsonInput::Tree tree = JsonInput::read(path);
  const JsonInput json(tree, path + ": ");
  if (const std::string version = json["opconform"].text(); version != opconform_version()) {
    json["opconform"].fail(
        fmt::format("exported by opconform {}, so verify it with that version", version));
  }
  Manifest manifest{.checks = json["checks"].texts()};
  auto& [backend, settings, checks] = manifest;
  try {
    backend.declaration = Declaration::parse(json["contract"].dump());
  } catch (const UserError& error) {
    json["contract"].fail(error.what());
  }
  for (const JsonInput& name : json["backend_dtypes"].elements()) {
    backend.dtypes.push_back(name.parsed(dtype_named));
  }
  settings.seed = json["seed"].natural();
  settings.effort = json["effort"].parsed(effort_named);
  if (json.has("profile"))
    settings.profile =
        json["profile"].parsed([](const std::string& name) { return &Profile::named(name); });
  for (const char* key : {"ops", "dtypes"}) {
    for (const JsonInput& item : json[key].elements()) {
      item.parsed([&](const std::string& text) { manifest.settings.set(key, text); });
    }
  }
  return manifest;
}

}  // namespace opconform
