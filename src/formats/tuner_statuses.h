/* Each status in the words of Kernel Tuner and of T4. NULL where one has no word for it. */
#ifndef KS_FORMATS_TUNER_STATUSES_H
#define KS_FORMATS_TUNER_STATUSES_H

#include "variant/row.h"

typedef struct {
    const char *kernel_tuner, *t4;
} ks_status_words;

extern const ks_status_words ks_tuner_statuses[KS_STATUS_COUNT];

#endif
