#include "engine/gpu/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "engine/failure.h"
#include "engine/length_limits.h"

namespace lehmer::gpu {
namespace {

constexpr std::array<std::pair<std::string_view, bool Plan::*>, 3> kFlags{
    {{"fused", &Plan::fused}, {"tabled", &Plan::tabled}, {"drops", &Plan::drops_reads}}};
constexpr std::array<std::pair<std::string_view, bool PassPlan::*>, 8> kPassFlags{
    {{"compact", &PassPlan::compact},
     {"coprime", &PassPlan::coprime},
     {"halves", &PassPlan::halves},
     {"paired", &PassPlan::paired},
     {"eager", &PassPlan::eager},
     {"shares", &PassPlan::shares},
     {"joined", &PassPlan::joined},
     {"turned", &PassPlan::turned}}};
constexpr std::size_t kMostStages = 5;
constexpr std::uint32_t kMostItems = 1024;
constexpr std::uint64_t kMostPairs = 1U << 28U;

std::vector<std::string_view> fields(std::string_view text, char separator) {
  std::vector<std::string_view> result;
  for (std::size_t end = 0; !text.empty(); text.remove_prefix(std::min(end + 1, text.size()))) {
    end = std::min(text.find(separator), text.size());
    result.push_back(text.substr(0, end));
  }
  return result;
}

/// Reads `prefix` and a number into `target`, if that is all of `text`.
bool read_number(std::string_view text, std::string_view prefix, std::uint32_t& target) {
  const char* const last = text.data() + text.size();
  if (!text.starts_with(prefix)) {
    return false;
  }
  const auto [end, error] = std::from_chars(text.data() + prefix.size(), last, target);
  return error == std::errc{} && end == last;
}

/// Sets the flag that `text` names, if there is one.
template <class Flags, class Owner>
bool read_flag(std::string_view text, const Flags& flags, Owner& owner) {
  const auto found = std::ranges::find(flags, text, &Flags::value_type::first);
  if (found != flags.end()) {
    owner.*found->second = true;
  }
  return found != flags.end();
}

template <class Flags, class Owner>
std::string flags_text(const Flags& flags, const Owner& owner, char separator) {
  std::string text;
  for (const auto& [name, flag] : flags) {
    text += owner.*flag ? fmt::format("{}{}", separator, name) : "";
  }
  return text;
}

bool read_pass(std::string_view text, std::string_view prefix, PassPlan& pass) {
  if (!text.starts_with(prefix) || text == prefix) {
    return false;
  }
  const auto parts = fields(text.substr(prefix.size()), ',');
  const auto read_radix = [&](std::string_view radix) {
    return read_number(radix, "", pass.radices.emplace_back());
  };
  const auto read_option = [&](std::string_view part) {
    return read_flag(part, kPassFlags, pass) || read_number(part, "w", pass.lines) ||
           read_number(part, "t", pass.items) || read_number(part, "r", pass.resident) ||
           read_number(part, "p", pass.prefetch);
  };
  return std::ranges::all_of(fields(parts.front(), 'x'), read_radix) &&
         std::all_of(parts.begin() + 1, parts.end(), read_option);
}

bool read_field(std::string_view field, Plan& plan) {
  for (const kernel::Feature feature : kernel::kAllFeatures) {
    if (field.starts_with('+') && field.substr(1) == to_string(feature)) {
      plan.features = plan.features.with(feature);
      return true;
    }
  }
  // Tuning files may hold this earlier form of `paired`.
  if (std::uint32_t pairs = 0; read_number(field, "interleaved=", pairs)) {
    plan.columns.paired = pairs != 0;
    return true;
  }
  if (field.starts_with("middle=")) {
    return read_pass(field, "middle=", plan.middle.emplace());
  }
  return read_flag(field, kFlags, plan) || read_pass(field, "columns=", plan.columns) ||
         read_pass(field, "rows=", plan.rows) || read_number(field, "kept=", plan.kept_bands);
}

bool is_sound(const PassPlan& pass) {
  const auto is_radix = [](std::uint32_t radix) {
    return std::ranges::binary_search(kRadices, radix);
  };
  return pass.radices.size() >= 2 && pass.radices.size() <= kMostStages &&
         std::ranges::all_of(pass.radices, is_radix) && pass.lines > 0 &&
         kernel::kSubgroupSize % pass.lines == 0 && pass.items > 0 && pass.items <= kMostItems &&
         pass.items % pass.lines == 0 && pass.resident > 0 &&
         (!pass.coprime || pass.may_be_coprime()) && (!pass.joined || pass.may_be_joined());
}

}  // namespace

std::uint32_t PassPlan::length() const {
  return std::reduce(radices.begin(), radices.end(), 1U, std::multiplies{});
}

bool PassPlan::may_be_coprime() const {
  return radices.size() > 2 && std::gcd(radices.back(), radices[radices.size() - 2]) == 1;
}

std::uint32_t PassPlan::first_rounds() const {
  return (length() / radices.front() * lines + items - 1) / items;
}

bool PassPlan::may_be_joined() const { return first_rounds() > 1 && lines % first_rounds() == 0; }

// An idle item copies the last busy one, which must be in its subgroup. Each item also needs a word
// of the tile, to pass carries on.
bool PassPlan::suits_carry_step() const {
  const std::uint32_t rounds = first_rounds();
  const std::uint32_t butterflies = length() / radices.front() * lines;
  const std::uint32_t idle = items * rounds - butterflies;
  return idle == 0 ||
         ((rounds == 1 || joined) && idle < std::min(kernel::kSubgroupSize * rounds, butterflies));
}

std::optional<std::string_view> find_flaw(const Plan& plan) {
  const PassPlan& columns = plan.columns;
  const PassPlan& rows = plan.rows;
  if (plan.type == TransformType::kExact || !is_sound(columns) || !is_sound(rows) ||
      (plan.middle && !is_sound(*plan.middle))) {
    return "a pass is malformed";
  }
  if (std::uint64_t{columns.length()} * rows.length() >
      kMostPairs / (plan.middle ? plan.middle->length() : 1)) {
    return "it is too long";
  }
  if (plan.type != TransformType::kFp64 &&
      (columns.paired || !has_roots(plan.transform()) ||
       std::max({std::ranges::max(columns.radices), std::ranges::max(rows.radices),
                 plan.middle ? std::ranges::max(plan.middle->radices) : 0}) >
           kLargestModularRadix)) {
    return "its rings lack the roots, the radices or the symmetry";
  }
  if (rows.lines != 2) {
    return "a tile of rows holds one row and its partner";
  }
  if (!columns.suits_carry_step()) {
    return "the carry step needs the same items in every round, and few idle ones";
  }
  if (rows.length() % columns.lines != 0 || plan.column_count() < 2 * columns.lines ||
      (plan.middle && rows.length() % plan.middle->lines != 0)) {
    return "the columns do not split into tiles";
  }
  for (const PassPlan& pass : {rows, plan.middle.value_or(rows)}) {
    if (pass.shares || pass.joined || pass.turned) {
      return "only columns share cache lines, or are joined or turned";
    }
  }
  if (columns.turned && (plan.type != TransformType::kFp64 || plan.tabled)) {
    return "its twiddles cannot undo a turn";
  }
  if (rows.paired || (plan.middle && (plan.middle->paired || columns.paired)) ||
      (columns.paired && rows.length() / rows.radices.front() % columns.lines != 0)) {
    return "the rows cannot be paired";
  }
  return std::nullopt;
}

std::string to_string(const PassPlan& pass) {
  return fmt::format("{},w{},t{},r{}{}{}", fmt::join(pass.radices, "x"), pass.lines, pass.items,
                     pass.resident, pass.prefetch == 0 ? "" : fmt::format(",p{}", pass.prefetch),
                     flags_text(kPassFlags, pass, ','));
}

std::string to_string(const Plan& plan) {
  std::string text =
      fmt::format("{} columns={}{} rows={}{}", to_string(plan.type), to_string(plan.columns),
                  plan.middle ? " middle=" + to_string(*plan.middle) : "", to_string(plan.rows),
                  plan.kept_bands == 0 ? "" : fmt::format(" kept={}", plan.kept_bands));
  text += flags_text(kFlags, plan, ' ');
  for (const kernel::Feature feature : kernel::kAllFeatures) {
    text += plan.features.has(feature) ? fmt::format(" +{}", to_string(feature)) : "";
  }
  return text;
}

std::optional<Plan> parse_plan(std::string_view text) {
  const auto parts = fields(text, ' ');
  Plan plan;
  try {
    plan.type =
        parse_transform(parts.empty() ? "" : parts.front()).type.value_or(TransformType::kExact);
  } catch (const Failure&) {
    return std::nullopt;
  }
  const auto read = [&](std::string_view field) { return read_field(field, plan); };
  if (!std::all_of(parts.begin() + 1, parts.end(), read) || find_flaw(plan)) {
    return std::nullopt;
  }
  return plan;
}

}  // namespace lehmer::gpu
