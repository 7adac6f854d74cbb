#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/cpu/shares.h"
#include "engine/cpu/stages.h"
#include "engine/cpu/team.h"
#include "engine/cpu/word_tables.h"
#include "engine/engine.h"

namespace lehmer::cpu {

/// What the carry step does to a product besides.
struct Adjustment {
  std::optional<std::uint32_t> subtracted_bit;
  bool tripled = false;
};

/// The pass that carries, one tile of columns at a time. Between operations a register holds the
/// column transforms of its weighted words.
class ColumnPass {
 public:
  ColumnPass(arith::WordLayout layout, const Plan& plan);

  /// One member's share of turning the result of a row pass into a register.
  /// All members must call this together.
  void carry(double* data, const Adjustment& adjustment, Team& team, int member);

  /// Sets a tile of a register from the words of its rows, which start `pitch` words apart.
  void write(const std::int32_t* words, std::size_t pitch, std::size_t tile, double* data) const;
  /// The reverse of `write`.
  void read(const double* data, std::size_t tile, std::int32_t* words, std::size_t pitch,
            int member);

  /// What the checks saw since the last call.
  Health take_health();

 private:
  struct alignas(kCacheLine) Workspace {
    Buffer tile;  ///< A copy to read the words from.
    std::vector<double> carries;
    std::vector<double> last_carries;  ///< Out of the last tile, for the next member.
    Health health;
  };

  void run_steps(std::span<const Step> steps, double* cells, std::size_t pitch,
                 Lookahead& ahead) const;
  [[nodiscard]] Lookahead lookahead(const double* data, std::size_t tile) const;
  void subtract(std::uint32_t bit, std::size_t tile, double* target) const;
  void run_carry(const Carry& job, bool tripled, Workspace& workspace, Lookahead& ahead) const;

  arith::WordLayout layout_;
  const Kernels& kernels_;
  std::size_t rows_;
  std::size_t tiles_;
  std::size_t tile_row_size_;
  std::size_t pitch_;
  std::vector<Stage> stages_;
  std::vector<Step> forward_steps_;
  std::vector<Step> inverse_steps_;
  WordTables tables_;
  std::vector<Workspace> workspaces_;
  Shares shares_;
};

}  // namespace lehmer::cpu
