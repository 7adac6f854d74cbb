#pragma once

#include <string>
#include <vector>

#include "app/launcher.h"
#include "engine/failure.h"

namespace lehmer {

struct Outcome {
  Exit status = Exit::kFinished;
  /// It was asked to stop, so work may be left.
  bool stopped = false;
};

/// Does all that a command line asks, and prints the reason for any failure.
Outcome run_program(const std::vector<std::string>& arguments, Launcher& launcher);

}  // namespace lehmer
