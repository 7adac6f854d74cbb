#include "interpreter.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "tracer.h"

namespace lehmer::kernel::pool {
namespace {

using ir::Op;
using ir::Space;
using std::uint32_t;
using std::uint64_t;

std::array<uint32_t, 3> coordinates(uint64_t number, ir::Extent extent) {
  return {static_cast<uint32_t>(number % extent.x),
          static_cast<uint32_t>(number / extent.x % extent.y),
          static_cast<uint32_t>(number / extent.x / extent.y)};
}

/// Gives the old value.
template <class T>
T update(Op op, std::atomic_ref<T> cell, T value) {
  if constexpr (std::integral<T>) {
    if (op == Op::kAtomicOr) {
      return cell.fetch_or(value);
    }
    if (op == Op::kAtomicMax) {
      T old = cell.load();
      while (old < value && !cell.compare_exchange_weak(old, value)) {
      }
      return old;
    }
  }
  return cell.fetch_add(value);
}

}  // namespace

Interpreter::Interpreter(const Bytecode& code, ir::Extent groups, std::span<const Input> inputs)
    : code_{&code},
      groups_{groups},
      inputs_{inputs},
      items_{static_cast<uint32_t>(code.header.group_size.total())},
      registers_(std::size_t{code.registers} * items_),
      masks_{Mask{{0, items_}}},
      runs_(code.registers) {
  for (const ir::Storage& storage : code.locals) {
    locals_.emplace_back(storage.count * ir::size_of(storage.type));
  }
  for (const ir::Storage& storage : code.privates) {
    privates_.emplace_back(storage.count * ir::size_of(storage.type) * items_);
  }
  for (const Step& step : code.setup) {
    set_up(step);
  }
}

void Interpreter::set_up(const Step& step) {
  const uint64_t immediate = step.instruction.immediate;
  switch (step.instruction.op) {
    case Op::kConstant:
      return broadcast(step, immediate);
    case Op::kParameter:
      return broadcast(step, inputs_[immediate].bits);
    case Op::kGroupCount:
      return broadcast(step, std::array{groups_.x, groups_.y, groups_.z}.at(immediate));
    default:
      for (uint32_t item = 0; item < items_; ++item) {
        values<uint32_t>(step.results[0])[item] =
            coordinates(item, code_->header.group_size).at(immediate);
      }
  }
}

void Interpreter::broadcast(const Step& step, uint64_t bits) {
  if (ir::size_of(step.instruction.type) == 8) {
    std::fill_n(values<uint64_t>(step.results[0]), items_, bits);
  } else {
    std::fill_n(values<uint32_t>(step.results[0]), items_, static_cast<uint32_t>(bits));
  }
}

// The items before the mask's end are computed whether in it or not. That is harmless, since a
// value is never read outside the branch that made it.
void Interpreter::compute(const Step& step) {
  Lanes lanes{mask().back().end, values<void>(step.results[0]), {}, step.instruction.immediate};
  for (std::size_t i = 0; i < step.operands.size(); ++i) {
    lanes.operands[i] = values<void>(step.operands[i]);
  }
  step.arithmetic(lanes);
}

template <class Stays>
void Interpreter::narrow(const Stays& stays) {
  spare_mask_.clear();
  for (const Span span : mask()) {
    uint32_t staying = 0;
    for (uint32_t item = span.begin; item < span.end; ++item) {
      staying += stays(item) ? 1 : 0;
    }
    if (staying == span.end - span.begin) {
      spare_mask_.push_back(span);
      continue;
    }
    for (uint32_t item = span.begin; staying > 0; ++item) {
      const uint32_t begin = item;
      while (item < span.end && stays(item)) {
        ++item;
      }
      if (item > begin) {
        spare_mask_.push_back({begin, item});
        staying -= item - begin;
      }
    }
  }
  mask().swap(spare_mask_);
  ++epoch_;
}

/// Keeps the items that meet the step's condition.
void Interpreter::narrow(const Step& step) {
  if (step.instruction.op == Op::kFor) {
    narrow([counter = values<uint32_t>(step.results[0]), end = values<uint32_t>(step.operands[1])](
               std::size_t item) { return counter[item] < end[item]; });
  } else if (step.instruction.op != Op::kLoop) {
    narrow([flags = values<Flag>(step.operands[0])](std::size_t item) { return flags[item] != 0; });
  }
}

std::size_t Interpreter::open(const Step& step, std::size_t number) {
  masks_.resize(std::max(masks_.size(), depth_ + 2));
  masks_[depth_ + 1] = mask();
  ++depth_;
  if (step.instruction.op == Op::kFor) {
    std::copy_n(values<uint32_t>(step.operands[0]), items_, values<uint32_t>(step.results[0]));
  }
  narrow(step);
  return mask().empty() ? step.partner - 1 : number;
}

std::size_t Interpreter::close(const Step& step, std::size_t number) {
  const Step& start = code_->steps[step.partner];
  if (start.instruction.op == Op::kFor) {
    auto* const counter = values<uint32_t>(start.results[0]);
    std::transform(counter, counter + items_, values<uint32_t>(start.operands[2]), counter,
                   std::plus{});
    narrow(start);
  }
  if (start.instruction.op != Op::kIf && !mask().empty()) {
    return step.partner;
  }
  --depth_;
  ++epoch_;
  return number;
}

const std::vector<Interpreter::Run>& Interpreter::runs_of(Register index) {
  Runs& runs = runs_[index];
  if (runs.epoch == epoch_) {
    return runs.list;
  }
  runs.epoch = epoch_;
  runs.list.clear();
  const auto* const indices = values<uint32_t>(index);
  for (const Span span : mask()) {
    for (uint32_t begin = span.begin, end = 0; begin < span.end; begin = end) {
      const uint32_t first = indices[begin];
      const uint32_t stride = begin + 1 < span.end && indices[begin + 1] == first ? 0 : 1;
      // The usual case, a run to the end, is tested first in a loop that vectorises.
      uint32_t strays = begin == span.begin ? 0 : 1;
      for (uint32_t i = 0, count = strays == 0 ? span.end - begin : 0; i < count; ++i) {
        strays |= indices[std::size_t{begin} + i] ^ (first + (i & -stride));
      }
      end = strays == 0 ? span.end : begin + 1;
      while (end < span.end && indices[end] == indices[end - 1] + stride) {
        ++end;
      }
      runs.list.push_back({{begin, end}, first, stride});
    }
  }
  return runs.list;
}

std::span<std::byte> Interpreter::array(ir::Place place) {
  if (place.space == Space::kGlobal) {
    return inputs_[place.number].memory;
  }
  return (place.space == Space::kLocal ? locals_ : privates_)[place.number];
}

void Interpreter::fail(const Step& step, const Run& run, uint64_t length) const {
  const ir::Instruction& access = step.instruction;
  const uint64_t first = run.index + access.immediate;
  const uint64_t index = std::max(first, length / access.lanes);
  const auto [x, y, z] = coordinates(run.items.begin + (index - first), code_->header.group_size);
  const auto space = static_cast<std::size_t>(access.place.space);
  uint32_t number = access.place.number;
  if (access.place.space == Space::kGlobal) {
    number = static_cast<uint32_t>(std::ranges::count_if(
        inputs_.first(number), [](const Input& input) { return !input.memory.empty(); }));
  }
  throw OutOfRange{fmt::format(
      "Kernel {}, item ({}, {}, {}) of group ({}, {}, {}), {} element {} of {} {}, which has {}.",
      code_->header.name, x, y, z, group_[0], group_[1], group_[2],
      access.op == Op::kLoad || access.op == Op::kLoadCoherent ? "reads" : "writes",
      std::max(index * access.lanes, length),
      std::array{"buffer", "local array", "private array"}.at(space), number, length)};
}

/// visit(items, the first item's element, the distance to the next item's), after checking them.
template <class T, class Visit>
void Interpreter::for_each_run(const Step& step, const Visit& visit) {
  const ir::Instruction& access = step.instruction;
  const std::span<std::byte> memory = array(access.place);
  const bool is_private = access.place.space == Space::kPrivate;
  const uint64_t length =
      is_private ? code_->privates[access.place.number].count : memory.size() / sizeof(T);
  const std::size_t pitch = is_private ? items_ : access.lanes;
  for (const Run& run : runs_of(step.operands[0])) {
    const uint64_t first = run.index + access.immediate;
    const uint64_t last = first + uint64_t{run.stride} * (run.items.end - run.items.begin - 1);
    if ((last + 1) * access.lanes > length) {
      fail(step, run, length);
    }
    visit(run.items,
          reinterpret_cast<T*>(memory.data()) + first * pitch + (is_private ? run.items.begin : 0),
          run.stride * pitch + (is_private ? 1 : 0));
  }
}

template <class T>
void Interpreter::transfer(const Step& step) {
  const bool loads = step.instruction.op == Op::kLoad;
  for (unsigned lane = 0; lane < step.instruction.lanes; ++lane) {
    T* const held = values<T>(loads ? step.results[lane] : step.operands[1 + lane]);
    for_each_run<T>(step, [=](Span items, T* vector, std::size_t distance) {
      T* const own = held + items.begin;
      T* const element = vector + lane;
      const std::size_t count = items.end - items.begin;
      if (distance == 1 && count > 1) {
        std::memcpy(loads ? own : element, loads ? element : own, count * sizeof(T));
        return;
      }
      for (std::size_t i = 0; i < count; ++i) {
        (loads ? own[i] : element[i * distance]) = loads ? element[i * distance] : own[i];
      }
    });
  }
}

template <class T>
void Interpreter::access_atomically(const Step& step) {
  const Op op = step.instruction.op;
  for_each_run<T>(step, [&](Span items, T* element, std::size_t distance) {
    for (uint32_t item = items.begin; item < items.end; ++item) {
      const std::atomic_ref<T> cell{element[(item - items.begin) * distance]};
      if (op == Op::kStoreCoherent) {
        cell.store(values<T>(step.operands[1])[item]);
      } else {
        values<T>(step.results[0])[item] =
            op == Op::kLoadCoherent ? cell.load()
                                    : update(op, cell, values<T>(step.operands[1])[item]);
      }
    }
  });
}

void Interpreter::run(uint64_t group) {
  group_ = coordinates(group, groups_);
  const std::vector<Step>& steps = code_->steps;
  for (std::size_t number = 0; number < steps.size(); ++number) {
    const Step& step = steps[number];
    const ir::Instruction& instruction = step.instruction;
    switch (instruction.op) {
      case Op::kGroupId:
        broadcast(step, group_.at(instruction.immediate));
        break;
      case Op::kLoad:
      case Op::kStore:
        ir::size_of(instruction.type) == 8 ? transfer<uint64_t>(step) : transfer<uint32_t>(step);
        break;
      case Op::kLoadCoherent:
      case Op::kStoreCoherent:
      case Op::kAtomicAdd:
      case Op::kAtomicMax:
      case Op::kAtomicOr:
        with_type(instruction.type, [&]<class T>(T) { access_atomically<T>(step); });
        break;
      case Op::kBarrier:
        break;
      case Op::kIf:
      case Op::kFor:
      case Op::kLoop:
        number = open(step, number);
        break;
      case Op::kBreakUnless:  // Always just before its loop's end.
        narrow(step);
        break;
      case Op::kEnd:
        number = close(step, number);
        break;
      default:
        if (step.arithmetic == nullptr) {
          throw Misuse{"A kernel was traced with a feature that the thread pool does not offer."};
        }
        compute(step);
    }
    for (const Register result : step.results) {
      runs_[result].epoch = 0;
    }
  }
}

}  // namespace lehmer::kernel::pool
