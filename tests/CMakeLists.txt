# unit/test_*.c are CUnit programs and e2e/test_*.py are pytest modules: each is one CTest test.
# A tools/*.c or bench/*.c is a program that tests or benchmarks run, built into build/tests/.

file(GLOB programs CONFIGURE_DEPENDS tools/*.c bench/*.c)
foreach(source IN LISTS programs)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ksweep_core)
endforeach()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list_file IN LISTS folders)
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

find_path(CUNIT_INCLUDE_DIR CUnit/CUnit.h)
find_library(CUNIT_LIBRARY cunit)
if(CUNIT_INCLUDE_DIR AND CUNIT_LIBRARY)
  add_library(unit_main STATIC unit/unit.c)
  target_include_directories(unit_main SYSTEM PUBLIC ${CUNIT_INCLUDE_DIR})
  target_compile_definitions(unit_main PUBLIC KS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(unit_main PUBLIC ksweep_core ${CUNIT_LIBRARY})
  file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
  foreach(source IN LISTS units)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE unit_main)
    add_test(NAME unit.${name} COMMAND ${name})
    set_tests_properties(unit.${name} PROPERTIES LABELS unit SKIP_RETURN_CODE 77 TIMEOUT 600)
  endforeach()
else()
  message(STATUS "CUnit not found: the unit tests are left out")
endif()

find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  # These start first, in this order, so that no long one is left to run alone at the end.
  set(longest test_torch_jobs test_torch_extensions test_slurm test_interruptions test_gpu_faults test_install test_shipped_jobs
              test_report test_compiling test_triton test_resume test_sharing test_run test_datasets)
  list(REVERSE longest)
  # Without byte code, every module's Python would compile pytest, NumPy and pandas afresh.
  set(environment "KSWEEP_BUILD=${PROJECT_BINARY_DIR}" PYTHONDONTWRITEBYTECODE=)
  file(GLOB modules CONFIGURE_DEPENDS e2e/test_*.py)
  foreach(module IN LISTS modules)
    get_filename_component(name ${module} NAME_WE)
    list(FIND longest ${name} place)
    math(EXPR cost "${place} + 1")
    # e2e/skips.py reads the reasons for skipping that -ra prints.
    add_test(NAME e2e.${name} COMMAND Python3::Interpreter -m pytest -q -ra --color=no ${module})
    set_tests_properties(e2e.${name} PROPERTIES LABELS e2e SKIP_RETURN_CODE 77 TIMEOUT 1500
                         COST ${cost}00 ENVIRONMENT "${environment}")
  endforeach()
endif()
