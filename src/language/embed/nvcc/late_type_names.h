/* The rest of type_names.h. It follows the source, which may have included these types. */
#ifdef __CUDA_FP16_TYPES_EXIST__
KSWEEP_NAME(__half)
KSWEEP_NAME(__half2)
#endif
#ifdef __CUDA_BF16_TYPES_EXIST__
KSWEEP_NAME(__nv_bfloat16)
KSWEEP_NAME(__nv_bfloat162)
#endif
#ifdef __CUDA_FP8_TYPES_EXIST__
KSWEEP_NAME(__nv_fp8_e4m3)
KSWEEP_NAME(__nv_fp8_e5m2)
#endif
