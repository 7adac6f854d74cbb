add_library(lehmer_gpu STATIC
  blueprint.cpp carry_step.cpp column_pass.cpp cost_model.cpp data_layout.cpp float_ring.cpp global_tile.cpp gpu_backend.cpp gpu_engine.cpp gpu_engine_factoring.cpp
  integer.cpp middle_pass.cpp modular_ring.cpp pacer.cpp packets.cpp pass.cpp pass_order.cpp plan.cpp planner.cpp row_pass.cpp row_tasks.cpp speed_meter.cpp status.cpp
  tables.cpp tile.cpp tile_layout.cpp turn.cpp twiddles.cpp)
target_sources(lehmer_gpu PRIVATE
  chooser.cpp failure_record.cpp ladder.cpp plan_check.cpp test_bed.cpp tuner.cpp)
target_link_libraries(lehmer_gpu PUBLIC lehmer_engine lehmer_kernel)

# Tracing a butterfly takes microseconds however it is compiled; optimising it takes minutes.
set_source_files_properties(float_ring.cpp modular_ring.cpp PROPERTIES COMPILE_OPTIONS -O1)

foreach(benchmark length_sweep plan_speed)
  add_executable(${benchmark} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/benchmarks/${benchmark}.cpp)
  target_link_libraries(${benchmark} PRIVATE lehmer_gpu)
endforeach()
