# Finds the libraries, and gathers them in the target ksweep_dependencies.
# NVRTC, the driver, CUPTI and NVML are loaded at run time, so only their headers are needed. So is
# MPI, whose library is named to the linker only to put its folder on the run path.

# Debian's packages unpacked under a prefix (dpkg -x) lack the links that installing them makes, and
# their compiler wrappers still name /usr. Their own folders are given instead.
string(REPLACE ":" ";" prefixes "${CMAKE_PREFIX_PATH};$ENV{CMAKE_PREFIX_PATH}")
foreach(prefix IN LISTS prefixes)
  set(lib ${prefix}/lib/${CMAKE_LIBRARY_ARCHITECTURE})
  if(prefix MATCHES "^(/usr)?/?$" OR NOT CMAKE_LIBRARY_ARCHITECTURE OR NOT IS_DIRECTORY "${lib}")
    continue()
  endif()
  list(APPEND CMAKE_LIBRARY_PATH ${lib}/lapack ${lib}/blas)
  include_directories(SYSTEM ${prefix}/include/${CMAKE_LIBRARY_ARCHITECTURE})
  string(APPEND CMAKE_EXE_LINKER_FLAGS " \"-Wl,-rpath-link,${lib}:${lib}/blas\"")
  string(APPEND unpacked_libraries "${lib}:${lib}/blas:")
  if(EXISTS "${lib}/openmpi/include/mpi.h" AND NOT MPI_C_COMPILER)
    set(MPI_SKIP_COMPILER_WRAPPER ON)
    set(MPI_C_HEADER_DIR ${lib}/openmpi/include CACHE PATH "The folder of mpi.h")
    set(MPI_C_LIB_NAMES mpi CACHE STRING "MPI's libraries")
    set(MPI_mpi_LIBRARY ${lib}/openmpi/lib/libmpi.so CACHE FILEPATH "MPI's library")
  endif()
  if(EXISTS "${lib}/libhdf5_serial.so" AND NOT HDF5_ROOT AND NOT HDF5_C_LIBRARIES)
    set(HDF5_C_INCLUDE_DIRS ${prefix}/include/hdf5/serial)
    set(HDF5_C_LIBRARIES ${lib}/libhdf5_serial.so)
  endif()
endforeach()
if(unpacked_libraries)
  # Goes before a program that the build itself runs.
  set(KSWEEP_LAUNCHER ${CMAKE_COMMAND} -E env
                      "LD_LIBRARY_PATH=${unpacked_libraries}$ENV{LD_LIBRARY_PATH}")
endif()

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(MPI REQUIRED COMPONENTS C)
if(NOT HDF5_C_LIBRARIES)
  find_package(HDF5 1.10.3 REQUIRED COMPONENTS C)
endif()
find_package(LAPACK REQUIRED)

# glibc has iconv, but a prefix such as conda's has GNU libiconv too, whose header renames the
# functions. If that header is on the path of any library here, its own library must be linked.
find_library(KSWEEP_ICONV_LIBRARY iconv)

find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
find_path(YAML_INCLUDE_DIR yaml.h REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)

if(SKBUILD) # pip is building, and has installed NVIDIA's packages
  find_path(KSWEEP_CUDA_INCLUDE_DIR nvrtc.h PATHS ${CMAKE_PREFIX_PATH}
            PATH_SUFFIXES nvidia/cu13/include NO_DEFAULT_PATH)
endif()

# FindCUDAToolkit is no use here: it wants nvcc and cudart, and ksweep needs neither.
# A toolkit that the user names comes before CMAKE_PREFIX_PATH, and that before the usual places.
find_path(KSWEEP_CUDA_INCLUDE_DIR nvrtc.h PATH_SUFFIXES include NO_DEFAULT_PATH
          PATHS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH)
find_path(KSWEEP_CUDA_INCLUDE_DIR nvrtc.h HINTS /usr/local/cuda /opt/cuda
          PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include
          DOC "The folder of nvrtc.h and cuda.h")
if(NOT EXISTS "${KSWEEP_CUDA_INCLUDE_DIR}/cuda.h")
  message(FATAL_ERROR "Found no CUDA toolkit with nvrtc.h and cuda.h. Name one with "
                      "-DCUDAToolkit_ROOT=DIR, or run ./bootstrap build, which fetches them.")
endif()
file(STRINGS "${KSWEEP_CUDA_INCLUDE_DIR}/cuda.h" cuda_version REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
math(EXPR KSWEEP_CUDA_MAJOR "${cuda_version} / 1000")
if(KSWEEP_CUDA_MAJOR LESS 12)
  set(old_headers ${KSWEEP_CUDA_INCLUDE_DIR})
  unset(KSWEEP_CUDA_INCLUDE_DIR CACHE)
  message(FATAL_ERROR "${old_headers} is of CUDA ${KSWEEP_CUDA_MAJOR}, and ksweep needs 12 or "
                      "later. Name another with -DCUDAToolkit_ROOT=DIR, or run ./bootstrap build.")
endif()

# The library beside the headers comes first. Its versioned name also exists on nodes that have
# only the run-time packages.
set(nvrtc_names libnvrtc.so.${KSWEEP_CUDA_MAJOR} nvrtc)
get_filename_component(cuda_root "${KSWEEP_CUDA_INCLUDE_DIR}" DIRECTORY)
find_library(KSWEEP_NVRTC_LIBRARY NAMES ${nvrtc_names} PATHS "${cuda_root}" PATH_SUFFIXES lib64 lib
             NO_DEFAULT_PATH)
find_library(KSWEEP_NVRTC_LIBRARY NAMES ${nvrtc_names} REQUIRED)
message(STATUS "Found NVRTC: ${KSWEEP_NVRTC_LIBRARY}")

# An NVRTC that ./bootstrap or pip fetched is installed with the program. So it is loaded by its bare
# name, through a run path of the older kind, which comes before any other NVRTC on the machine.
string(FIND "${KSWEEP_NVRTC_LIBRARY}" "${PROJECT_SOURCE_DIR}/.deps/" place)
if(place EQUAL 0 OR SKBUILD)
  get_filename_component(KSWEEP_FETCHED_NVRTC_DIR "${KSWEEP_NVRTC_LIBRARY}" DIRECTORY)
  get_filename_component(KSWEEP_NVRTC_LIBRARY "${KSWEEP_NVRTC_LIBRARY}" NAME)
  list(APPEND CMAKE_BUILD_RPATH "${KSWEEP_FETCHED_NVRTC_DIR}")
  add_link_options(-Wl,--disable-new-dtags)
endif()

find_path(KSWEEP_NVML_INCLUDE_DIR nvml.h HINTS "${KSWEEP_CUDA_INCLUDE_DIR}")

add_library(ksweep_dependencies INTERFACE)
target_include_directories(ksweep_dependencies SYSTEM INTERFACE ${KSWEEP_CUDA_INCLUDE_DIR}
                           ${HDF5_C_INCLUDE_DIRS} ${JANSSON_INCLUDE_DIR} ${YAML_INCLUDE_DIR})
if(KSWEEP_NVML_INCLUDE_DIR)
  set(KS_HAVE_NVML ON)
  target_include_directories(ksweep_dependencies SYSTEM INTERFACE ${KSWEEP_NVML_INCLUDE_DIR})
else()
  message(WARNING "nvml.h was not found: this build records no clocks, temperature or energy. "
                  "Give its folder as -DKSWEEP_NVML_INCLUDE_DIR=DIR.")
endif()

# CUPTI must be of the same toolkit as cuda.h.
set(KS_CUPTI_LIBRARY libcupti.so.${KSWEEP_CUDA_MAJOR})
foreach(root "${cuda_root}" "${cuda_root}/extras/CUPTI" "${cuda_root}/../../extras/CUPTI")
  if(KS_HAVE_CUPTI OR NOT EXISTS "${root}/include/cupti_activity.h")
    continue()
  endif()
  set(KS_HAVE_CUPTI ON)
  set(KSWEEP_CUPTI_INCLUDE_DIRS "${root}/include")
  if(EXISTS "${root}/include/cupti_range_profiler.h")
    set(KS_HAVE_COUNTERS ON)
    # cupti_profiler_host.h is C, but includes <string>.
    file(CONFIGURE OUTPUT generated/cupti/string CONTENT "")
    list(APPEND KSWEEP_CUPTI_INCLUDE_DIRS "${PROJECT_BINARY_DIR}/generated/cupti")
  endif()
  foreach(folder lib64 lib)
    if(NOT KSWEEP_FETCHED_NVRTC_DIR AND EXISTS "${root}/${folder}/${KS_CUPTI_LIBRARY}")
      set(KS_CUPTI_LIBRARY "${root}/${folder}/${KS_CUPTI_LIBRARY}")
    endif()
  endforeach()
endforeach()
if(KS_HAVE_CUPTI)
  target_include_directories(ksweep_dependencies SYSTEM INTERFACE ${KSWEEP_CUPTI_INCLUDE_DIRS})
else()
  message(WARNING "The toolkit has no CUPTI: this build times with events, which read about 2 us "
                  "too long. Install CUPTI beside it, or run KSWEEP_CUDA=${KSWEEP_CUDA_MAJOR} ./bootstrap build.")
endif()

target_link_libraries(ksweep_dependencies INTERFACE -Wl,--as-needed MPI::MPI_C ${HDF5_C_LIBRARIES}
                      ${JANSSON_LIBRARY} ${YAML_LIBRARY} LAPACK::LAPACK ZLIB::ZLIB OpenSSL::Crypto
                      Threads::Threads ${CMAKE_DL_LIBS} m)
if(KSWEEP_ICONV_LIBRARY)
  target_link_libraries(ksweep_dependencies INTERFACE ${KSWEEP_ICONV_LIBRARY})
endif()
