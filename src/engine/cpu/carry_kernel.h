#pragma once

#include "engine/cpu/row_carry.h"

/// The loops of the carry step. A processor cannot overlap dependent chains as long as the whole
/// step, so none has both halves for one column in the same round. Each takes the carries that
/// enter the rows, and replaces them by those that leave.
namespace lehmer::cpu::LEHMER_CPU_TARGET {

/// A loop for each half.
template <int kRadix, class Rows, class Ahead>
LEHMER_INLINE void carry_through_memory(const Rows& rows, std::size_t width, double* carries,
                                        Findings& findings, Ahead& prefetcher) {
  // In the order of the pairs, so that reading one place earlier hands each to the next pair.
  alignas(Vector) double sent_carries[kRadix][(kMaxTileWidth + 1) * kLanes];
  auto carry_into = [&](std::size_t column, int leg) LEHMER_INLINE_LAMBDA {
    return &sent_carries[leg][(column + 1) * kLanes - 1];
  };
  unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { *carry_into(0, leg) = carries[leg]; });
  for (std::size_t column = 0; column != width; ++column) {
    prefetcher.step();
    rows.send(column, findings, [&](int leg, const Sent& sent) LEHMER_INLINE_LAMBDA {
      store(Cell{sent.words.low, sent.words.high}, rows.cell(column, leg));
      store(sent.carry, carry_into(column, leg) + 1);
    });
  }
  for (std::size_t column = 0; column != width; ++column) {
    prefetcher.step();
    rows.receive(column, [&](int leg) LEHMER_INLINE_LAMBDA {
      Cell words = load_cell(rows.cell(column, leg));
      return Sent{{words.re, words.im}, load_unaligned(carry_into(column, leg))};
    });
  }
  unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { carries[leg] = *carry_into(width, leg); });
}

constexpr int lane_before(int lane) { return kLanes + lane - 1; }

/// One loop, whose second half is a column behind.
template <int kRadix, class Rows, class Ahead>
LEHMER_INLINE void carry_in_registers(const Rows& rows, std::size_t width, double* carries,
                                      Findings& findings, Ahead& prefetcher) {
  using Column = std::array<Sent, kRadix>;
  std::array<Vector, kRadix> leaving;
  unrolled<kRadix>([&](auto leg) LEHMER_INLINE_LAMBDA { leaving[leg] = Vector{carries[leg]}; });
  auto send = [&](std::size_t column) LEHMER_INLINE_LAMBDA {
    prefetcher.step();
    Column held;
    rows.send(column, findings, [&](int leg, const Sent& sent) LEHMER_INLINE_LAMBDA {
      held[leg] = {sent.words, shuffle<lane_before>(leaving[leg], sent.carry)};
      leaving[leg] = sent.carry;
    });
    return held;
  };
  Column held = send(0);
  auto give = [&](int leg) LEHMER_INLINE_LAMBDA { return held[leg]; };
  std::size_t column = 1;
  do {
    Column next = send(column);
    rows.receive(column - 1, give);
    held = next;
  } while (++column != width);
  rows.receive(width - 1, give);
  unrolled<kRadix>([&](auto leg)
                       LEHMER_INLINE_LAMBDA { carries[leg] = leaving[leg].raw[kLanes - 1]; });
}

template <int kRadix, bool kTripled>
static CarryReport carry(const Carry& shared_job, Lookahead& ahead) {
  const Carry job = shared_job;
  // Each half takes as long as two stages.
  Prefetcher<(kHoldsWords<kRadix> ? 4 : 2) * kRadix> prefetcher{ahead};
  CommonWeights<kRadix> common;
  Findings findings;
  for (std::size_t butterfly = 0; butterfly != job.rows / kRadix; ++butterfly) {
    RowCarry<kRadix, kTripled> rows{job, butterfly, common};
    double* const carries = job.carries + butterfly * kRadix;
    if (job.only_send) {
      rows.send(job.width - 1, findings, [&](int leg, const Sent& sent) LEHMER_INLINE_LAMBDA {
        carries[leg] = sent.carry.raw[kLanes - 1];
      });
    } else if constexpr (kHoldsWords<kRadix>) {
      carry_in_registers<kRadix>(rows, job.width, carries, findings, prefetcher);
    } else {
      carry_through_memory<kRadix>(rows, job.width, carries, findings, prefetcher);
    }
  }
  return {findings.round_off.value() / kUnit, all_within(findings.biased_bits, 2, 4)};
}

}  // namespace lehmer::cpu::LEHMER_CPU_TARGET
