#pragma once

#include "engine/gpu/carry_step.h"
#include "engine/gpu/packets.h"
#include "engine/gpu/tile.h"

namespace lehmer::gpu {

/// What a kernel of the column pass does with a tile of columns.
enum class ColumnWork : std::uint8_t {
  kRead,      ///< From a register to plain words, for the host.
  kWrite,     ///< From plain words to a register.
  kCarry,     ///< Inverse transform, carry step and forward transform, in a fused plan.
  kCarryOut,  ///< The first half of that, in a plain plan: to packets of words and of carries.
  kCarryIn,   ///< The second half.
};

/// The sizes of a carry step, and where its packets lie.
struct CarryShape {
  CarryShape(const Plan& plan, CarryTables of_sizes, bool triples);

  CarryTables sizes;
  PacketRegion carries;
  /// The words, in a plain plan. In a fused one, the notice that the first tile has been read.
  PacketRegion second;
};

/// The pass that carries, in all rings at once. A group owns a few neighbouring columns.
class ColumnPass {
 public:
  explicit ColumnPass(const Job& job);

  [[nodiscard]] const Tables& tables() const { return tables_; }
  /// Of the plain words, and of the packets, in 32-bit words.
  [[nodiscard]] std::uint64_t transfer_size() const {
    return std::uint64_t{job_->words.length} * usual_.sizes.word_limbs;
  }
  [[nodiscard]] std::uint64_t packet_size() const { return tripling_.second.end(); }

  /// Parameters: tables, each ring's data, status, kept columns, plain words or packets.
  /// The packets of a fused plan must start out as PacketRegion::kEmpty.
  /// A carry step that `triples` multiplies the number by 3.
  [[nodiscard]] TracedKernel kernel(ColumnWork work, bool triples = false) const;

 private:
  friend class ColumnKernel;

  const Job* job_;
  Tables tables_;
  CarryShape usual_;
  CarryShape tripling_;
  std::vector<TileTransform> transforms_;
};

}  // namespace lehmer::gpu
