#pragma once

#include <span>
#include <string>
#include <string_view>

#include "value.h"

/// printf in kernels. Items write numbers to a log and the host formats them, so the text is the
/// same on every device, and can be captured. Word 0 of the log counts the calls; a record of
/// kRecordWords follows for each: the number of its format, then two words for each value.
namespace lehmer::kernel {

inline constexpr std::uint32_t kMostPrintedValues = 8;
inline constexpr std::uint32_t kRecordWords = 1 + 2 * kMostPrintedValues;
/// In one launch.
inline constexpr std::uint32_t kMostPrintCalls = 16384;
inline constexpr std::size_t kLogWords = 1 + std::size_t{kMostPrintCalls} * kRecordWords;

/// Throws Misuse unless the values suit the format.
void record_print(Tracer& tracer, std::string_view format, std::span<const Operand> values);

/// The text of whole records.
std::string format_records(std::span<const std::string> formats,
                           std::span<const std::uint32_t> records);

}  // namespace lehmer::kernel
