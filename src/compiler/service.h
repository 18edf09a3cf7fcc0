/* The compiler child: it turns programs into artifacts until its parent goes. */
#ifndef KS_COMPILER_SERVICE_H
#define KS_COMPILER_SERVICE_H

#define KS_COMPILER_ROLE "--compiler-child"

enum {
    KS_COMPILER_INTRODUCE, /* u8 language, u8 for_host -> u8 works, text: its version, or why not */
    KS_COMPILER_BUILD,     /* a program -> an artifact */
};

enum { KS_COMPILER_OUT_OF_MEMORY = 86 }; /* an exit status */

/* The arguments are a scratch folder, which it removes as it ends, and its memory limit in MiB. */
int ks_compiler_main(int argc, char **argv);

#endif
