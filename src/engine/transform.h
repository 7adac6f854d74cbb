#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lehmer {

/// The arithmetic that a product is computed in.
enum class TransformType {
  kExact,  ///< GMP's integers, for exponents too small to gain from a transform.
  kFp64,
};

/// A type and a length in words. The exact type has length 0.
struct Transform {
  TransformType type = TransformType::kExact;
  std::uint32_t length = 0;

  bool operator==(const Transform&) const = default;
};

/// What the user fixed with `-fft`; the planner chooses the rest.
struct TransformChoice {
  std::optional<TransformType> type;
  std::optional<std::uint32_t> length;
};

/// For example "fp64".
std::string to_string(TransformType type);

/// For example "fp64:4.5M", "fp64:720K" or "fp64:96". K is 1024 words and M is 1024K.
std::string to_string(const Transform& transform);

/// Reads TYPE, TYPE:LENGTH or LENGTH, in either letter case. Throws Failure on anything else.
TransformChoice parse_transform(std::string_view text);

}  // namespace lehmer
