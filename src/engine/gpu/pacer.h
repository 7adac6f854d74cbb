#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "kernel/device.h"

namespace lehmer::gpu {

/// Keeps a device's queue deep enough that it never runs dry while the host sleeps, and shallow
/// enough that a desktop stays alive and a stop is prompt: a few slices of measured length.
class Pacer {
 public:
  explicit Pacer(kernel::Device& device) : device_{&device} {}

  /// How many products make a slice.
  [[nodiscard]] std::uint64_t slice() const { return slice_; }
  /// Counts queued products, and sleeps while the queue is too deep.
  void queued(std::uint64_t products);

 private:
  struct Slice {
    std::unique_ptr<kernel::Marker> end;
    std::uint64_t products;
  };

  kernel::Device* device_;
  std::uint64_t slice_ = 4;
  std::uint64_t unmarked_ = 0;
  std::deque<Slice> slices_;  ///< The first has ended.
};

}  // namespace lehmer::gpu
