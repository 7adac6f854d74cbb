#pragma once

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <string>

/// What the stub drivers share: a card that computes nothing and only takes time, and the objects
/// that a program holds on it.
class IdleCard {
 public:
  using Clock = std::chrono::steady_clock;

  /// Every handle points to one.
  struct Object {
    std::string kind;
    Clock::time_point due{};  ///< Of an event.
    unsigned launches = 0;    ///< Of a graph.
  };

  static constexpr std::chrono::microseconds kLaunchTime{30};

  template <class Handle = Object*>
  Handle make(const char* kind) {
    const std::lock_guard lock{mutex_};
    ++live_[kind];
    return reinterpret_cast<Handle>(new Object{kind, due_});
  }

  /// Returns 0, which is success to every driver.
  int release(void* handle) {
    const std::lock_guard lock{mutex_};
    auto* const object = static_cast<Object*>(handle);
    if (--live_[object->kind] == 0) {
      live_.erase(object->kind);
    }
    delete object;
    return 0;
  }

  /// How many objects there are of each kind.
  std::map<std::string, int> live() {
    const std::lock_guard lock{mutex_};
    return live_;
  }

  void queue(unsigned launches) {
    const std::lock_guard lock{mutex_};
    due_ = std::max(due_, Clock::now()) + launches * kLaunchTime;
  }

  /// When all that is queued will have run.
  Clock::time_point due() {
    const std::lock_guard lock{mutex_};
    return due_;
  }

  /// As NVIDIA's drivers do in every call that blocks.
  void spin_until_at_most(unsigned launches) {
    const Clock::time_point end = due() - launches * kLaunchTime;
    spun += std::max(end - Clock::now(), Clock::duration{});
    while (Clock::now() < end) {
    }
  }

  /// Unlike the time that the process is charged, this does not shrink on a busy machine.
  Clock::duration spun{};

 private:
  std::mutex mutex_;
  std::map<std::string, int> live_;
  Clock::time_point due_;
};

inline IdleCard idle_card;
