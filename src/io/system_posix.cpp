#include "io/system.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "io/file.h"
#include "io/stop_flag.h"

namespace lehmer {
namespace {

void on_stop_signal(int signal) {
  if (request_stop() == StopRequest::kOverdue && signal == SIGINT) {
    std::signal(SIGINT, SIG_DFL);
    std::raise(SIGINT);
  }
}

bool still_named(int descriptor, const fs::path& path) {
  struct stat open{};
  struct stat named{};
  return fstat(descriptor, &open) == 0 && stat(path.c_str(), &named) == 0 &&
         open.st_ino == named.st_ino;
}

}  // namespace

std::vector<std::string> program_arguments(int argc, char** argv) {
  return {argv + std::min(argc, 1), argv + argc};
}

fs::path user_cache_folder() {
  if (const char* const caches = std::getenv("XDG_CACHE_HOME"); caches != nullptr && *caches != 0) {
    return caches;
  }
  const char* const home = std::getenv("HOME");
  return home == nullptr ? fs::path{} : fs::path{home} / ".cache";
}

std::FILE* open_stream(const fs::path& path, const char* mode) {
  return std::fopen(path.c_str(), (std::string{mode} + "e").c_str());
}

// Pipes and some network file systems cannot sync, and say so with these two codes.
bool sync_stream(std::FILE* stream) {
  return std::fflush(stream) == 0 &&
         (fsync(fileno(stream)) == 0 || errno == EINVAL || errno == ENOTSUP);
}

void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) {
    fsync(descriptor);
    close(descriptor);
  }
}

std::error_code rename_once(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  return error;
}

// A share that Windows serves says this.
bool is_busy(std::error_code error) { return error == std::errc::device_or_resource_busy; }

std::unique_ptr<ProcessLock> ProcessLock::try_take(const fs::path& path) {
  while (true) {
    const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) {
      throw file_failure("create", path);
    }
    // A file system without locks gives another error; work must go on there.
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(descriptor);
      return nullptr;
    }
    // The last holder removes the file, perhaps after we opened it.
    if (still_named(descriptor, path)) {
      return std::make_unique<ProcessLock>(path, descriptor);
    }
    close(descriptor);
  }
}

ProcessLock::~ProcessLock() {
  unlink(path_.c_str());
  close(static_cast<int>(handle_));
}

std::atomic<bool>& catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) {  // As nohup leaves it.
    sigaction(SIGHUP, &action, nullptr);
  }
  // A closed pipe or a size limit should fail one write, not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return stop_flag();
}

int terminal_columns() {
  constexpr int kUsualColumns = 80;
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) {
    return 0;
  }
  return size.ws_col == 0 ? kUsualColumns : size.ws_col;
}

std::string time_now(const char* format, Zone zone) {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  zone == Zone::kUtc ? gmtime_r(&now, &parts) : localtime_r(&now, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

SystemName system_name() {
  constexpr int kLinux64 = 8;
  utsname name{};
  uname(&name);
  return {name.sysname, name.release, name.machine, kLinux64};
}

}  // namespace lehmer
