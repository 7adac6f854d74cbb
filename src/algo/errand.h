#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <thread>
#include <utility>

namespace lehmer {

/// A computation on a thread of its own, shared by all copies. GMP cannot be interrupted, so the
/// last copy abandons a thread that is still at work instead of waiting for it.
template <class Answer>
class Errand {
 public:
  explicit Errand(std::packaged_task<Answer()> task)
      : running_{std::make_shared<Running>(std::move(task))} {}

  [[nodiscard]] bool ready_within(std::chrono::milliseconds time) const {
    return running_->ready_within(time);
  }
  /// Waits for it. Throws what the computation threw.
  [[nodiscard]] const Answer& answer() const { return running_->answer.get(); }

 private:
  struct Running {
    explicit Running(std::packaged_task<Answer()> task)
        : answer{task.get_future()}, thread{std::move(task)} {}
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    // Not detached sooner: with mingw-w64, a thread that is detached as it starts may never run.
    ~Running() { ready_within({}) ? thread.join() : thread.detach(); }

    [[nodiscard]] bool ready_within(std::chrono::milliseconds time) const {
      return answer.wait_for(time) == std::future_status::ready;
    }

    std::shared_future<Answer> answer;
    std::thread thread;
  };

  std::shared_ptr<Running> running_;
};

}  // namespace lehmer
