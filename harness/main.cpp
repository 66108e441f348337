#include "harness/commands/commands.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/memory.hpp"
#include "harness/system/streams.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

int main(int argc, char** argv) {
  using namespace opconform;
  try {
    keep_freed_memory();
    occupy_closed_streams();
    handle_signals();
    return run_command_line(argc, argv);
  } catch (const UserError& error) {
    print_error(error.what());
    return kBadUsage;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kCouldNotRun;
  }
}
