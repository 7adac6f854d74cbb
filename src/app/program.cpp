#include "app/program.h"

#include "app/backends.h"
#include "app/bench.h"
#include "app/doctor.h"
#include "app/gmp_memory.h"
#include "app/status.h"
#include "app/tune.h"
#include "app/worker.h"
#include "io/result.h"

namespace lehmer {
namespace {

Exit run(const Options& options, Console& console) {
  if (options.only_stderr) {
    console.use_only_stderr();
  }
  switch (options.command) {
    case Command::kWork:
    case Command::kVerify:
      return run_workers(options, console);
    case Command::kBench:
      run_bench(options, console);
      break;
    case Command::kTune:
      run_tune(options, console);
      break;
    case Command::kDoctor:
      return run_doctor(options, console);
    case Command::kDevices: {
      Inventory inventory = this_machine();
      console.print(describe_devices(inventory, options.json));
      break;
    }
    case Command::kStatus:
      console.print(describe_status(options));
      break;
    case Command::kHelp:
      console.print(help_text());
      break;
    case Command::kVersion:
      console.print(std::string{"lehmer "} + kVersion);
      break;
  }
  return Exit::kFinished;
}

}  // namespace

Outcome run_program(const std::vector<std::string>& arguments, Launcher& launcher) {
  exit_cleanly_when_gmp_lacks_memory();
  Console console{launcher};
  try {
    const Exit status = run(load_options(arguments), console);
    return {status, console.stopping()};
  } catch (const Failure& failure) {
    console.print_error(failure.what());
    return {failure.status()};
  } catch (const std::exception& error) {
    console.print_error(std::string{"Unexpected error: "} + error.what() +
                        ". Saved work is intact; please report this.");
    return {Exit::kCheckFailed};
  }
}

}  // namespace lehmer
