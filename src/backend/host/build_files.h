/* The files that the C++ compiler reads to build a program for the host. */
#ifndef KS_BACKEND_HOST_BUILD_FILES_H
#define KS_BACKEND_HOST_BUILD_FILES_H

#include "backend/host/recipe.h"
#include "base/memory.h"
#include "variant/program.h"

typedef struct {
    const char *source;  /* the program between the prelude and the code that exports it */
    const char *headers; /* the folder of the program's headers */
    /* The folders of what replaces the toolkit's and the system's, in the order of searching. */
    const char *stand_ins[3];
    const char *prelude, *exports;
    bool needs_textures;
} ks_host_files;

/* Writes them under scratch, in place of an earlier program's. The paths live in arena. */
bool ks_host_files_write(const ks_program *program, const ks_host_recipe *recipe,
                         const char *scratch, ks_arena *arena, ks_host_files *files, ks_error *err);

/* Adds the text of all that is the same for every program. */
void ks_host_files_describe(ks_buf *out);

#endif
