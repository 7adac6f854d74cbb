#pragma once

#include "engine/gpu/pass.h"
#include "engine/gpu/row_tasks.h"
#include "engine/gpu/tile.h"

namespace lehmer::gpu {

/// What a kernel of the row pass does. Its parameters are tables, data, status, whether this is a
/// Lucas-Lehmer step, and the data of the other registers that are named here.
enum class RowWork : std::uint8_t {
  kSquare,
  kMultiply,              ///< By a register at rest.
  kMakeFactor,            ///< Transforms the data fully, into another register.
  kMultiplyByDifference,  ///< Of two factors.
};

/// The pass that multiplies, in one ring. A group owns a row and its partner. The partner is
/// conjugated and goes through the same transform, which brings every value to the item that also
/// holds its partner.
class RowPass {
 public:
  RowPass(const Job& job, std::size_t ring);

  [[nodiscard]] const Tables& tables() const { return tables_; }

  [[nodiscard]] TracedKernel kernel(RowWork work) const;
  /// Makes a sum or difference ready for the carry step.
  /// Parameters: data, status, whether to subtract, the other term's data.
  [[nodiscard]] TracedKernel combine() const;

 private:
  friend class RowKernel;

  const Job* job_;
  bool briefs_;
  Tables tables_;
  RowTasks tasks_;
  TileTransform transform_;
  RootTable row_roots_;
  RootTable column_roots_;
};

}  // namespace lehmer::gpu
