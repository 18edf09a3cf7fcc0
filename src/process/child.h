/* A child process, seen from its parent. They exchange frames over a socket, which is the child's
 * descriptor 3: a u32 size and a u32 tag, little-endian, then that many bytes.
 *
 * A child starts with SIGINT, SIGTERM and SIGUSR1 blocked. Slurm sends them to every process of a
 * job, and a child that died of one would look like a variant's fault. Its standard output and
 * error go to a small buffer that the parent can read. */
#ifndef KS_PROCESS_CHILD_H
#define KS_PROCESS_CHILD_H

#include "base/buffer.h"

#include <poll.h>

enum { KS_CHILD_FD = 3, KS_DOOR_FD = 4 };

typedef struct ks_child ks_child;

typedef struct {
    uint32_t tag;
    ks_bytes body;
} ks_frame;

typedef struct {
    const char *const *argv;        /* ends with NULL; argv[0] is looked up in PATH */
    bool is_self;                   /* run this very program, whatever argv[0] says */
    const char *const *environment; /* NAME=VALUE, for names that are not set yet; or NULL */
    bool overrides;                 /* and for those that are */
    bool own_group;                 /* stopping it also ends all that it started */
    bool shares_stdout;             /* it writes to its parent's, not to the buffer */
    int door;                       /* unless 0, it becomes its KS_DOOR_FD: see fork_server.h */
} ks_child_options;

ks_child *ks_child_start(const ks_child_options *options, ks_error *err);

/* Has the fork server behind `door` make a child, which leads a process group of its own. */
ks_child *ks_child_fork(int door, ks_error *err);
long ks_child_pid(const ks_child *child);

/* Never blocks: what does not fit in the socket goes with later calls of ks_child_receive. */
void ks_child_send(ks_child *child, uint32_t tag, ks_bytes body);

typedef enum { KS_CHILD_QUIET, KS_CHILD_FRAME, KS_CHILD_GONE } ks_child_news;

/* Waits up to wait_s, which may be 0 or INFINITY. The frame is good until the next call. */
ks_child_news ks_child_receive(ks_child *child, double wait_s, ks_frame *frame);

/* What to poll for before ks_child_receive has more news. */
struct pollfd ks_child_pollfd(const ks_child *child);

/* Adds up to max_bytes of what it has printed, and forgets the rest. */
void ks_child_take_output(ks_child *child, size_t max_bytes, ks_buf *out);

typedef struct {
    int status, signal; /* one is 0 */
    char text[2048];    /* "was ended by signal 11 (Segmentation fault)", then its output */
} ks_child_end;

/* Closes the socket, gives the child grace_s to leave, kills it, and frees it. Accepts NULL for
 * either pointer. For a child that is stuck in a driver it waits until 2 s after its first kill. */
void ks_child_stop(ks_child *child, double grace_s, ks_child_end *end);

/* Runs a command that sends no frames to its end, and adds what it printed to output. False if it
 * cannot be started. */
bool ks_child_run(const ks_child_options *options, ks_buf *output, ks_child_end *end,
                  ks_error *err);

/* Kills it now. Several children die faster together than one ks_child_stop after another. */
void ks_child_kill(ks_child *child);

/* Never blocks. One that is stuck in a driver may outlast any kill. */
bool ks_child_has_ended(const ks_child *child);

#endif
