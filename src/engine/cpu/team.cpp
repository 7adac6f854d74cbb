#include "engine/cpu/team.h"

#include <chrono>

namespace lehmer::cpu {
namespace {

/// Waking a thread takes as long as a short pass, so a member first stays awake for this long.
constexpr std::chrono::microseconds kPatience{300};
/// Looks between offers of the core to others, one of whom may be the member that is awaited.
constexpr int kLooks = 2000;

}  // namespace

Team::Team(int size) : size_{size}, awaited_{size} {
  try {
    for (int member = 1; member < size; ++member) {
      threads_.emplace_back([this, member] { serve(member); });
    }
  } catch (...) {
    awaited_ -= size - 1 - static_cast<int>(threads_.size());
    dismiss();
    throw;
  }
}

Team::~Team() { dismiss(); }

void Team::run(const Job& job) {
  job_ = &job;
  meet();
  job(0);
  meet();
}

void Team::meet() {
  if (size_ == 1) {
    return;
  }
  const unsigned meeting = meetings_.load();
  if (--awaited_ == 0) {
    awaited_ = size_;
    {
      const std::lock_guard lock{mutex_};
      ++meetings_;
    }
    met_.notify_all();
    return;
  }
  const auto over = [&] { return meetings_.load() != meeting; };
  const auto start = std::chrono::steady_clock::now();
  do {
    for (int look = 0; look < kLooks; ++look) {
      if (over()) {
        return;
      }
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() - start < kPatience);
  std::unique_lock lock{mutex_};
  met_.wait(lock, over);
}

void Team::serve(int member) {
  for (meet(); job_ != nullptr; meet()) {
    (*job_)(member);
    meet();
  }
}

void Team::dismiss() {
  job_ = nullptr;
  meet();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

}  // namespace lehmer::cpu
