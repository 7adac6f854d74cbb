#pragma once

#include <memory>

#include "algo/pm1/pm1.h"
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

/// Takes an assignment's P-1 from its newest save to its last GCD. Nothing if it is not worth doing
/// before a test, or cannot be done before one. `sharers` workers use the device. Throws Stopped or
/// Failure.
std::optional<pm1::Outcome> run_pm1(const Assignment& assignment, const Options& options,
                                    const Schedule& schedule, int sharers, Backend& backend,
                                    Monitor& monitor);

}  // namespace lehmer
