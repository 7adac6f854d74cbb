#pragma once

#include <chrono>

#include "algo/monitor.h"
#include "io/system.h"

namespace lehmer {

/// AutoPrimeNet's lock on a file: whoever creates `<file>.lck` holds it, until deleting that.
class LckFile {
 public:
  enum class Purpose {
    /// Waits a few seconds at most, then goes on without the lock.
    kRead,
    /// Waits until the lock is free or stale.
    kChange,
  };

  /// AutoPrimeNet holds the lock while it talks to the server, but never for this long.
  static constexpr std::chrono::minutes kStaleAfter{10};

  /// Throws Stopped if a stop is requested while it waits.
  LckFile(const fs::path& file, Purpose purpose, Monitor& monitor);
  LckFile(const LckFile&) = delete;
  LckFile& operator=(const LckFile&) = delete;
  ~LckFile();

 private:
  bool try_take(Monitor& monitor, double waited);

  fs::path path_;
  /// Held by whichever of our own processes has or is taking the lock. So a lock with our mark in
  /// it, found by the holder of this one, was left by a process that died.
  fs::path guard_path_;
  std::unique_ptr<ProcessLock> guard_;
};

}  // namespace lehmer
