#include "compiler/split_child.h"

#include "base/file.h"
#include "cxx/join.h"
#include "cxx/split.h"

#include <stdio.h>

enum { LARGEST_SOURCE_BYTES = 4 << 20 };

static bool read_outline(const char *path, ks_outline *outline, ks_arena *arena, ks_error *err)
{
    ks_buf text = {0};
    bool ok = ks_file_read(path, LARGEST_SOURCE_BYTES, &text, err);
    *outline = ks_outline_of(ks_buf_keep(&text, arena), arena);
    return ok;
}

static bool split(int argc, char **argv, ks_arena *arena, ks_error *err)
{
    ks_outline cuda, cpp;
    if (argc < 2 || argc > 3)
        return ks_fail(err, KS_BAD_INPUT, "expected a folder and one or two sources");
    if (!read_outline(argv[1], &cuda, arena, err) ||
        (argc == 3 && !read_outline(argv[2], &cpp, arena, err)))
        return false;
    ks_halves halves = ks_split(&cuda, arena);
    const char *files[][2] = {
        {"refusal", halves.refusal},
        {"host", halves.host},
        {"device", halves.device},
        {"kernels", halves.kernels},
        {"between", argc == 3 && !halves.refusal ? ks_join_sources(&cpp, &cuda, arena) : NULL},
    };
    for (size_t i = 0; i < KS_COUNT(files); i++) {
        const char *path = ks_arena_format(arena, "%s/%s", argv[0], files[i][0]);
        const char *text = files[i][1];
        if (text && !ks_file_write(path, (ks_bytes){text, strlen(text)}, err))
            return false;
    }
    return true;
}

int ks_split_main(int argc, char **argv)
{
    ks_arena arena = {0};
    ks_error err;
    bool ok = split(argc, argv, &arena, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.message);
    ks_arena_free(&arena);
    return ok ? KS_OK : (int)err.code;
}
