// The native BOINC application: the same program, talking to the client through BOINC's library.

#include <boinc_api.h>
#include <error_numbers.h>

#include <chrono>
#include <thread>

#include "app/program.h"
#include "io/boinc_slot.h"

namespace lehmer {
namespace {

constexpr int kSecondsBeforeRetry = 300;

BOINC_STATUS client_status() {
  BOINC_STATUS status{};
  boinc_get_status(&status);
  return status;
}

class BoincClient final : public Launcher {
 public:
  // Left to itself the library would freeze or end one thread, perhaps inside a driver. Polling
  // lets all threads come to rest, and a quit save first.
  static int connect() {
    BOINC_OPTIONS options;
    boinc_options_defaults(options);
    options.normal_thread_priority = 1;
    options.direct_process_action = 0;
    return boinc_init_options(&options);
  }

  void progressed(double fraction) override { boinc_fraction_done(fraction); }
  void saved() override { boinc_checkpoint_completed(); }

  bool stop_requested() override {
    while (true) {
      const BOINC_STATUS status = client_status();
      const bool stop =
          (status.quit_request | status.abort_request | status.no_heartbeat) != 0 || signalled_;
      if (stop || status.suspended == 0) {
        return stop;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
    }
  }

 private:
  const std::atomic<bool>& signalled_ = catch_stop_signals();
};

/// After status 0 without `boinc_finish`, the client starts the task again later.
int leave(const Outcome& outcome) {
  if (client_status().abort_request != 0) {
    return EXIT_ABORTED_BY_CLIENT;
  }
  if (outcome.stopped) {
    return 0;
  }
  if (outcome.status == Exit::kNoUsableDevice && boinc_is_standalone() == 0 && claim_retry()) {
    boinc_temporary_exit(kSecondsBeforeRetry, "The device failed or is not available");
  }
  return boinc_finish(static_cast<int>(outcome.status));
}

}  // namespace
}  // namespace lehmer

int main(int argc, char** argv) {
  if (const int error = lehmer::BoincClient::connect(); error != 0) {
    return error;
  }
  lehmer::BoincClient client;
  std::vector<std::string> arguments = lehmer::program_arguments(argc, argv);
  arguments.insert(arguments.begin(), "-stderr");
  return lehmer::leave(lehmer::run_program(arguments, client));
}
