#include "engine/gpu/ladder.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "engine/failure.h"
#include "engine/length_limits.h"

namespace lehmer::gpu {
namespace {

constexpr const char* kFeatures = "features";
constexpr const char* kFused = "fused carries";
constexpr const char* kLargeGroups = "large groups";
constexpr const char* kSmallGroups = "small groups";
constexpr const char* kComparison = "the comparison of types";
constexpr const char* kForFactoring = " for P-1";

constexpr std::uint32_t kPlainItems = 256;
constexpr std::uint32_t kFewestItems = 32;
/// A failure that two plans of one rung share is unlikely to be the plan's own.
constexpr int kPlansOnRung = 2;
/// A device on which nothing works must not flood the screen, nor the disk.
constexpr int kMostNotices = 5;
constexpr int kMostReports = 12;

/// What every driver takes: no features, no waiting across groups, and modest groups.
Limits plain_limits(const kernel::DeviceInfo& device, std::uint32_t items) {
  constexpr std::uint32_t kPlainLocalBytes = 32768;
  Limits limits = limits_of(device, {});
  limits.fused = false;
  limits.items = std::min(limits.items, items);
  limits.local_bytes = std::min(limits.local_bytes, kPlainLocalBytes);
  limits.largest_radix = device.is_gpu ? 16 : 8;
  return limits;
}

std::string name_of(kernel::Feature feature) {
  return fmt::format("the feature {}", to_string(feature));
}

std::string name_of(TransformType type, const std::string& rung) {
  return fmt::format("{} with {}", to_string(type), rung);
}

/// The name under which the record keeps a thing that has failed for this request.
std::string entry_for(const EngineRequest& request, const std::string& thing) {
  return request.factoring ? thing + kForFactoring : thing;
}

/// Whether the tuning weighed every plan that the request allows: any other that is shorter or of
/// another type has yet to be timed against it.
bool settles(const TunedPlan& tuned, const EngineRequest& request) {
  const std::uint32_t shortest = usable_lengths(request, tuned.plan.type).front();
  return (!tuned.choice.type || request.choice.type) &&
         (request.choice.length ||
          (!tuned.choice.length && max_exponent({tuned.plan.type, shortest}) >= tuned.exponent));
}

}  // namespace

Ladder::Ladder(kernel::Device& device, GpuOptions options)
    : device_{&device},
      options_{std::move(options)},
      cache_{options_.cache},
      record_{device.info(), options_},
      chooser_{device, cache_, record_} {}

std::unique_ptr<GpuEngine> Ladder::make_engine(const EngineRequest& request) {
  Found engine = find(request);
  record_.succeeded();
  return engine;
}

Ladder::Found Ladder::find(const EngineRequest& request) {
  require_alive(*device_);
  failures_ = 0;
  cause_ = Cause::kOther;
  reason_ = "No plan fits its limits.";
  if (const auto plan = parse_plan(cache_.find(choice_key(request)).value_or(""));
      plan && serves(*plan, request)) {
    if (Found engine =
            try_plan(request, std::make_shared<Blueprint>(*device_, *plan, request.exponent),
                     "the earlier choice of " + to_string(plan->transform()))) {
      return engine;
    }
  }
  Found engine = request.factoring ? try_plan_of_tests(request) : nullptr;
  if (!engine) {
    engine = search(request);
  }
  if (!engine && cause_ != Cause::kMemory && record_.forgive()) {
    engine = search(request);
  }
  if (!engine) {
    give_up(request);
  }
  cache_.store(choice_key(request), engine->plan());
  return engine;
}

void Ladder::give_up(const EngineRequest& request) {
  const std::string id = device_->info().id();
  if (cause_ == Cause::kMemory) {
    throw Failure{Exit::kNoUsableDevice,
                  fmt::format("{} does not fit {}. {}", request.exponent, id, reason_),
                  "Free some of its memory, or choose another device with -d."};
  }
  const char* const remedy = "Update its driver, or choose another device with -d.";
  if (request.factoring) {
    record_.succeeded();  // The plan of tests has worked, so deaths are not to be forgotten.
    throw CannotFactor{
        Exit::kNoUsableDevice,
        fmt::format("No transform can do P-1 on {}. {}", id,
                    failures_ == 0 ? "Earlier attempts at its kernels did not end." : reason_),
        remedy};
  }
  record_.forget_all();  // The driver may be broken only for now.
  throw Failure{Exit::kNoUsableDevice, fmt::format("No transform works on {}. {}", id, reason_),
                remedy};
}

// Finding it first lays what fails for tests too to their account, and spares a second timing.
Ladder::Found Ladder::try_plan_of_tests(const EngineRequest& request) {
  EngineRequest for_tests = request;
  for_tests.factoring = false;
  const Plan plan = parse_plan(find(for_tests)->plan()).value();
  const std::string rung = rungs(for_tests).front().name;
  return avoids(request, rung) || avoids(request, to_string(plan.type))
             ? nullptr
             : try_alone(request, plan, name_of(plan.type, rung));
}

bool Ladder::avoids(const EngineRequest& request, const std::string& thing) const {
  return record_.avoids(thing) || record_.avoids(entry_for(request, thing));
}

std::vector<RankedPlan> Ladder::ranked(const EngineRequest& request, std::size_t count) {
  Types types = trusted_types(request);
  for (const Rung& rung : rungs(request)) {
    if (auto plans = chooser_.ranked(request, chooser_.favourites(types), rung.limits, count);
        !plans.empty()) {
      return plans;
    }
  }
  return {};
}

Types Ladder::trusted_types(const EngineRequest& request) const {
  Types types = chooser_.types_for(request);
  if (types.size() > 1) {
    std::erase_if(types, [&](TransformType type) { return avoids(request, to_string(type)); });
  }
  return types;
}

// From fastest to plainest. The groups of a CPU do not run side by side, so it never waits.
std::vector<Ladder::Rung> Ladder::rungs(const EngineRequest& request) {
  const kernel::DeviceInfo& info = device_->info();
  std::vector<Rung> all;
  if (info.is_gpu && !request.plain && !avoids(request, kFused)) {
    kernel::Features features;
    try {
      features = device_->features();
    } catch (const kernel::DeviceError&) {
      require_alive(*device_);
    }
    for (const kernel::Feature feature : kernel::kAllFeatures) {
      features = avoids(request, name_of(feature)) ? features.without(feature) : features;
    }
    if (features != kernel::Features{}) {
      all.push_back({kFeatures, limits_of(info, features)});
    }
    all.push_back({kFused, limits_of(info, {})});
  }
  if (info.max_group_size > kFewestItems && !avoids(request, kLargeGroups)) {
    all.push_back({kLargeGroups, plain_limits(info, kPlainItems)});
  }
  all.push_back({kSmallGroups, plain_limits(info, kFewestItems)});
  return all;
}

// A choice lasts only while all that it was made from stays the same.
std::string Ladder::choice_key(const EngineRequest& request) {
  const auto tuned = tuned_for(request);
  std::string key =
      fmt::format("plan {} {}\n{}\n{}\n{} {} {} {} {}\n{}", options_.version, kPlannerEdition,
                  device_->info().name, device_->info().driver, request.exponent,
                  to_string(request.choice.type.value_or(TransformType::kExact)),
                  request.choice.length.value_or(0), request.longer_than, request.plain,
                  tuned ? to_string(tuned->plan) : "");
  const kernel::Features offered = features(request);
  for (const kernel::Feature feature : kernel::kAllFeatures) {
    key += offered.has(feature) ? '+' : '-';
  }
  for (const std::string& thing : record_.avoided()) {
    if (request.factoring || !thing.ends_with(kForFactoring)) {
      key += '\n' + thing;
    }
  }
  return request.factoring ? "P-1\n" + key : key;
}

// The latest that settles the matter, or else the shortest that fits.
std::optional<TunedPlan> Ladder::tuned_for(const EngineRequest& request) const {
  std::optional<TunedPlan> best;
  for (const TunedPlan& tuned : options_.tuned) {
    if (!request.plain && serves(tuned.plan, request) &&
        (!best || settles(tuned, request) ||
         (!settles(*best, request) && tuned.exponent <= best->exponent))) {
      best = tuned;
    }
  }
  return best;
}

// Nothing is blamed until something else has worked, or a driver that is out of order for a while
// would spoil the record.
Ladder::Found Ladder::search(const EngineRequest& request) {
  Types types = trusted_types(request);
  if (const auto tuned = tuned_for(request); tuned && settles(*tuned, request)) {
    if (Found engine =
            try_alone(request, tuned->plan, "the tuned " + to_string(tuned->plan.transform()))) {
      return engine;
    }
  }
  Types failed;
  while (!types.empty()) {
    const int failures_before = failures_;
    Descent descent{chooser_.favourites(types)};
    if (Found engine = descend(request, descent)) {
      std::ranges::for_each(
          failed, [&](TransformType type) { record_.blame(entry_for(request, to_string(type))); });
      return engine;
    }
    if (failures_ != failures_before && cause_ == Cause::kOther) {
      failed.push_back(descent.types.front());
    }
    std::erase_if(types,
                  [&](TransformType type) { return std::ranges::count(descent.types, type); });
  }
  return nullptr;
}

Ladder::Found Ladder::descend(const EngineRequest& request, Descent& descent) {
  for (Rung rung : rungs(request)) {
    Found engine;
    bool failed = false;
    do {
      const int failures_before = failures_;
      engine = try_rung(request, rung, descent);
      failed = !engine && failures_ != failures_before;
      rung.limits.items = failed_items_ / 2;
    } while (failed && cause_ == Cause::kGroupSize && rung.limits.items >= kFewestItems);

    if (engine && descent.features_failed && rung.name == kFused) {
      const Plan working = parse_plan(engine->plan()).value();
      engine.reset();
      engine = restore_features(request, working);
    }
    if (engine) {
      if (descent.fused_failed) {
        record_.blame(entry_for(request, kFused));
      }
      if (descent.large_groups_failed) {
        record_.blame(entry_for(request, kLargeGroups));
      }
      return engine;
    }
    if (failed && cause_ == Cause::kMemory) {
      break;  // A plainer plan needs no less.
    }
    descent.features_failed |= failed && rung.name == kFeatures;
    descent.fused_failed |= failed && rung.name == kFused;
    descent.large_groups_failed |= failed && rung.name == kLargeGroups;
  }
  return nullptr;
}

Ladder::Found Ladder::try_rung(const EngineRequest& request, const Rung& rung, Descent& descent) {
  std::vector<Plan> plans = chooser_.candidates(request, descent.types, rung.limits);
  if (plans.empty()) {
    return nullptr;
  }
  if (const auto tuned = tuned_for(request); tuned && failures_ == 0 && !settles(*tuned, request) &&
                                             std::ranges::count(plans, tuned->plan) == 0) {
    plans.push_back(tuned->plan);
  }
  TransformType type = plans.front().type;
  const auto is_other = [&](const Plan& plan) { return plan.type != type; };
  std::vector<SharedBlueprint> blueprints;
  const auto time_plans = [&] { blueprints = chooser_.by_speed(plans, request.exponent); };
  if (std::ranges::any_of(plans, is_other) && !record_.avoids(kComparison)) {
    record_.attempt(kComparison, time_plans);
    type = blueprints.front()->job.plan.type;
    std::erase_if(blueprints, [&](const auto& one) { return is_other(one->job.plan); });
  }
  std::erase_if(plans, is_other);
  descent.types = {type};

  const std::string thing = name_of(type, rung.name);
  Found engine;
  if (!avoids(request, thing)) {
    record_.attempt(entry_for(request, thing), [&] {
      if (blueprints.empty()) {
        time_plans();
      }
      for (int i = 0; !engine && i < kPlansOnRung && std::cmp_less(i, blueprints.size()); ++i) {
        engine = try_plan(request, blueprints[i], thing);
      }
    });
  }
  return engine;
}

// The plan works with no features and failed with all, so each is added in turn.
Ladder::Found Ladder::restore_features(const EngineRequest& request, Plan working) {
  const kernel::Features offered = features(request);
  kernel::Features good;
  for (const kernel::Feature feature : kernel::kAllFeatures) {
    if (!offered.has(feature)) {
      continue;
    }
    const auto plans =
        chooser_.ranked(request, {working.type}, limits_of(device_->info(), good.with(feature)), 1);
    if (!plans.empty() && try_alone(request, plans[0].plan, name_of(feature))) {
      good = good.with(feature);
      working = plans[0].plan;
    } else if (cause_ == Cause::kOther) {
      record_.blame(entry_for(request, name_of(feature)));
    }
  }
  return try_alone(request, working, to_string(working));
}

Ladder::Found Ladder::try_alone(const EngineRequest& request, const Plan& plan,
                                const std::string& thing) {
  Found engine;
  if (!avoids(request, thing)) {
    const auto blueprint = std::make_shared<Blueprint>(*device_, plan, request.exponent);
    record_.attempt(entry_for(request, thing),
                    [&] { engine = try_plan(request, blueprint, thing); });
  }
  return engine;
}

Ladder::Found Ladder::try_plan(const EngineRequest& request, const SharedBlueprint& blueprint,
                               const std::string& thing) {
  try {
    return checked_engine(*device_, blueprint, request.registers, request.factoring);
  } catch (const std::runtime_error& error) {
    const Plan& plan = blueprint->job.plan;
    cause_ = dynamic_cast<const kernel::OutOfMemory*>(&error) != nullptr     ? Cause::kMemory
             : dynamic_cast<const kernel::GroupTooLarge*>(&error) != nullptr ? Cause::kGroupSize
                                                                             : Cause::kOther;
    failed_items_ =
        std::max({plan.columns.items, plan.rows.items, plan.middle ? plan.middle->items : 0});
    reason_ = error.what();
    reason_ += reason_.ends_with('.') ? "" : ".";
    report(request, blueprint->job, entry_for(request, thing), error);
    require_alive(*device_);
    return nullptr;
  }
}

void Ladder::report(const EngineRequest& request, const Job& job, const std::string& thing,
                    const std::runtime_error& error) {
  bool written = false;
  if (cause_ != Cause::kMemory && reports_ < kMostReports && !options_.report.empty()) {
    const auto* const build = dynamic_cast<const kernel::BuildError*>(&error);
    std::ofstream file{options_.report, reports_++ == 0 ? std::ios::trunc : std::ios::app};
    file << fmt::format(
        "==== {}\nprogram {}\ndevice {}\ndriver {}\nexponent {}\nplan {}\n"
        "---- log\n{}\n",
        reason_, options_.version, device_->info().name, device_->info().driver, job.words.exponent,
        to_string(job.plan), build != nullptr ? build->log : "");
    for (const std::string& source :
         build != nullptr ? std::vector{build->source}
                          : sources_of(*device_, job.plan, job.words.exponent, request.factoring)) {
      file << "---- source\n" << source;
    }
    written = file.flush().good();
  }
  if (++failures_ <= kMostNotices) {
    options_.notify(fmt::format("Passing over {}. {}{}", thing, reason_,
                                written ? fmt::format(" See {}.", options_.report.string()) : ""));
  }
}

}  // namespace lehmer::gpu
