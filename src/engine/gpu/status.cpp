#include "engine/gpu/status.h"

#include <cstddef>

namespace lehmer::gpu {
namespace {

using kernel::convert;

constexpr std::uint32_t word_at(std::size_t offset) {
  return static_cast<std::uint32_t>(offset / sizeof(std::uint32_t));
}

constexpr std::uint32_t kRoundOff = word_at(offsetof(StatusWords, round_off));
constexpr std::uint32_t kFaults = word_at(offsetof(StatusWords, faults));
constexpr std::uint32_t kChecksum = word_at(offsetof(StatusWords, checksum));
constexpr std::uint32_t kSeal = word_at(offsetof(StatusWords, seal));
constexpr std::uint32_t kShift = word_at(offsetof(StatusWords, shifts));
constexpr std::uint32_t kBriefingVector = word_at(offsetof(StatusWords, known_round_off)) / 4;

constexpr std::uint32_t kBitsPerPlace = 64;
constexpr std::uint32_t kNoColumn = ~0U;
/// About 0.3 s on a GPU: far above any honest wait, and below the watchdogs of desktop drivers.
/// After one fault nothing waits, so that the queue drains quickly.
constexpr std::uint32_t kPatience = 1U << 19U;

}  // namespace

void Status::brief(const Bool& lucas_lehmer, arith::WordLayout layout,
                   std::uint32_t columns) const {
  group_->when((group_->index() == 0U) & (group_->item() == 0U), [&] {
    const std::uint64_t p = layout.exponent;
    const std::uint64_t n = layout.length;
    const auto wrapped = [p](const U64& x) { return select(x >= p, x - p, x); };
    const U64 shift = wrapped(convert<std::uint64_t>(words_[kShift]) * std::uint64_t{2});
    const U64 scaled = wrapped(shift + std::uint64_t{1}) * n;
    const U32 word = convert<std::uint32_t>(scaled / p);
    const U32 bit = convert<std::uint32_t>(scaled % p) / layout.length;
    const U32 place = (word / (2 * columns) * 2U + word % 2U) * kBitsPerPlace + bit;
    const U32 column = select(lucas_lehmer, word / 2U % columns, U32{kNoColumn});
    const auto last = words_.load<4>(kBriefingVector);
    report_fault(
        (words_[kSeal] != seal_of(last[2], last[3])) | (words_[kShift] != words_[kShift + 1]),
        kFaultDamaged);
    words_.store<4>(
        kBriefingVector,
        {words_[kRoundOff], select(words_[kFaults] == 0U, U32{kPatience}, U32{1}), column, place});
    words_.store(kSeal, seal_of(column, place));
    words_.store<2>(kShift / 2, {convert<std::uint32_t>(shift), convert<std::uint32_t>(shift)});
  });
}

Briefing Status::briefing() const {
  const auto lanes = words_.load<4>(kBriefingVector);
  return {lanes[0], lanes[1], lanes[2], lanes[3] / kBitsPerPlace, lanes[3] % kBitsPerPlace};
}

void Status::report_round_off(const U32& key, const Briefing& briefing) const {
  group_->when(key > briefing.known_round_off, [&] { words_.atomic_max(kRoundOff, key); });
}

void Status::report_fault(const Bool& happened, std::uint32_t fault) const {
  group_->when(happened, [&] { words_.atomic_or(kFaults, fault); });
}

void Status::add_to_checksum(const U32& terms) const { words_.atomic_add(kChecksum, terms); }

}  // namespace lehmer::gpu
