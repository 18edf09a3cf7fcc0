/* The compiler child: it turns programs into artifacts until its parent goes. */
#ifndef KS_COMPILER_CHILD_H
#define KS_COMPILER_CHILD_H

#define KS_COMPILER_ROLE "--compiler-child"

enum {
    KS_COMPILER_INTRODUCE, /* texts: toolchain, back end -> u8 works, text: versions, or why not */
    KS_COMPILER_BUILD,     /* a program -> an artifact */
    KS_COMPILER_CROWDED,   /* in place of that answer: a failed one, which ks_may_lack_room */
};

enum { KS_COMPILER_OUT_OF_MEMORY = 86 }; /* an exit status */

/* The arguments are a scratch folder, which it removes as it ends, and its memory limit in MiB. */
int ks_compiler_main(int argc, char **argv);

#endif
