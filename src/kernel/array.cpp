#include "array.h"

#include <utility>

namespace lehmer::kernel {
namespace {

using ir::Op;

/// Hints exist to stream whole vectors; narrower accesses keep their plain form.
constexpr unsigned kNarrowestHinted = 8;

unsigned bytes_of(ir::Type type, unsigned lanes) {
  return static_cast<unsigned>(ir::size_of(type)) * lanes;
}

Index lane_index(const Index& index, unsigned lanes, unsigned lane) {
  return {index.traced * lanes, index.fixed * lanes + lane};
}

}  // namespace

ir::Instruction RawArray::access(Op op, ir::Type type, unsigned lanes, const Index& index) const {
  if (place_.space == ir::Space::kPrivate && lanes > 1) {
    throw Misuse{"A private array is accessed one element at a time."};
  }
  if (place_.space == ir::Space::kPrivate && tracer_->private_array(place_).type != type) {
    throw Misuse{"A private array keeps its element type; use bit_cast on its values."};
  }
  return {op, type, {index.traced.operand().id_in(*tracer_)}, index.fixed, place_, lanes};
}

bool RawArray::hinted(unsigned bytes) const {
  return tracer_->has(Feature::kCacheHints) && place_.space == ir::Space::kGlobal &&
         bytes >= kNarrowestHinted;
}

ir::Id RawArray::policy(const Bool& keep) const {
  return tracer_->record({Op::kCachePolicy, ir::Type::kU64, {keep.operand().id_in(*tracer_)}});
}

std::vector<Operand> RawArray::load(ir::Type type, unsigned lanes, const Index& index,
                                    const Caching& caching) const {
  const bool has_hints = hinted(bytes_of(type, lanes));
  std::vector<Operand> values;
  if (caching.coherent && lanes > 1 && !has_hints) {
    for (unsigned lane = 0; lane < lanes; ++lane) {
      values.push_back(load(type, 1, lane_index(index, lanes, lane), caching).front());
    }
    return values;
  }
  ir::Instruction instruction =
      access(caching.coherent ? Op::kLoadCoherent : Op::kLoad, type, lanes, index);
  if (has_hints && caching.keep && !caching.coherent) {
    instruction.op = Op::kLoadHinted;
    instruction.operands.push_back(policy(*caching.keep));
  }
  const ir::Id loaded = tracer_->record(std::move(instruction));
  for (unsigned lane = 0; lane < lanes; ++lane) {
    const ir::Id id = lanes == 1 ? loaded : tracer_->record({Op::kLane, type, {loaded}, lane});
    values.push_back({tracer_, id, type});
  }
  return values;
}

void RawArray::store(std::span<const Operand> lanes, const Index& index,
                     const Caching& caching) const {
  const ir::Type type = lanes.front().type;
  const auto count = static_cast<unsigned>(lanes.size());
  const bool has_hints = hinted(bytes_of(type, count));
  if (caching.coherent && count > 1 && !has_hints) {
    for (unsigned lane = 0; lane < count; ++lane) {
      store(lanes.subspan(lane, 1), lane_index(index, count, lane), caching);
    }
    return;
  }
  ir::Instruction instruction =
      access(caching.coherent ? Op::kStoreCoherent : Op::kStore, type, count, index);
  for (const Operand& lane : lanes) {
    instruction.operands.push_back(lane.id_in(*tracer_));
  }
  if (has_hints && caching.keep && !caching.coherent) {
    instruction.op = Op::kStoreHinted;
    instruction.operands.push_back(policy(*caching.keep));
  }
  tracer_->record(std::move(instruction));
}

void RawArray::prefetch(ir::Type type, const Index& index) const {
  if (hinted(kNarrowestHinted)) {
    tracer_->record(access(Op::kPrefetch, type, 1, index));
  }
}

Operand RawArray::atomic(Op op, const Index& index, const Operand& value) const {
  if (place_.space == ir::Space::kPrivate) {
    throw Misuse{"Atomic operations work on global and local arrays only."};
  }
  ir::Instruction instruction = access(op, value.type, 1, index);
  instruction.operands.push_back(value.id_in(*tracer_));
  return {tracer_, tracer_->record(std::move(instruction)), value.type};
}

}  // namespace lehmer::kernel
