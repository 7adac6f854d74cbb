#include "bytecode.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace lehmer::kernel::pool {
namespace {

using ir::Id;
using ir::Op;

bool is_setup(Op op) {
  return op == Op::kConstant || op == Op::kParameter || op == Op::kLocalId || op == Op::kGroupCount;
}

/// For each instruction, the last one that needs its value. A loop needs what comes from outside
/// it, and its own counter, until its end.
std::vector<Id> last_uses(const std::vector<ir::Instruction>& instructions) {
  std::vector<Id> last(instructions.size());
  std::vector<Id> open;
  for (Id id = 0; id < instructions.size(); ++id) {
    last[id] = id;
    if (ir::opens_scope(instructions[id].op)) {
      open.push_back(id);
    } else if (instructions[id].op == Op::kEnd) {
      last[open.back()] = id;
      open.pop_back();
    }
  }
  for (Id id = 0; id < instructions.size(); ++id) {
    std::erase_if(open, [&](Id loop) { return last[loop] < id; });
    if (instructions[id].op == Op::kFor || instructions[id].op == Op::kLoop) {
      open.push_back(id);
    }
    for (const Id operand : instructions[id].operands) {
      const auto outermost = std::ranges::upper_bound(open, operand);
      last[operand] = std::max(last[operand], outermost == open.end() ? id : last[*outermost]);
    }
  }
  return last;
}

bool has_result(const ir::Instruction& instruction) {
  return instruction.type != ir::Type::kVoid && !ir::is_store(instruction.op);
}

}  // namespace

Bytecode::Bytecode(const ir::Kernel& kernel)
    : header{kernel.header}, locals{kernel.locals}, privates{kernel.privates} {
  const std::vector<ir::Instruction>& instructions = kernel.instructions;
  const std::vector<Id> last = last_uses(instructions);
  std::vector<std::vector<Register>> homes(instructions.size());
  std::vector<std::vector<Register>> freed_after(instructions.size());
  std::map<std::tuple<Op, ir::Type, std::uint64_t>, Register> fixed;
  std::vector<Register> unused;
  std::vector<std::size_t> open;

  for (Id id = 0; id < instructions.size(); ++id) {
    const ir::Instruction& instruction = instructions[id];
    const Op op = instruction.op;
    if (is_setup(op)) {
      const auto [entry, is_new] =
          fixed.try_emplace({op, instruction.type, instruction.immediate}, registers);
      if (is_new) {
        setup.push_back({.instruction = instruction, .results = {registers++}});
      }
      homes[id] = {entry->second};
      continue;
    }
    Step step{instruction};
    for (const Id operand : instruction.operands) {
      step.operands.push_back(homes[operand].at(op == Op::kLane ? instruction.immediate : 0));
    }
    if (!instruction.operands.empty()) {
      step.arithmetic = lane_op(op, instruction.type, instructions[instruction.operands[0]].type);
    }
    while (has_result(instruction) && step.results.size() < instruction.lanes) {
      if (unused.empty()) {
        unused.push_back(registers++);
      }
      step.results.push_back(unused.back());
      freed_after[last[id]].push_back(unused.back());
      unused.pop_back();
    }
    homes[id] = step.results;
    unused.insert(unused.end(), freed_after[id].begin(), freed_after[id].end());
    if (ir::opens_scope(op)) {
      open.push_back(steps.size());
    } else if (op == Op::kEnd) {
      step.partner = open.back();
      steps[open.back()].partner = steps.size();
      open.pop_back();
    }
    steps.push_back(std::move(step));
  }
}

}  // namespace lehmer::kernel::pool
