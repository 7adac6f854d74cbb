// Convolves one image with another, and writes the result to convolution.pgm.
#include "convolution.h"

#include <fstream>

#include "example.h"

namespace example {
namespace {

// Neither is a multiple of a group's side.
constexpr std::uint32_t kWidth = 500;
constexpr std::uint32_t kHeight = 301;

void write_picture(const char* path, const std::vector<float>& points) {
  std::ofstream file{path, std::ios::binary};
  file << "P5\n" << kWidth << ' ' << kHeight << "\n255\n";
  for (const float point : points) {
    file.put(static_cast<char>(std::lround(point / (kWindow * 255))));
  }
  if (!file.flush()) {
    throw std::runtime_error{std::string{"Could not write "} + path + '.'};
  }
}

bool is_right(lk::Device& device, const Settings& settings) {
  std::vector<float> rings;
  std::vector<float> tiles;
  for (std::uint32_t y = 0; y < kHeight + kMargin; ++y) {
    for (std::uint32_t x = 0; x < kWidth + kMargin; ++x) {
      rings.push_back(static_cast<float>((x * x + y * y) / 64 % 256));
      tiles.push_back(static_cast<float>(128 + (x ^ y) % 128));
    }
  }
  const auto kernel = lk::make_kernel(
      device, {.name = "convolution", .dimensions = 2, .maths = settings.maths}, convolve);
  lk::Buffer<float> result{device, std::size_t{kWidth} * kHeight};
  kernel({kWidth, kHeight}, lk::Buffer{device, rings}, lk::Buffer{device, tiles}, result, kWidth);
  const std::vector<float> points = result.read();

  std::vector<float> expected(points.size());
  for (std::uint32_t y = 0; y < kHeight; ++y) {
    convolve_row(rings.data(), tiles.data(), expected.data(), kWidth, y);
  }
  for (const std::size_t i : {std::size_t{7}, points.size() / 2, points.size() - 1}) {
    std::printf("point (%zu, %zu) = %.0f, expected %.0f\n", i % kWidth, i / kWidth, points[i],
                expected[i]);
  }
  write_picture("convolution.pgm", points);
  std::puts("wrote convolution.pgm");
  return points == expected;
}

}  // namespace
}  // namespace example

int main(int argc, char** argv) { return example::run(argc, argv, example::is_right); }
