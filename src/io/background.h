#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace lehmer {

/// Runs tasks in order on one thread, so that the device never waits for the disk.
class Background {
 public:
  Background();
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  /// Finishes the tasks first.
  ~Background();

  /// `task` must not throw. Each holds a residue, so this waits while a few are pending.
  void post(std::function<void()> task);
  /// Waits for all tasks.
  void drain();

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  /// The first is the one that is running.
  std::deque<std::function<void()>> tasks_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace lehmer
