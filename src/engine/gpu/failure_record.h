#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "engine/gpu/gpu_backend.h"
#include "kernel/binary_cache.h"

namespace lehmer::gpu {

/// What has failed on one device with one driver, each thing under a name of one line.
///
/// A process that dies in an attempt leaves its name behind. A crash of the compiler looks just
/// like a kill, so the next start avoids the thing, the start after a success tries it again, and
/// only a second death rules it out.
class FailureRecord {
 public:
  FailureRecord(const kernel::DeviceInfo& device, const GpuOptions& options);

  [[nodiscard]] bool avoids(const std::string& thing) const { return avoided_.contains(thing); }
  [[nodiscard]] const std::set<std::string>& avoided() const { return avoided_; }

  /// Runs `body`. If it never returns, or throws, that counts as a death by `thing`.
  void attempt(const std::string& thing, const std::function<void()>& body);
  void blame(const std::string& thing);
  /// Says that a start has come to a working engine.
  void succeeded();

  /// Gives what failed without a death another chance. False if there is no such thing.
  bool forgive();
  void forget_all();

 private:
  enum class Standing : char { kFailed = 'f', kSuspect = 's', kOnTrial = 't', kFatal = 'd' };
  using Entries = std::map<std::string, Standing>;

  /// Other processes share the record, so each change starts from what is stored.
  Entries update(const std::function<void(Entries&)>& change);

  kernel::BinaryCache cache_;
  std::string key_;
  std::string attempt_key_;
  TryLock try_lock_;
  std::set<std::string> avoided_;
};

}  // namespace lehmer::gpu
