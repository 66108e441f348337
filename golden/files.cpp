#include "golden/files.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <memory>
#include <system_error>

#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

void write_whole(const fs::path& path, const char* mode, std::string_view text, bool sync) {
  File file(std::fopen(path.c_str(), mode));
  if (!file || (!text.empty() && std::fwrite(text.data(), text.size(), 1, file.get()) != 1) ||
      std::fflush(file.get()) != 0 || (sync && fsync(fileno(file.get())) != 0) ||
      std::fclose(file.release()) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
}

void replace(const fs::path& path, std::string_view text) {
  const fs::file_status before = fs::status(path);
  // Renaming would put a file in the place of a device or a pipe.
  if (fs::is_other(before)) return write_whole(path, "we", text, false);

  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  fs::create_directories(target.parent_path());
  static std::atomic<uint64_t> count;
  const fs::path draft = target.parent_path() / fmt::format(".opconform-{}-{}", getpid(), count++);
  try {
    // Waiting for the disk is worth it only where there is an earlier file to lose.
    write_whole(draft, "we", text, fs::exists(before));
    if (fs::is_regular_file(before)) fs::permissions(draft, before.permissions());
    fs::rename(draft, target);
  } catch (const std::system_error&) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace

std::string read_file(const fs::path& path, uint64_t max_bytes) {
  const auto unreadable = [&] {
    return UserError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  };
  const auto require_within_limit = [&](uint64_t size) {
    if (size <= max_bytes) return;
    throw UserError(fmt::format("{} is past the limit of {} bytes", path.string(), max_bytes));
  };
  const File file(std::fopen(path.c_str(), "re"));
  if (!file) throw unreadable();

  std::string text;
  std::error_code has_no_size;
  if (const uint64_t size = fs::file_size(path, has_no_size); !has_no_size) {
    require_within_limit(size);
    text.reserve(size);
  }
  std::array<char, 1 << 16> block;
  while (const size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    require_within_limit(text.size() + size);
    text.append(block.data(), size);
  }
  if (std::ferror(file.get()) != 0) throw unreadable();
  return text;
}

void write_file_atomically(const fs::path& path, std::string_view text) {
  try {
    replace(path, text);
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write " + path.string());
  }
}

}  // namespace opconform
