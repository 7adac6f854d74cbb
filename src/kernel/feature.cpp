#include "feature.h"

namespace lehmer::kernel {

std::string_view to_string(Feature feature) {
  constexpr std::array<std::string_view, kAllFeatures.size() + kAtomicFeatures.size()> kNames{
      "subgroups",   "cache-hints",    "bit-fields",    "early-launch",
      "large-local", "atomic-add-f32", "atomic-add-f64"};
  return kNames.at(static_cast<std::size_t>(feature));
}

}  // namespace lehmer::kernel
