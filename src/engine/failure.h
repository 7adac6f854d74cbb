#pragma once

#include <stdexcept>
#include <string>

namespace lehmer {

/// The program's exit statuses.
enum class Exit {
  kFinished = 0,
  kCheckFailed = 1,
  kBadInput = 2,
  kNoUsableDevice = 3,
  kFileError = 4,
};

/// An error that ends a job. Its message is one line: the cause, then the remedy.
class Failure : public std::runtime_error {
 public:
  Failure(Exit status, const std::string& cause, const std::string& remedy)
      : std::runtime_error{cause + " " + remedy}, status_{status} {}

  [[nodiscard]] Exit status() const { return status_; }

 private:
  Exit status_;
};

/// P-1 cannot be done on this device, or with this much of its memory. Tests still can.
class CannotFactor : public Failure {
 public:
  using Failure::Failure;
};

}  // namespace lehmer
