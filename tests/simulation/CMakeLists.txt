include_directories(..)
add_subdirectory(machine)

file(GLOB sources CONFIGURE_DEPENDS *.cc seams/*.cc)
add_executable(simulate ${sources})
target_link_libraries(simulate PRIVATE skippr_simulated_machine skippr_engine CLI11::CLI11 lib::z)
skippr_unity(simulate)
set_source_files_properties(arguments.cc scenarios.cc PROPERTIES COMPILE_OPTIONS -O0)

# Each of these has a SKIPPR_SEAM in seams/.
set(seams open close write ftruncate fsync mkdir link rename unlink getentropy
  _ZN6skippr20sleep_unless_stoppedENSt6chrono8durationIlSt5ratioILl1ELl1000000000EEEERKSt10stop_token
  _ZNSt6chrono3_V212system_clock3nowEv
  _ZN6skippr16make_owning_sinkENS_4LakeERKNS_16ConnectorContextE)
list(TRANSFORM seams PREPEND LINKER:--wrap=)
target_link_options(simulate PRIVATE ${seams})

add_test(NAME simulate COMMAND simulate --sample 3)

# Chains of faults that lose rows if the engine slips, and that a sample seldom has.
add_test(NAME simulate_unsynced_names COMMAND simulate
  --scenario first-load-files retype-lake --fault failed-fsync --seeds 2)
add_test(NAME simulate_unsynced_log_name COMMAND simulate
  --scenario held-rows-wal --fault failed-fsync --then power-loss --seeds 4)
add_test(NAME simulate_dropped_log_pages COMMAND simulate
  --scenario held-rows-wal --fault failed-fsync --then crash power-loss --seeds 4)
add_test(NAME simulate_late_alteration COMMAND simulate
  --scenario retype-lake --fault late-commit --then catalog-down --seeds 40)
