# Finds the libraries, and gathers them in the target ksweep_dependencies.
# NVRTC, the driver and NVML are loaded at run time, so only their headers are needed to link.

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 1.10.3 REQUIRED COMPONENTS C)

find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
find_path(YAML_INCLUDE_DIR yaml.h REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)
find_library(LAPACK_LIBRARY NAMES lapack openblas flexiblas REQUIRED)
find_library(BLAS_LIBRARY NAMES blas openblas flexiblas REQUIRED)

set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH}
               /usr/local/cuda)
find_path(KSWEEP_CUDA_INCLUDE_DIR nvrtc.h HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
find_library(KSWEEP_NVRTC_LIBRARY NAMES nvrtc libnvrtc.so.13 libnvrtc.so.12
             HINTS ${KSWEEP_CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib REQUIRED)
find_path(KSWEEP_NVML_INCLUDE_DIR nvml.h HINTS ${KSWEEP_CUDA_INCLUDE_DIR})

add_library(ksweep_dependencies INTERFACE)
target_include_directories(ksweep_dependencies SYSTEM INTERFACE ${HDF5_C_INCLUDE_DIRS}
                           ${JANSSON_INCLUDE_DIR} ${YAML_INCLUDE_DIR} ${KSWEEP_CUDA_INCLUDE_DIR})
if(KSWEEP_NVML_INCLUDE_DIR)
  set(KS_HAVE_NVML ON)
  target_include_directories(ksweep_dependencies SYSTEM INTERFACE ${KSWEEP_NVML_INCLUDE_DIR})
endif()
target_link_libraries(ksweep_dependencies INTERFACE -Wl,--as-needed MPI::MPI_C ${HDF5_C_LIBRARIES}
                      ${JANSSON_LIBRARY} ${YAML_LIBRARY} ${LAPACK_LIBRARY} ${BLAS_LIBRARY}
                      ZLIB::ZLIB OpenSSL::Crypto Threads::Threads ${CMAKE_DL_LIBS} m)
