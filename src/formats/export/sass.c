#include "formats/export/sass.h"

#include "base/file.h"
#include "base/map.h"
#include "language/cuda/nvcc.h"
#include "process/child.h"
#include "process/scratch.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SECTION "\n\t.section\t"
#define LABEL ".L_"

enum { MAX_LISTING_BYTES = 1 << 30 };
static const double EXIT_GRACE_S = 5;

struct ks_disassembly {
    ks_child *child;
    char *scratch;
};

const char *ks_nvdisasm_find(ks_arena *arena, ks_error *err)
{
    const char *path = ks_toolkit_program("nvdisasm", arena);
    if (!path)
        ks_error_set(err, KS_FAILED,
                     "cannot find nvdisasm: load your CUDA module or set CUDA_HOME; or `pip "
                     "install nvidia-cuda-nvdisasm`, and put its nvidia/cu13/bin on PATH");
    return path;
}

ks_disassembly *ks_disassembly_start(const char *nvdisasm, ks_bytes cubin, ks_error *err)
{
    ks_disassembly *self = ks_alloc(1, sizeof *self);
    self->scratch = ks_scratch_make(err);
    char *path = self->scratch ? ks_path_join(self->scratch, "cubin") : NULL;
    /* A listing is far longer than a child's output may be. */
    const char *argv[] = {"/bin/sh", "-c", "exec \"$0\" \"$1\" >\"$1.sass\"", nvdisasm, path, NULL};
    if (path && ks_file_write(path, cubin, err))
        self->child = ks_child_start(&(ks_child_options){.argv = argv}, err);
    free(path);
    if (self->child)
        return self;
    ks_disassembly_destroy(self);
    return NULL;
}

void ks_disassembly_destroy(ks_disassembly *self)
{
    if (!self)
        return;
    ks_child_stop(self->child, 0, NULL);
    if (self->scratch)
        ks_remove_tree(self->scratch);
    free(self->scratch);
    free(self);
}

struct pollfd ks_disassembly_pollfd(const ks_disassembly *self)
{
    return ks_child_pollfd(self->child);
}

bool ks_disassembly_has_ended(ks_disassembly *self)
{
    ks_frame none;
    return ks_child_receive(self->child, 0, &none) == KS_CHILD_GONE;
}

/* What follows `start` in a section's name, or NULL. */
static const char *after(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0 ? name + strlen(start) : NULL;
}

static bool is_owner(const char *rest, const char *entry)
{
    rest = rest ? after(rest, entry) : NULL;
    return rest && *rest == ',';
}

/* The section's text starts with its name. Bank 0 holds only a launch's arguments. */
static bool is_wanted(const char *section, const char *entry, bool with_module_data)
{
    const char *code = after(section, ".text.");
    if (code)
        return is_owner(code, entry) || !strstr(section, "STO_CUDA_ENTRY");
    const char *bank = after(section, ".nv.constant");
    if (bank && *bank == '0')
        return false;
    if (bank) {
        bank += strspn(bank, "0123456789");
        return *bank == ',' ? with_module_data : is_owner(bank + 1, entry);
    }
    return is_owner(after(section, ".nv.shared."), entry) ||
           (with_module_data && after(section, ".nv.global"));
}

/* Gives the place after the label. */
static const char *add_label(ks_buf *out, const char *label, ks_map *numbers)
{
    size_t stem = strlen(LABEL) + strspn(label + strlen(LABEL), "x_");
    size_t length = stem + strspn(label + stem, "0123456789");
    ks_key key = ks_key_of(label, length);
    if (ks_map_get(numbers, key) == KS_ABSENT)
        ks_map_put(numbers, key, numbers->count);
    ks_buf_printf(out, "%.*s%" PRIu64, (int)stem, label, ks_map_get(numbers, key));
    return label + length;
}

static void add_lines(ks_buf *out, char *lines, ks_map *labels)
{
    for (const char *at; (at = strsep(&lines, "\n"));) {
        at += strspn(at, " \t");
        if (!*at || after(at, "//") || after(at, ".sectionflags"))
            continue;
        while (*at) {
            size_t blanks = strspn(at, " \t");
            if (blanks) {
                at += blanks;
                ks_buf_add_text(out, *at ? " " : "");
            } else if (*at == '.' && after(at, LABEL)) {
                at = add_label(out, at, labels);
            } else {
                ks_buf_add(out, at++, 1);
            }
        }
        ks_buf_add_text(out, "\n");
    }
}

static void cut_out(const char *listing, const char *entry, bool with_module_data, ks_buf *out)
{
    ks_map labels = {0};
    size_t start = out->size;
    bool has_kernel = false;
    for (const char *at = strstr(listing, SECTION), *next; at; at = next) {
        at += strlen(SECTION);
        next = strstr(at, SECTION);
        char *section = ks_copy(at, next ? (size_t)(next - at) : strlen(at));
        has_kernel |= is_owner(after(section, ".text."), entry);
        if (is_wanted(section, entry, with_module_data)) {
            ks_buf_add_text(out, ".section ");
            add_lines(out, section, &labels);
        }
        free(section);
    }
    ks_buf_truncate(out, has_kernel ? out->size : start);
    ks_map_free(&labels);
}

bool ks_disassembly_take(ks_disassembly *self, const char *entry, bool with_module_data,
                         ks_buf *out, ks_error *err)
{
    ks_child_end end;
    ks_child_stop(self->child, EXIT_GRACE_S, &end);
    self->child = NULL;
    if (end.status || end.signal)
        return ks_fail(err, KS_FAILED, "nvdisasm %s", end.text);
    ks_buf listing = {0};
    char *path = ks_path_join(self->scratch, "cubin.sass");
    bool ok = ks_file_read(path, MAX_LISTING_BYTES, &listing, err);
    if (ok)
        cut_out(ks_buf_text(&listing), entry, with_module_data, out);
    free(path);
    ks_buf_free(&listing);
    return ok;
}
