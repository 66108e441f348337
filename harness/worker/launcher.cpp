#include "harness/worker/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace opconform {
namespace {

constexpr size_t kMaxBannerBytes = 1 << 12;
constexpr size_t kQuotedBytes = 200;
// From the first stray byte to the verdict, in which the launcher may yet fail.
constexpr double kBannerSeconds = 2;

std::string bytes_of(const WireHeader& header) {
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

[[noreturn]] void give_up(Process& launcher, const char* status, const std::string& why) {
  launcher.end();
  const std::string log = launcher.log_tail();
  throw LauncherError(status, log.empty() ? why : why + "\n" + log);
}

// Exceptions carry no zero byte.
std::string quoted_output(const std::string& printed) {
  std::string text = printed.substr(0, std::min(printed.find('\0'), kQuotedBytes));
  return text.erase(text.find_last_not_of(" \r\n") + 1);
}

// Empty unless the bytes end in the header of a worker that cannot be talked to.
std::string why_foreign(const std::string& received) {
  if (received.size() < sizeof(WireHeader)) return "";
  uint64_t magic = 0;
  std::memcpy(&magic, &received[received.size() - sizeof(WireHeader)], sizeof magic);
  if (__builtin_bswap64(magic) >> 16 == WIRE_MAGIC >> 16) return "has the other byte order";
  if (magic >> 16 == WIRE_MAGIC >> 16) return "is of another version of opconform";
  return "";
}

}  // namespace

void await_start(Process& launcher, const std::string& name, double seconds) {
  const std::string started = bytes_of({WIRE_MAGIC, kWireStarted, 0, 0});
  Deadline deadline = seconds_from_now(seconds);
  std::string received;
  try {
    while (!received.ends_with(started) && received.size() < kMaxBannerBytes) {
      if (const std::string why = why_foreign(received); !why.empty()) {
        give_up(launcher, kLauncherFailed, fmt::format("the worker behind {} {}", name, why));
      }
      char byte = 0;
      launcher.receive(std::as_writable_bytes(std::span(&byte, 1)), deadline);
      received += byte;
      if (!started.starts_with(received)) {
        deadline = std::min(deadline, seconds_from_now(kBannerSeconds));
      }
    }
  } catch (const ProcessLost& lost) {
    give_up(launcher, kLauncherFailed,
            fmt::format("{} {} before the worker started{}{}", name, lost.what(),
                        received.empty() ? "" : "\n", quoted_output(received)));
  } catch (const DeadlinePassed&) {
    if (received.empty()) {
      give_up(launcher, kLauncherFailed,
              fmt::format("{} started no worker within {:g} s; it must not ask for a password",
                          name, seconds));
    }
  }
  if (received == started) return;
  if (received.ends_with(started)) received.resize(received.size() - started.size());
  give_up(launcher, kLauncherBanner,
          fmt::format("{} printed to the standard output, which the worker needs for itself; "
                      "silence this, or send it to the standard error:\n{}",
                      name, quoted_output(received)));
}

std::string ending_told_by(const WireHeader& header) {
  if (header.magic != WIRE_MAGIC || header.kind != kWireEnded ||
      header.serial / kWireSignalled > 1 || header.body_size != 0) {
    return "";
  }
  return describe_exit(header.serial >= kWireSignalled,
                       static_cast<int>(header.serial % kWireSignalled));
}

std::string ending_of_backend(Process& launcher, const std::string& name, const ProcessLost& lost) {
  WireHeader last{};
  launcher.last_bytes().copy(reinterpret_cast<char*>(&last), sizeof last);
  std::string ending = ending_told_by(last);
  if (ending.empty()) {
    give_up(launcher, kConnectionLost,
            fmt::format("{} {}, with no word of how the backend ended", name, lost.what()));
  }
  return ending;
}

}  // namespace opconform
