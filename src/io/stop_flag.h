#pragma once

// For the handlers of signals and console events; safe to call from either.

#include <atomic>
#include <ctime>

namespace lehmer {

inline std::atomic<bool>& stop_flag() {
  static constinit std::atomic<bool> flag{false};
  return flag;
}

enum class StopRequest { kFresh, kOverdue };

/// Sets the flag. A request that comes seconds after the first means that stopping is stuck, as in
/// a driver. Launchers often send one twice at once, so that alone is no such sign.
inline StopRequest request_stop() {
  constexpr std::time_t kPatienceSeconds = 3;
  static constinit std::atomic<std::time_t> first{0};
  const std::time_t now = std::time(nullptr);
  if (!stop_flag().exchange(true) || first == 0) {
    first = now;
  }
  return now - first >= kPatienceSeconds ? StopRequest::kOverdue : StopRequest::kFresh;
}

}  // namespace lehmer
