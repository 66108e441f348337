#include <malloc.h>

#include "harness/commands/commands.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/streams.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace {

// Each case frees megabytes that the next one asks for, and by default they would go back to the
// kernel in between.
void keep_freed_memory() {
  mallopt(M_MXFAST, 0);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  mallopt(M_TOP_PAD, 16 << 20);
}

}  // namespace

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
