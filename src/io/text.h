#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/system.h"

namespace lehmer {

/// A text file's bytes; none if there is no file. Throws Failure if it is huge or is UTF-16.
std::string read_text(const fs::path& path);
/// Each line with its ending, so that joining them gives `text` again.
std::vector<std::string_view> split_lines(std::string_view text);
/// The pieces between separators, trimmed.
std::vector<std::string_view> split(std::string_view text, char separator);
/// With a comma and a space between them.
std::string join(const std::vector<std::string>& parts);
/// Without a byte-order mark, or white space at either end.
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
/// In quotes for a message: short, and in printable ASCII.
std::string quote(std::string_view text);
/// Removes `prefix` if `text` starts with it.
bool consume(std::string_view& text, std::string_view prefix);

/// The whole of `text` as a number, or nothing.
template <class Number, class... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number, base...);
  return error == std::errc{} && end == last ? std::optional{number} : std::nullopt;
}

}  // namespace lehmer
