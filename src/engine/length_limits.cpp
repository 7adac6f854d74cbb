#include "engine/length_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "engine/failure.h"

namespace lehmer {
namespace {

constexpr std::uint32_t kLengthUnit = 32;
constexpr std::uint32_t kLongestLength = 1U << 29U;

std::vector<std::uint32_t> all_lengths() {
  std::vector<std::uint32_t> lengths{kLengthUnit};
  for (const std::uint32_t prime : {2U, 3U, 5U, 7U}) {
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      if (lengths[i] <= kLongestLength / prime) {
        lengths.push_back(lengths[i] * prime);
      }
    }
  }
  std::ranges::sort(lengths);
  return lengths;
}

bool fits(Exponent p, const Transform& transform) {
  return p >= min_exponent(transform) && p <= max_exponent(transform);
}

}  // namespace

std::uint64_t max_exponent(const Transform& transform) {
  const double bits_per_word = 24.0 - 0.25 * std::log2(transform.length);
  return static_cast<std::uint64_t>(std::min(bits_per_word, 21.5) * transform.length);
}

std::uint64_t min_exponent(const Transform& transform) {
  // With w-bit words, a coefficient's deviation is below 2^(2w) sqrt(n) / 4, so what reaches the
  // high word of the next pair is about sqrt(n) / 4: a small part of that word's own size.
  const double bits_per_word = 0.5 * std::log2(transform.length) + 1.5;
  return static_cast<std::uint64_t>(std::ceil(bits_per_word * transform.length));
}

bool wants_exact_engine(const EngineRequest& request) {
  const TransformChoice& choice = request.choice;
  return choice.type == TransformType::kExact ||
         (!choice.type && !choice.length && request.exponent < kSmallestTransformed);
}

std::vector<std::uint32_t> usable_lengths(const EngineRequest& request, TransformType type) {
  const Exponent p = request.exponent;
  const std::vector<std::uint32_t> all = all_lengths();
  std::vector<std::uint32_t> lengths;
  for (const std::uint32_t length : all) {
    if (length > request.longer_than && fits(p, {type, length}) &&
        (lengths.empty() || length <= 2 * lengths.front())) {
      lengths.push_back(length);
    }
  }
  if (lengths.empty()) {
    throw Failure{Exit::kBadInput, fmt::format("No {} transform fits {}.", to_string(type), p),
                  "Leave the choice of transform to the program."};
  }
  if (!request.choice.length) {
    return lengths;
  }
  const Transform named{type, *request.choice.length};
  const bool exists = std::ranges::binary_search(all, named.length);
  if (exists && named.length > request.longer_than && fits(p, named)) {
    return {named.length};
  }
  const char* const fault = !exists                   ? "is not a length that can be used"
                            : p < min_exponent(named) ? "is too long"
                                                      : "is too short";
  throw Failure{Exit::kBadInput, fmt::format("{} {} for {}.", to_string(named), fault, p),
                fmt::format("Leave the length out, or name one such as {}.",
                            to_string(Transform{type, lengths.front()}))};
}

}  // namespace lehmer
