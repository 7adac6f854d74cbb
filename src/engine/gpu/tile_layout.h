#pragma once

#include <cstdint>
#include <vector>

#include "engine/gpu/pass_order.h"

namespace lehmer::gpu {

/// How many rounds of a stage's values an item can await from global memory at once; at least 1.
std::uint32_t rounds_in_flight(const PassPlan& pass, std::size_t stage,
                               std::uint32_t element_bytes);

/// Where a tile's values lie in local memory, and which item takes which butterfly.
///
/// The transform is in place, by decimation in frequency: stage s combines the values that differ
/// in digit s of their position, most significant first. An item writes only where it has read, so
/// one barrier between two stages is enough. Lines are interleaved, and padding is found by
/// simulating the memory banks. The index functions work on plain and on traced integers.
class TileLayout {
 public:
  /// In rows, an item of the last stage takes the same butterfly of both lines.
  TileLayout(PassPlan pass, PassKind kind, std::uint32_t element_bytes);

  [[nodiscard]] const PassPlan& pass() const { return pass_; }
  [[nodiscard]] const PassOrder& order() const { return order_; }
  [[nodiscard]] PassKind kind() const { return kind_; }
  [[nodiscard]] std::size_t last_stage() const { return pass_.radices.size() - 1; }
  [[nodiscard]] std::uint32_t radix(std::size_t stage) const { return pass_.radices[stage]; }
  /// The distance between a butterfly's values: in positions, and in local memory.
  [[nodiscard]] std::uint32_t stride(std::size_t stage) const { return strides_[stage]; }
  [[nodiscard]] std::uint32_t pitch(std::size_t stage) const { return padded(stride(stage)); }
  /// Unless the pass is paired, value j of a last-stage butterfly is output(butterfly) + j
  /// output_step() of the pass.
  [[nodiscard]] std::uint32_t output_step() const { return length_ / radix(last_stage()); }

  [[nodiscard]] std::uint32_t separate_lines(std::size_t stage) const {
    return kind_ == PassKind::kRows && stage == last_stage() ? 1 : pass_.lines;
  }
  [[nodiscard]] std::uint32_t butterflies(std::size_t stage) const {
    return length_ / radix(stage) * separate_lines(stage);
  }
  [[nodiscard]] std::uint32_t rounds(std::size_t stage) const {
    return (butterflies(stage) + pass_.items - 1) / pass_.items;
  }
  /// How many neighbouring lines an item takes in the stage's rounds, from the last to the first.
  [[nodiscard]] std::uint32_t span(std::size_t stage) const { return stage == 0 ? planes_ : 1; }
  /// The butterfly that an item takes in a round, if there are that many.
  template <class Int>
  [[nodiscard]] Int dealt(std::size_t stage, const Int& item, std::uint32_t round) const {
    if (span(stage) > 1) {
      return item * planes_ + (planes_ - 1 - round);
    }
    const std::uint32_t run = round_step(stage);
    return (run == pass_.items ? item : item + item / run * (run * (rounds(stage) - 1))) +
           round * run;
  }
  /// How far apart an item's butterflies lie.
  [[nodiscard]] std::uint32_t round_step(std::size_t stage) const {
    return deals_by_subgroup_ && stage + 1 >= last_stage() ? kernel::kSubgroupSize : pass_.items;
  }
  /// The items below this have a butterfly in the round.
  [[nodiscard]] std::uint32_t busy_items(std::size_t stage, std::uint32_t round) const;

  [[nodiscard]] std::uint32_t elements() const {
    return (planes_ - 1) * plane_pitch() + plane_elements();
  }
  [[nodiscard]] std::uint32_t local_bytes() const { return elements() * slot_bytes_; }

  template <class Int>
  [[nodiscard]] Int line(std::size_t stage, const Int& butterfly) const {
    return butterfly % separate_lines(stage);
  }
  /// The line of an item's butterfly in the first stage; a constant if the item takes all lines.
  template <class Int>
  [[nodiscard]] Int dealt_line(const Int& item, std::uint32_t round) const {
    const Int first = planes_ == pass_.lines ? Int{0} : item % (pass_.lines / planes_) * planes_;
    return first + (planes_ - 1 - round % planes_);
  }
  /// The butterfly's number within its line.
  template <class Int>
  [[nodiscard]] Int in_line(std::size_t stage, const Int& butterfly) const {
    return butterfly / separate_lines(stage);
  }
  /// Whether `low` is a position, as global memory needs. Otherwise it is a slot, which spares the
  /// banks.
  [[nodiscard]] bool goes_by_position(std::size_t stage) const {
    return stage == 0 && kind_ != PassKind::kColumns;
  }
  /// The digits below the stage's, which choose its twiddles.
  template <class Int>
  [[nodiscard]] Int low(std::size_t stage, const Int& butterfly) const {
    return in_line(stage, butterfly) % stride(stage);
  }
  template <class Int>
  [[nodiscard]] Int output(const Int& butterfly) const {
    const Int index = in_line(last_stage(), butterfly);
    if (pass_.paired) {
      return pass_.compact ? order_.across_blocks(index) : index;
    }
    return pass_.compact ? index : reversed(index, false);
  }
  /// Where the butterfly's first value lies.
  template <class Int>
  [[nodiscard]] Int address(std::size_t stage, const Int& butterfly) const {
    Int high = butterfly / (separate_lines(stage) * stride(stage));
    if (pass_.paired && stage == last_stage()) {
      high = order_.paired_butterfly(output(butterfly));
    } else if (pass_.compact && stage == last_stage()) {
      high = reversed(high, true);
    }
    const Int below =
        goes_by_position(stage) ? order_.slot(low(stage, butterfly)) : low(stage, butterfly);
    const Int first = padded(high * (stride(stage) * radix(stage)) + below);
    const Int own = line(stage, butterfly);
    return planes_ == 1
               ? first + own
               : first + own / planes_ + (Int{planes_ - 1} - own % planes_) * plane_pitch();
  }

  /// Whether every value stays within one subgroup between this stage and the next.
  [[nodiscard]] bool stays_in_subgroup(std::size_t stage) const;
  /// How many times longer the stage's accesses take than they would with no bank conflicts.
  [[nodiscard]] double bank_load(std::size_t stage) const;

 private:
  template <class Int>
  [[nodiscard]] Int padded(const Int& position) const {
    Int result = position * (pass_.lines / planes_);
    for (std::size_t stage = 0; stage < pads_.size(); ++stage) {
      result = pads_[stage] == 0 ? result : result + position / stride(stage) * pads_[stage];
    }
    return result;
  }

  /// Reverses the digits of all stages but the last; the first stage's comes in lowest or highest.
  template <class Int>
  [[nodiscard]] Int reversed(Int index, bool first_is_lowest) const {
    Int result{0};
    for (std::size_t i = 0; i < last_stage(); ++i) {
      const std::uint32_t base = radix(first_is_lowest ? i : last_stage() - 1 - i);
      result = result * base + (i + 1 == last_stage() ? index : index % base);
      index = index / base;
    }
    return result;
  }

  [[nodiscard]] std::uint32_t plane_elements() const {
    return padded(length_ - 1) + pass_.lines / planes_;
  }
  /// Each plane starts in its own share of the banks.
  [[nodiscard]] std::uint32_t plane_pitch() const {
    return (plane_elements() + banks_ - 1) / banks_ * banks_ + banks_ / planes_;
  }
  [[nodiscard]] bool subgroups_can_own_blocks() const;
  void choose_padding();

  PassPlan pass_;
  PassOrder order_;
  PassKind kind_;
  std::uint32_t slot_bytes_;
  std::uint32_t banks_;  ///< How many elements local memory serves at once.
  std::uint32_t length_;
  /// The lines that one item takes lie apart, so that neighbouring items use neighbouring banks.
  std::uint32_t planes_;
  /// In the last two stages a subgroup takes consecutive butterflies in all its rounds, and so the
  /// same values in both. Subgroups can then drift apart, and compute while others wait for memory.
  bool deals_by_subgroup_ = false;
  std::vector<std::uint32_t> strides_;
  std::vector<std::uint32_t> pads_;  ///< Spare elements after each run of stride(stage) positions.
};

}  // namespace lehmer::gpu
