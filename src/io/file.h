#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "engine/failure.h"
#include "io/system.h"

namespace lehmer {

/// "Cannot `verb` `path`", with the system's reason and a remedy.
Failure file_failure(std::string_view verb, const fs::path& path,
                     std::error_code error = {errno, std::generic_category()});

/// A file being written. Every failure throws Failure.
class Output {
 public:
  /// `mode` is as for `std::fopen`.
  Output(fs::path path, const char* mode);

  void write(std::string_view bytes);
  /// Hands the bytes to the system.
  void flush();
  /// Returns once the bytes are on the disk.
  void close_durably();

 private:
  fs::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
};

/// The path that UTF-8 text names. On Windows, `fs::path` alone reads text in another encoding than
/// the one in which it writes it. Throws Failure there if the text is not UTF-8.
fs::path to_path(std::string_view text);

/// The size of a file, or nothing if there is none.
std::optional<std::uint64_t> size_of(const fs::path& path);
/// Up to `size` bytes from `offset` on.
std::string read_part(const fs::path& path, std::uint64_t offset, std::size_t size);
/// The names in a folder; none if it does not exist.
std::vector<std::string> list_folder(const fs::path& folder);

/// Repeats a step for up to five seconds while it finds its file busy, and returns its last error.
/// On Windows any reader, such as a virus scanner, blocks renaming and removing.
std::error_code retry_while_busy(const std::function<std::error_code()>& step);

void make_folder(const fs::path& folder);
/// Renames durably, replacing `to`.
void move_file(const fs::path& from, const fs::path& to);
/// Does nothing if there is no such file.
void remove_file(const fs::path& path);
/// Renames a damaged file to a free name with ".bad" in it, and returns that name.
fs::path set_aside(const fs::path& path);

/// Whatever happens, even a power cut, the path then holds all the old bytes or all the new.
void replace_file(const fs::path& path, const std::function<void(Output&)>& write);
void replace_file(const fs::path& path, std::string_view bytes);

}  // namespace lehmer
