#pragma once

#include "engine/gpu/pass.h"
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

  [[nodiscard]] std::uint32_t tasks() const { return (mirrored_ / 2 + 1) * unmirrored_; }
  template <class Int>
  [[nodiscard]] Int frequency(const Int& task, const Int& line) const;
  [[nodiscard]] std::vector<std::uint32_t> task_frequencies() const;

  const Job* job_;
  bool briefs_;
  /// The number of rows, as two coprime factors. Partners are opposite modulo the second, and
  /// equal modulo the first.
  std::uint32_t unmirrored_;
  std::uint32_t mirrored_;
  Tables tables_;
  TileTransform transform_;
  RootTable row_roots_;
  RootTable column_roots_;
};

}  // namespace lehmer::gpu
