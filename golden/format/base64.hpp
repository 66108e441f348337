// Base64, by OpenSSL.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace opconform {

// With padding.
std::string encode_base64(std::span<const std::byte> bytes);
// How many characters at the start of the text are base64's digits.
size_t count_base64_digits(std::string_view text);
// Takes digits alone, with no padding, and as many as the bytes need.
void decode_base64(std::string_view digits, std::span<std::byte> bytes);

}  // namespace opconform
