#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace lehmer::kernel {

/// A faster form of something that also has a plain form. A kernel uses one only if it was traced
/// with it, and a device offers one only after a probe has given the right answer.
enum class Feature : std::uint8_t {
  kSubgroups,     ///< Shuffles and barriers among kSubgroupSize consecutive items.
  kCacheHints,    ///< Accesses that say what the last-level cache should keep.
  kBitFields,     ///< Sign extension from any width, and wide products, in one instruction.
  kEarlyLaunch,   ///< A kernel starts while the one before it drains.
  kLargeLocal,    ///< More local memory than the driver reports.
  kAtomicAddF32,  ///< Atomic addition of floats without a compare-and-swap loop.
  kAtomicAddF64,
};

/// All that Device::features() probes. The atomic ones cost a probe only where they are asked for.
inline constexpr std::array kAllFeatures{Feature::kSubgroups, Feature::kCacheHints,
                                         Feature::kBitFields, Feature::kEarlyLaunch,
                                         Feature::kLargeLocal};

inline constexpr std::array kAtomicFeatures{Feature::kAtomicAddF32, Feature::kAtomicAddF64};

inline constexpr unsigned kSubgroupSize = 32;

std::string_view to_string(Feature feature);

class Features {
 public:
  constexpr Features() = default;
  constexpr Features(std::initializer_list<Feature> features) {
    for (const Feature feature : features) {
      bits_ |= bit(feature);
    }
  }

  [[nodiscard]] constexpr bool has(Feature feature) const { return (bits_ & bit(feature)) != 0; }
  [[nodiscard]] constexpr Features with(Feature feature) const {
    Features result = *this;
    result.bits_ |= bit(feature);
    return result;
  }
  [[nodiscard]] constexpr Features without(Feature feature) const {
    Features result = *this;
    result.bits_ &= ~bit(feature);
    return result;
  }

  bool operator==(const Features&) const = default;

 private:
  static constexpr std::uint32_t bit(Feature feature) {
    return 1U << static_cast<unsigned>(feature);
  }

  std::uint32_t bits_ = 0;
};

}  // namespace lehmer::kernel
