#include "process/lines.h"

#include "base/memory.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16 };

struct ks_lines {
    int input, output;
    size_t most_bytes, number;
    ks_buf received, unsent;
    size_t taken, searched, sent; /* bytes of those two */
    bool is_skipping, has_ended, is_broken;
};

ks_lines *ks_lines_create(int input, int output, size_t most_bytes)
{
    return ks_copy(&(ks_lines){.input = input, .output = output, .most_bytes = most_bytes},
                   sizeof(ks_lines));
}

void ks_lines_destroy(ks_lines *self)
{
    if (!self)
        return;
    ks_buf_free(&self->received);
    ks_buf_free(&self->unsent);
    free(self);
}

static void drop_front(ks_buf *buffer, size_t bytes)
{
    if (bytes > 0)
        memmove(buffer->data, buffer->data + bytes, buffer->size - bytes);
    ks_buf_truncate(buffer, buffer->size - bytes);
}

/* Returns whether there was anything to read, or the end. */
static bool receive(ks_lines *self)
{
    if (poll(&(struct pollfd){.fd = self->input, .events = POLLIN}, 1, 0) <= 0)
        return false;
    self->is_skipping |= self->received.size - self->taken > self->most_bytes;
    drop_front(&self->received, self->is_skipping ? self->received.size : self->taken);
    self->taken = 0;
    self->searched = self->received.size;
    ssize_t count = read(self->input, ks_buf_extend(&self->received, READ_BYTES), READ_BYTES);
    ks_buf_truncate(&self->received, self->searched + (size_t)KS_MAX(count, 0));
    self->has_ended = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
    return count > 0 || self->has_ended;
}

ks_lines_news ks_lines_read(ks_lines *self, ks_bytes *line)
{
    const char *end = NULL;
    while (!(end = memchr(ks_buf_text(&self->received) + self->searched, '\n',
                          self->received.size - self->searched)) &&
           !self->has_ended) {
        self->searched = self->received.size;
        if (!receive(self))
            return KS_LINES_QUIET;
    }
    const char *start = ks_buf_text(&self->received) + self->taken;
    *line = (ks_bytes){start, end ? (size_t)(end - start) : self->received.size - self->taken};
    if (!end && line->size == 0 && !self->is_skipping)
        return KS_LINES_END;
    self->searched = self->taken += line->size + (end != NULL);
    self->number++;
    bool is_too_long = self->is_skipping || line->size > self->most_bytes;
    self->is_skipping = false;
    return is_too_long ? KS_LINES_TOO_LONG : KS_LINES_LINE;
}

size_t ks_lines_number(const ks_lines *self)
{
    return self->number;
}

void ks_lines_write(ks_lines *self, ks_bytes text)
{
    ks_buf_add(&self->unsent, text.data, text.size);
}

size_t ks_lines_unsent_bytes(const ks_lines *self)
{
    return self->unsent.size - self->sent;
}

bool ks_lines_flush(ks_lines *self, double patience_s)
{
    while (!self->is_broken) {
        /* A pipe that has any room takes this much without waiting. */
        size_t bytes = KS_MIN(ks_lines_unsent_bytes(self), PIPE_BUF);
        struct pollfd room = {.fd = self->output, .events = POLLOUT};
        if (poll(&room, 1, bytes ? (int)KS_MIN(patience_s * 1e3, INT_MAX) : 0) <= 0)
            break;
        self->is_broken = room.revents & (POLLERR | POLLHUP | POLLNVAL);
        if (self->is_broken || bytes == 0)
            break;
        ssize_t count = write(self->output, self->unsent.data + self->sent, bytes);
        self->is_broken = count < 0 && errno != EINTR && errno != EAGAIN;
        self->sent += (size_t)KS_MAX(count, 0);
    }
    if (self->sent > self->unsent.size / 2) {
        drop_front(&self->unsent, self->sent);
        self->sent = 0;
    }
    return !self->is_broken;
}
