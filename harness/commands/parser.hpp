// Subcommands and their options, over CLI11. main.cpp says which there are.
#pragma once

#include <CLI/CLI.hpp>
#include <sstream>

#include "harness/report/report.hpp"
#include "harness/system/streams.hpp"
#include "reference/errors.hpp"

namespace opconform {

class Parser {
 public:
  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      std::ostringstream help;
      const int status = app_.exit(error, help);
      write_to(stdout, help.str());
      require_output_written();
      return status == 0 ? kConforms : kBadUsage;
    }
    if (app_.get_subcommands().empty()) {
      std::cerr << app_.help();
      return kBadUsage;
    }
    return actions_.at(app_.get_subcommands().front())();
  }

 protected:
  using Setter = std::function<void(const std::string&)>;

  // The options added from here on belong to this subcommand.
  void command(const char* name, const char* purpose, const char* examples,
               std::function<int()> action) {
    command_ = app_.add_subcommand(name, purpose);
    command_->footer(std::string("Examples:\n") + examples);
    actions_[command_] = std::move(action);
  }

  // May be repeated: a list grows, and otherwise the last value counts.
  CLI::Option* option(const std::string& name, const char* value, const char* help, Setter set) {
    const auto set_each = [name, set = std::move(set)](const CLI::results_t& values) {
      try {
        std::ranges::for_each(values, set);
      } catch (const UserError& error) {
        throw UserError(name == "--gate" ? error.what() : name + ": " + error.what());
      }
      return true;
    };
    return command_->add_option(name, set_each, help)->option_text(value)->take_all();
  }

  CLI::Option* text(const char* name, const char* value, const char* help, std::string& target) {
    return option(name, value, help, [&target](const std::string& text) { target = text; });
  }

  void flag(const char* name, const char* help, bool& target, bool value = true) {
    command_->add_flag_callback(
        name, [&target, value] { target = value; }, help);
  }

  CLI::App app_{"A conformance gate for ML operator backends.", "opconform"};
  CLI::App* command_ = nullptr;
  std::map<const CLI::App*, std::function<int()>> actions_;
};

}  // namespace opconform
