/* What code that was compiled on Debian 12 expects of glibc, and version 2.28 does not export. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Zero means that there may be other threads, which is always safe to assume. */
char __libc_single_threaded = 0; /* NOLINT(bugprone-reserved-identifier) */

/* fstatat is linked in from the old glibc's libc_nonshared.a. */
int stat(const char* path, struct stat* status) { return fstatat(AT_FDCWD, path, status, 0); }

int lstat(const char* path, struct stat* status) {
  return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int fstat(int descriptor, struct stat* status) {
  return fstatat(descriptor, "", status, AT_EMPTY_PATH);
}

int fstat64(int descriptor, struct stat64* status) {
  return fstatat64(descriptor, "", status, AT_EMPTY_PATH);
}

uint32_t arc4random(void) {
  uint32_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) abort();
  return bits;
}

const char* sigabbrev_np(int number) {
  /* Numbered as on x86-64, from 1. */
  static const char* const kNames[] = {
      "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
      "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
      "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  return number >= SIGHUP && number <= SIGSYS ? kNames[number - 1] : NULL;
}

const char* sigdescr_np(int number) { return sigabbrev_np(number) ? strsignal(number) : NULL; }

/* A later glibc's own is better: it also closes what another thread opens before the spawn. */
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t* actions, int first) {
  int (*own)(posix_spawn_file_actions_t*, int) = dlsym(RTLD_NEXT, __func__);
  if (own != NULL) return own(actions, first);
  DIR* descriptors = opendir("/proc/self/fd");
  if (descriptors == NULL) return errno;
  for (const struct dirent* entry; (entry = readdir(descriptors)) != NULL;) {
    const int descriptor = (int)strtol(entry->d_name, NULL, 10);
    if (descriptor >= first) posix_spawn_file_actions_addclose(actions, descriptor);
  }
  closedir(descriptors);
  return 0;
}
