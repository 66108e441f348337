#include "harness/worker/host/remote.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/worker/host/wire.h"

static void announce(uint64_t kind, uint64_t number) {
  const WireHeader header = {WIRE_MAGIC, kind, number, 0};
  if (write(STDOUT_FILENO, &header, sizeof header) < 0) perror("opconform-worker");
}

static void wake_up(int signal) { (void)signal; }

/* The harness cannot kill a process on another machine, so a backend that hangs is ended here. */
_Noreturn static void watch_over(pid_t child) {
  sigset_t blocked;
  sigset_t waiting;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGCHLD);
  sigprocmask(SIG_BLOCK, &blocked, &waiting);
  sigdelset(&waiting, SIGCHLD);
  signal(SIGCHLD, wake_up);
  signal(SIGPIPE, SIG_IGN);

  struct pollfd harness = {STDIN_FILENO, POLLRDHUP, 0};
  int status = 0;
  pid_t ended;
  while ((ended = waitpid(child, &status, WNOHANG)) == 0 && harness.revents == 0) {
    ppoll(&harness, 1, NULL, &waiting);
  }
  /* A child that found its input at an end has not crashed. */
  poll(&harness, 1, 0);
  if (ended == 0) {
    kill(child, SIGKILL);
  } else if (harness.revents == 0) {
    announce(kWireEnded,
             WIFSIGNALED(status) ? kWireSignalled + WTERMSIG(status) : WEXITSTATUS(status));
  }
  /* The backend's own children. */
  signal(SIGTERM, SIG_IGN);
  kill(0, SIGTERM);
  if (ended == 0) waitpid(child, NULL, 0);
  _exit(EXIT_SUCCESS);
}

void take_streams(void) {
  struct stat input;
  if (fstat(STDIN_FILENO, &input) != 0 || S_ISCHR(input.st_mode) || isatty(STDOUT_FILENO)) {
    give_up("the launcher must pass on its standard input, and must not use a terminal");
  }
  /* So that signals to the group spare whatever started this. */
  setpgid(0, 0);
  announce(kWireStarted, 0);
  const pid_t child = fork();
  if (child < 0) give_up("cannot fork");
  if (child > 0) watch_over(child);

  const int outgoing = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, kWireDescriptor);
  use_descriptors(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, kWireDescriptor), outgoing);
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(nothing, STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

void send_digest(const char* path) {
  uint64_t table[256];
  for (int byte = 0; byte < 256; ++byte) {
    uint64_t entry = (uint64_t)byte;
    for (int bit = 0; bit < 8; ++bit) entry = (entry >> 1) ^ (entry & 1) * 0xC96C5795D7870F42;
    table[byte] = entry;
  }
  FILE* file = fopen(path, "rb");
  if (file == NULL) give_up("cannot read the backend's file");
  uint64_t crc = UINT64_MAX;
  unsigned char block[1 << 14];
  for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;) {
    for (size_t i = 0; i < size; ++i) crc = table[(crc ^ block[i]) & 0xFF] ^ (crc >> 8);
  }
  fclose(file);
  begin_frame(kWireDigest);
  write_word(~crc);
  send_frame();
}
