#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/cpu/stages.h"
#include "engine/cpu/team.h"
#include "engine/cpu/word_tables.h"
#include "engine/engine.h"

namespace lehmer::cpu {

/// The pass that carries, one tile of columns at a time. Between operations a register holds the
/// column transforms of its weighted words.
class ColumnPass {
 public:
  ColumnPass(arith::WordLayout layout, const Plan& plan);

  /// One member's share of turning the result of a row pass, less 2^subtracted_bit, into a
  /// register. All members must call this together.
  void carry(double* data, std::optional<std::uint32_t> subtracted_bit, Team& team, int member);

  /// Sets a tile of a register from the words of its rows, which start `pitch` words apart.
  void write(const std::int32_t* words, std::size_t pitch, std::size_t tile, double* data,
             int member);
  /// The reverse of `write`.
  void read(const double* data, std::size_t tile, std::int32_t* words, std::size_t pitch,
            int member);

  /// What the checks saw since the last call.
  Health take_health();

 private:
  struct alignas(kCacheLine) Workspace {
    Buffer memory;
    double* tile;
    double* last_tile;  ///< Waits here while the member's other tiles are done.
    double* carries;
    double* last_carries;  ///< Out of the last tile, for the next member.
    Health health;
  };

  /// All stages but the first.
  void gather(const double* data, std::size_t tile, double* target, Lookahead& ahead) const;
  void scatter(double* source, std::size_t tile, double* data, Lookahead& ahead) const;
  [[nodiscard]] Sweep sweep_of(const Step& step, double* tile) const;
  [[nodiscard]] Lookahead lookahead(const double* data, std::size_t tile) const;
  void subtract(std::uint32_t bit, std::size_t tile, double* target) const;
  void run_carry(const Carry& job, Workspace& workspace, Lookahead& ahead) const;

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
};

}  // namespace lehmer::cpu
