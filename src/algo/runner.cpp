#include "algo/runner.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/failure.h"

namespace lehmer {
namespace {

/// A stop may take this long to reach a check and pass it.
constexpr double kQuickSeconds = 2;
/// A timed save is checked first if that adds 0.5% at most; the end of `-iters`, if 10% at most.
constexpr std::uint64_t kWorkPerTimedCheck = 200;
constexpr std::uint64_t kWorkPerLastCheck = 10;

/// What to do between two chunks. Each step drains the engine's queue.
struct Pause {
  bool report = false;
  bool check = false;
  bool save = false;
  bool stop = false;
};

class Runner {
 public:
  Runner(Computation& computation, Supervisor& supervisor, SaveStore& saves,
         std::optional<Snapshot> resumed, const Schedule& schedule)
      : computation_{computation},
        supervisor_{supervisor},
        monitor_{supervisor.monitor()},
        saves_{saves},
        schedule_{schedule},
        anchor_{resumed ? std::move(*resumed) : computation.start()},
        earlier_seconds_{anchor_.seconds} {
    supervisor_.inherit(anchor_);
  }

  mpz_class run() {
    mpz_class residue;
    try {
      supervisor_.retry([&] { residue = attempt(); });
    } catch (const Stopped&) {
      save_anchor();
      saves_.flush();
      throw;
    } catch (const Failure&) {
      save_anchor();
      throw;
    }
    return residue;
  }

 private:
  mpz_class attempt() {
    load();
    while (advance() < computation_.length()) {
      const Pause pause = next_pause();
      if (pause.report || pause.check || pause.save) {
        take(pause);
      }
    }
    Progress progress = end_lap();
    mpz_class residue = computation_.finish(anchor_);
    progress.res64 = low64(residue);
    progress.checked = rhythm_.cost != 0;
    monitor_.report(progress);
    return residue;
  }

  /// Puts the anchor on the device or, if it proves wrong, the newest save that does not.
  void load() {
    const std::uint64_t lost = iteration_ - std::min(iteration_, anchor_.iteration);
    supervisor_.reached(anchor_.iteration);
    while (anchor_.iteration >= computation_.length() || !computation_.restore(anchor_)) {
      if (anchor_.iteration == 0) {
        throw Fault{Fault::Kind::kDamaged, "The start value did not load"};
      }
      monitor_.notice(fmt::format("The save at iteration {} is wrong.", anchor_.iteration));
      saves_.reject_from(anchor_.iteration);
      auto older = saves_.newest();
      anchor_ = older ? std::move(*older) : computation_.start();
      anchor_unsaved_ = false;
    }
    supervisor_.check();
    rhythm_ = computation_.rhythm();
    iteration_ = anchor_.iteration;
    // Loading has verified the state at the start of its block, and no further.
    anchor_.iteration = anchor_.block_start();
    anchor_.within_block.reset();
    anchor_unsaved_ = anchor_unsaved_ || !anchor_.checked;
    anchor_.checked = true;

    if (gap_ == 0) {
      gap_ = rhythm_.usual_gap;
      furthest_anchor_ = anchor_.iteration;
      if (schedule_.iterations) {
        limit_ = iteration_ + std::min(*schedule_.iterations, computation_.length());
      }
    } else {
      // Shorter steps let a device that often fails still gain ground.
      gap_ = std::max(lost / 4 / rhythm_.stride, std::uint64_t{1}) * rhythm_.stride;
    }
    monitor_.starting_at(iteration_);
    start_lap();
  }

  std::uint64_t advance() {
    const std::uint64_t every = schedule_.report_every;
    std::uint64_t target = std::min({iteration_ + pace_.chunk(), computation_.length(), limit_,
                                     (iteration_ / every + 1) * every});
    for (const std::uint64_t check : {anchor_.iteration + gap_, rhythm_.last}) {
      target = check > iteration_ ? std::min(target, check) : target;
    }
    const Stopwatch call;
    const std::uint64_t before = std::exchange(iteration_, computation_.advance(target));
    pace_.record(iteration_ - before, call.seconds());
    supervisor_.reached(iteration_);
    monitor_.advanced(iteration_, computation_.length());
    return iteration_;
  }

  Pause next_pause() {
    const bool aligned = iteration_ % rhythm_.stride == 0;
    const bool at_limit = iteration_ == limit_;
    const bool last = iteration_ == rhythm_.last;
    const bool save_due = since_save_.seconds() >= schedule_.save_every_seconds;
    const std::uint64_t unchecked = iteration_ - anchor_.iteration;
    const bool check_is_cheap = unchecked >= kWorkPerTimedCheck * rhythm_.cost;

    bool stop = at_limit || monitor_.stop_requested();
    bool check_before_stop = false;
    if (stop) {
      supervisor_.check();  // The speed is known only once the queue is empty.
      const bool quick =
          2 * static_cast<double>(rhythm_.cost) * lap().seconds_per_iteration() < kQuickSeconds;
      check_before_stop = quick || (at_limit && unchecked >= kWorkPerLastCheck * rhythm_.cost);
      stop = at_limit || aligned || !quick;
    }
    const bool check =
        aligned && (unchecked >= gap_ || last || check_before_stop || (save_due && check_is_cheap));
    return {.report = stop || iteration_ % schedule_.report_every == 0 || monitor_.wants_report(),
            .check = check,
            .save = stop || last || (save_due && (check || !check_is_cheap)),
            .stop = stop};
  }

  void take(const Pause& pause) {
    Progress progress = end_lap();
    const Stopwatch since_lap;
    if (pause.check) {
      set_anchor(computation_.capture(true));
      progress.res64 = anchor_.res64;
      progress.checked = rhythm_.cost != 0;
    } else {
      progress.res64 = computation_.res64();
    }
    const double verification = progress.checked ? since_lap.seconds() : 0;
    if (pause.report) {
      monitor_.report(progress);
      lap_start_ = iteration_;
      lap_origin_ += progress.lap_seconds;
    }
    lap_origin_ += verification;
    if (pause.save) {
      save_anchor();
      if (!pause.check) {
        save(computation_.capture(false));
      }
    }
    if (pause.stop) {
      throw Stopped{};
    }
  }

  void set_anchor(Snapshot snapshot) {
    anchor_ = std::move(snapshot);
    anchor_unsaved_ = true;
    gap_ = std::min(2 * gap_, rhythm_.usual_gap);
    if (anchor_.iteration > furthest_anchor_) {
      furthest_anchor_ = anchor_.iteration;
      supervisor_.gained_ground();
    }
  }

  /// Saves the anchor if it, or the count of errors, is not on disk yet.
  void save_anchor() {
    const bool news =
        anchor_unsaved_ || (anchor_.checked && anchor_.errors != supervisor_.errors());
    if (news && anchor_.iteration != 0) {
      anchor_.errors = supervisor_.errors();
      anchor_unsaved_ = false;
      save(anchor_);
    }
  }

  void save(Snapshot snapshot) {
    snapshot.errors = supervisor_.errors();
    snapshot.longer_than = supervisor_.longer_than();
    snapshot.seconds = earlier_seconds_ + clock_.seconds();
    std::vector<std::uint64_t> pinned = computation_.saving(snapshot);
    saves_.put(std::move(snapshot), std::move(pinned));
    since_save_ = {};
  }

  void start_lap() {
    lap_start_ = iteration_;
    lap_origin_ = clock_.seconds();
  }

  [[nodiscard]] Progress lap() const {
    return {.iteration = iteration_,
            .total = computation_.length(),
            .lap_iterations = iteration_ - lap_start_,
            .lap_seconds = clock_.seconds() - lap_origin_,
            .round_off = supervisor_.round_off(),
            .errors = supervisor_.errors().total()};
  }

  Progress end_lap() {
    supervisor_.check();
    return lap();
  }

  Computation& computation_;
  Supervisor& supervisor_;
  Monitor& monitor_;
  SaveStore& saves_;
  Schedule schedule_;
  CheckRhythm rhythm_;

  /// The latest checked state, where a fault sends us back to.
  Snapshot anchor_;
  bool anchor_unsaved_ = false;
  std::uint64_t furthest_anchor_ = 0;
  /// Iterations from the anchor to the next check; 0 before the first load.
  std::uint64_t gap_ = 0;

  std::uint64_t iteration_ = 0;
  std::uint64_t limit_ = std::numeric_limits<std::uint64_t>::max();
  Pace pace_;

  double earlier_seconds_;
  Stopwatch clock_;
  Stopwatch since_save_;
  std::uint64_t lap_start_ = 0;
  double lap_origin_ = 0;
};

}  // namespace

mpz_class run_to_end(Computation& computation, Supervisor& supervisor, SaveStore& saves,
                     std::optional<Snapshot> resumed, const Schedule& schedule) {
  return Runner{computation, supervisor, saves, std::move(resumed), schedule}.run();
}

}  // namespace lehmer
