#pragma once

#include <cstddef>
#include <vector>

#include "engine/cpu/shares.h"
#include "engine/cpu/stages.h"
#include "engine/cpu/system.h"
#include "engine/cpu/team.h"

namespace lehmer::cpu {

/// What a row pass multiplies by. With neither member, it squares.
struct Multiplier {
  const double* value = nullptr;              ///< A register.
  std::array<const double*, 2> difference{};  ///< Two factors.
};

/// The pass that multiplies. It takes the rows of frequencies k and rows - k together: conjugated,
/// the second goes through the same transform as the first, and partners meet in the same lane.
class RowPass {
 public:
  explicit RowPass(const Plan& plan);

  /// One member's share of target = target * multiplier.
  void run(double* target, const Multiplier& multiplier, const Team& team, int member);
  /// One member's share of transforming the rows of a register, which makes it a factor.
  void make_factor(double* target, const double* source, const Team& team, int member);

 private:
  using Rows = std::array<double*, 2>;

  struct Pair {
    std::array<std::size_t, 2> offsets;  ///< Equal for a row that is its own partner.
    std::array<std::size_t, 2> factor_offsets;
  };

  struct Workspace {
    Buffer
        rows;  ///< For a copy of a row that is its own partner, and for the two rows of a factor.
    std::vector<Twiddles> twiddles;  ///< By stage, for its present step.
  };

  /// Calls work(k, workspace, lookahead) for a member's pairs.
  template <class Work>
  void for_each_pair(const double* data, const Team& team, int member, const Work& work);
  void multiply_pair(std::size_t k, double* target, const Multiplier& multiplier,
                     Workspace& workspace, Lookahead& ahead) const;
  /// Copies a pair out of a register.
  void fetch(std::size_t k, const double* source, const Rows& rows) const;
  /// Transforms the rows of `product`, and with any kernel but `finish` goes back.
  void transform(std::size_t k, const Product& product, ProductKernel kernel, Workspace& workspace,
                 Lookahead& ahead) const;
  void run_step(std::size_t k, const Step& step, const Rows& rows, double* twiddles,
                Lookahead& ahead) const;
  [[nodiscard]] Lookahead lookahead(const double* data, std::size_t k) const;

  const Kernels& kernels_;
  std::size_t row_size_;
  std::vector<Stage> stages_;
  std::vector<Step> steps_;
  std::vector<Pair> pairs_;
  /// By stage and pair. A stage's twiddles times 1 + this include those between the passes.
  std::vector<Twiddles> twists_;
  Twiddles group_twiddles_;
  Buffer lane_twiddles_;  ///< By pair and leg.
  std::vector<Workspace> workspaces_;
  Shares shares_;
};

}  // namespace lehmer::cpu
