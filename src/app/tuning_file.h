#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/gpu/tuner.h"
#include "io/system.h"

namespace lehmer {

/// What `-tune` has found for one device and driver, in a file that several may share. Lines are
/// only ever added, and one that cannot be read is passed over. See docs/drivers.md.
class TuningFile {
 public:
  /// Throws Failure if the file cannot be read, or is not of a version that this release knows.
  TuningFile(const fs::path& folder, const kernel::DeviceInfo& device);

  [[nodiscard]] const fs::path& path() const { return path_; }
  /// Oldest first, and only the latest for each question that was asked.
  [[nodiscard]] const std::vector<TunedPlan>& tuned() const { return tuned_; }

  /// Gives the task what is known for this request, and has it save here. Saving throws Failure.
  void connect(gpu::TuningTask& task, const EngineRequest& request) const;

 private:
  void read_line(std::string_view line);
  void append(const char* kind, const std::string& question, const gpu::Plan& plan,
              const std::string& outcome) const;

  fs::path path_;
  std::string device_;
  std::vector<TunedPlan> tuned_;
  /// By question, then by plan.
  std::map<std::string, std::map<std::string, gpu::TrialNote>> notes_;
};

}  // namespace lehmer
