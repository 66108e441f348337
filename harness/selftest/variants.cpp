#include "harness/selftest/variants.hpp"

#include <boost/algorithm/string.hpp>
#include <iterator>
#include <map>
#include <set>
#include <sstream>

#include "harness/system/installation.hpp"
#include "properties/generate/draw.hpp"
#include "reference/errors.hpp"

namespace opconform::selftest {
namespace {

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

Variant variant_on(const std::string& line) {
  std::istringstream fields(line);
  const auto next = [&] {
    std::string field;
    std::getline(fields, field, '\t');
    return field;
  };
  Variant variant{.name = next(), .set = next(), .faulty = next() == "faulty"};
  variant.ops = words_of(next());
  for (const std::string& name : words_of(next())) variant.dtypes.push_back(dtype_named(name));
  variant.description = next();
  variant.set_alias = next();
  return variant;
}

}  // namespace

std::vector<Variant> list_variants() {
  if (const std::string module = backend_of("plain").backend; !std::filesystem::exists(module)) {
    throw UserError(
        fmt::format("the self-test needs {}: build the target opconform_variants, as `./dev "
                    "selftest` does, and "
                    "install again if this is an installation",
                    module));
  }
  const Reply reply = Worker(backend_of("plain")).call({"list_variants"});
  if (reply.status != Reply::Status::kAnswered || reply.outputs.size() != 1) {
    throw LoadError("variants.so did not list its variants: " + reply.message);
  }
  const std::vector<int64_t> letters = reply.outputs[0].integers();
  std::istringstream text(std::string(letters.begin(), letters.end()));
  std::vector<Variant> variants;
  for (std::string line; std::getline(text, line);) variants.push_back(variant_on(line));
  return variants;
}

std::vector<std::string> parts_of(const std::string& name) {
  std::vector<std::string> parts;
  if (name.find('@') == std::string::npos) return parts;
  boost::split(parts, name.substr(name.find('.') + 1), boost::is_any_of("@+"));
  return parts;
}

std::vector<Variant> sample_of(std::vector<Variant> variants, int one_in, uint64_t seed) {
  std::map<std::pair<std::string, std::vector<std::string>>, std::vector<std::string>> groups;
  for (const Variant& variant : variants) {
    if (variant.faulty) groups[{variant.set, variant.ops}].push_back(variant.name);
  }
  Stream stream(seed);
  std::set<std::string> left_out;
  for (const auto& [key, names] : groups) {
    const std::vector<int64_t> ranks = stream.permutation(std::ssize(names));
    for (size_t i = 0; i < names.size(); ++i) {
      if (ranks[i] % one_in != 0) left_out.insert(names[i]);
    }
  }
  std::set<std::string> touched;
  for (const bool of_left_out : {false, true}) {
    for (const Variant& variant : variants) {
      if (left_out.contains(variant.name) != of_left_out) continue;
      for (const std::string& part : parts_of(variant.name)) {
        if (touched.insert(part).second) left_out.erase(variant.name);
      }
    }
  }
  std::erase_if(variants, [&](const Variant& variant) { return left_out.contains(variant.name); });
  return variants;
}

BackendSpec backend_of(const std::string& variant) {
  return {.backend = module_directory() / "variants.so", .options = {{"variant", variant}}};
}

}  // namespace opconform::selftest
