#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace lehmer::kernel {

/// The SHA-256 of `text`, in hexadecimal.
std::string digest(std::string_view text);

/// Bytes kept in a folder under a key. Threads and processes may share the folder. It is only a
/// cache: an entry that is damaged is absent, and a failure to write is ignored.
class BinaryCache {
 public:
  static constexpr std::uint64_t kDefaultLimit = std::uint64_t{256} << 20U;

  /// With an empty path, nothing is kept. Past the limit, the entries unused for longest go.
  explicit BinaryCache(std::filesystem::path folder, std::uint64_t limit_bytes = kDefaultLimit);

  [[nodiscard]] bool enabled() const { return !folder_.empty(); }
  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  void store(std::string_view key, std::string_view content) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uint64_t limit_bytes_;
};

}  // namespace lehmer::kernel
