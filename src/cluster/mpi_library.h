/* MPI is loaded at run time, so that one rank needs none, and several use their launcher's. */
#ifndef KS_CLUSTER_MPI_LIBRARY_H
#define KS_CLUSTER_MPI_LIBRARY_H

#include "base/library.h"

#include <mpi.h>

// clang-format off
#define KS_MPI_FUNCTIONS(X)                                                                        \
    X(MPI_Get_library_version) X(MPI_Init_thread) X(MPI_Comm_rank) X(MPI_Comm_size) X(MPI_Abort)   \
    X(MPI_Finalize) X(MPI_Isend) X(MPI_Improbe) X(MPI_Get_count) X(MPI_Imrecv) X(MPI_Test)
// clang-format on

typedef struct {
    KS_MPI_FUNCTIONS(KS_FUNCTION_MEMBER)
    void *ompi_mpi_comm_world, *ompi_mpi_byte, *ompi_request_null;
} ks_mpi_library;

extern ks_mpi_library ks_mpi;

/* Open MPI's constants are the addresses of objects in its library. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, object) ((type)ks_mpi.object)

/* Fills ks_mpi. */
bool ks_mpi_load(ks_error *err);

#endif
