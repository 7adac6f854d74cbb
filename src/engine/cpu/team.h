#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace lehmer::cpu {

/// The numbers from `first` up to, but without, `end`.
struct Range {
  std::size_t first;
  std::size_t end;
};

/// Threads that run one job together. The caller is member 0.
class Team {
 public:
  using Job = std::function<void(int member)>;

  /// Throws std::system_error if the threads cannot be started.
  explicit Team(int size);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] int size() const { return size_; }
  /// One member's part of `count` items.
  [[nodiscard]] Range share(std::size_t count, int member) const {
    return {count * member / size_, count * (member + 1) / size_};
  }

  /// Returns when every member has finished the job, which must not throw.
  void run(const Job& job);
  /// Within a job: waits until every member has called this.
  void meet();

 private:
  void serve(int member);
  void dismiss();

  int size_;
  const Job* job_ = nullptr;  ///< None tells the members to leave.
  std::atomic<int> awaited_;
  std::atomic<unsigned> meetings_{0};
  std::mutex mutex_;
  std::condition_variable met_;
  std::vector<std::thread> threads_;
};

}  // namespace lehmer::cpu
