#include "io/lck_file.h"

#include <fmt/core.h>

#include <fstream>
#include <thread>

#include "io/file.h"

namespace lehmer {
namespace {

constexpr std::string_view kMark = "lehmer";
constexpr double kSecondsBeforeNotice = 5;
constexpr double kSecondsToWaitForReading = 5;

bool has_mark(const fs::path& path) {
  std::string word;
  std::ifstream{path} >> word;
  return word == kMark;
}

bool is_stale(const fs::path& path, double waited) {
  std::error_code error;
  const auto written = fs::last_write_time(path, error);
  return !error && (fs::file_time_type::clock::now() - written > LckFile::kStaleAfter ||
                    std::chrono::duration<double>{waited} > LckFile::kStaleAfter);
}

}  // namespace

LckFile::LckFile(const fs::path& file, Purpose purpose, Monitor& monitor)
    : path_{fs::path{file} += ".lck"}, guard_path_{fs::path{file} += ".guard"} {
  const Stopwatch wait;
  for (bool told = false; !try_take(monitor, wait.seconds());) {
    if (purpose == Purpose::kRead && wait.seconds() > kSecondsToWaitForReading) {
      return;
    }
    if (!told && wait.seconds() > kSecondsBeforeNotice) {
      monitor.notice(
          fmt::format("Waiting for {}. If no program holds it, delete it.", path_.string()));
      told = true;
    }
    monitor.stop_if_requested();
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
  }
}

LckFile::~LckFile() {
  if (guard_) {
    std::error_code ignored;
    fs::remove(path_, ignored);
  }
}

bool LckFile::try_take(Monitor& monitor, double waited) {
  auto guard = ProcessLock::try_take(guard_path_);
  if (!guard) {
    return false;
  }
  if (has_mark(path_)) {
    remove_file(path_);
  } else if (is_stale(path_, waited)) {
    monitor.notice(fmt::format("Removing {}, which is stale.", path_.string()));
    remove_file(path_);
  } else if (size_of(path_)) {
    return false;
  }
  // A link makes the lock appear with its mark already in it.
  Output mark{guard_path_, "wb"};
  mark.write(kMark);
  mark.close_durably();
  std::error_code error;
  fs::create_hard_link(guard_path_, path_, error);
  if (error == std::errc::file_exists) {
    return false;
  }
  if (error) {  // FAT and some network file systems have no links.
    std::FILE* const created = open_stream(path_, "wbx");
    if (created == nullptr) {
      return errno == EEXIST ? false : throw file_failure("create", path_);
    }
    std::fwrite(kMark.data(), kMark.size(), 1, created);
    std::fclose(created);
  }
  guard_ = std::move(guard);
  return true;
}

}  // namespace lehmer
