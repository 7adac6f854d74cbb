#pragma once

#include <lehmer/kernel.h>

namespace example {

namespace lk = lehmer::kernel;

inline constexpr std::uint32_t kSide = 6;
inline constexpr std::uint32_t kWindow = kSide * kSide;
/// The images are this much wider and higher than the result.
inline constexpr std::uint32_t kMargin = kSide - 1;

/// Each point is the 6x6 window of `first` there, convolved with that of `second`.
inline void convolve(lk::Group& group, lk::In<float> first, lk::In<float> second,
                     lk::Array<float> result, lk::U32 width) {
  const lk::U32 x = group.global(0);
  const lk::U32 y = group.global(1);
  std::array<lk::U32, kSide> rows;
  for (std::uint32_t j = 0; j < kSide; ++j) {
    rows[j] = (y + j) * (width + kMargin) + x;
  }
  // C++ loops run while the kernel is traced, so these are unrolled.
  const auto window = group.private_array<float>(kWindow);
  for (std::uint32_t k = 0; k < kWindow; ++k) {
    window.store(k, first[{rows[k / kSide], k % kSide}]);
  }
  lk::F32 sum = 0.0F;
  for (std::uint32_t k = 0; k < kWindow; ++k) {
    sum = fma(window[kWindow - 1 - k], second[{rows[k / kSide], k % kSide}], sum);
  }
  result.store(y * width + x, sum);
}

/// One row of the same in plain C++. With whole numbers up to 255, both are exact.
inline void convolve_row(const float* first, const float* second, float* result, std::size_t width,
                         std::size_t y) {
  const std::size_t pitch = width + kMargin;
  for (std::size_t x = 0; x < width; ++x) {
    float sum = 0;
    for (std::size_t j = 0; j < kSide; ++j) {
      for (std::size_t i = 0; i < kSide; ++i) {
        sum += first[(y + kMargin - j) * pitch + x + kMargin - i] * second[(y + j) * pitch + x + i];
      }
    }
    result[y * width + x] = sum;
  }
}

}  // namespace example
