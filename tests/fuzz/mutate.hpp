// Mutations that mostly keep JSON well formed, and so reach what lies behind its parser.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <random>
#include <string>
#include <string_view>

namespace fuzz {

/// The first string, number, list or object from `from` on that starts with one of `openers`. It may be empty.
inline std::string_view token_after(std::string_view text, std::size_t from, std::string_view openers) {
  std::size_t start = text.find_first_of(openers, from);
  while (start != 0 && start < text.size() && std::string_view(" [{(").find(text[start - 1]) == std::string_view::npos)
    start = text.find_first_of(openers, start + 1);
  text.remove_prefix(std::min(start, text.size()));
  if (text.empty()) return text;
  if (text[0] == '"') return text.substr(0, text.find('"', 1) + 1);
  if (text[0] != '[' && text[0] != '{') return text.substr(0, text.find_first_not_of("0123456789"));
  std::size_t size = 0;
  for (int depth = 0; size < text.size() && (size == 0 || depth > 0); ++size) {
    if (text[size] == '[' || text[size] == '{') ++depth;
    if (text[size] == ']' || text[size] == '}') --depth;
  }
  return text.substr(0, size);
}

/// Another token that follows the same few characters as `token`, which in JSON are the end of the same key.
inline std::string_view twin_of(std::string_view text, std::string_view token, std::size_t from) {
  const auto start = static_cast<std::size_t>(token.data() - text.data());
  const std::size_t lead = std::min<std::size_t>(start, 6);
  const std::size_t found = text.find(text.substr(start - lead, lead), from);
  return found == std::string_view::npos ? token : token_after(text, found + lead, token.substr(0, 1));
}

inline std::string mutated(std::string text, std::minstd_rand& random) {
  if (text.empty()) return text;
  constexpr std::array kinds{"\"", "0123456789", "[", "{"};
  constexpr std::array numbers{
      "0", "1", "2", "5", "-1", "99", "4294967296", "9223372036854775807", "-9223372036854775808"};
  const std::size_t kind = random() % kinds.size();
  const std::string_view token = token_after(text, random() % text.size(), kinds.at(kind));
  if (token.empty() || random() % 8 == 0) {
    text[random() % text.size()] = static_cast<char>(random());
    return text;
  }
  std::string replacement(twin_of(text, token, random() % text.size()));
  if (kind == 1) replacement = numbers.at(random() % numbers.size());
  if (kind == 2 && random() % 2 == 0) replacement = "[]";
  if (kind == 3 && random() % 3 == 0) replacement += ", " + std::string(token);
  return text.replace(static_cast<std::size_t>(token.data() - text.data()), token.size(), replacement);
}

}  // namespace fuzz
