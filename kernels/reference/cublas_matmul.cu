// C = A * transpose(B) by cuBLAS, in half precision with float sums.
#include <cublas_v2.h>
#include <cuda_fp16.h>

// cuBLAS stores a matrix column by column, so to it our C is B * transpose(A).
cublasStatus_t cublas_matmul(cublasHandle_t handle, half *c, const half *a, const half *b, int m,
                             int n, int k)
{
    const float one = 1, zero = 0;
    return cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, b, CUDA_R_16F, k, a,
                        CUDA_R_16F, k, &zero, c, CUDA_R_16F, n, CUBLAS_COMPUTE_32F,
                        CUBLAS_GEMM_DEFAULT);
}
