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

bool Kernel::uses(Op op, Type type) const {
  return std::ranges::any_of(instructions, [&](const Instruction& instruction) {
    return instruction.op == op && instruction.type == type;
  });
}

bool Kernel::has_barriers() const {
  return uses(Op::kBarrier) || uses(Op::kSubgroupBarrier) || uses(Op::kShuffleUp);
}

bool Kernel::swaps_to_add(Type type) const {
  return is_float(type) && !header.features.has(native_atomic_add(type)) &&
         uses(Op::kAtomicAdd, type);
}

Kernel with_traits(Kernel kernel, const Traits& traits) {
  const std::array values{traits.subgroup_width, traits.architecture, traits.abi_version};
  for (Instruction& instruction : kernel.instructions) {
    if (instruction.op == Op::kTrait) {
      instruction = {Op::kConstant, Type::kU32, {}, values.at(instruction.immediate)};
    }
  }
  return kernel;
}

}  // namespace lehmer::kernel::ir
