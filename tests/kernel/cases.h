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

/// Between them, they use every operation but the maths functions. `items` is 32 or 64.
std::vector<Case> operation_cases(std::uint32_t items = 64);

/// A kernel of random statements, for groups of 32 items, whose result no device may choose. It
/// reads and writes kRandomWords 64-bit words for each item, and adds to as many after them.
inline constexpr std::uint32_t kRandomWords = 8;
ir::Kernel random_kernel(std::uint32_t seed, bool with_fp64);

}  // namespace lehmer::kernel
