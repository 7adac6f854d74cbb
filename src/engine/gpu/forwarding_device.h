#pragma once

#include <functional>
#include <memory>

#include "kernel/device.h"

namespace lehmer::gpu {

/// Passes every call on to another device: the base of a device that changes only a few.
class ForwardingDevice : public kernel::Device {
 public:
  explicit ForwardingDevice(kernel::Device& inner) : inner_{&inner} {}

  [[nodiscard]] const kernel::DeviceInfo& info() const override { return inner_->info(); }
  kernel::Features features() override {
    return result_of(Call::kCompiles, [&] { return inner_->features(); });
  }
  bool offers(kernel::Feature feature) override {
    return result_of(Call::kCompiles, [&] { return inner_->offers(feature); });
  }
  kernel::ir::Traits traits() override {
    return result_of(Call::kCompiles, [&] { return inner_->traits(); });
  }
  std::optional<std::uint64_t> free_bytes() override {
    return result_of(Call::kRuns, [&] { return inner_->free_bytes(); });
  }
  std::unique_ptr<kernel::Program> build(const kernel::ir::Kernel& code) override {
    return result_of(Call::kCompiles, [&] { return inner_->build(code); });
  }
  std::unique_ptr<kernel::Memory> allocate(std::size_t bytes) override {
    return result_of(Call::kRuns, [&] { return inner_->allocate(bytes); });
  }
  void write(const kernel::Memory& target, std::size_t offset,
             std::span<const std::byte> data) override {
    around(Call::kRuns, [&] { inner_->write(target, offset, data); });
  }
  void read(const kernel::Memory& source, std::size_t offset, std::span<std::byte> data) override {
    around(Call::kRuns, [&] { inner_->read(source, offset, data); });
  }
  void fill(const kernel::Memory& target, std::size_t offset, std::size_t bytes,
            std::uint32_t word) override {
    around(Call::kRuns, [&] { inner_->fill(target, offset, bytes, word); });
  }
  void copy(const kernel::Memory& target, const kernel::Memory& source) override {
    around(Call::kRuns, [&] { inner_->copy(target, source); });
  }
  void launch(const kernel::Launch& one) override {
    around(Call::kRuns, [&] { inner_->launch(one); });
  }
  void submit(const kernel::Batch& batch) override {
    around(Call::kRuns, [&] { inner_->submit(batch); });
  }
  std::unique_ptr<kernel::Batch> record(std::span<const kernel::Launch> launches) override {
    return result_of(Call::kRuns, [&] { return inner_->record(launches); });
  }
  std::unique_ptr<kernel::Marker> mark() override {
    return result_of(Call::kRuns, [&] { return inner_->mark(); });
  }
  void wait(const kernel::Marker& marker) override {
    around(Call::kRuns, [&] { inner_->wait(marker); });
  }
  double seconds_between(const kernel::Marker& earlier, const kernel::Marker& later) override {
    return result_of(Call::kRuns, [&] { return inner_->seconds_between(earlier, later); });
  }

 protected:
  enum class Call : std::uint8_t { kCompiles, kRuns };

  /// Every call to the inner device is made through this.
  virtual void around(Call /*kind*/, const std::function<void()>& call) { call(); }

 private:
  template <class Body>
  std::invoke_result_t<Body> result_of(Call kind, const Body& body) {
    std::invoke_result_t<Body> result{};
    around(kind, [&] { result = body(); });
    return result;
  }

  kernel::Device* inner_;
};

}  // namespace lehmer::gpu
