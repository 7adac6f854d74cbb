#include "engine/gpu/pacer.h"

#include <algorithm>
#include <utility>

namespace lehmer::gpu {
namespace {

constexpr double kSliceSeconds = 0.02;
constexpr std::size_t kQueuedSlices = 3;
constexpr double kLargestStep = 8;

}  // namespace

void Pacer::queued(std::uint64_t products) {
  unmarked_ += products;
  if (unmarked_ < slice_) {
    return;
  }
  slices_.push_back({device_->mark(), std::exchange(unmarked_, 0)});
  if (slices_.size() > kQueuedSlices + 1) {
    device_->wait(*slices_[1].end);
    // Idle time within a slice makes it look slow; the bounded step keeps that harmless.
    const double seconds = device_->seconds_between(*slices_[0].end, *slices_[1].end);
    const auto now = static_cast<double>(slice_);
    const double fitting =
        static_cast<double>(slices_[1].products) * kSliceSeconds / std::max(seconds, 1e-6);
    slice_ =
        static_cast<std::uint64_t>(std::clamp(fitting, std::max(now / 2, 1.0), now * kLargestStep));
    slices_.pop_front();
  }
}

}  // namespace lehmer::gpu
