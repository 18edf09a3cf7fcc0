/* What is sure about the type of an entry's parameter, and which arguments it would misread.
 * docs/compiling.md has the rules as a table. */
#ifndef KS_VARIANT_PARAM_TYPE_H
#define KS_VARIANT_PARAM_TYPE_H

#include "job/element_type.h"

/* As {0}, it says that nothing is known. */
typedef struct {
    uint8_t pointers; /* at least so many lead to the element */
    ks_type element;  /* has no lanes unless it is surely numbers, which void or a struct is not */
    const char *name; /* of the element, for messages; may be NULL if it has no lanes */
} ks_param_type;

/* Each is true only where there is no doubt. They take it that the sizes agree. */
bool ks_misreads_array(ks_param_type param, ks_type elements);
bool ks_misreads_value(ks_param_type param, ks_type value);
bool ks_misreads_handle(ks_param_type param); /* of a texture or a surface */

const char *ks_param_type_text(ks_param_type param, ks_arena *arena); /* "float4 *" */

#endif
