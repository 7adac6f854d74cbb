#include "engine/gpu/carry_step.h"

#include <cmath>

#include "engine/gpu/packets.h"

namespace lehmer::gpu {
namespace {

using kernel::convert;

/// Phases are summed as fractions of 2^32, so that they wrap by themselves. Each of the three terms
/// is rounded down, and this makes up for it. One step of phase is at least 8, so no comparison of
/// the sums can go wrong.
constexpr std::uint32_t kFractionBias = 3;

std::uint32_t fraction(std::uint64_t phase, std::uint32_t length) {
  return static_cast<std::uint32_t>((phase << 32U) / length);
}

std::vector<std::uint32_t> phases_of(arith::WordLayout words, std::uint32_t count,
                                     std::uint64_t step) {
  std::vector<std::uint32_t> phases;
  for (std::uint32_t i = 0; i < count; ++i) {
    phases.push_back(words.phase(i * step));
  }
  return phases;
}

/// Of the largest carry that fits Integer::lanes, with room to add a word.
double carry_range_log2(std::uint32_t limbs) { return 31.0 * limbs - 0.02; }

/// The carries of tripling travel as signed digits in base 4, so many to a lane.
constexpr std::uint32_t kDigitsInLane = 16;

/// An item's words of one half have every phase that is a multiple of 1 / pairs on from the first.
/// Bit k is set if k such steps take `phase` past 1.
U32 wrapping_steps(const U32& phase, std::uint32_t pairs) {
  return U32{~1U} << high_half(convert<std::uint64_t>(phase ^ ~0U) * std::uint64_t{pairs});
}

Integer tripled(const Integer& word) { return word + word + word; }

}  // namespace

std::uint32_t carry_limbs(TransformType type, arith::WordLayout words) {
  // A carry is smaller than its weighted coefficient by 2^b or more, for b bits per word. Without
  // floating point only the unweighted one can be watched, against the smallest word.
  const double margin_log2 = std::log2(9) + (is_floating(fields_of(type).back()) ? 0 : 1);
  const double largest_log2 =
      words.coefficient_deviation_log2() - words.bits_per_word() + margin_log2;
  // The top limb of a second residue is too coarse to watch the range of a one-limb carry.
  std::uint32_t limbs = !is_floating(fields_of(type).back()) && fields_of(type).size() > 1 ? 2 : 1;
  while (largest_log2 > carry_range_log2(limbs)) {
    ++limbs;
  }
  return limbs;
}

CarryTables::CarryTables(const Job& job, Tables& tables)
    : order{job.plan.columns},
      pairs{job.plan.columns.radices.front()},
      stride{job.plan.columns.length() / pairs},
      word_limbs{gpu::word_limbs(job.words.small_width())},
      carry_limbs{gpu::carry_limbs(job.plan.type, job.words)} {
  const std::uint32_t columns = job.plan.column_count();
  const auto by_column = phases_of(job.words, 2 * columns, 1);
  std::vector<std::uint32_t> by_row;
  for (std::uint32_t slot = 0; slot < stride; ++slot) {
    by_row.push_back(job.words.phase(std::uint64_t{2} * columns * order.position(slot)));
  }
  const auto add_fractions = [&](std::vector<std::uint32_t> entries, std::uint32_t bias) {
    for (std::uint32_t& entry : entries) {
      entry = fraction(entry, job.words.length) + bias;
    }
    return tables.add(entries, sizeof(std::uint32_t));
  };
  phases = {add_fractions(by_column, 0), add_fractions(by_row, kFractionBias)};
  for (const auto& ring : job.rings) {
    weights.push_back(
        {tables.add(ring->weights(by_column, job.words.length, true), ring->element_bytes()),
         tables.add(ring->weights(by_row, job.words.length, false), ring->element_bytes())});
  }
  if (const Ring& ring = *job.rings.front(); job.plan.columns.turned) {
    const auto by_steps = phases_of(job.words, pairs, job.words.length / pairs);
    turn_weights =
        tables.add(ring.weights(by_steps, job.words.length, false), ring.element_bytes());
  }
}

std::uint32_t CarryTables::carry_lanes() const {
  return pairs * carry_limbs + (triples ? (pairs + kDigitsInLane - 1) / kDigitsInLane : 0);
}

std::vector<I32> Carries::lanes() const {
  std::vector<I32> result;
  for (const Integer& carry : of_pairs) {
    std::ranges::copy(carry.lanes(), std::back_inserter(result));
  }
  for (std::uint32_t i = 0; i < of_tripling.size(); ++i) {
    I32& lane = i % kDigitsInLane == 0 ? result.emplace_back() : result.back();
    lane = lane + of_tripling[i] * (1 << 2 * (i % kDigitsInLane));
  }
  return result;
}

Carries Carries::from_lanes(std::span<const I32> lanes, const CarryTables& sizes) {
  Carries carries;
  for (std::uint32_t i = 0; i < sizes.pairs; ++i) {
    carries.of_pairs.push_back(
        Integer::from_lanes(lanes.subspan(std::size_t{i} * sizes.carry_limbs, sizes.carry_limbs)));
    if (sizes.triples) {
      const U32 digits =
          convert<std::uint32_t>(lanes[sizes.pairs * sizes.carry_limbs + i / kDigitsInLane]) +
          0x55555555U;
      carries.of_tripling.push_back(
          convert<std::int32_t>((digits >> 2 * (i % kDigitsInLane) & 3U) - 1U));
    }
  }
  return carries;
}

Carries Carries::rotated(std::uint32_t lead) const {
  Carries result = *this;
  std::ranges::rotate(result.of_pairs, result.of_pairs.begin() + lead);
  std::ranges::rotate(result.of_tripling,
                      result.of_tripling.begin() + (of_tripling.empty() ? 0 : lead));
  return result;
}

ItemWords::ItemWords(const Job& job, const CarryTables& sizes, const kernel::RawArray& tables,
                     const U32& column, const kernel::Index& slot, const U32& hidden_zero)
    : job_{&job},
      sizes_{&sizes},
      column_{column},
      slot_{slot.value()},
      row_{sizes.order.position(slot_)},
      hidden_zero_{hidden_zero} {
  const kernel::In<std::uint32_t> fractions{tables};
  for (std::uint32_t half = 0; half < 2; ++half) {
    const kernel::Index word{column * 2U, half};
    const U32 column_phase = fractions[word.plus(sizes.phases.by_column)];
    phases_.at(half) = column_phase + fractions[slot.plus(sizes.phases.by_row)];
    for (std::size_t i = 0; i < job.rings.size(); ++i) {
      const Ring& ring = *job.rings[i];
      item_weights_.at(half).push_back(ring.item_weight(
          ring.load(tables, word.plus(sizes.weights[i].by_column), Tightness::kExact, {}),
          ring.load(tables, slot.plus(sizes.weights[i].by_row), Tightness::kExact, {}),
          phases_.at(half) < column_phase));
    }
  }
  // The next word's phase is less by this, and a word is big just where that wraps.
  const std::uint32_t fall = fraction(job.words.big_below(), job.words.length);
  const std::array next{phases_[1], phases_[1] - fall};
  for (std::uint32_t half = 0; half < 2; ++half) {
    big_words_.at(half) = wrapping_steps(phases_.at(half), sizes.pairs) ^
                          wrapping_steps(next.at(half), sizes.pairs) ^
                          select(phases_.at(half) < fall, U32{~0U}, U32{0});
  }
}

ItemWords::ItemWords(const Job& job, const CarryTables& sizes, const U32& column,
                     const kernel::Index& slot, std::uint32_t line)
    : job_{&job},
      sizes_{&sizes},
      column_{column},
      slot_{slot.value()},
      row_{sizes.order.position(slot_)},
      turn_{std::in_place, job.words, sizes.pairs,
            (row_ * job.plan.column_count() + (column - line)) * 2U},
      line_{line} {}

Turning ItemWords::turning(const kernel::RawArray& tables) const {
  const Ring& ring = *job_->rings.front();
  const auto load = [&](const U32& index, std::uint32_t start) {
    return ring.load(tables, {index, start}, Tightness::kExact, {});
  };
  const U32 steps = turn_.value().steps();
  const Element unturned =
      ring.item_weight(load((column_ - line_) * 2U, sizes_->weights.front().by_column),
                       load(slot_, sizes_->weights.front().by_row), false);
  return {steps, ring.item_weight(unturned, load(steps, sizes_->turn_weights), false)};
}

Carries ItemWords::aligned(const Carries& carries, std::uint32_t lines) const {
  if (!turn_) {
    return carries;
  }
  const Turn::Lead lead = turn_->lead_over(2 * lines);
  std::vector<I32> lanes = carries.rotated(lead.first).lanes();
  std::ranges::transform(lanes, carries.rotated(lead.second).lanes(), lanes.begin(),
                         [&](const I32& a, const I32& b) { return select(lead.is_first, a, b); });
  return Carries::from_lanes(lanes, *sizes_);
}

U32 ItemWords::slot_before() const {
  const U32 row_above = select(row_ == 0U, U32{sizes_->stride}, row_) - 1U;
  return select(column_ == 0U, sizes_->order.slot(row_above), slot_);
}

kernel::Index ItemWords::pair_index(std::uint32_t i) const {
  const std::uint32_t columns = job_->plan.column_count();
  return {row_ * columns + column_, i * sizes_->stride * columns};
}

std::uint64_t ItemWords::distance(std::uint32_t word) const {
  return std::uint64_t{2} * (pair_index(word / 2).fixed + line_) + word % 2;
}

std::uint32_t ItemWords::step_phase(std::uint32_t word) const {
  return job_->words.phase(std::uint64_t{2} * pair_index(word / 2).fixed);
}

WordWeight ItemWords::weight(std::size_t ring, std::uint32_t word) const {
  const std::uint32_t length = job_->words.length;
  if (turn_) {
    return {std::nullopt, job_->words.phase(distance(word)), length, turn_->wraps(distance(word)),
            0U};
  }
  const std::uint32_t step = fraction(step_phase(word), length);
  return {item_weights_.at(word % 2)[ring], step_phase(word), length,
          step == 0 ? Bool{false} : phases_.at(word % 2) > ~step, hidden_zero_};
}

Width ItemWords::width(std::uint32_t word) const {
  const arith::WordLayout words = job_->words;
  const std::uint32_t steps = step_phase(word) / (words.length / sizes_->pairs);
  const Bool big =
      turn_ ? turn_->is_big(distance(word)) : (big_words_.at(word % 2) & 1U << steps) != 0U;
  return {select(big, U32{words.small_width() + 1}, U32{words.small_width()}), words.small_width(),
          sizes_->carry_limbs};
}

Words ItemWords::lift(const std::vector<Elements>& images, bool of_product, Watch& watch) const {
  const std::uint32_t small = job_->words.small_width();
  const double carry_range = carry_range_log2(sizes_->carry_limbs);
  Lifting lifting{.scale = of_product ? job_->plan.product_scale() : job_->plan.columns.length(),
                  .of_product = of_product,
                  .range_log2 = job_->words.bits_per_word() + carry_range,
                  .unweighted_range_log2 = small + carry_range,
                  .lost_log2 = turn_ ? 1.0 / sizes_->pairs : 0,
                  .bits = small + 1 + sizes_->carry_limbs * Integer::kLimbBits};
  Words coefficients;
  for (std::uint32_t word = 0; word < 2 * sizes_->pairs; ++word) {
    MixedRadix known;
    for (std::size_t ring = 0; ring < images.size(); ++ring) {
      const Element& pair = images[ring][word / 2];
      lifting.is_last = ring + 1 == images.size();
      job_->rings[ring]->lift(word % 2 == 0 ? pair.re : pair.im, weight(ring, word), lifting, known,
                              watch);
    }
    coefficients.push_back(
        known.value((lifting.bits + Integer::kLimbBits - 1) / Integer::kLimbBits));
  }
  return coefficients;
}

Elements ItemWords::weigh(std::size_t ring, const Words& words) const {
  const auto lane = [&](std::uint32_t word) {
    return job_->rings[ring]->weigh(words[word].resized(sizes_->word_limbs), weight(ring, word));
  };
  Elements values;
  for (std::uint32_t word = 0; word < words.size(); word += 2) {
    values.push_back({lane(word), lane(word + 1)});
  }
  return values;
}

Carries ItemWords::carry_out(Words& words) const {
  Carries carries;
  for (std::uint32_t word = 0; word < words.size(); word += 2) {
    const auto pair = arith::carry_out<Integer, Width>({words[word], words[word + 1]},
                                                       {width(word), width(word + 1)});
    words[word] = pair.words.low;
    words[word + 1] = pair.words.high;
    carries.of_pairs.push_back(pair.carry.resized(sizes_->carry_limbs));
    if (sizes_->triples) {
      const auto [digit, carry] = split(tripled(pair.words.high), width(word + 1));
      words[word + 1] = digit;
      carries.of_tripling.push_back(convert<std::int32_t>(carry.limb(0)));
    }
  }
  return carries;
}

void ItemWords::carry_in(Words& words, const Carries& carries) const {
  for (std::uint32_t word = 0; word < words.size(); word += 2) {
    arith::WordPair<Integer> pair{words[word], words[word + 1]};
    Integer carry = carries.of_pairs[word / 2];
    if (sizes_->triples) {
      const auto low = split(pair.low + carry, width(word));
      pair = {tripled(low.digit), pair.high + tripled(low.carry.resized(sizes_->word_limbs))};
      carry = Integer{{convert<std::uint32_t>(carries.of_tripling[word / 2])}};
    }
    pair = arith::carry_in(pair, carry, width(word));
    words[word] = pair.low;
    words[word + 1] = pair.high;
  }
}

void ItemWords::subtract(kernel::Group& group, Words& words, const Briefing& briefing) const {
  const std::uint32_t limbs = sizes_->word_limbs;
  const auto changed = [&] {
    const I64 amount = -(I64{1} << briefing.bit);
    const std::uint32_t height = 2 * sizes_->pairs * sizes_->stride;
    const U32 unturned = briefing.word - row_ * 2U;
    const U32 place =
        turn_ ? (unturned + height - turn_->steps() * (2 * sizes_->stride)) % height : unturned;
    Words result;
    for (std::uint32_t word = 0; word < words.size(); ++word) {
      const Bool here = place == word / 2 * 2 * sizes_->stride + word % 2;
      result.push_back(select(here, words[word] + Integer{amount}.resized(limbs), words[word]));
    }
    return to_limbs(result, limbs);
  };
  words = from_limbs(
      change_when(group, briefing.column == column_, to_limbs(words, limbs), changed), limbs);
}

std::vector<I32> to_limbs(const Words& words, std::uint32_t limbs) {
  std::vector<I32> values;
  for (const Integer& word : words) {
    for (std::uint32_t i = 0; i < limbs; ++i) {
      values.push_back(convert<std::int32_t>(word.limb(i)));
    }
  }
  return values;
}

Words from_limbs(std::span<const I32> values, std::uint32_t limbs) {
  Words words;
  for (; !values.empty(); values = values.subspan(limbs)) {
    std::vector<U32> word;
    for (const I32& value : values.first(limbs)) {
      word.push_back(convert<std::uint32_t>(value));
    }
    words.emplace_back(std::move(word));
  }
  return words;
}

}  // namespace lehmer::gpu
