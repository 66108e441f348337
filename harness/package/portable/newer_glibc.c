/* What code that was compiled on Debian 12 expects of glibc, and version 2.28 does not export. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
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
