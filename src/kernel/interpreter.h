#pragma once

#include <span>
#include <vector>

#include "bytecode.h"

namespace lehmer::kernel::pool {

/// A buffer's memory, or a scalar's bits.
struct Input {
  std::span<std::byte> memory{};
  std::uint64_t bits = 0;
};

/// Runs groups of one launch, one after another, on one thread. A group runs in lock step: each
/// instruction for all the items that reach it, so barriers need no work.
class Interpreter {
 public:
  Interpreter(const Bytecode& code, ir::Extent groups, std::span<const Input> inputs);

  /// Groups are numbered with the first dimension fastest. Throws OutOfRange.
  void run(std::uint64_t group);

 private:
  /// Consecutive items.
  struct Span {
    std::uint32_t begin;
    std::uint32_t end;
  };
  /// The items that are in a branch or loop.
  using Mask = std::vector<Span>;

  /// Consecutive items whose indices are equal or consecutive, so that one check covers them all.
  struct Run {
    Span items;
    std::uint32_t index;
    std::uint32_t stride;  ///< 0 or 1.
  };
  /// Those of one register, which most kernels use for several accesses.
  struct Runs {
    std::uint64_t epoch = 0;
    std::vector<Run> list;
  };

  template <class T>
  T* values(Register number) {
    return reinterpret_cast<T*>(registers_.data() + std::size_t{number} * items_);
  }
  Mask& mask() { return masks_[depth_]; }

  void set_up(const Step& step);
  void broadcast(const Step& step, std::uint64_t bits);
  void compute(const Step& step);
  /// Each gives the number of the step after which to go on.
  std::size_t open(const Step& step, std::size_t number);
  std::size_t close(const Step& step, std::size_t number);
  template <class Stays>
  void narrow(const Stays& stays);
  void narrow(const Step& step);

  const std::vector<Run>& runs_of(Register index);
  std::span<std::byte> array(ir::Place place);
  template <class T, class Visit>
  void for_each_run(const Step& step, const Visit& visit);
  [[noreturn]] void fail(const Step& step, const Run& run, std::uint64_t length) const;
  template <class T>
  void transfer(const Step& step);
  template <class T>
  void access_atomically(const Step& step);

  const Bytecode* code_;
  ir::Extent groups_;
  std::span<const Input> inputs_;
  std::uint32_t items_;
  std::array<std::uint32_t, 3> group_{};
  std::vector<std::uint64_t> registers_;
  std::vector<std::vector<std::byte>> locals_;
  /// Element by element, with the items side by side.
  std::vector<std::vector<std::byte>> privates_;
  std::vector<Mask> masks_;
  std::size_t depth_ = 0;
  Mask spare_mask_;
  std::vector<Runs> runs_;
  /// Changes with the mask.
  std::uint64_t epoch_ = 1;
};

}  // namespace lehmer::kernel::pool
