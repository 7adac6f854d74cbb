#pragma once

#include <vector>

/// The examples' algorithms without the library: in CUDA on the first card, or in plain C++.
namespace by_hand {

/// Kernels are timed in batches of this many launches.
inline constexpr int kLaunches = 20;
/// The best of this many batches counts.
inline constexpr int kRounds = 7;

/// Each gives the seconds of one launch. Of the sums, only the quotient of each pair counts.
double convolve(const std::vector<float>& first, const std::vector<float>& second,
                std::vector<float>& result, int side);
double sum_planes(const std::vector<double>& temperatures, const std::vector<double>& weights,
                  std::vector<double>& sums);

}  // namespace by_hand
