// The examples' plain C++ loops, on as many threads as the thread pool has.
#include <chrono>
#include <thread>

#include "../examples/atomic_mean.h"
#include "../examples/convolution.h"
#include "by_hand.h"

namespace by_hand {
namespace {

/// Each thread gets all the launches of a round, so that starting it costs little.
double seconds_of(std::size_t parts, const std::function<void(std::size_t)>& work) {
  const unsigned count = lehmer::kernel::list_devices(lehmer::kernel::Route::kCpu)[0].compute_units;
  std::chrono::duration<double> best{1e30};
  for (int round = 0; round < kRounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::jthread> threads;
    for (unsigned thread = 0; thread < count; ++thread) {
      threads.emplace_back([&, thread] {
        for (int launch = 0; launch < kLaunches; ++launch) {
          for (std::size_t part = parts * thread / count; part < parts * (thread + 1) / count;
               ++part) {
            work(part);
          }
        }
      });
    }
    threads.clear();
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count() / kLaunches;
}

}  // namespace

double convolve(const std::vector<float>& first, const std::vector<float>& second,
                std::vector<float>& result, int side) {
  return seconds_of(side, [&](std::size_t y) {
    example::convolve_row(first.data(), second.data(), result.data(), side, y);
  });
}

double sum_planes(const std::vector<double>& temperatures, const std::vector<double>& weights,
                  std::vector<double>& sums) {
  return seconds_of(sums.size() / 2, [&](std::size_t plane) {
    sums[2 * plane] = example::mean_of_plane(&temperatures[plane * weights.size()], weights.data(),
                                             weights.size());
    sums[2 * plane + 1] = 1;
  });
}

}  // namespace by_hand
