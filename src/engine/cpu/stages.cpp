#include "engine/cpu/stages.h"

#include "arith/float_field.h"

namespace lehmer::cpu {
namespace {

void visit(const std::vector<Stage>& stages, std::size_t cached_size, Step step,
           std::vector<Step>& steps) {
  steps.push_back(step);
  if (step.stage == stages.size()) {
    return;
  }
  const Stage& stage = stages[step.stage];
  const std::size_t children = step.blocks * stage.radix;
  const bool together = children * stage.leg_size <= cached_size || step.stage + 1 == stages.size();
  const std::size_t at_once = together ? children : 1;
  for (std::size_t child = 0; child < children; child += at_once) {
    visit(stages, cached_size,
          {true, step.stage + 1, step.first_block * stage.radix + child, at_once}, steps);
  }
  step.forward = false;
  steps.push_back(step);
}

}  // namespace

Twiddles powers_of_root(std::size_t k, std::size_t n, int offset) {
  Twiddles twiddles{};
  for (std::size_t leg = 0; leg < kMaxRadix; ++leg) {
    const auto root = arith::Fp64::root(leg * k, n);
    twiddles.re[leg] = static_cast<double>(root.re - offset);
    twiddles.im[leg] = static_cast<double>(root.im);
  }
  return twiddles;
}

std::vector<std::size_t> block_frequencies(const Radices& radices) {
  std::vector<std::size_t> frequencies{0};
  for (const int radix : radices) {
    std::vector<std::size_t> children;
    for (const std::size_t frequency : frequencies) {
      for (int leg = 0; leg < radix; ++leg) {
        children.push_back(frequency + leg * frequencies.size());
      }
    }
    frequencies = std::move(children);
  }
  return frequencies;
}

std::vector<Stage> make_stages(const Radices& radices, std::size_t last_size) {
  std::vector<Stage> stages;
  Radices earlier;
  for (const int radix : radices) {
    const std::size_t children = product_of(earlier) * radix;
    Stage stage{radix, product_of(radices) / children * last_size, {}};
    for (const std::size_t frequency : block_frequencies(earlier)) {
      stage.twiddles.push_back(powers_of_root(frequency, children));
    }
    stages.push_back(std::move(stage));
    earlier.push_back(radix);
  }
  return stages;
}

std::vector<Step> walk(const std::vector<Stage>& stages, std::size_t cached_size) {
  std::vector<Step> steps;
  visit(stages, cached_size, {true, 0, 0, 1}, steps);
  return steps;
}

}  // namespace lehmer::cpu
