/* Appends to a journal, for an appender: write a batch of records, sync it, mark it. */
#ifndef KS_STORE_JOURNAL_WRITER_H
#define KS_STORE_JOURNAL_WRITER_H

#include "store/appender.h"
#include "store/output_lock.h"

typedef struct {
    const ks_output_lock *lock; /* its journal is first cut off at its `end` */
    int32_t run;                /* that marks name */
    uint64_t end;               /* starts as 0 */
} ks_journal_writer;

/* Its file is a ks_journal_writer. It takes records that are framed, and seals them. */
ks_batch_writer ks_journal_write;

#endif
