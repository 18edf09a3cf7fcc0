/* The child that splits a PyTorch extension's CUDA source, for ksweep_torch/extension_split.py. */
#ifndef KS_COMPILER_SPLIT_CHILD_H
#define KS_COMPILER_SPLIT_CHILD_H

#define KS_SPLIT_ROLE "--split-child"

/* The arguments are a folder, a CUDA source, and perhaps a C++ source. It writes files into the
 * folder: `refusal`, or else `host`, `device` and `kernels` (cxx/split.h), and `between` if the C++
 * source may come before the host's half in one translation unit (cxx/join.h). */
int ks_split_main(int argc, char **argv);

#endif
