// Times the kernel library's examples beside the same algorithms written by hand.
//
//   kernel_speed DEVICE SIDE...    Each example on SIDE^2 points, then the host's time for a
//   launch.
//
// Link it with by_hand.cu to judge a GPU, or with by_hand_in_cpp.cpp to judge the thread pool.
#include <chrono>
#include <cstdio>

#include "../examples/atomic_mean.h"
#include "../examples/convolution.h"
#include "by_hand.h"

namespace {

namespace lk = lehmer::kernel;
using Clock = std::chrono::steady_clock;

/// As many as a large machine has threads, since the plain loop shares out planes.
constexpr std::uint32_t kPlanes = 16;

template <class T>
std::vector<T> noise(std::size_t count, std::uint32_t seed) {
  std::vector<T> values(count);
  for (T& value : values) {
    seed = seed * 1664525 + 1013904223;
    value = static_cast<T>(seed >> 24U);
  }
  return values;
}

/// The device is kept busy before the first marker, so that the host's delays are not counted.
double seconds_of(lk::Device& device, const lk::Launch& launch) {
  const auto batch = device.record(std::vector(by_hand::kLaunches, launch));
  double best = 1e30;
  for (int round = 0; round < by_hand::kRounds; ++round) {
    device.submit(*batch);
    const auto start = device.mark();
    // OpenCL's markers are timed by the host, to about 50 microseconds.
    const int batches = device.info().route == lk::Route::kOpenCl ? 16 : 1;
    for (int i = 0; i < batches; ++i) {
      device.submit(*batch);
    }
    best = std::min(best, device.seconds_between(*start, *device.mark()) / batches);
  }
  return best / by_hand::kLaunches;
}

bool report(const char* name, std::uint32_t side, double generated, double written, bool agree) {
  std::printf("%-11s %5u^2 %10.2f us, by hand %10.2f us, ratio %.3f%s\n", name, side,
              1e6 * generated, 1e6 * written, generated / written, agree ? "" : ", RESULTS DIFFER");
  return agree;
}

bool time_convolution(lk::Device& device, std::uint32_t side) {
  const auto kernel =
      lk::make_kernel(device, {.name = "convolution", .dimensions = 2}, example::convolve);
  const std::size_t padded = side + example::kMargin;
  const auto first = noise<float>(padded * padded, 1);
  const auto second = noise<float>(padded * padded, 2);
  std::vector<float> expected(std::size_t{side} * side);
  const double written = by_hand::convolve(first, second, expected, static_cast<int>(side));
  const lk::Buffer a{device, first};
  const lk::Buffer b{device, second};
  lk::Buffer<float> result{device, expected.size()};
  const double generated = seconds_of(device, kernel.prepare({side, side}, a, b, result, side));
  return report("convolution", side, generated, written, result.read() == expected);
}

bool time_mean(lk::Device& device, std::uint32_t side) {
  const auto kernel = lk::make_kernel(device, {.name = "atomic_mean"}, example::sum_planes);
  const std::uint32_t cells = side * side / kPlanes;
  const auto temperatures = noise<double>(std::size_t{cells} * kPlanes, 3);
  const auto weights = noise<double>(cells, 4);
  std::vector<double> expected(2 * kPlanes);
  const double written = by_hand::sum_planes(temperatures, weights, expected);
  const lk::Buffer grid{device, temperatures};
  const lk::Buffer areas{device, weights};
  lk::Buffer<double> result{device, expected.size()};
  const lk::Extent range = example::range_of_planes(cells, kPlanes, kernel.group_size());
  const double generated = seconds_of(device, kernel.prepare(range, grid, areas, result, cells));
  const std::vector<double> sums = result.read();
  bool agree = true;  // Sums of whole numbers are exact.
  for (std::size_t i = 0; i < sums.size(); i += 2) {
    agree = agree && sums[i] / sums[i + 1] == expected[i] / expected[i + 1];
  }
  return report("atomic_mean", side, generated, written, agree);
}

void time_launch(lk::Device& device) {
  constexpr int kCalls = 200;  // Too few to fill a driver's queue.
  const auto kernel =
      lk::make_kernel(device, {.name = "convolution", .dimensions = 2}, example::convolve);
  const lk::Buffer<float> image{device, example::kWindow};
  lk::Buffer<float> result{device, 1};
  std::vector<double> microseconds;
  for (int round = 0; round < 21; ++round) {
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < kCalls; ++i) {
      kernel({1, 1}, image, image, result, 1U);
    }
    microseconds.push_back(std::chrono::duration<double, std::micro>{Clock::now() - start}.count() /
                           kCalls);
    device.finish();
  }
  std::ranges::sort(microseconds);
  std::printf("a launch takes the host %.2f us (median)\n", microseconds[microseconds.size() / 2]);
}

}  // namespace

int main(int argc, char** argv) try {
  const auto device = lk::open_device(argc > 1 ? argv[1] : "best");
  std::printf("device %s (%s)\n", device->info().id().c_str(), device->info().name.c_str());
  bool agree = true;
  for (int i = 2; i < argc; ++i) {
    const auto side = static_cast<std::uint32_t>(std::stoul(argv[i]));
    agree = time_convolution(*device, side) && agree;
    agree = time_mean(*device, side) && agree;
  }
  time_launch(*device);
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
