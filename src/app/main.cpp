#include "app/program.h"
#include "io/system.h"

int main(int argc, char** argv) {
  lehmer::Launcher none;
  return static_cast<int>(lehmer::run_program(lehmer::program_arguments(argc, argv), none).status);
}
