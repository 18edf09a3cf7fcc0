/* The format of FILE.journal, and reading it. docs/results-file.md describes both. */
#ifndef KS_STORE_JOURNAL_H
#define KS_STORE_JOURNAL_H

#include "base/buffer.h"

#define KS_JOURNAL_SUFFIX ".journal"
enum { KS_FORMAT_VERSION = 2, KS_JOURNAL_HEAD_BYTES = 32, KS_MAX_RECORD_BYTES = 1 << 30 };

/* These numbers are written to files. */
typedef enum {
    KS_RECORD_CATALOG = 1, /* all but the rows; it follows each schema */
    KS_RECORD_ITEM = 2,    /* one more run, device or rank */
    KS_RECORD_FINALS = 3,
    KS_RECORD_ROW = 4,
    KS_RECORD_MARK = 5,    /* written once all before it is synced */
    KS_RECORD_SCHEMA = 6,  /* of the records that follow; each opening starts with one */
    KS_RECORD_NEW_ROW = 7, /* a row that replaces none */
} ks_record_type;

typedef struct {
    uint64_t id;      /* random, and never 0 */
    uint64_t base_id; /* the journal_id of the file that it continues, or 0 */
} ks_journal_head;

/* What reading a journal found. All is 0 where there is none. */
typedef struct ks_journal_extent {
    ks_journal_head head;
    uint64_t end;            /* of its last whole record */
    bool has_news, has_rows; /* that the file lacks */
    const char *unknown;     /* the first thing in it that this build lacks, or NULL */
} ks_journal_extent;

typedef struct {
    double time_s;
    int32_t run; /* that was writing, or -1 */
} ks_mark;

void ks_journal_put_head(ks_buf *out, ks_journal_head head);
void ks_journal_put_mark(ks_buf *out, uint64_t id, ks_mark mark);
ks_mark ks_journal_get_mark(ks_reader *in);

/* A record's payload is added between these two. `start` is what the first returned. */
size_t ks_record_begin(ks_buf *out, ks_record_type type);
void ks_record_end(ks_buf *out, size_t start, uint64_t id);

/* ks_record_end in two steps. The second sets the checksums of all records from `start` on. */
void ks_record_frame(ks_buf *out, size_t start);
void ks_records_seal(ks_buf *out, size_t start, uint64_t id);

typedef struct ks_journal ks_journal;

/* *journal is NULL if there is none, or none with a whole head. */
bool ks_journal_open(const char *path, ks_journal **journal, ks_error *err);
void ks_journal_close(ks_journal *journal); /* accepts NULL */
ks_journal_head ks_journal_head_of(const ks_journal *journal);

/* Fixes the end: where the file ends now, or `limit` if that comes first. Returns it. */
uint64_t ks_journal_measure(ks_journal *journal, uint64_t limit);

typedef struct {
    ks_record_type type; /* 0 at the end, or at a tail that was never synced */
    ks_bytes payload;    /* good until the next call */
    uint64_t end;
} ks_record;

/* Damage to what had been synced is KS_BAD_INPUT. */
bool ks_journal_next(ks_journal *journal, uint64_t offset, ks_record *record, ks_error *err);

/* Reads again, without the checksum, a record that ks_journal_next gave. */
bool ks_journal_again(ks_journal *journal, uint64_t offset, ks_record *record, ks_error *err);

/* Fails, saying how to save what comes before the offset. */
bool ks_journal_damaged(const ks_journal *journal, uint64_t offset, ks_error *err);

#endif
