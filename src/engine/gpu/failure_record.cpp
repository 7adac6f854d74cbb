#include "engine/gpu/failure_record.h"

#include <fmt/core.h>

#include <sstream>

namespace lehmer::gpu {

FailureRecord::FailureRecord(const kernel::DeviceInfo& device, const GpuOptions& options)
    : cache_{options.cache},
      key_{fmt::format("failures\n{}\n{}\n{}", device.name, device.driver, options.version)},
      attempt_key_{key_ + "\nattempt"},
      try_lock_{options.try_lock} {
  const auto lock = try_lock_();
  const std::string last = lock ? cache_.find(attempt_key_).value_or("") : "";
  const Entries entries = update([&](Entries& known) {
    if (!last.empty()) {
      known[last] = known.contains(last) ? Standing::kFatal : Standing::kSuspect;
    }
  });
  if (!last.empty()) {
    cache_.store(attempt_key_, "");
    options.notify(fmt::format("Passing over {}: the last attempt at it did not end.", last));
  }
  for (const auto& [thing, standing] : entries) {
    if (standing != Standing::kOnTrial) {
      avoided_.insert(thing);
    }
  }
}

FailureRecord::Entries FailureRecord::update(const std::function<void(Entries&)>& change) {
  Entries stored;
  std::istringstream lines{cache_.find(key_).value_or("")};
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    stored[line.substr(1)] = static_cast<Standing>(line.front());
  }
  Entries entries = stored;
  change(entries);
  if (entries != stored) {
    std::string text;
    for (const auto& [thing, standing] : entries) {
      text += static_cast<char>(standing) + thing + '\n';
    }
    cache_.store(key_, text);
  }
  return entries;
}

void FailureRecord::attempt(const std::string& thing, const std::function<void()>& body) {
  const auto lock = try_lock_();
  if (lock) {
    cache_.store(attempt_key_, thing);
  }
  body();
  if (lock) {
    cache_.store(attempt_key_, "");
  }
  update([&](Entries& entries) { entries.erase(thing); });
}

void FailureRecord::blame(const std::string& thing) {
  avoided_.insert(thing);
  update([&](Entries& entries) { entries[thing] = Standing::kFailed; });
}

void FailureRecord::succeeded() {
  update([](Entries& entries) {
    for (auto& [thing, standing] : entries) {
      standing = standing == Standing::kSuspect ? Standing::kOnTrial : standing;
    }
  });
}

bool FailureRecord::forgive() {
  const std::size_t before = avoided_.size();
  update([&](Entries& entries) {
    std::erase_if(entries, [&](const auto& entry) {
      return entry.second == Standing::kFailed && avoided_.erase(entry.first) != 0;
    });
  });
  return avoided_.size() != before;
}

void FailureRecord::forget_all() {
  avoided_.clear();
  update([](Entries& entries) { entries.clear(); });
}

}  // namespace lehmer::gpu
