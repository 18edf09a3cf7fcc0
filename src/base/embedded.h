/* Files that the build puts inside the program (packaging/cmake/Embed.cmake): all that lies in a
 * folder named `embed` under src/. So a rank needs no file but the binary. */
#ifndef KS_BASE_EMBEDDED_H
#define KS_BASE_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *name; /* its path below `embed/` */
    const char *text; /* ends with a NUL */
} ks_embedded_file;

extern const ks_embedded_file ks_embedded_files[]; /* ends with a NULL name */

const char *ks_embedded(const char *name); /* the text, or NULL */

#endif
