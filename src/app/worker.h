#pragma once

#include "app/console.h"
#include "app/options.h"
#include "engine/failure.h"

namespace lehmer {

/// Does the one job or proof that the options name, or else every worker's queue.
Exit run_workers(const Options& options, Console& console);

}  // namespace lehmer
