#pragma once

#include <memory>

#include "algo/squaring_chain.h"
#include "app/options.h"
#include "io/result.h"

namespace lehmer {

/// The computation that an assignment asks for, on an engine that the supervisor has yet to make.
std::unique_ptr<Computation> make_computation(const Assignment& assignment, const Options& options,
                                              Supervisor& supervisor, SquaringChain::Tap tap = {});

/// Takes a test from its newest save to its result. A proof is left among the pending ones.
/// Throws Stopped or Failure.
Result run_job(const Assignment& assignment, const Options& options, const Schedule& schedule,
               Backend& backend, Monitor& monitor);

}  // namespace lehmer
