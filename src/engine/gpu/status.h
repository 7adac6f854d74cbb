#pragma once

#include <array>
#include <cstdint>

#include "arith/word_layout.h"
#include "engine/gpu/integer.h"
#include "kernel/group.h"

namespace lehmer::gpu {

/// The small buffer through which kernels report to the host, and brief the next carry step.
struct StatusWords {
  std::uint32_t round_off;  ///< The largest Watch::round_off.
  std::uint32_t faults;
  std::uint32_t checksum;  ///< Of the words that the last transfer moved.
  /// Damage to the subtrahend would leave no trace in the round-off, so its words are redundant.
  std::uint32_t seal;
  // The briefing, which the carry step reads in one access and does not write.
  std::uint32_t known_round_off;
  std::uint32_t patience;
  std::uint32_t subtrahend_column;
  std::uint32_t subtrahend_place;
  std::array<std::uint32_t, 2> shifts;  ///< The Lucas-Lehmer step's shift, twice.
};

template <class Int>
Int seal_of(const Int& column, const Int& place) {
  return column + place * 0x9e3779b1U;
}

inline constexpr std::uint32_t kFaultOutOfRange = 1;
inline constexpr std::uint32_t kFaultDamaged = 2;

/// What the word at `index` adds to a transfer's checksum. The odd factor makes position count.
template <class Int>
Int checksum_term(const Int& word, const Int& index) {
  return word * (index * 2U + 1U);
}

/// What the carry step needs to know of the steps before it.
struct Briefing {
  U32 known_round_off;  ///< Smaller errors need not be reported.
  U32 patience;         ///< How many times to look for another group's carries.
  U32 column;           ///< Holds the word that loses 2^bit; no column if none does.
  U32 word;             ///< Within that column: twice the row, plus one for a pair's high word.
  U32 bit;
};

/// StatusWords inside a kernel.
class Status {
 public:
  explicit Status(kernel::Group& group) : group_{&group}, words_{group.output<std::uint32_t>()} {}

  /// Done by the kernel before each carry step. A Lucas-Lehmer step doubles the shift.
  void brief(const Bool& lucas_lehmer, arith::WordLayout layout, std::uint32_t columns) const;
  [[nodiscard]] Briefing briefing() const;

  void report_round_off(const U32& key, const Briefing& briefing) const;
  void report_fault(const Bool& happened, std::uint32_t fault) const;
  void add_to_checksum(const U32& terms) const;

 private:
  kernel::Group* group_;
  kernel::Array<std::uint32_t> words_;
};

}  // namespace lehmer::gpu
