#pragma once

#include "engine/gpu/pass.h"
#include "engine/gpu/tile.h"

namespace lehmer::gpu {

/// The rest of the column transform in one ring, for plans of three levels: each row of the column
/// pass is itself a matrix, whose columns this pass transforms.
class MiddlePass {
 public:
  MiddlePass(const Job& job, std::size_t ring);

  [[nodiscard]] const Tables& tables() const { return tables_; }

  /// Parameters: tables, data, kept columns.
  [[nodiscard]] TracedKernel transform(Direction direction) const;

 private:
  const Job* job_;
  Tables tables_;
  TileTransform transform_;
};

}  // namespace lehmer::gpu
