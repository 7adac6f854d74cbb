#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "kernel/group.h"

namespace lehmer::kernel {

/// A kernel with one input and one output, which starts as zeros, and what plain C++ makes of it.
/// The answer is the same with any features.
struct Case {
  std::string name;
  ir::Extent group_size;
  ir::Extent groups;
  std::function<void(Group&)> body;
  std::vector<std::byte> input;
  std::vector<std::byte> expected;

  [[nodiscard]] ir::Kernel traced(Features features) const {
    return trace({name, group_size, features}, body);
  }
};

/// Between them, they use every operation.
std::vector<Case> operation_cases();

}  // namespace lehmer::kernel
