#include "value.h"

#include <utility>

namespace lehmer::kernel {
namespace {

/// The sum wraps round, whether it is signed or not.
template <class Narrow, class Wide>
Value<Wide> wide_product(const Value<Narrow>& a, const Value<Narrow>& b, const Value<Wide>& c) {
  if (!a.is_literal() && a.operand().tracer->has(Feature::kBitFields)) {
    return Value<Wide>{
        record(ir::Op::kMultiplyAddWide, kTypeOf<Wide>, {a.operand(), b.operand(), c.operand()})};
  }
  if constexpr (std::is_unsigned_v<Narrow>) {
    // Compilers would shift all 64 bits of what `a` was cut from, and then mask both halves.
    if (b.is_literal() && b.literal() > 1 && std::has_single_bit(b.literal())) {
      const auto count = static_cast<std::uint32_t>(std::countr_zero(b.literal()));
      return join(a >> (32 - count), a << count) + c;
    }
  }
  const Value<Wide> product = convert<Wide>(a) * convert<Wide>(b);
  return convert<Wide>(convert<std::uint64_t>(product) + convert<std::uint64_t>(c));
}

}  // namespace

ir::Id Operand::id_in(Tracer& target) const {
  if (tracer == nullptr) {
    return target.record({.op = ir::Op::kConstant, .type = type, .immediate = id_or_bits});
  }
  if (tracer != &target) {
    throw Misuse{"A value of one kernel is used in another."};
  }
  return static_cast<ir::Id>(id_or_bits);
}

Operand record(ir::Op op, ir::Type type, std::initializer_list<Operand> operands,
               std::uint64_t immediate) {
  Tracer* const tracer = std::ranges::find_if(operands, [](const Operand& operand) {
                           return operand.tracer != nullptr;
                         })->tracer;
  ir::Instruction instruction{.op = op, .type = type, .immediate = immediate};
  for (const Operand& operand : operands) {
    instruction.operands.push_back(operand.id_in(*tracer));
  }
  return {tracer, tracer->record(std::move(instruction)), type};
}

U64 join(const U32& high, const U32& low) {
  const auto fold = [](std::uint64_t x, std::uint64_t y) { return x << 32U | y; };
  return U64::apply(ir::Op::kJoin, fold, high, low);
}

U32 high_half(const U64& value) {
  return U32::apply(ir::Op::kHighHalf, [](std::uint64_t x) { return x >> 32U; }, value);
}

U64 multiply_high(const U64& a, const U64& b) {
  const auto fold = [](std::uint64_t x, std::uint64_t y) {
    return __extension__ static_cast<unsigned __int128>(x) * y >> 64U;
  };
  return U64::apply(ir::Op::kMultiplyHigh, fold, a, b);
}

U64 multiply_add_wide(const U32& a, const U32& b, const U64& c) { return wide_product(a, b, c); }
I64 multiply_add_wide(const I32& a, const I32& b, const I64& c) { return wide_product(a, b, c); }

I32 sign_extend(const I32& value, const U32& bits) {
  const Tracer* const tracer = (bits.is_literal() ? value.operand() : bits.operand()).tracer;
  if (tracer != nullptr && tracer->has(Feature::kBitFields)) {
    return I32{record(ir::Op::kSignExtend, ir::Type::kI32, {value.operand(), bits.operand()})};
  }
  const U32 spare = 32U - bits;
  return convert<std::int32_t>(convert<std::uint32_t>(value) << spare) >> spare;
}

}  // namespace lehmer::kernel
