// The memory behind protocol.h's window.
#pragma once

#include "harness/worker/process.hpp"

namespace opconform {

class SharedMemory {
 public:
  // Has no bytes if the system gives none, and then every tensor goes over the socket.
  SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  std::span<std::byte> bytes() const { return bytes_; }
  // For the worker. The mapping does not need it.
  Descriptor take_file() { return std::move(file_); }
  // After a call that used so many bytes: frees, in both processes, what few calls need.
  void give_back(size_t used);

 private:
  Descriptor file_;
  std::span<std::byte> bytes_;
};

}  // namespace opconform
