#include "io/background.h"

namespace lehmer {

Background::Background() : thread_{[this] { serve(); }} {}

Background::~Background() {
  post([this] { closing_ = true; });
  thread_.join();
}

void Background::post(std::function<void()> task) {
  constexpr std::size_t kMostPending = 3;
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return tasks_.size() < kMostPending; });
  tasks_.push_back(std::move(task));
  changed_.notify_all();
}

void Background::drain() {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return tasks_.empty(); });
}

void Background::serve() {
  std::unique_lock lock{mutex_};
  while (!closing_) {
    changed_.wait(lock, [&] { return !tasks_.empty(); });
    const std::function<void()>& task = tasks_.front();
    lock.unlock();
    task();
    lock.lock();
    tasks_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace lehmer
