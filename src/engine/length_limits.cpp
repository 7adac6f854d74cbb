#include "engine/length_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>

#include "arith/mersenne_field.h"
#include "arith/word_layout.h"
#include "engine/failure.h"

namespace lehmer {
namespace {

constexpr std::uint32_t kLengthUnit = 32;
constexpr std::uint32_t kLongestLength = 1U << 29U;

std::vector<std::uint32_t> all_lengths(TransformType type) {
  std::vector<std::uint32_t> lengths{kLengthUnit};
  for (const std::uint32_t prime : {2U, 3U, 5U, 7U, 11U}) {
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      if (lengths[i] <= kLongestLength / prime && has_roots({type, lengths[i] * prime})) {
        lengths.push_back(lengths[i] * prime);
      }
    }
  }
  std::ranges::sort(lengths);
  return lengths;
}

/// Large odd parts make slow and less accurate shapes. These bounds still give steps of 7% or less
/// from 256K words.
bool is_tidy(std::uint32_t length) {
  const std::uint32_t odd = length >> std::countr_zero(length);
  return odd <= (length >= 256 * 1024 ? 231 : length >= 16 * 1024 ? 63 : 9);
}

bool fits(Exponent p, const Transform& transform) {
  return p >= min_exponent(transform) && p <= max_exponent(transform);
}

}  // namespace

bool has_roots(const Transform& transform) {
  const std::uint64_t odd = transform.length >> std::countr_zero(transform.length);
  const FieldKind first = fields_of(transform.type).front();
  return is_floating(first) || (first == FieldKind::kM31 ? arith::MersenneField<31>::kOddOrder
                                                         : arith::MersenneField<61>::kOddOrder) %
                                       odd ==
                                   0;
}

std::uint64_t max_exponent(const Transform& transform) {
  // Each bit of a field gives half a bit per word.
  constexpr std::array kFieldBits{31, 61, 24, 53};
  double bits_per_word = 0;
  for (const FieldKind field : fields_of(transform.type)) {
    bits_per_word += 0.5 * kFieldBits.at(static_cast<std::size_t>(field));
  }
  const double length_log2 = std::log2(transform.length);
  if (is_floating(fields_of(transform.type).back())) {
    // Fitted so that the worst error of a whole test stays near 0.4. Short transforms have so few
    // coefficients that they gain less.
    bits_per_word -= std::max(2.28 + 0.266 * length_log2, 5.0);
  } else {
    // The largest coefficient allowed lies 8.3 standard deviations out.
    const arith::WordLayout one_bit{transform.length, transform.length};
    bits_per_word +=
        1 - (one_bit.coefficient_deviation_log2() + std::log2(8.3 / Health::kRoundOffLimit)) / 2;
  }
  return static_cast<std::uint64_t>(bits_per_word * transform.length);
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

std::vector<std::uint32_t> offered_lengths(TransformType type) {
  std::vector<std::uint32_t> lengths = all_lengths(type);
  std::erase_if(lengths, std::not_fn(is_tidy));
  return lengths;
}

std::vector<std::uint32_t> usable_lengths(const EngineRequest& request, TransformType type) {
  const Exponent p = request.exponent;
  const std::vector<std::uint32_t> all = all_lengths(type);
  std::vector<std::uint32_t> lengths;
  for (const std::uint32_t length : all) {
    if (is_tidy(length) && length > request.longer_than && fits(p, {type, length}) &&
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
