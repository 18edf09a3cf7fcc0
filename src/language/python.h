/* The Python in which Triton and PyTorch run. */
#ifndef KS_LANGUAGE_PYTHON_H
#define KS_LANGUAGE_PYTHON_H

const char *ks_python_program(void); /* $KSWEEP_PYTHON, or python3 */

#endif
