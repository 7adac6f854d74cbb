#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lehmer {

/// The arithmetic that a product is computed in.
enum class TransformType {
  kExact,  ///< GMP's integers, for exponents too small to gain from a transform.
  kFp64,
  kM61,
  kM31M61,
  kFp32M61,
  kFp32M31M61,
  kFp64M31,
};

/// The fields that transforms are done in: GF(M^2) for two Mersenne primes, and complex numbers.
enum class FieldKind { kM31, kM61, kFp32, kFp64 };

constexpr bool is_floating(FieldKind field) { return field >= FieldKind::kFp32; }

/// A type's fields, in the order of FieldKind. Together they determine a product.
std::vector<FieldKind> fields_of(TransformType type);

/// Every type but the exact one.
std::vector<TransformType> all_transform_types();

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
