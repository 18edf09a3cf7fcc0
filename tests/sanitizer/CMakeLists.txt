if(KSWEEP_SANITIZE)
  target_sources(ksweep PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/mpi_leaks.c)
endif()
