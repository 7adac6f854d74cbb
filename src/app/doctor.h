#pragma once

#include "app/console.h"
#include "app/options.h"
#include "engine/failure.h"

namespace lehmer {

/// Examines each chosen device afresh, and prints a short report that ends in a verdict.
Exit run_doctor(const Options& options, Console& console);

}  // namespace lehmer
