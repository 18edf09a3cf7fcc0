/* The user's Python, and our scripts for it. */
#ifndef KS_LANGUAGE_PYTHON_H
#define KS_LANGUAGE_PYTHON_H

#include "base/embedded.h"
#include "process/child.h"

const char *ks_python_program(void); /* $KSWEEP_PYTHON, or python3 */

/* Whether an embedded file is one that a script such as "triton/compile.py" may import: it is in
 * the same folder, or in python/. */
bool ks_python_imports_from(const char *script, const ks_embedded_file *file);

/* Writes those files to folder, and runs the script with that as its argument. */
ks_child *ks_python_start(const char *script, const char *folder, ks_error *err);

#endif
