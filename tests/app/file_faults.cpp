// Preloaded into the program, this counts its file operations and, from number FAULT_AT on, acts
// out FAULT: "kill", "power" (a kill that also drops unsynced data) or "full" (no disk space).

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>

namespace {

struct Unsynced {
  int descriptor;
  off_t synced_size;
};

struct State {
  std::mutex mutex;
  int operations = 0;
  std::map<ino_t, Unsynced> unsynced;
};

State& state() {
  static State& only = *new State;  // Files are still closed after static objects are destroyed.
  return only;
}

/// Counts one operation, and returns whether the disk is full.
bool operate() {
  const char* const fault = std::getenv("FAULT");
  const std::lock_guard lock{state().mutex};
  if (fault == nullptr || ++state().operations < std::atoi(std::getenv("FAULT_AT"))) {
    return false;
  }
  if (fault == std::string_view{"full"}) {
    return true;
  }
  if (fault == std::string_view{"power"}) {
    for (const auto& [inode, file] : state().unsynced) {
      if (ftruncate(file.descriptor, file.synced_size) != 0) {
        std::abort();
      }
    }
  }
  return std::raise(SIGKILL) == 0;
}

template <class... Arguments>
int pass_on(const char* name, Arguments... arguments) {
  operate();
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

struct stat status_of(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  return status;
}

}  // namespace

extern "C" {

FILE* fopen(const char* path, const char* mode) {
  const bool writing = *mode != 'r';
  const bool full = writing && operate();
  FILE* const stream = reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"))(path, mode);
  if (stream != nullptr && full) {
    const int no_space = open("/dev/full", O_WRONLY);
    dup2(no_space, fileno(stream));
    close(no_space);
  } else if (stream != nullptr && writing) {
    const struct stat status = status_of(fileno(stream));
    const std::lock_guard lock{state().mutex};
    if (!state().unsynced.contains(status.st_ino)) {
      state().unsynced[status.st_ino] = {dup(fileno(stream)), status.st_size};
    }
  }
  return stream;
}

// Nothing is really synced, which makes hundreds of runs quick.
int fsync(int descriptor) {
  if (operate()) {
    errno = ENOSPC;
    return -1;
  }
  const std::lock_guard lock{state().mutex};
  if (auto file = state().unsynced.extract(status_of(descriptor).st_ino)) {
    close(file.mapped().descriptor);
  }
  return 0;
}

int rename(const char* from, const char* to) noexcept { return pass_on("rename", from, to); }
int link(const char* from, const char* to) noexcept { return pass_on("link", from, to); }
int remove(const char* path) noexcept { return pass_on("remove", path); }
int unlink(const char* path) noexcept { return pass_on("unlink", path); }
int mkdir(const char* path, mode_t mode) noexcept { return pass_on("mkdir", path, mode); }
}
