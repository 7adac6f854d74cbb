#pragma once

#include <array>

#include "ir.h"

/// The thread pool's arithmetic: each operation as a loop over the items of a group.
namespace lehmer::kernel::pool {

/// A bool takes 32 bits, and is 0 or 1.
using Flag = std::uint32_t;

/// Arrays with an element for each item. The result overlaps no operand.
struct Lanes {
  std::size_t count = 0;
  void* result = nullptr;
  std::array<const void*, 3> operands{};
  std::uint64_t immediate = 0;
};

/// Never traps, whatever the operands: it also runs on items that a branch has left out.
using LaneOp = void (*)(const Lanes&);

/// Null if `op` is not plain arithmetic. `operand` is the type of the first one.
LaneOp lane_op(ir::Op op, ir::Type result, ir::Type operand);

/// Calls `visit` with a zero of the type.
template <class Visit>
auto with_type(ir::Type type, const Visit& visit) {
  switch (type) {
    case ir::Type::kI32:
      return visit(std::int32_t{});
    case ir::Type::kI64:
      return visit(std::int64_t{});
    case ir::Type::kU64:
      return visit(std::uint64_t{});
    case ir::Type::kF32:
      return visit(float{});
    case ir::Type::kF64:
      return visit(double{});
    default:
      return visit(std::uint32_t{});
  }
}

}  // namespace lehmer::kernel::pool
