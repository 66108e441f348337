#include "harness/worker/host/memory.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

/* What each version of control groups calls things. */
static const struct Hierarchy {
  const char *line, *mount, *limit, *usage, *cache;
} kHierarchies[] = {
    {"0::", "/sys/fs/cgroup", "/memory.max", "/memory.current", "inactive_file "},
    {":memory:", "/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes",
     "total_inactive_file "},
};

static FILE* open_in(const char* folder, const char* name) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof path, "%s%s", folder, name);
  return fopen(path, "re");
}

/* The number after `label` at the start of a line, or else `otherwise`. */
static uint64_t number_in(const char* folder, const char* name, const char* label,
                          uint64_t otherwise) {
  FILE* file = open_in(folder, name);
  if (file == NULL) return otherwise;
  char line[256];
  while (fgets(line, sizeof line, file) != NULL) {
    if (strncmp(line, label, strlen(label)) != 0) continue;
    sscanf(line + strlen(label), "%" SCNu64, &otherwise);
    break;
  }
  fclose(file);
  return otherwise;
}

static uint64_t within(uint64_t room, uint64_t limit, uint64_t used) {
  const uint64_t left = limit > used ? limit - used : 0;
  return left < room ? left : room;
}

/* Any ancestor may set the limit. In a container the group's own folder is the mount itself. */
static uint64_t within_groups(uint64_t room, const char* root, const struct Hierarchy* hierarchy,
                              char* group) {
  for (;;) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s", root, hierarchy->mount, group);
    const uint64_t usage = number_in(folder, hierarchy->usage, "", 0);
    const uint64_t cache = number_in(folder, "/memory.stat", hierarchy->cache, 0);
    room = within(room, number_in(folder, hierarchy->limit, "", UINT64_MAX),
                  usage > cache ? usage - cache : 0);
    char* slash = strrchr(group, '/');
    if (slash == NULL) return room;
    *slash = '\0';
  }
}

static uint64_t within_limit(uint64_t room, const char* root, int resource, const char* label) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return within(room, limit.rlim_cur, 1024 * number_in(root, "/proc/self/status", label, 0));
}

uint64_t free_memory(const char* root) {
  uint64_t room = 1024 * number_in(root, "/proc/meminfo", "MemAvailable:", UINT64_MAX / 1024);
  room = within(room, PTRDIFF_MAX, 0); /* for a 32-bit worker */
  room = within_limit(room, root, RLIMIT_AS, "VmSize:");
  room = within_limit(room, root, RLIMIT_DATA, "VmData:");
  FILE* groups = open_in(root, "/proc/self/cgroup");
  if (groups == NULL) return room;
  char line[PATH_MAX / 2];
  while (fgets(line, sizeof line, groups) != NULL) {
    line[strcspn(line, "\n")] = '\0';
    for (size_t i = 0; i < sizeof kHierarchies / sizeof kHierarchies[0]; ++i) {
      char* found = strstr(line, kHierarchies[i].line);
      if (found == NULL) continue;
      room = within_groups(room, root, &kHierarchies[i], found + strlen(kHierarchies[i].line));
    }
  }
  fclose(groups);
  return room;
}

void limit_memory(uint64_t room) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_DATA, &limit) != 0) return;
  limit.rlim_cur = 1024 * number_in("", "/proc/self/status", "VmData:", 0) + room - room / 16;
  setrlimit(RLIMIT_DATA, &limit);
}
