#pragma once

// Everything that the standard library lacks and each operating system does in its own way.

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

namespace lehmer {

namespace fs = std::filesystem;

/// The words after the program's name. On Windows they are in UTF-8.
std::vector<std::string> program_arguments(int argc, char** argv);
/// Where the user's programs keep their caches, or empty.
fs::path user_cache_folder();

/// As `std::fopen`, for the modes "wb", "wbx" and "ab".
std::FILE* open_stream(const fs::path& path, const char* mode);
/// Waits until the stream's data is on the disk. False, with errno set, on failure.
bool sync_stream(std::FILE* stream);
/// Makes the folder's names durable, where the file system can.
void sync_folder(const fs::path& folder);
/// Renames in one step, replacing `to`.
std::error_code rename_once(const fs::path& from, const fs::path& to);
/// Whether the error may only mean that another program has the file open for a moment.
bool is_busy(std::error_code error);

/// Excludes other processes and threads. The system releases it when its process dies.
class ProcessLock {
 public:
  /// Null if another holds it. Throws Failure if the file cannot be made.
  static std::unique_ptr<ProcessLock> try_take(const fs::path& path);

  ProcessLock(fs::path path, std::intptr_t handle) : path_{std::move(path)}, handle_{handle} {}
  ProcessLock(const ProcessLock&) = delete;
  ProcessLock& operator=(const ProcessLock&) = delete;
  ~ProcessLock();

 private:
  fs::path path_;
  std::intptr_t handle_;
};

/// From now on an interrupt, a hang-up or a termination request sets the returned flag.
std::atomic<bool>& catch_stop_signals();

/// The width of the terminal on standard output, or 0 if that is not a terminal.
int terminal_columns();

enum class Zone { kLocal, kUtc };
/// The present time, in the notation of `std::strftime`.
std::string time_now(const char* format, Zone zone);

struct SystemName {
  std::string os;
  std::string version;
  std::string architecture;
  /// PrimeNet's number for this kind of system.
  int port = 0;
};
SystemName system_name();

}  // namespace lehmer
