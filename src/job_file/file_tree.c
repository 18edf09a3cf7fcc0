#include "job_file/file_tree.h"

#include "base/file.h"
#include "job_file/candidate_files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_FILES = 1 << 24 };

typedef struct {
    const char *root;
    const char *inside; /* the subfolder that is being walked, with its slash; or "" */
    ks_file_tree *tree;
    ks_arena *arena;
    ks_error *err;
} walker;

static bool visit(void *context, ks_candidate_place at, const char *line)
{
    (void)line;
    const walker *w = context;
    if (w->tree->paths.count == MAX_FILES)
        return ks_fail(w->err, KS_BAD_INPUT, "%s: the limit is %d files; split the corpus", w->root,
                       MAX_FILES);
    const char *name = ks_arena_format(w->arena, "%s%s", w->inside, at.file);
    char *path = ks_path_join(w->root, name);
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        walker inner = *w;
        inner.inside = ks_arena_format(w->arena, "%s/", name);
        if (!ks_candidates_walk(path, true, visit, &inner, w->err))
            ks_texts_add(w->arena, &w->tree->unread, ks_arena_strdup(w->arena, w->err->message));
    } else if (ks_file_exists(path)) {
        ks_texts_add(w->arena, &w->tree->paths, name);
    }
    free(path);
    return true;
}

static int by_name(const void *a, const void *b)
{
    const char *x = *(const char *const *)a;
    const char *y = *(const char *const *)b;
    int order = strcmp(ks_path_name(x), ks_path_name(y));
    return order ? order : strcmp(x, y);
}

ks_file_tree *ks_file_tree_read(const char *folder, ks_arena *arena, ks_error *err)
{
    ks_file_tree *tree = ks_arena_alloc(arena, 1, sizeof *tree);
    if (!ks_candidates_walk(folder, true, visit, &(walker){folder, "", tree, arena, err}, err))
        return NULL;
    size_t count = tree->paths.count;
    if (count > 0) {
        tree->by_name = ks_arena_copy(arena, tree->paths.items, count * sizeof(char *));
        qsort(tree->by_name, count, sizeof(char *), by_name);
    }
    return tree;
}

static size_t count_folders(const char *path, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += path[i] == '/';
    return count;
}

static bool ends_in(const char *path, const char *ending)
{
    size_t size = strlen(path);
    size_t length = strlen(ending);
    return size >= length && strcmp(path + size - length, ending) == 0 &&
           (size == length || path[size - length - 1] == '/');
}

static size_t first_named(const ks_file_tree *tree, const char *name)
{
    size_t low = 0;
    for (size_t high = tree->paths.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(ks_path_name(tree->by_name[middle]), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const char *ks_file_tree_nearest(const ks_file_tree *tree, const char *ending, const char *from)
{
    const char *name = ks_path_name(ending);
    const char *best = NULL;
    size_t most_shared = 0;
    size_t least_depth = 0;
    for (size_t i = first_named(tree, name);
         i < tree->paths.count && strcmp(ks_path_name(tree->by_name[i]), name) == 0; i++) {
        const char *path = tree->by_name[i];
        size_t same = 0;
        while (path[same] && path[same] == from[same])
            same++;
        size_t shared = count_folders(path, same);
        size_t depth = count_folders(path, strlen(path));
        if (ends_in(path, ending) &&
            (!best || shared > most_shared || (shared == most_shared && depth < least_depth))) {
            best = path;
            most_shared = shared;
            least_depth = depth;
        }
    }
    return best;
}
