# `cmake --install` and `cpack`. Nothing that is installed names the prefix, so it can be moved.

include(GNUInstallDirs)
set(data_dir ${CMAKE_INSTALL_DATADIR}/ksweep)

add_executable(ksweep_manual packaging/manual.c)
target_link_libraries(ksweep_manual PRIVATE -Wl,--whole-archive ksweep_core -Wl,--no-whole-archive)
set(manual_files "")
foreach(name IN ITEMS ksweep.1 ksweep.bash)
  set(template ${PROJECT_SOURCE_DIR}/packaging/${name}.in)
  set(output ${PROJECT_BINARY_DIR}/generated/${name})
  add_custom_command(OUTPUT ${output}
                     COMMAND ${KSWEEP_LAUNCHER} $<TARGET_FILE:ksweep_manual> ${template} ${output}
                     DEPENDS ksweep_manual ${template} VERBATIM)
  list(APPEND manual_files ${output})
endforeach()
add_custom_target(manual ALL DEPENDS ${manual_files})

install(TARGETS ksweep)
install(FILES ${PROJECT_BINARY_DIR}/generated/ksweep.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/generated/ksweep.bash RENAME ksweep
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/job.schema.json DESTINATION ${data_dir})
install(DIRECTORY jobs kernels slurm src/python DESTINATION ${data_dir} USE_SOURCE_PERMISSIONS
        OPTIONAL REGEX "/(__pycache__|build|output|\\.[^/]*|[^/]*\\.(npy|egg-info|out))$" EXCLUDE)
install(DIRECTORY src/backend/host/embed/host DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/ksweep)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

# Libraries that modules provided at build time are found again without loading the modules.
set_target_properties(ksweep PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

# An NVRTC that ./bootstrap fetched would vanish with the checkout, so it is installed too,
# with its CUPTI.
if(KSWEEP_FETCHED_NVRTC_DIR)
  set(cuda_dir ${CMAKE_INSTALL_LIBDIR}/ksweep/cuda)
  set(nvrtc_dir "${KSWEEP_FETCHED_NVRTC_DIR}")
  file(GLOB nvrtc_files "${nvrtc_dir}/libnvrtc.so*" "${nvrtc_dir}/libnvrtc-builtins.so*"
       "${nvrtc_dir}/libcupti.so*" "${nvrtc_dir}/libnvperf_*.so")
  install(FILES ${nvrtc_files} DESTINATION ${cuda_dir}/lib)
  install(DIRECTORY "${KSWEEP_CUDA_INCLUDE_DIR}" "${nvrtc_dir}/../licenses" DESTINATION ${cuda_dir})
  file(RELATIVE_PATH from_program ${CMAKE_INSTALL_FULL_BINDIR}
       ${CMAKE_INSTALL_FULL_LIBDIR}/ksweep/cuda/lib)
  set_property(TARGET ksweep APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${from_program}")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${nvrtc_dir}")
endif()

find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
set(CPACK_GENERATOR TGZ)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME ksweep-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The ksweep authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_SOURCE_IGNORE_FILES "/\\.(git|deps|[a-z]+_cache)/" "^${PROJECT_SOURCE_DIR}/build[^/]*/")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Compiles, checks and times every variant of a CUDA kernel, and keeps each one's
source, PTX, parameters and timings in one HDF5 file. It loads NVRTC, of CUDA
12 or 13, and the NVIDIA driver at run time.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Open MPI is loaded at run time. The host device runs c++.
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS hdf5-tools)
include(CPack)
