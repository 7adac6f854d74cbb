#pragma once

#include <cstddef>
#include <vector>

#include "engine/cpu/shares.h"
#include "engine/cpu/stages.h"
#include "engine/cpu/system.h"
#include "engine/cpu/team.h"

namespace lehmer::cpu {

/// The pass that multiplies. It takes the rows of frequencies k and rows - k together: conjugated,
/// the second goes through the same transform as the first, and partners meet in the same lane.
class RowPass {
 public:
  explicit RowPass(const Plan& plan);

  /// One member's share of target = target * factor, or of its square if there is no factor.
  void run(double* target, const double* factor, const Team& team, int member);

 private:
  struct Pair {
    std::array<std::size_t, 2> offsets;  ///< Equal for a row that is its own partner.
    std::array<bool, 2> flipped;  ///< Whether the column pass left the wrong sign of conjugation.
  };

  struct Workspace {
    Buffer rows;  ///< For a row's own conjugate, and for the two rows of a factor.
    std::vector<std::vector<Twiddles>> twiddles;  ///< By stage, for the present pair.
  };

  void multiply_pair(std::size_t k, double* target, const double* factor, Workspace& workspace,
                     Lookahead& ahead) const;
  [[nodiscard]] Lookahead lookahead(const double* data, std::size_t k) const;
  void copy_row(const double* source, bool flip, double* target) const;

  const Kernels& kernels_;
  std::size_t row_size_;
  std::vector<Stage> stages_;
  std::vector<Step> steps_;
  std::vector<Pair> pairs_;
  /// By pair and stage. A stage's twiddles times 1 + this include those between the passes.
  std::vector<Twiddles> twists_;
  std::vector<Twiddles> group_twiddles_;
  Buffer lane_twiddles_;  ///< By pair and leg.
  std::vector<Workspace> workspaces_;
  Shares shares_;
};

}  // namespace lehmer::cpu
