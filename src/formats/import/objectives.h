/* Decides what an imported file is ranked by. */
#ifndef KS_FORMATS_IMPORT_OBJECTIVES_H
#define KS_FORMATS_IMPORT_OBJECTIVES_H

#include "formats/import/survey.h"
#include "store/manifest.h"

/* Gives the manifest the record's objectives, or else the time. A `chosen` one that has a text
 * takes their place, or goes first if it is one of them. Each guess adds a warning. */
bool ks_choose_objectives(const ks_tuner_header *header, const ks_survey *survey,
                          ks_objective chosen, ks_manifest *manifest, ks_texts *warnings,
                          ks_arena *arena, ks_error *err);

#endif
