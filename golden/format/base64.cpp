#include "golden/format/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace opconform {
namespace {

constexpr auto kIsDigit = [] {
  std::array<bool, 256> is_digit{};
  for (const uint8_t digit :
       std::string_view("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")) {
    is_digit[digit] = true;
  }
  return is_digit;
}();

// Each four digits make three bytes.
void decode_groups(std::string_view digits, std::byte* bytes) {
  if (digits.empty()) return;
  EVP_DecodeBlock(reinterpret_cast<uint8_t*>(bytes),
                  reinterpret_cast<const uint8_t*>(digits.data()), static_cast<int>(digits.size()));
}

}  // namespace

std::string encode_base64(std::span<const std::byte> bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  EVP_EncodeBlock(reinterpret_cast<uint8_t*>(text.data()),
                  reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

// OpenSSL does not say where a text goes wrong, and reads an '=' anywhere as 0.
size_t count_base64_digits(std::string_view text) {
  return std::ranges::find_if(text, [](uint8_t letter) { return !kIsDigit[letter]; }) -
         text.begin();
}

void decode_base64(std::string_view digits, std::span<std::byte> bytes) {
  const size_t groups = bytes.size() / 3;
  decode_groups(digits.substr(0, 4 * groups), bytes.data());
  std::string last(digits.substr(4 * groups));
  last.resize(4, 'A');
  std::array<std::byte, 3> rest{};
  decode_groups(last, rest.data());
  std::copy_n(rest.begin(), bytes.size() % 3, bytes.subspan(3 * groups).begin());
}

}  // namespace opconform
