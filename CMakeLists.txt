cmake_minimum_required(VERSION 3.18)
project(ksweep VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Tunes CUDA kernels across the GPUs of a cluster")

option(KSWEEP_WERROR "Treat warnings as errors" OFF)
option(KSWEEP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/packaging/cmake)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    $<$<BOOL:${KSWEEP_WERROR}>:-Werror>)
if(KSWEEP_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    # The tests start thousands of processes, and each starts a quarter sooner this way. Libraries
    # loaded later find the sanitizers in the program, and may need libstdc++ behind them to throw.
    add_link_options(-static-libasan -static-libubsan)
    string(APPEND CMAKE_EXE_LINKER_FLAGS " -no-pie -rdynamic -Wl,--no-as-needed -lstdc++")
  endif()
endif()

include(Dependencies)
include(Embed)
include(Probe)
configure_file(src/config.h.in generated/config.h)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(cli/main\\.c|probe/library\\.c|python/)")
ksweep_embed(embedded_source)
ksweep_probe(probe_source)
add_library(ksweep_core STATIC ${sources} ${embedded_source} ${probe_source})
target_include_directories(ksweep_core PUBLIC src ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(ksweep_core PUBLIC ksweep_dependencies)

add_executable(ksweep src/cli/main.c)
target_link_libraries(ksweep PRIVATE ksweep_core)

if(SKBUILD)
  include(Wheel)
else()
  include(Install)
endif()
include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
