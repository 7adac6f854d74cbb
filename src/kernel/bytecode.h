#pragma once

#include <vector>

#include "lane_ops.h"

namespace lehmer::kernel::pool {

/// A register holds one value for every item of a group.
using Register = std::uint32_t;

struct Step {
  ir::Instruction instruction;
  LaneOp arithmetic = nullptr;
  std::vector<Register> operands{};
  std::vector<Register> results{};  ///< One for each lane of a vector.
  /// The step that closes the branch or loop that this one opens, and the reverse.
  std::size_t partner = 0;
};

/// A kernel with its values in registers. They are reused, so that they stay in the nearest cache.
struct Bytecode {
  explicit Bytecode(const ir::Kernel& kernel);

  ir::Header header;
  std::vector<ir::Storage> locals;
  std::vector<ir::Storage> privates;
  /// What is the same in all groups of a launch, and is set once.
  std::vector<Step> setup;
  std::vector<Step> steps;
  Register registers = 0;
};

}  // namespace lehmer::kernel::pool
