#include "engine/gpu/row_tasks.h"

#include <algorithm>
#include <bit>
#include <iterator>

namespace lehmer::gpu {

template <class Int>
Int RowTasks::frequency(const Int& task, const Int& line) const {
  const Int own = task * layout_.lone_step() / unmirrored_;
  const Int mirrored = own + line * (mirrored_ - own * 2U);
  return (mirrored * unmirrored_ + task % unmirrored_ * mirrored_) % (mirrored_ * unmirrored_);
}

RowTasks::RowTasks(const Plan& plan, const Ring& ring)
    : layout_{plan},
      unmirrored_{
          ring.conjugate_inverts() ? 1 : plan.row_count() >> std::countr_zero(plan.row_count())},
      mirrored_{plan.row_count() / unmirrored_},
      lone_tasks_{count() - layout_.partner_pairs()} {
  for (std::uint32_t task = 0; task < lone_tasks_; ++task) {
    frequencies_.push_back(frequency(task, 0U));
  }
  std::ranges::copy(layout_.paired_frequencies(), std::back_inserter(frequencies_));
}

U32 RowTasks::row_near(const U32& task, const U32& line) const {
  return layout_.is_paired() ? (max(task, U32{lone_tasks_}) - lone_tasks_) * 2U + line
                             : layout_.row(frequency(task, line));
}

RowTasks::Row RowTasks::row(kernel::Group& group, const U32& task, const U32& line) const {
  const Bool lies_apart = layout_.is_paired() ? task < lone_tasks_ : Bool{true};
  const auto number = group.variable((task - lone_tasks_) * 2U + line);
  group.when(lies_apart, [&] { number.set(layout_.row(frequency(task, line))); });
  const Bool conjugates = lies_apart & (line != 0U);
  return {number.get(), conjugates, conjugates & (frequency(task, U32{0}) * 2U % mirrored_ == 0U)};
}

}  // namespace lehmer::gpu
