#include "harness/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "harness/report/report.hpp"
#include "harness/worker/worker.hpp"

namespace opconform {
namespace {

std::atomic<bool> survives = false;
std::atomic<bool> signalled = false;

void on_interrupt(int) {
  // Set first, so that no search takes its worker's end for a crash.
  signalled = true;
  Worker::interrupt_all();
  if (!survives) _exit(kCouldNotRun);
}

}  // namespace

void handle_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, a hangup stays ignored.
    if (std::signal(signal, on_interrupt) == SIG_IGN && signal == SIGHUP) {
      std::signal(signal, SIG_IGN);
    }
  }
  // These become failed writes. Unlike SIG_IGN, a handler is not handed down to the backend.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int) {});
}

void survive_interrupts() { survives = true; }

bool interrupted() { return signalled; }

}  // namespace opconform
