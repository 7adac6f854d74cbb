#include "engine/gpu/column_pass.h"

#include <algorithm>

#include "engine/gpu/data_layout.h"
#include "engine/gpu/global_tile.h"

namespace lehmer::gpu {
namespace {

using kernel::convert;

std::vector<RawArray> declare_data(Group& group, std::size_t rings) {
  std::vector<RawArray> data;
  while (data.size() < rings) {
    data.push_back(group.output<std::uint32_t>().raw());
  }
  return data;
}

std::uint32_t largest_tile(const std::vector<TileTransform>& transforms) {
  return std::ranges::max(transforms, {}, &TileTransform::local_bytes).local_bytes();
}

/// Tables never change, so they may be read while the kernel before still drains. With many waves
/// it pays more to ask for the data first.
bool reads_before_waiting(const Plan& plan, ColumnWork work) {
  return plan.columns.eager && plan.columns.prefetch == 0 && work == ColumnWork::kCarry;
}

}  // namespace

/// One kernel of the column pass, while it is traced.
///
/// In a fused plan there is one task more than there are tiles. Each task sends its carries before
/// it waits for those of the task before, so no wait depends on another. Task 0 only sends, and the
/// last task does the first tile again, with the carries that wrap round from the last one.
class ColumnKernel {
 public:
  ColumnKernel(const ColumnPass& pass, const CarryShape& shape, Group& group, ColumnWork work)
      : pass_{&pass},
        sizes_{&shape.sizes},
        group_{&group},
        work_{work},
        width_{plan().columns.lines},
        tile_count_{plan().column_count() / width_},
        tables_{declare_tables(group)},
        data_{declare_data(group, pass.transforms_.size())},
        status_{group},
        kept_columns_{group.scalar<std::uint32_t>()},
        buffer_{group.output<std::int32_t>()},
        local_{declare_local(group, largest_tile(pass.transforms_))},
        carry_packets_{group, buffer_, shape.carries, plan().fused},
        second_packets_{group, buffer_, shape.second, plan().fused},
        task_{group.index()},
        first_column_{
            (work == ColumnWork::kCarry ? select(task_ == tile_count_, U32{0}, task_) : task_) *
            width_} {
    const GlobalMap map = [this, layout = DataLayout{plan()}](const Butterfly& butterfly,
                                                              std::uint32_t j) {
      return GlobalAccess{
          layout.in_column(first_column_ + butterfly.line, butterfly.output, j),
          (plan().middle ? first_column_ % plan().rows.length() : first_column_) < kept_columns_};
    };
    tiles_.reserve(data_.size());
    for (std::size_t ring = 0; ring < data_.size(); ++ring) {
      globals_.emplace_back(
          tiles_.emplace_back(group, pass.transforms_[ring], local_.raw(), tables_, 0), data_[ring],
          map, plan().drops_reads && !plan().columns.shares);
    }
  }

  void trace() {
    if (is_turned()) {
      tiles_.front().turn(
          [this](const Butterfly& one) { return item_words(one).turning(tables_); });
    }
    if (reads_before_waiting(plan(), work_)) {
      read_ahead();
      globals_.front().await_data(tiles_.front().layout().last_stage());
    }
    briefing_ = status_.briefing();
    switch (work_) {
      case ColumnWork::kRead:
        inverse([this](Round& round) {
          group_->when(round.butterfly.active, [&] { store_words(round); });
        });
        break;
      case ColumnWork::kWrite:
        start_rounds();
        std::ranges::for_each(rounds_, [this](Round& round) { load_words(round); });
        forward();
        break;
      case ColumnWork::kCarryOut:
        inverse([this](Round& round) {
          group_->when(round.butterfly.active, [&] { send_all(round); });
        });
        break;
      case ColumnWork::kCarryIn:
        start_rounds();
        std::ranges::for_each(rounds_, [this](Round& round) { receive_all(round); });
        forward();
        break;
      case ColumnWork::kCarry:
        inverse([this](Round& round) { send_edge(round); });
        group_->when(task_ == 0U, [this] { end_first_task(); });
        group_->when(task_ != 0U, [this] {
          guard_first_tile();
          finish_carry();
        });
        break;
    }
  }

 private:
  /// What an item holds in one round of the first stage.
  struct Round {
    ItemWords item;
    Butterfly butterfly;
    Words words{};
    std::vector<I32> carries{};
    std::vector<I32> arriving{};  ///< From the line before, if that lies in the tile.
  };

  [[nodiscard]] const Plan& plan() const { return pass_->job_->plan; }
  [[nodiscard]] std::uint32_t span() const { return tiles_.front().layout().span(0); }
  [[nodiscard]] bool is_turned() const {
    return plan().columns.turned && work_ == ColumnWork::kCarry;
  }
  [[nodiscard]] const CarryTables& sizes() const { return *sizes_; }
  /// Where an item of a plain plan keeps its packets.
  [[nodiscard]] U32 plain_slot(const U32& column, const U32& in_tile) const {
    return (column / width_ * sizes().stride + in_tile) * width_ + column % width_;
  }

  /// The same in a fused plan.
  [[nodiscard]] U32 fused_slot(const U32& task, const U32& in_tile) const {
    return task * sizes().stride + in_tile;
  }

  /// 0, but no compiler knows any bit of it, or that it is the same in all items.
  [[nodiscard]] U32 hidden_zero() const {
    return (kept_columns_ >> 31U) * (group_->item() * 0x9e3779b1U);
  }

  /// Unless the step is turned, reads weights and phases. That is cheaper than holding them, so
  /// each half of the work does it.
  [[nodiscard]] ItemWords item_words(const Butterfly& butterfly) const {
    if (is_turned()) {
      return {*pass_->job_, sizes(), first_column_ + butterfly.line, butterfly.low,
              span() - 1 - butterfly.round % span()};
    }
    return {*pass_->job_,  sizes(),      tables_, first_column_ + butterfly.line,
            butterfly.low, hidden_zero()};
  }

  void read_ahead() {
    tiles_.front().read_ahead(Direction::kInverse);
    first_words_ = item_words(tiles_.front().butterflies(0).front());
  }

  void start_rounds() {
    for (const Butterfly& butterfly : tiles_.front().butterflies(0)) {
      rounds_.push_back({item_words(butterfly), butterfly});
    }
  }

  /// Takes the tile to coefficients, checks them, and hands each round on.
  void inverse(const std::function<void(Round&)>& next) {
    std::vector<std::vector<Elements>> images(tiles_.front().layout().rounds(0));
    Watch watch;
    for (std::size_t ring = 0; ring < tiles_.size(); ++ring) {
      const GlobalTile::Source loaded = globals_[ring].load(tiles_[ring].layout().last_stage());
      if (ring != 0) {
        group_->barrier();
      } else if (work_ == ColumnWork::kCarry && plan().columns.prefetch != 0) {
        carry_packets_.prefetch(fused_slot(first_column_ / width_, 0U), sizes().stride);
      }
      if (plan().columns.eager && !first_words_) {
        read_ahead();
      }
      globals_[ring].start_inverse(loaded);

      tiles_[ring].inverse([&](const Butterfly& butterfly, Elements values) {
        images[butterfly.round].push_back(std::move(values));
        if (ring + 1 == tiles_.size()) {
          Round& round = rounds_.emplace_back(Round{
              first_words_ && rounds_.empty() ? *first_words_ : item_words(butterfly), butterfly});
          round.words = round.item.lift(images[butterfly.round], work_ != ColumnWork::kRead, watch);
          for (Largest* largest : {&watch.round_off, &watch.range}) {
            *largest = {group_->pin(largest->positive), group_->pin(largest->negative)};
          }
          next(round);
        }
      });
    }
    status_.report_round_off(watch.round_off.key(), briefing_);
    status_.report_fault(watch.range.key() > watch.range_limit, kFaultOutOfRange);
  }

  /// `prepare` may still change a round's words, just before they are needed.
  void forward(const std::function<void(Round&)>& prepare = [](Round&) {}) {
    // Working the addresses out again is cheaper than holding them in registers.
    first_column_ = group_->pin(first_column_);
    for (std::size_t ring = 0; ring < tiles_.size(); ++ring) {
      // With one ring, an item starts in the very slots where it ended the inverse transform.
      if (tiles_.size() > 1) {
        group_->barrier();
      }
      tiles_[ring].forward([&](const Butterfly& butterfly) {
        if (ring == 0) {
          prepare(rounds_[butterfly.round]);
        }
        return (is_turned() ? rounds_[butterfly.round].item : item_words(butterfly))
            .weigh(ring, rounds_[butterfly.round].words);
      });
      globals_[ring].finish_forward();
    }
  }

  void prefetch() const {
    const DataLayout layout{plan()};
    for (std::size_t ring = 0; ring < globals_.size(); ++ring) {
      // Tiles that share cache lines take turns at asking for them.
      const std::uint32_t run_bytes =
          width_ * tiles_[ring].ring().element_bytes() * (layout.is_paired() ? 2 : 1);
      const std::uint32_t sharers = std::max(1U, kCacheLineBytes / run_bytes);
      globals_[ring].prefetch(task_, tile_count_, layout.runs() / sharers,
                              [&](const U32& tile, const U32& run) {
                                return layout.run(run * sharers + tile % sharers, tile * width_);
                              });
    }
  }

  void transfer_words(const Round& round,
                      const std::function<void(const Index&, std::span<I32>)>& move) const {
    const std::uint32_t lanes = 2 * sizes().word_limbs;
    U32 checksum;
    for (std::uint32_t i = 0; i < sizes().pairs; ++i) {
      std::vector<I32> pair(lanes);
      const Index index = round.item.pair_index(i);
      move(index, pair);
      for (std::uint32_t lane = 0; lane < lanes; ++lane) {
        checksum = checksum +
                   checksum_term(convert<std::uint32_t>(pair[lane]), index.value() * lanes + lane);
      }
    }
    group_->when(round.butterfly.active, [&] { status_.add_to_checksum(checksum); });
  }

  void store_words(const Round& round) const {
    const std::vector<I32> limbs = to_limbs(round.words, sizes().word_limbs);
    auto next = limbs.begin();
    transfer_words(round, [&](const Index& index, std::span<I32> pair) {
      std::vector<kernel::Operand> lanes;
      for (I32& lane : pair) {
        lane = *next++;
        lanes.push_back(lane.operand());
      }
      buffer_.raw().store(lanes, index, {});
    });
  }

  void load_words(Round& round) const {
    std::vector<I32> limbs;
    transfer_words(round, [&](const Index& index, std::span<I32> pair) {
      const auto lanes =
          buffer_.raw().load(kernel::ir::Type::kI32, 2 * sizes().word_limbs, index, {});
      std::ranges::transform(lanes, pair.begin(), [](const auto& lane) { return I32{lane}; });
      limbs.insert(limbs.end(), pair.begin(), pair.end());
    });
    round.words = from_limbs(limbs, sizes().word_limbs);
  }

  /// The carries for an item, from the packet in this slot. The very first item gets those of the
  /// last, each for its next pair.
  [[nodiscard]] std::vector<I32> receive_carries(const Round& round, const U32& slot) const {
    const Packet packet = carry_packets_.receive(slot, briefing_.patience);
    // Both cases are rare, and one branch for the two keeps compilers from flattening it. Turned
    // pairs are in the order of their phases, wherever the number starts.
    const Bool is_start = is_turned() ? Bool{false} : round.item.is_first();
    return change_when(*group_, is_start | !packet.intact, packet.values, [&] {
      status_.report_fault(!packet.intact, kFaultDamaged);
      return Carries::from_lanes(packet.values, sizes())
          .rotated(is_turned() ? 0 : sizes().pairs - 1)
          .lanes();
    });
  }

  void send_all(Round& round) const {
    const U32 slot = plain_slot(round.item.column(), round.item.slot());
    carry_packets_.send(slot, round.item.carry_out(round.words).lanes());
    round.item.subtract(*group_, round.words, briefing_);
    second_packets_.send(slot, to_limbs(round.words, sizes().word_limbs));
  }

  void receive_all(Round& round) const {
    const U32& column = round.item.column();
    const Packet words = second_packets_.receive(plain_slot(column, round.item.slot()), 0U);
    const U32 previous = select(column == 0U, U32{plan().column_count()}, column) - 1U;
    const auto carries = receive_carries(round, plain_slot(previous, round.item.slot_before()));
    status_.report_fault(!words.intact, kFaultDamaged);
    round.words = from_limbs(words.values, sizes().word_limbs);
    round.item.carry_in(round.words, Carries::from_lanes(carries, sizes()));
  }

  [[nodiscard]] std::vector<I32> pinned(std::vector<I32> values) const {
    std::ranges::for_each(values, [this](I32& value) { value = group_->pin(value); });
    return values;
  }

  void send_edge(Round& round) const {
    round.carries = pinned(round.item.carry_out(round.words).lanes());
    round.words = from_limbs(pinned(to_limbs(round.words, sizes().word_limbs)), sizes().word_limbs);
    if (round.butterfly.round % span() == 0) {
      group_->when(
          (round.butterfly.line == width_ - 1) & (task_ != tile_count_) & round.butterfly.active,
          [&] { carry_packets_.send(fused_slot(task_, round.item.slot()), round.carries); });
    }
  }

  /// Hands the carries on, and transforms forward. Only the tile's first line waits for another
  /// group, and in a joined pass that comes last.
  void finish_carry() {
    const bool joined = plan().columns.joined;
    const auto take = [this](Round& round) {
      take_carries(round);
      if (&round == &rounds_.back()) {
        prefetch();
      }
    };
    for (Round& round : rounds_) {
      round.item.subtract(*group_, round.words, briefing_);
      round.arriving = from_line_before(round);
      if (!joined) {
        take(round);
      }
    }
    // Idle items must have read the slots that they share with a busy one, before that writes.
    if (joined && !rounds_.front().butterfly.active.is_literal()) {
      group_->subgroup_barrier();
    }
    forward([&](Round& round) {
      if (joined) {
        take(round);
      }
    });
  }

  [[nodiscard]] std::vector<I32> from_line_before(const Round& round) const {
    if (!is_first_of_span(round)) {
      return rounds_[round.butterfly.round + 1].carries;
    }
    const std::vector<I32>& of_last = rounds_[round.butterfly.round + 1 - span()].carries;
    const std::size_t scratch = largest_tile(pass_->transforms_) / sizeof(std::int32_t);
    return span() == width_ ? of_last : group_->from_previous_item(of_last, local_, scratch);
  }

  [[nodiscard]] bool is_first_of_span(const Round& round) const {
    return round.butterfly.round % span() == span() - 1;
  }

  void take_carries(Round& round) const {
    std::vector<I32> carries = round.arriving;
    if (is_first_of_span(round)) {
      carries = change_when(
          *group_, (round.butterfly.line == 0U) & round.butterfly.active, carries,
          [&] { return receive_carries(round, fused_slot(task_ - 1U, round.item.slot_before())); });
      group_->subgroup_barrier();
    }
    // Only with a single round, or joined ones, are there registers to keep the widths in.
    if (rounds_.size() > span() || tiles_.size() > 1) {
      round.item = item_words(round.butterfly);
    }
    const Carries arrived = Carries::from_lanes(carries, sizes());
    round.item.carry_in(round.words,
                        is_first_of_span(round) ? round.item.aligned(arrived, span()) : arrived);
  }

  void end_first_task() const {
    group_->barrier();
    group_->when(group_->item() == 0U, [this] { second_packets_.send(0U, {}); });
  }

  /// The last task must not overwrite the first tile before task 0 has read it.
  void guard_first_tile() const {
    group_->when((task_ == tile_count_) & (group_->item() == 0U), [this] {
      status_.report_fault(!second_packets_.receive(0U, briefing_.patience).intact, kFaultDamaged);
    });
  }

  const ColumnPass* pass_;
  const CarryTables* sizes_;
  Group* group_;
  ColumnWork work_;
  std::uint32_t width_;
  std::uint32_t tile_count_;
  // In the order of the kernel's parameters.
  RawArray tables_;
  std::vector<RawArray> data_;
  Status status_;

  U32 kept_columns_;
  kernel::Array<std::int32_t> buffer_;

  kernel::Array<std::int32_t> local_;
  Packets carry_packets_;
  Packets second_packets_;
  std::vector<Tile> tiles_;
  std::vector<GlobalTile> globals_;
  U32 task_;
  U32 first_column_;
  Briefing briefing_;
  std::optional<ItemWords> first_words_;
  std::vector<Round> rounds_;
};

CarryShape::CarryShape(const Plan& plan, CarryTables of_sizes, bool triples)
    : sizes{std::move(of_sizes)} {
  sizes.triples = triples;
  const std::uint32_t senders =
      plan.column_count() / (plan.fused ? plan.columns.lines : 1) * sizes.stride;
  carries = {0, senders, sizes.carry_lanes()};
  second = plan.fused ? PacketRegion{carries.end(), 1, 0}
                      : PacketRegion{carries.end(), senders, 2 * sizes.pairs * sizes.word_limbs};
}

ColumnPass::ColumnPass(const Job& job)
    : job_{&job}, usual_{job.plan, {job, tables_}, false}, tripling_{job.plan, usual_.sizes, true} {
  for (const auto& ring : job.rings) {
    transforms_.emplace_back(ring, job.plan.columns, PassKind::kColumns, job.plan.tabled,
                             std::nullopt, tables_);
  }
}

TracedKernel ColumnPass::kernel(ColumnWork work, bool triples) const {
  constexpr std::array kNames{"read_words", "write_words", "carry", "carry_out", "carry_in"};
  const Plan& plan = job_->plan;
  const bool fused = work == ColumnWork::kCarry;
  const std::uint32_t tasks = plan.column_count() / plan.columns.lines + (fused ? 1 : 0);
  return trace_pass(
      kNames.at(static_cast<std::size_t>(work)), *job_, plan.columns, work >= ColumnWork::kCarry,
      tasks,
      [&](Group& group) { ColumnKernel{*this, triples ? tripling_ : usual_, group, work}.trace(); },
      reads_before_waiting(plan, work) ? Needs::kItsOwnWait : Needs::kPrevious);
}

}  // namespace lehmer::gpu
