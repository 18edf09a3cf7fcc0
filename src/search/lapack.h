/* Private to search/: the routines of LAPACK and BLAS that the models use.
 *
 * Fortran's calling convention: columns are our rows, and string lengths come last. */
#ifndef KS_SEARCH_LAPACK_H
#define KS_SEARCH_LAPACK_H

#include <stddef.h>

void dposv_(const char *uplo, const int *n, const int *nrhs, double *a, const int *lda, double *b,
            const int *ldb, int *info, size_t);
void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);
void dpotri_(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);
void dtrsv_(const char *uplo, const char *trans, const char *diag, const int *n, const double *a,
            const int *lda, double *x, const int *step, size_t, size_t, size_t);

#endif
