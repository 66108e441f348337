#include "harness/system/streams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <system_error>

namespace opconform {
namespace {

std::atomic<int> output_error = 0;

}  // namespace

void occupy_closed_streams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // For reading only, so that a write fails as it would have.
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

void write_to(std::FILE* stream, const std::string& text) {
  const bool is_written = std::fputs(text.c_str(), stream) >= 0 && std::fflush(stream) == 0;
  if (!is_written && stream == stdout) output_error = errno;
}

void require_output_written() {
  if (output_error == 0 || output_error == EPIPE) return;
  throw std::system_error(output_error, std::generic_category(),
                          "cannot write the standard output");
}

}  // namespace opconform
