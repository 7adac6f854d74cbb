#pragma once

// The folder in which BOINC runs a task. This needs none of BOINC's libraries, so it serves the
// ordinary program under the wrapper as well as the native application.

#include <optional>
#include <string>
#include <string_view>

#include "io/system.h"

namespace lehmer {

/// A GPU as BOINC names it.
struct BoincGpu {
  /// "NVIDIA", "ATI", "intel_gpu", or another maker's name as OpenCL gives it.
  std::string type{};
  /// Among the maker's cards; for NVIDIA, CUDA's number.
  std::optional<unsigned> number{};
  /// Among the GPUs of its OpenCL platform.
  std::optional<unsigned> opencl_index{};
};

/// What the client grants a task.
struct BoincTask {
  std::optional<BoincGpu> gpu{};
  int threads = 1;
  /// The volunteer's wish; nothing if there is none.
  std::optional<double> checkpoint_seconds{};
  /// The host memory that the project has declared for the task.
  std::optional<std::uint64_t> memory_bytes{};
};

/// Throws Failure if the text is not whole, or names a kind of GPU but no card.
BoincTask parse_init_data(std::string_view text);

/// Nothing unless the working folder is a slot. Inputs that are links become copies: work files get
/// changed and removed, but the client's own must stay as it downloaded them.
std::optional<BoincTask> enter_slot();

/// The file that a name in a slot stands for: the target of a soft link, or else the name itself.
fs::path resolve_soft_link(const fs::path& name);

/// Copies the proof in `proofs` to the output "result.proof", if the task has that output. With
/// no proof, that file says so.
void deliver_proof(const fs::path& proofs);

/// Whether a task whose device failed may wait and try again. It may five times from each save, so
/// a passing fault costs no work and a lasting one soon ends the task.
bool claim_retry();

}  // namespace lehmer
