// The standard streams, which may be closed or full.
#pragma once

#include <cstdio>
#include <string>

namespace opconform {

// Takes the place of each closed one, which a worker's pipe or a report would otherwise get.
void occupy_closed_streams();

// A failure ends nothing, since a run's verdict is also in its exit status.
void write_to(std::FILE* stream, const std::string& text);

// For a command whose only product is what it prints. Throws std::system_error if some of that was
// lost, unless the reader chose to stop, as `head` does.
void require_output_written();

}  // namespace opconform
