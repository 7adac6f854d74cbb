#include "io/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "io/file.h"

namespace lehmer {

std::string read_text(const fs::path& path) {
  constexpr std::size_t kMostMebibytes = 16;
  constexpr std::size_t kMostBytes = kMostMebibytes << 20;
  std::string text = size_of(path) ? read_part(path, 0, kMostBytes + 1) : "";
  if (text.size() > kMostBytes) {
    throw Failure{Exit::kBadInput, fmt::format("{} is over {} MiB.", path.string(), kMostMebibytes),
                  "Shorten it."};
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
      text.substr(0, 2).find('\0') != std::string::npos) {
    throw Failure{Exit::kBadInput, fmt::format("{} is UTF-16, or is not text.", path.string()),
                  "Save it as UTF-8."};
  }
  return text;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    lines.push_back(text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    pieces.push_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) {
    text += (text.empty() ? "" : ", ") + part;
  }
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\v\f";
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";  // From lines pasted off a web page.
  consume(text, "\xef\xbb\xbf");
  do {
    text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  } while (consume(text, kNoBreakSpace));
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  while (text.ends_with(kNoBreakSpace)) {
    text.remove_suffix(kNoBreakSpace.size());
    text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  }
  return text;
}

std::string to_lower(std::string_view text) {
  std::string lower;
  for (const char letter : text) {
    lower += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 120;
  std::string shown{text.substr(0, kLongest)};
  std::ranges::replace_if(shown, [](unsigned char c) { return std::isprint(c) == 0; }, '?');
  return fmt::format("'{}{}'", shown, text.size() > kLongest ? "..." : "");
}

bool consume(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

}  // namespace lehmer
