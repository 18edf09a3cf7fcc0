/* Private to space/: what a space is made of. */
#ifndef KS_SPACE_PRIVATE_H
#define KS_SPACE_PRIVATE_H

#include "space/build.h"

struct ks_space {
    const ks_value *lists; /* of each parameter's values */
    size_t param_count;
    ks_checks checks;   /* its job is NULL in a space of given points */
    ks_diagram diagram; /* of the candidates */
    uint64_t work;      /* what building that took */
    bool exact;         /* no check is deferred */
    double size;
    uint32_t *first;
    ks_domain *choices;
};

/* Lists the values that occur in the finished diagram. */
void ks_space_index_choices(ks_space *space);

#endif
