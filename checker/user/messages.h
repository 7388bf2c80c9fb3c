// What the checker and the process that hosts a user's kernel say to each other. Operands travel in shared
// memory.
#pragma once

#include <cstring>
#include <type_traits>

#include "prim/checker/run/runner.h"
#include "prim/checker/user/library.h"

namespace prim {

// Both ends are one program on one machine, so values go as their bytes.
class Message {
 public:
  static constexpr size_t most_bytes = 1 << 16;

  template <class T>
    requires std::is_trivially_copyable_v<T>
  void put(const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void put(const std::string& text) {
    put(text.size());
    bytes += text;
  }

  template <class T>
  T take() {
    if constexpr (std::is_same_v<T, std::string>) {
      const auto size = take<size_t>();
      return bytes.substr(std::exchange(taken_, taken_ + size), size);
    } else {
      T value{};
      bytes.copy(reinterpret_cast<char*>(&value), sizeof value, std::exchange(taken_, taken_ + sizeof value));
      return value;
    }
  }

  std::string bytes;

 private:
  size_t taken_ = 0;
};

// Fixed in size, so that a signal handler can send it.
struct Reply {
  enum Kind : uint8_t { done, refused, threw, crashed } kind = done;
  LibraryTraits traits;  // in the first reply
  int signal = 0;
  std::optional<Arena::Place> place;
  std::array<char, 1024> text{};
};

Message encode(const LibrarySpec& spec, Device device);
std::pair<LibrarySpec, Device> decode_library(Message message);

Message encode(const Call& call, const Staging& staging, Arena& arena);
// Grows `runner`'s arena to match the sender's, and makes the call.
void decode_and_run(Message message, Runner& runner);

}  // namespace prim
