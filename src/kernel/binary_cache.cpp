#include "binary_cache.h"

#include <fmt/core.h>
#include <nettle/sha2.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <random>
#include <sstream>
#include <tuple>
#include <utility>
#include <vector>

namespace lehmer::kernel {
namespace {

namespace fs = std::filesystem;

/// Only files that end in this are ever removed.
constexpr std::string_view kExtension = ".kernel-cache";

/// An entry's first line. It covers the file's name, so a file under another's name is damaged.
std::string seal(const fs::path& path, std::string_view content) {
  return fmt::format("kernel cache 1 {}\n", digest(path.filename().string().append(content)));
}

}  // namespace

std::string digest(std::string_view text) {
  sha256_ctx context{};
  sha256_init(&context);
  sha256_update(&context, text.size(), reinterpret_cast<const std::uint8_t*>(text.data()));
  std::array<std::uint8_t, SHA256_DIGEST_SIZE> bytes{};
  sha256_digest(&context, bytes.size(), bytes.data());
  std::string hexadecimal;
  for (const std::uint8_t byte : bytes) {
    hexadecimal += fmt::format("{:02x}", byte);
  }
  return hexadecimal;
}

BinaryCache::BinaryCache(fs::path folder, std::uint64_t limit_bytes)
    : folder_{std::move(folder)}, limit_bytes_{limit_bytes} {}

fs::path BinaryCache::path_of(std::string_view key) const {
  return folder_ / digest(key).append(kExtension);
}

std::optional<std::string> BinaryCache::find(std::string_view key) const {
  if (!enabled()) {
    return std::nullopt;
  }
  const fs::path path = path_of(key);
  std::ifstream file{path, std::ios::binary};
  std::string first_line;
  std::getline(file, first_line);
  std::ostringstream rest;
  rest << file.rdbuf();
  std::string content = std::move(rest).str();
  if (first_line + '\n' != seal(path, content)) {
    return std::nullopt;
  }
  std::error_code ignored;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return content;
}

void BinaryCache::store(std::string_view key, std::string_view content) const {
  if (!enabled()) {
    return;
  }
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  const fs::path path = path_of(key);
  // A draft that a crash leaves behind has the extension too, and so ages out like an entry.
  std::random_device random;
  const fs::path draft = folder_ / fmt::format("draft-{:x}-{:x}{}", random(), random(), kExtension);
  std::ofstream file{draft, std::ios::binary};
  file << seal(path, content) << content;
  file.close();
  if (file) {
    fs::rename(draft, path, ignored);
  }
  fs::remove(draft, ignored);
  trim();
}

void BinaryCache::trim() const {
  std::vector<std::tuple<fs::file_time_type, std::uint64_t, fs::path>> entries;
  std::error_code error;
  for (fs::directory_iterator entry{folder_, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    std::error_code vanished;
    const std::uint64_t bytes = entry->file_size(vanished);
    if (!vanished && entry->path().extension() == kExtension) {
      entries.emplace_back(entry->last_write_time(vanished), bytes, entry->path());
    }
  }
  std::ranges::sort(entries, std::greater{});
  std::uint64_t total = 0;
  for (const auto& [time, bytes, path] : entries) {
    total += bytes;
    if (total > limit_bytes_) {
      fs::remove(path, error);
    }
  }
}

}  // namespace lehmer::kernel
