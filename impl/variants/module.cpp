// variants.so: one variant as a backend, chosen by `--option variant=NAME`.
#include <csignal>
#include <memory>
#include <stdexcept>

#include "impl/variants/catalogue.hpp"
#include "impl/variants/set_aliases.hpp"

namespace opconform::impl::variants {
namespace {

// A line for each variant: name, set, faulty or correct, ops, types, description and the set's
// alias. Tabs separate the fields, and spaces the items of a list.
void list_variants(Call& call) {
  std::string text;
  for (const Variant& variant : all_variants()) {
    text += variant.name + '\t' + variant.set + (variant.faulty ? "\tfaulty\t" : "\tcorrect\t");
    for (const std::string& op : variant.ops) text += op + ' ';
    text += '\t';
    for (const Type type : variant.dtypes) text += std::string(name_of(type)) + ' ';
    text += '\t' + variant.description + '\t' + set_alias_of(variant.name) + '\n';
  }
  text.copy(call.output(kUInt8, {std::ssize(text)}).as<char>(), text.size());
}

void answer(const Instance& instance, Call& call) {
  Request request(call);
  try {
    deliver(instance.answer(request), call);
  } catch (const Crash& crash) {
    std::raise(crash.signal);
  }
  if (const char* name = request.overwritten.c_str(); request.has(name)) {
    request[name].copy_to(call.tensor(name).data);
  }
}

void describe(const Options& options, Backend& backend) {
  for (const auto& [key, value] : options) {
    if (key == "variant") continue;
    throw std::invalid_argument("unknown option '" + key + "'; the only option is variant");
  }
  const std::string name = options.empty() ? "plain" : options.at("variant");
  backend.name = "variant " + name;
  backend.version = OPCONFORM_VERSION;
  const Variant& plain = plain_variant_of(variant_named(name).ops[0]);
  backend.dtypes = plain.dtypes;
  backend.contract = "{" + variant_named(name).contract + "}";
  backend.ops["list_variants"] = list_variants;
  const auto instance = std::make_shared<Instance>(variant_named(name));
  for (const std::string& op : plain.ops) {
    backend.ops[op] = [instance](Call& call) { answer(*instance, call); };
  }
}

}  // namespace
}  // namespace opconform::impl::variants

const opconform_backend* opconform_open(opconform_host* host) {
  return opconform::impl::open_backend(host, opconform::impl::variants::describe);
}
