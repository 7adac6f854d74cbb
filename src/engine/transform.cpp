#include "engine/transform.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <span>
#include <utility>

#include "engine/failure.h"

namespace lehmer {
namespace {

constexpr std::uint32_t kKilo = 1024;
constexpr std::uint32_t kMega = kKilo * kKilo;
constexpr double kLongestLength = 1024.0 * kMega;

constexpr std::array<std::pair<TransformType, std::string_view>, 7> kTypeNames{{
    {TransformType::kExact, "exact"},
    {TransformType::kFp64, "fp64"},
    {TransformType::kM61, "m61"},
    {TransformType::kM31M61, "m31+m61"},
    {TransformType::kFp32M61, "fp32+m61"},
    {TransformType::kFp32M31M61, "fp32+m31+m61"},
    {TransformType::kFp64M31, "fp64+m31"},
}};

/// By FieldKind. A type is defined by its name, which lists its fields.
constexpr std::array<std::string_view, 4> kFieldNames{"m31", "m61", "fp32", "fp64"};

std::optional<TransformType> parse_type(std::string_view text) {
  for (const auto& [type, name] : kTypeNames) {
    if (name == text) {
      return type;
    }
  }
  return std::nullopt;
}

std::optional<std::uint32_t> parse_length(std::string_view text) {
  double unit = 1;
  if (text.ends_with('k') || text.ends_with('m')) {
    unit = text.ends_with('k') ? kKilo : kMega;
    text.remove_suffix(1);
  }
  double count = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, count);
  const double words = count * unit;
  const bool whole = words >= 1 && words <= kLongestLength && words == std::floor(words);
  if (error != std::errc{} || end != last || !whole) {
    return std::nullopt;
  }
  return static_cast<std::uint32_t>(words);
}

}  // namespace

std::string to_string(TransformType type) {
  return std::string{
      std::ranges::find(kTypeNames, type, &decltype(kTypeNames)::value_type::first)->second};
}

std::vector<FieldKind> fields_of(TransformType type) {
  const std::string name = to_string(type);
  std::vector<FieldKind> fields;
  for (std::size_t field = 0; field < kFieldNames.size(); ++field) {
    if (name.find(kFieldNames.at(field)) != std::string::npos) {
      fields.push_back(static_cast<FieldKind>(field));
    }
  }
  return fields;
}

std::vector<TransformType> all_transform_types() {
  std::vector<TransformType> types;
  for (const auto& entry : std::span{kTypeNames}.subspan(1)) {
    types.push_back(entry.first);
  }
  return types;
}

std::string to_string(const Transform& transform) {
  const std::string type = to_string(transform.type);
  const std::uint32_t length = transform.length;
  if (length == 0) {
    return type;
  }
  if (length >= kMega && length % (kMega / 4) == 0) {
    return fmt::format("{}:{}M", type, static_cast<double>(length) / kMega);
  }
  if (length % kKilo == 0) {
    return fmt::format("{}:{}K", type, length / kKilo);
  }
  return fmt::format("{}:{}", type, length);
}

TransformChoice parse_transform(std::string_view text) {
  std::string lower{text};
  std::ranges::transform(lower, lower.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const std::string_view spec = lower;
  const auto colon = spec.find(':');
  if (colon == std::string_view::npos) {
    const TransformChoice choice{parse_type(spec), parse_length(spec)};
    if (choice.type || choice.length) {
      return choice;
    }
  } else {
    const TransformChoice choice{parse_type(spec.substr(0, colon)),
                                 parse_length(spec.substr(colon + 1))};
    if (choice.type && choice.length && choice.type != TransformType::kExact) {
      return choice;
    }
  }
  std::string types;
  for (const auto& entry : kTypeNames) {
    types += fmt::format("{}{}", types.empty() ? "" : ", ", entry.second);
  }
  throw Failure{
      Exit::kBadInput, fmt::format("'{}' is not a transform.", text),
      fmt::format("Write TYPE or TYPE:LENGTH, such as fp64:4.5M; the types are {}.", types)};
}

}  // namespace lehmer
