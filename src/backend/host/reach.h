/* Finds the declarations that a program's entries need, so that the rest may hold anything. */
#ifndef KS_BACKEND_HOST_REACH_H
#define KS_BACKEND_HOST_REACH_H

#include "backend/host/declarations.h"
#include "backend/host/recipe.h"

/* Sets is_reached. It goes by names, not types, and starts from __ks_describe and from whatever
 * it does not understand. */
void ks_host_reach(ks_host_declarations all, const ks_host_recipe *recipe, ks_arena *arena);

#endif
