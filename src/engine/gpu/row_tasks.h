#pragma once

#include <cstdint>
#include <vector>

#include "engine/gpu/data_layout.h"
#include "engine/gpu/ring.h"
#include "kernel/group.h"

namespace lehmer::gpu {

/// Which row and partner each task of the row pass takes, in one ring.
class RowTasks {
 public:
  RowTasks(const Plan& plan, const Ring& ring);

  [[nodiscard]] std::uint32_t count() const { return (mirrored_ / 2 + 1) * unmirrored_; }
  /// Of each task's own row.
  [[nodiscard]] const std::vector<std::uint32_t>& frequencies() const { return frequencies_; }

  struct Row {
    U32 number;       ///< In the DataLayout.
    Bool conjugates;  ///< The task works on the conjugate of what lies there.
    Bool is_copy;     ///< The task's row is its own partner, and this line must not be stored.
  };

  /// A task's own row in line 0, and its partner in line 1.
  [[nodiscard]] Row row(kernel::Group& group, const U32& task, const U32& line) const;
  /// The number of that row, or of one that a nearby task takes.
  [[nodiscard]] U32 row_near(const U32& task, const U32& line) const;

 private:
  /// For a task whose rows lie apart.
  template <class Int>
  [[nodiscard]] Int frequency(const Int& task, const Int& line) const;

  DataLayout layout_;
  /// The number of rows, as two coprime factors. Partners are opposite modulo the second, and
  /// equal modulo the first.
  std::uint32_t unmirrored_;
  std::uint32_t mirrored_;
  /// Those whose rows lie apart take longest, so they come first.
  std::uint32_t lone_tasks_;
  std::vector<std::uint32_t> frequencies_;
};

}  // namespace lehmer::gpu
