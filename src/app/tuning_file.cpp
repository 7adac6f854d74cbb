#include "app/tuning_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/file.h"
#include "io/result.h"
#include "io/text.h"

namespace lehmer {
namespace {

constexpr std::string_view kHeader = "lehmer tuning 1";
constexpr char kSeparator = '|';
enum Field : std::uint8_t {
  kKind,
  kDevice,
  kExponent,
  kChoice,
  kPlan,
  kProgram,
  kOutcome,
  kFields
};

/// The exponent and the `-fft` of a tuning, as two fields.
std::string question_of(Exponent exponent, const TransformChoice& choice) {
  const std::string type = choice.type ? to_string(*choice.type) : "";
  const std::string length = choice.length ? std::to_string(*choice.length) : "";
  return fmt::format("{} | {}{}{}", exponent, type, choice.type && choice.length ? ":" : "",
                     length);
}

std::string as_field(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter == kSeparator || letter < ' '; }, ' ');
  return std::string{trim(text)};
}

std::string outcome_of(const gpu::TrialNote& note) {
  return note.failed        ? "failed"
         : note.starts != 0 ? fmt::format("started {} times", note.starts)
                            : fmt::format("{:.4f} of the time", note.ratio);
}

void read_outcome(std::string_view text, gpu::TrialNote& note) {
  const std::vector<std::string_view> words = split(text, ' ');
  if (text == "failed") {
    note.failed = true;
  } else if (text.starts_with("started ") && text.ends_with(" times")) {
    note.starts = parse_number<std::uint8_t>(words[1]).value_or(0);
  } else if (text.ends_with(" of the time")) {
    const double ratio = parse_number<double>(words[0]).value_or(0);
    note = {.ratio = ratio > 0 ? ratio : 0};
  }
}

}  // namespace

TuningFile::TuningFile(const fs::path& folder, const kernel::DeviceInfo& device)
    : path_{folder / "lehmer-tuning.txt"}, device_{as_field(device.name + ", " + device.driver)} {
  const std::string text = read_text(path_);
  const std::vector<std::string_view> lines = split_lines(trim(text));
  if (!lines.empty() && trim(lines.front()) != kHeader) {
    throw Failure{Exit::kFileError,
                  fmt::format("{} starts with {}, not {}.", path_.string(),
                              quote(trim(lines.front())), quote(kHeader)),
                  "Use the release that wrote it, or move it away."};
  }
  std::ranges::for_each(lines, [this](std::string_view line) { read_line(line); });
}

void TuningFile::read_line(std::string_view line) {
  const std::vector<std::string_view> fields = split(line, kSeparator);
  if (fields.size() != kFields || fields[kDevice] != device_) {
    return;
  }
  const auto exponent = parse_number<Exponent>(fields[kExponent]);
  const auto plan = gpu::parse_plan(fields[kPlan]);
  if (!exponent || !plan) {
    return;
  }
  TransformChoice choice;
  try {
    choice = fields[kChoice].empty() ? choice : parse_transform(fields[kChoice]);
  } catch (const Failure&) {
    return;
  }
  const std::string question = question_of(*exponent, choice);
  if (fields[kKind] == "best") {
    std::erase_if(tuned_, [&](const TunedPlan& one) {
      return question_of(one.exponent, one.choice) == question;
    });
    tuned_.push_back({*exponent, choice, *plan});
  } else if (fields[kKind] == "trial" && fields[kProgram] == kVersion) {
    read_outcome(fields[kOutcome], notes_[question][to_string(*plan)]);
  }
}

void TuningFile::connect(gpu::TuningTask& task, const EngineRequest& request) const {
  const std::string question = question_of(request.exponent, request.choice);
  if (const auto known = notes_.find(question); known != notes_.end()) {
    task.notes = known->second;
  }
  for (const TunedPlan& one : tuned_) {
    if (question_of(one.exponent, one.choice) == question && task.fits(one.plan)) {
      task.earlier = one.plan;
    }
  }
  task.save_note = [this, question](const gpu::Plan& plan, const gpu::TrialNote& note) {
    append("trial", question, plan, outcome_of(note));
  };
  task.save_best = [this, question](const gpu::Plan& plan) {
    append("best", question, plan, "agrees with GMP");
  };
}

void TuningFile::append(const char* kind, const std::string& question, const gpu::Plan& plan,
                        const std::string& outcome) const {
  const std::string text = read_text(path_);
  if (trim(text).empty()) {
    replace_file(path_, fmt::format("{}\n", kHeader));
  }
  // A line that a crash cut short must not swallow this one.
  Output output{path_, "ab"};
  output.write(fmt::format("{}{} | {} | {} | {} | {} | {}\n",
                           text.empty() || text.ends_with('\n') ? "" : "\n", kind, device_,
                           question, to_string(plan), kVersion, outcome));
  output.flush();
}

}  // namespace lehmer
