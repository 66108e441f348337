#include "harness/system/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>

#include "harness/report/report.hpp"
#include "harness/worker/worker.hpp"

namespace opconform {
namespace {

std::atomic<bool> survives = false;
std::atomic<std::time_t> first_signal = 0;

void on_interrupt(int) {
  // Set first, so that no search takes its worker's end for a crash.
  const std::time_t now = std::time(nullptr);
  if (first_signal == 0) first_signal = now;
  Worker::interrupt_all();
  // A supervisor may send two at once, but a person who presses again later will wait no longer.
  if (!survives || now > first_signal + 1) _exit(kCouldNotRun);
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

bool interrupted() { return first_signal != 0; }

}  // namespace opconform
