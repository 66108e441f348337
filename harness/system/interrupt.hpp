// Ctrl-C and SIGTERM. Either ends every worker at once.
#pragma once

namespace opconform {

// From now on, either signal ends the program with the status "could not run".
void handle_signals();
// From now on, the first only sets interrupted(), so that reports can still be written.
void survive_interrupts();
bool interrupted();

}  // namespace opconform
