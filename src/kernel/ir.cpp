#include "ir.h"

#include <algorithm>

namespace lehmer::kernel::ir {

std::size_t Kernel::local_bytes() const {
  std::size_t bytes = 0;
  for (const Storage& storage : locals) {
    bytes += aligned_bytes(storage);
  }
  return bytes;
}

bool Kernel::uses(Op op) const {
  return std::ranges::find(instructions, op, &Instruction::op) != instructions.end();
}

bool Kernel::uses(Type type) const {
  const auto found = [type](const auto& list) {
    return std::ranges::any_of(list, [type](const auto& entry) { return entry.type == type; });
  };
  return found(parameters) || found(locals) || found(privates) || found(instructions);
}

}  // namespace lehmer::kernel::ir
