// The mean temperature of each level of an atmosphere, weighted by area.
#include "atomic_mean.h"

#include <numbers>

#include "example.h"

namespace example {
namespace {

constexpr std::uint32_t kLongitudes = 720;
constexpr std::uint32_t kLatitudes = 359;
constexpr std::uint32_t kCells = kLongitudes * kLatitudes;
constexpr std::uint32_t kPlanes = 6;
/// Of a quotient of two sums of positive terms, in any two orders.
constexpr double kRelativeError = 2 * kCells * 0x1p-52;

bool is_right(lk::Device& device, const Settings& settings) {
  std::vector<double> weights;
  for (std::uint32_t latitude = 1; latitude <= kLatitudes; ++latitude) {
    weights.insert(weights.end(), kLongitudes,
                   std::sin(std::numbers::pi * latitude / (kLatitudes + 1)));
  }
  std::vector<double> temperatures;
  for (std::uint32_t plane = 0; plane < kPlanes; ++plane) {
    for (std::uint32_t cell = 0; cell < kCells; ++cell) {
      temperatures.push_back(250 + 50 * weights[cell] - 6.5 * plane + 0.01 * (cell % 997));
    }
  }
  const auto kernel = lk::make_kernel(
      device,
      {.name = "atomic_mean", .maths = settings.maths, .native_atomics = settings.native_atomics},
      sum_planes);
  const bool is_native = kernel.traced().header.features.has(lk::Feature::kAtomicAddF64);
  std::printf("atomic add: %s\n", is_native ? "native" : "compare-and-swap");
  lk::Buffer<double> result{device, 2 * kPlanes};
  kernel(range_of_planes(kCells, kPlanes, kernel.group_size()), lk::Buffer{device, temperatures},
         lk::Buffer{device, weights}, result, kCells);
  const std::vector<double> sums = result.read();

  bool passed = true;
  for (std::size_t plane = 0; plane < kPlanes; ++plane) {
    const double mean = sums[2 * plane] / sums[2 * plane + 1];
    const double expected = mean_of_plane(&temperatures[plane * kCells], weights.data(), kCells);
    std::printf("plane %zu: %.9f K, expected %.9f\n", plane, mean, expected);
    passed = passed && std::fabs(mean - expected) <= kRelativeError * expected;
  }
  return passed;
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) { return example::run(argc, argv, example::is_right); }
