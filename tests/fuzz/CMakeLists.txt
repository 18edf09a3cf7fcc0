# Each fuzz_NAME.c is a libFuzzer target (see ./run). In an ordinary build it is linked to replay.c
# instead, and runs the files in corpus/NAME as a test.

option(KSWEEP_FUZZ "Link the fuzz targets with libFuzzer; needs clang" OFF)

# The journal's seed is written by the store itself, so it follows the format. The journals in
# tests/data stand for the earlier versions.
set(journal_seed ${CMAKE_CURRENT_BINARY_DIR}/seeds/journal/written)
add_executable(seed_journal seed_journal.c scratch.c)
target_link_libraries(seed_journal PRIVATE ksweep_core)
add_test(NAME fuzz.seed_journal COMMAND seed_journal ${journal_seed})
set_tests_properties(fuzz.seed_journal PROPERTIES LABELS fuzz FIXTURES_SETUP journal_seed)

foreach(name IN ITEMS job expr npy journal)
  add_executable(fuzz_${name} fuzz_${name}.c scratch.c)
  target_link_libraries(fuzz_${name} PRIVATE ksweep_core)
  if(KSWEEP_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE replay.c)
  endif()
  file(GLOB inputs CONFIGURE_DEPENDS corpus/${name}/*)
  if(name STREQUAL journal)
    file(GLOB kept CONFIGURE_DEPENDS ../data/*.journal)
    list(APPEND inputs ${journal_seed} ${kept})
  endif()
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} ${inputs})
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 300)
endforeach()
set_tests_properties(fuzz.journal PROPERTIES FIXTURES_REQUIRED journal_seed)
