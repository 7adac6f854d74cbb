#include "tracer.h"

#include <algorithm>
#include <limits>
#include <string>
#include <tuple>
#include <utility>

namespace lehmer::kernel {
namespace {

using ir::Id;
using ir::Op;

constexpr Id kUnused = std::numeric_limits<Id>::max();

bool is_identifier(const std::string& name) {
  constexpr std::string_view kAllowed =
      "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return !name.empty() && name.find_first_not_of(kAllowed) == std::string::npos &&
         name.front() > '9';
}

/// Whether items can get different results from equal operands.
bool differs_by_item(const ir::Instruction& instruction) {
  const bool is_private = instruction.place.space == ir::Space::kPrivate;
  const bool is_control = instruction.op == Op::kIf || instruction.op == Op::kFor;
  return instruction.op == Op::kLocalId || is_private ||
         (ir::has_effect(instruction.op) && !is_control);
}

/// Numbers the instructions that effects depend on, operands first. The stack is explicit because
/// an unrolled chain can be deeper than the call stack.
std::vector<Id> depth_first_ranks(const std::vector<ir::Instruction>& instructions) {
  std::vector<Id> rank(instructions.size(), kUnused);
  std::vector<std::pair<Id, std::size_t>> stack;
  Id next_rank = 0;
  for (Id root = 0; root < instructions.size(); ++root) {
    if (ir::has_effect(instructions[root].op)) {
      stack.emplace_back(root, 0);
    }
    while (!stack.empty()) {
      auto& [id, visited] = stack.back();
      if (visited == instructions[id].operands.size()) {
        rank[id] = next_rank++;
        stack.pop_back();
      } else if (const Id operand = instructions[id].operands[visited++];
                 rank[operand] == kUnused) {
        stack.emplace_back(operand, 0);
      }
    }
  }
  return rank;
}

}  // namespace

Tracer::Tracer(ir::Header header) : kernel_{std::move(header)} {
  if (kernel_.header.group_size.total() == 0) {
    throw Misuse{"A group needs at least one item."};
  }
  if (!is_identifier(kernel_.header.name)) {
    throw Misuse{"A kernel's name has only letters, digits and underscores, and no digit first."};
  }
}

Id Tracer::record(ir::Instruction instruction) {
  bool uniform = !differs_by_item(instruction);
  for (const Id operand : instruction.operands) {
    if (!scopes_[facts_[operand].scope].open) {
      throw Misuse{"A value is used outside the branch or loop that made it; use a variable."};
    }
    uniform = uniform && facts_[operand].uniform;
  }
  if (ir::opens_scope(instruction.op)) {
    scopes_.push_back({.converged = uniform && is_converged()});
    open_scopes_.push_back(scopes_.size() - 1);
  } else if (instruction.op == Op::kEnd) {
    scopes_[open_scopes_.back()].open = false;
    open_scopes_.pop_back();
  }
  facts_.push_back({open_scopes_.back(), uniform});
  kernel_.instructions.push_back(std::move(instruction));
  return static_cast<Id>(facts_.size() - 1);
}

ir::Place Tracer::declare_parameter(ir::Parameter parameter) {
  kernel_.parameters.push_back(parameter);
  return {ir::Space::kGlobal, static_cast<std::uint32_t>(kernel_.parameters.size() - 1)};
}

ir::Place Tracer::declare_array(ir::Space space, ir::Storage storage) {
  if (storage.count == 0 || storage.count > std::numeric_limits<std::uint32_t>::max()) {
    throw Misuse{"An array needs at least one element, and fewer than 2^32."};
  }
  auto& list = space == ir::Space::kLocal ? kernel_.locals : kernel_.privates;
  list.push_back(storage);
  return {space, static_cast<std::uint32_t>(list.size() - 1)};
}

void Tracer::open_guard(Id is_inside) {
  record({Op::kConstant, ir::Type::kBool, {}, 1});
  guard_ = record({.op = Op::kIf, .operands = {is_inside}});
  scopes_.back().converged = true;
}

ir::Place Tracer::log() {
  if (!log_) {
    log_ = declare_parameter({ir::Parameter::Kind::kOutput, ir::Type::kU32});
  }
  return *log_;
}

std::uint32_t Tracer::declare_format(std::string format) {
  kernel_.formats.push_back(std::move(format));
  return static_cast<std::uint32_t>(kernel_.formats.size() - 1);
}

void Tracer::require_converged(const char* what) const {
  if (!is_converged()) {
    throw Misuse{std::string{what} + " lies in a branch or loop that only some items may enter."};
  }
}

ir::Kernel Tracer::finish() && {
  if (guard_ && kernel_.has_barriers()) {
    kernel_.instructions[*guard_].operands = {*guard_ - 1};
  }
  std::vector<ir::Instruction> recorded = std::exchange(kernel_.instructions, {});
  const std::vector<Id> rank = depth_first_ranks(recorded);

  // A value stays between the same two effects, so that loads see the same memory.
  std::vector<std::tuple<Id, bool, Id, Id>> order;
  Id effects = 0;
  for (Id id = 0; id < recorded.size(); ++id) {
    const bool is_effect = ir::has_effect(recorded[id].op);
    if (rank[id] != kUnused) {
      order.emplace_back(effects, is_effect, rank[id], id);
    }
    effects += is_effect ? 1 : 0;
  }
  std::ranges::sort(order);

  std::vector<Id> renamed(recorded.size(), kUnused);
  for (const auto& entry : order) {
    const Id id = std::get<3>(entry);
    renamed[id] = static_cast<Id>(kernel_.instructions.size());
    for (Id& operand : recorded[id].operands) {
      operand = renamed[operand];
    }
    kernel_.instructions.push_back(std::move(recorded[id]));
  }
  return std::move(kernel_);
}

}  // namespace lehmer::kernel
