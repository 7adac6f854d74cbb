#pragma once

#include <lehmer/kernel.h>

namespace example {

namespace lk = lehmer::kernel;

inline constexpr std::uint32_t kCellsPerItem = 16;

/// Adds the weighted sum of plane p's temperatures to sums[2p], and its weights to sums[2p + 1].
/// A group sums its cells first: compare-and-swap crawls if every item wants the same address.
inline void sum_planes(lk::Group& group, lk::In<double> temperatures, lk::In<double> weights,
                       lk::Array<double> sums, lk::U32 cells) {
  const std::uint32_t size = group.size();
  const lk::U32 item = group.item();
  const lk::U32 plane = group.index(1);
  const lk::U32 first = group.index(0) * (size * kCellsPerItem) + item;
  const lk::U32 plane_start = plane * cells;
  const lk::U32 last = cells - 1U;

  // Past the end, the last cell counts with no weight. Without branches, the loads overlap.
  lk::F64 heat = 0.0;
  lk::F64 weight = 0.0;
  for (std::uint32_t step = 0; step < size * kCellsPerItem; step += size) {
    const lk::U32 wanted = first + step;
    const lk::U32 cell = min(wanted, last);
    const lk::F64 share = select(wanted == cell, weights[cell], 0.0);
    heat = fma(share, temperatures[plane_start + cell], heat);
    weight = weight + share;
  }

  const auto partial = group.local<double>(2 * size);
  partial.store(item, heat);
  partial.store({item, size}, weight);
  for (std::uint32_t half = size / 2; half > 0; half /= 2) {
    group.barrier();
    group.when(item < half, [&] {
      partial.store(item, partial[item] + partial[{item, half}]);
      partial.store({item, size}, partial[{item, size}] + partial[{item, size + half}]);
    });
  }
  group.when(item == 0U, [&] {
    sums.atomic_add(plane * 2U, partial[0]);
    sums.atomic_add({plane * 2U, 1}, partial[size]);
  });
}

/// The kernel has barriers, so its range is whole groups.
inline lk::Extent range_of_planes(std::uint32_t cells, std::uint32_t planes, lk::Extent group) {
  const std::uint32_t per_group = group.x * kCellsPerItem;
  return {(cells + per_group - 1) / per_group * group.x, planes};
}

/// One plane of the same in plain C++.
inline double mean_of_plane(const double* temperatures, const double* weights, std::size_t cells) {
  double heat = 0;
  double weight = 0;
  for (std::size_t cell = 0; cell < cells; ++cell) {
    heat += weights[cell] * temperatures[cell];
    weight += weights[cell];
  }
  return heat / weight;
}

}  // namespace example
