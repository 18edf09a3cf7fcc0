/* Each status in the words of Kernel Tuner, T4 and KTT. NULL where one has no word for it. */
#ifndef KS_FORMATS_TUNER_STATUSES_H
#define KS_FORMATS_TUNER_STATUSES_H

#include "variant/row.h"

typedef struct {
    const char *kernel_tuner, *t4, *ktt;
} ks_status_words;

extern const ks_status_words ks_tuner_statuses[KS_STATUS_COUNT];

/* No format says which way an objective is better. Our exports do, under this key, which is named
 * after the argument of Kernel Tuner's. */
#define KS_DIRECTIONS_KEY "objective_higher_is_better"

#endif
