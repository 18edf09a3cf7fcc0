/* A chunk is one zlib stream. It is made by joining deflated pieces, so a piece never straddles two
 * chunks, and zeros fill what is left of one.
 *
 * zlib's own checksum is of the plain bytes, and inflating takes ten times as long as copying. So
 * each chunk also has a checksum of its stored bytes. Only one that fails that is inflated. */
#include "store/text_bytes_h5.h"

#include "store/system.h"

#include <stdlib.h>
#include <zlib.h>

#define BYTES "/texts/bytes"
#define SUMS "/texts/chunk_crc32"

enum { CHUNK_BYTES = KS_TEXT_PIECE_BYTES, CHUNK_BITS = 16, COPIED_CHUNKS = 64, BATCH_CHUNKS = 256 };

static const ks_h5_spec bytes_spec = {KS_H5_U8, 0, "", "all texts, with zeros between some", NULL};
static const ks_h5_spec sum_spec = {KS_H5_I64, 0, "", "CRC-32 of each chunk of bytes, as stored",
                                    NULL};

typedef struct {
    ks_buf stored;
    size_t ends[BATCH_CHUNKS], count;
    uint64_t length; /* of the dataset, with these */
} batch;

typedef struct {
    uint64_t first, count;
} chunk_range;

typedef struct {
    ks_h5 *file;
    ks_h5_column *bytes, *sums; /* the latter may be NULL */
    ks_buf ranges;
    uint64_t target; /* the chunk that the first becomes */
} copy_order;

struct ks_byte_writer {
    ks_h5 *file;
    uint64_t chunk; /* the one that is being filled, or the next */
    size_t used;
    uint32_t adler;
    batch filling;
    ks_buf planned;           /* of chunk_range */
    ks_buf zeros[CHUNK_BITS]; /* packed runs of 1, 2, 4... */
    pthread_t thread;
    bool is_running;

    /* The thread's own, while it runs. */
    ks_h5_stream *bytes, *sums;
    batch full;
    copy_order order;
};

ks_h5_column *ks_text_bytes_open(ks_h5 *file, size_t blocks)
{
    return ks_h5_column_open(file, BYTES, bytes_spec, blocks);
}

ks_byte_writer *ks_byte_writer_create(ks_h5 *file, ks_h5_size texts)
{
    ks_byte_writer *writer = ks_alloc(1, sizeof *writer);
    writer->file = file;
    writer->bytes = ks_h5_chunks_create(file, BYTES, bytes_spec, CHUNK_BYTES, texts.goes_on);
    writer->sums = ks_h5_stream_create(file, SUMS, sum_spec, texts);
    writer->chunk = (ks_h5_stream_length(writer->bytes) + CHUNK_BYTES - 1) / CHUNK_BYTES;
    if (ks_h5_stream_length(writer->sums) != writer->chunk)
        ks_h5_decline(file);
    char *zeros = ks_alloc(CHUNK_BYTES, 1);
    for (size_t bit = 0; bit < CHUNK_BITS; bit++)
        ks_text_pack(&writer->zeros[bit], zeros, (size_t)1 << bit);
    free(zeros);
    return writer;
}

void ks_byte_writer_wait(ks_byte_writer *writer)
{
    if (writer->is_running)
        pthread_join(writer->thread, NULL);
    writer->is_running = false;
}

static void start(ks_byte_writer *writer, void *(*work)(void *))
{
    writer->is_running = ks_start_thread(&writer->thread, work, writer, &(ks_error){0});
    if (!writer->is_running) /* as under `ulimit -u` */
        work(writer);
}

static int64_t checksum(ks_bytes chunk)
{
    return (int64_t)crc32_z(0, chunk.data, chunk.size);
}

static void *write_batch(void *argument)
{
    ks_byte_writer *writer = argument;
    const batch *full = &writer->full;
    ks_bytes chunks[BATCH_CHUNKS];
    for (size_t i = 0, at = 0; i < full->count; at = full->ends[i++]) {
        chunks[i] = (ks_bytes){full->stored.data + at, full->ends[i] - at};
        ks_h5_stream_add_number(writer->sums, checksum(chunks[i]));
    }
    ks_h5_chunks_put(writer->bytes, chunks, full->count, ks_buf_bytes(&full->stored), full->length);
    return NULL;
}

static void send_batch(ks_byte_writer *writer)
{
    if (writer->filling.count == 0)
        return;
    ks_byte_writer_wait(writer);
    ks_buf room = writer->full.stored;
    ks_buf_truncate(&room, 0);
    writer->full = writer->filling;
    writer->filling = (batch){.stored = room};
    start(writer, write_batch);
}

static void join_piece(ks_byte_writer *writer, const ks_text_piece *piece)
{
    if (writer->used == 0)
        writer->adler = ks_zlib_begin(&writer->filling.stored);
    ks_zlib_join(&writer->filling.stored, &writer->adler, piece);
    writer->used += piece->length;
}

static void end_chunk(ks_byte_writer *writer)
{
    if (writer->used == 0)
        return;
    batch *filling = &writer->filling;
    filling->length = writer->chunk++ * CHUNK_BYTES + writer->used;
    size_t left = CHUNK_BYTES - writer->used;
    for (size_t bit = 0; bit < CHUNK_BITS; bit++) {
        ks_text_pieces pieces = ks_text_pieces_of(ks_buf_bytes(&writer->zeros[bit]));
        ks_text_piece piece;
        if (left >> bit & 1 && ks_text_next_piece(&pieces, &piece))
            join_piece(writer, &piece);
    }
    ks_zlib_end(&filling->stored, writer->adler);
    writer->used = 0;
    filling->ends[filling->count++] = filling->stored.size;
    if (filling->count == BATCH_CHUNKS)
        send_batch(writer);
}

uint64_t ks_byte_writer_add(ks_byte_writer *writer, ks_text text)
{
    if (writer->used + ks_text_length(text) > CHUNK_BYTES)
        end_chunk(writer);
    uint64_t offset = writer->chunk * CHUNK_BYTES + writer->used;
    ks_text_pieces pieces = ks_text_pieces_of(text);
    for (ks_text_piece piece; ks_text_next_piece(&pieces, &piece);) {
        join_piece(writer, &piece);
        if (writer->used == CHUNK_BYTES)
            end_chunk(writer);
    }
    return offset;
}

uint64_t ks_byte_writer_plan(ks_byte_writer *writer, uint64_t offset, uint64_t length)
{
    end_chunk(writer);
    ks_buf *planned = &writer->planned;
    uint64_t first = offset / CHUNK_BYTES;
    uint64_t end = (offset + length + CHUNK_BYTES - 1) / CHUNK_BYTES;
    chunk_range *last =
        planned->size > 0 ? (chunk_range *)(planned->data + planned->size) - 1 : NULL;
    if (!last || first < last->first || first > last->first + last->count) {
        last = (chunk_range *)ks_buf_extend(planned, sizeof *last);
        *last = (chunk_range){first, 0};
    }
    uint64_t start_chunk = writer->chunk - last->count;
    last->count = KS_MAX(last->count, end - last->first);
    writer->chunk = start_chunk + last->count;
    return start_chunk * CHUNK_BYTES + offset - last->first * CHUNK_BYTES;
}

/* Reads the chunk through HDF5's filters, which tells if it is damaged. If `stored` is empty, since
 * a tool has repacked the file, makes it anew in `room`. */
static ks_bytes inspect(const copy_order *order, uint64_t chunk, ks_bytes stored, ks_buf *room)
{
    char *plain = ks_alloc(CHUNK_BYTES, 1);
    uint64_t left = ks_h5_column_length(order->bytes) - chunk * CHUNK_BYTES;
    ks_h5_column_copy(order->bytes, chunk * CHUNK_BYTES, KS_MIN(left, (uint64_t)CHUNK_BYTES),
                      plain);
    if (stored.size == 0) {
        ks_buf packed = {0};
        ks_text_pack(&packed, plain, CHUNK_BYTES);
        ks_text_pieces pieces = ks_text_pieces_of(ks_buf_bytes(&packed));
        ks_text_piece piece;
        ks_text_next_piece(&pieces, &piece);
        uint32_t adler = ks_zlib_begin(room);
        ks_zlib_join(room, &adler, &piece);
        ks_zlib_end(room, adler);
        ks_buf_free(&packed);
        stored = ks_buf_bytes(room);
    }
    free(plain);
    return stored;
}

static void copy_chunks(ks_byte_writer *writer, uint64_t first, size_t count, ks_buf *stored)
{
    copy_order *order = &writer->order;
    ks_bytes chunks[COPIED_CHUNKS];
    ks_buf rooms[COPIED_CHUNKS] = {0};
    ks_h5_column_chunks(order->bytes, first, count, CHUNK_BYTES, stored, chunks);
    for (size_t i = 0; i < count && ks_h5_ok(order->file, NULL); i++) {
        int64_t sum = checksum(chunks[i]);
        if (chunks[i].size == 0 || !order->sums || first + i >= ks_h5_column_length(order->sums) ||
            sum != ks_h5_column_number(order->sums, first + i)) {
            chunks[i] = inspect(order, first + i, chunks[i], &rooms[i]);
            sum = checksum(chunks[i]);
        }
        ks_h5_stream_add_number(writer->sums, sum);
    }
    uint64_t left = ks_h5_column_length(order->bytes) - first * CHUNK_BYTES;
    if (ks_h5_ok(order->file, NULL))
        ks_h5_chunks_put(writer->bytes, chunks, count, ks_buf_bytes(stored),
                         order->target * CHUNK_BYTES + KS_MIN(left, count * CHUNK_BYTES));
    order->target += count;
    for (size_t i = 0; i < count; i++)
        ks_buf_free(&rooms[i]);
}

static void *copy_ranges(void *argument)
{
    ks_byte_writer *writer = argument;
    const copy_order *order = &writer->order;
    const chunk_range *ranges = (const void *)order->ranges.data;
    ks_buf stored = {0};
    for (size_t i = 0; i < order->ranges.size / sizeof *ranges; i++)
        for (uint64_t done = 0;
             done < ranges[i].count && ks_h5_ok(order->file, NULL) && ks_h5_ok(writer->file, NULL);
             done += COPIED_CHUNKS)
            copy_chunks(writer, ranges[i].first + done,
                        KS_MIN(ranges[i].count - done, (uint64_t)COPIED_CHUNKS), &stored);
    ks_buf_free(&stored);
    return NULL;
}

void ks_byte_writer_copy(ks_byte_writer *writer, ks_h5 *from)
{
    send_batch(writer);
    ks_byte_writer_wait(writer);
    copy_order *order = &writer->order;
    ks_buf_free(&order->ranges);
    *order = (copy_order){from, ks_text_bytes_open(from, 1), NULL, writer->planned,
                          ks_h5_stream_length(writer->sums)};
    writer->planned = (ks_buf){0};
    if (ks_h5_has(from, SUMS))
        order->sums = ks_h5_column_open(from, SUMS, sum_spec, 1);
    start(writer, copy_ranges);
}

void ks_byte_writer_close(ks_byte_writer *writer)
{
    end_chunk(writer);
    send_batch(writer);
    ks_byte_writer_wait(writer);
    for (size_t bit = 0; bit < CHUNK_BITS; bit++)
        ks_buf_free(&writer->zeros[bit]);
    ks_buf_free(&writer->filling.stored);
    ks_buf_free(&writer->full.stored);
    ks_buf_free(&writer->planned);
    ks_buf_free(&writer->order.ranges);
    free(writer);
}
