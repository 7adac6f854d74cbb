#include "group.h"

#include <utility>

#include "printing.h"

namespace lehmer::kernel {

using ir::Op;

RawArray Group::buffer(ir::Parameter parameter) {
  return {*tracer_, tracer_->declare_parameter(parameter)};
}

Operand Group::source(Op op, ir::Type type, std::uint64_t immediate) {
  return {tracer_, tracer_->record({.op = op, .type = type, .immediate = immediate}), type};
}

U32 Group::position(Op op, unsigned dimension) {
  if (dimension > 2) {
    throw Misuse{"Dimensions are numbered 0, 1 and 2."};
  }
  return U32{source(op, ir::Type::kU32, dimension)};
}

U32 Group::global(unsigned dimension) {
  const auto [x, y, z] = tracer_->header().group_size;
  const U32 group = index(dimension);
  const std::uint32_t items = std::array{x, y, z}.at(dimension);
  return items == 1 ? group : group * items + item(dimension);
}

U32 Group::trait(ir::Trait which) {
  return U32{source(Op::kTrait, ir::Type::kU32, static_cast<std::uint64_t>(which))};
}

void Group::print(std::string_view format, const std::vector<Operand>& values) {
  record_print(*tracer_, format, values);
}

Operand Group::pin(const Operand& value) {
  if (!has(Feature::kBitFields) || value.tracer == nullptr) {
    return value;
  }
  return {tracer_, tracer_->record({Op::kPin, value.type, {value.id_in(*tracer_)}}), value.type};
}

bool Group::has_whole_subgroups() const {
  return has(Feature::kSubgroups) && size() % kSubgroupSize == 0;
}

void Group::when(const Bool& condition, const std::function<void()>& body) {
  if (!condition.is_literal()) {
    tracer_->record({.op = Op::kIf, .operands = {condition.operand().id_in(*tracer_)}});
    body();
    tracer_->record({Op::kEnd});
  } else if (condition.literal()) {
    body();
  }
}

// PoCL 3.1 gives wrong results for some loops whose condition is the same for all items, if only
// some items reach them. So there the condition is made to depend on this zero. PoCL offers no
// features, so kernels that have any are spared.
U32 Group::loop_disguise() {
  return tracer_->is_converged() || tracer_->header().features != Features{} ? U32{0}
                                                                             : item() >> 31U;
}

void Group::loop(const U32& begin, const U32& end, const U32& step,
                 const std::function<void(const U32&)>& body) {
  ir::Instruction start{Op::kFor, ir::Type::kU32};
  for (const U32& operand : {begin, end + loop_disguise(), step}) {
    start.operands.push_back(operand.operand().id_in(*tracer_));
  }
  body(U32{Operand{tracer_, tracer_->record(std::move(start)), ir::Type::kU32}});
  tracer_->record({Op::kEnd});
}

void Group::repeat(const std::function<Bool()>& body) {
  const U32 zero = loop_disguise();
  tracer_->record({Op::kLoop});
  Bool again = body();
  again = zero.is_literal() ? again : again & (zero == 0U);
  tracer_->record({.op = Op::kBreakUnless, .operands = {again.operand().id_in(*tracer_)}});
  tracer_->record({Op::kEnd});
}

void Group::barrier() {
  tracer_->require_converged("A barrier");
  tracer_->record({Op::kBarrier});
}

void Group::subgroup_barrier() {
  tracer_->require_converged("A barrier");
  tracer_->record({has_whole_subgroups() ? Op::kSubgroupBarrier : Op::kBarrier});
}

std::vector<I32> Group::from_previous_item(std::span<const I32> values,
                                           const Array<std::int32_t>& scratch,
                                           std::size_t scratch_count) {
  tracer_->require_converged("A shuffle");
  if (tracer_->header().group_size.x != size() || scratch_count < size()) {
    throw Misuse{"A shuffle needs a group of one dimension, and scratch space for each item."};
  }
  std::vector<I32> results;
  if (has_whole_subgroups()) {
    for (const I32& value : values) {
      const ir::Id id =
          tracer_->record({Op::kShuffleUp, ir::Type::kI32, {value.operand().id_in(*tracer_)}});
      results.emplace_back(Operand{tracer_, id, ir::Type::kI32});
    }
    return results;
  }
  const U32 self = item();
  const U32 previous = max(self, 1U) - 1U;
  while (!values.empty()) {
    const auto count = static_cast<std::uint32_t>(std::min(values.size(), scratch_count / size()));
    barrier();
    for (std::uint32_t i = 0; i < count; ++i) {
      scratch.store({self, i * size()}, values[i]);
    }
    barrier();
    for (std::uint32_t i = 0; i < count; ++i) {
      results.push_back(scratch[{previous, i * size()}]);
    }
    values = values.subspan(count);
  }
  barrier();
  return results;
}

void Group::await_previous_kernel() {
  if (has(Feature::kEarlyLaunch)) {
    tracer_->record({Op::kAwaitPreviousKernel});
  }
}

void Group::release_next_kernel() {
  if (has(Feature::kEarlyLaunch)) {
    tracer_->record({Op::kReleaseNextKernel});
  }
}

ir::Kernel trace(ir::Header header, const std::function<void(Group&)>& body) {
  Tracer tracer{std::move(header)};
  Group group{tracer};
  body(group);
  return std::move(tracer).finish();
}

}  // namespace lehmer::kernel
