/* Reads a variant's hardware counters, in launches of their own. */
#ifndef KS_RUNNER_COUNTING_H
#define KS_RUNNER_COUNTING_H

#include "runner/subject.h"

/* Starts as zeros, and lasts as long as the device. */
typedef struct {
    bool has_tried;
    size_t count;      /* 0 where they cannot be read */
    ks_error bad_name; /* its code is KS_OK unless the job asks for one that does not exist */
} ks_counting;

/* Call for each request, with its names. Only a name that does not exist is a fault. Any other
 * trouble goes to notes. */
bool ks_counting_open(ks_counting *counting, ks_open_device *device, ks_bytes names, ks_buf *notes);

/* Sets the row's metrics, in ask's arena, if the counters can be read. */
bool ks_counting_take(const ks_counting *counting, ks_open_device *device,
                      const ks_expectation *ask, ks_subject *subject, ks_row *row);

#endif
