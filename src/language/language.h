/* What a language must provide. Each has one file, which fills this struct, and one row in
 * languages.c. Other code reads these fields, and never asks which language it has. */
#ifndef KS_LANGUAGE_LANGUAGE_H
#define KS_LANGUAGE_LANGUAGE_H

#include "variant/launch.h"
#include "variant/program.h"

/* A kernel's text, with what is known about it before any variant. */
typedef struct {
    const ks_job *job;
    const ks_kernel *kernel; /* the job's, its reference's or a candidate's */
    bool is_outside; /* it was not written for a tuner, and may use any name for its own ends */

    /* The language's `prepare` sets these, which start as zeros. */
    bool *reads;                      /* for each parameter: it can change the program */
    const ks_argument *absent_symbol; /* one of the job's that the text cannot declare */
    bool has_conditions;              /* what it declares may differ between variants */
    bool is_open; /* it reads files that the job has not taken in, so no hash stands for them */
    uint64_t library_sum;        /* a checksum of the installed headers that it includes */
    ks_compiler_choice compiler; /* the job's, unless the text shows that it needs nvcc */
    bool wants_own_arch;         /* as in its programs */
    const void *own;             /* whatever else the language needs */

    ks_key key; /* a hash of the text that it gives with no settings */
} ks_source_template;

/* The little that sets one variant's text apart from its template, such as its #define lines. */
typedef struct {
    const char *kernel;  /* the kernel's name, with the parameters' values put in */
    const char *all;     /* for the source that is stored */
    const char *seen;    /* only what the text can see: equal for variants that share a compile */
    const char *options; /* the tuned options that it gets, one on each line; or NULL */
} ks_settings;

struct ks_language {
    const char *name; /* in results files */
    uint8_t number;   /* in a job's digests, so it may never change */

    /* Recognising it. */
    const char *suffix;        /* of its files */
    const char *candidate_key; /* for its text in a line of candidates; NULL if none can be in it */
    bool is_cxx;               /* its files have macros and headers, and can be joined */
    bool is_assembly;          /* its source is its PTX, which the driver compiles */
    bool chooses_block;        /* its compiler decides the block and the shared memory */
    /* Its variants are modules that launch what they like, in processes forked from a server. No
     * back end builds them. This writes the server's files, and gives its command. */
    const char *const *(*serve)(const char *scratch, const char *backend, ks_arena *arena,
                                ks_error *err);

    /* Making a variant's text. Results live in the arena. `prepare` may be NULL. */
    void (*prepare)(ks_source_template *text, ks_library library, ks_arena *arena);
    bool (*settle)(const ks_source_template *text, const ks_value *slots, const ks_launch *launch,
                   ks_arena *arena, ks_settings *settings, ks_error *err);
    void (*write)(const ks_source_template *text, const char *settings, ks_buf *out);

    /* Compiling it, in a child that has the folder `scratch` to itself. `identify` is for a
     * language that needs more than NVRTC: it adds all that decides that compiler's output. */
    bool (*identify)(const char *scratch, ks_buf *identity, ks_error *err);
    bool (*compile)(const ks_program *program, const char *scratch, ks_build *build);

    /* Writing it out for a data set. */
    const char *title, *fence;  /* for people, and for Markdown */
    const char *version_field;  /* of /runs, with its compiler's version; or NULL */
    const char *version_prefix; /* goes between its title and that version */
    const char *reading_note;   /* a line on how its variants' texts are laid out, or "" */
};

#endif
