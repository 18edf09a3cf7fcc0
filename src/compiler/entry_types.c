#include "compiler/entry_types.h"

#include "base/library.h"
#include "compiler/type_text.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Nearly every machine has the C++ library, but ksweep need not be linked to it. */
char *ks_demangle(const char *name)
{
    static char *(*cxa_demangle)(const char *name, char *out, size_t *size, int *status);
    static bool has_looked;
    if (!has_looked) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        if (library)
            ks_library_bind(library, "__cxa_demangle", &cxa_demangle, NULL);
        has_looked = true;
    }
    int status = 0;
    return cxa_demangle ? cxa_demangle(name, NULL, NULL, &status) : NULL;
}

/* What stands in the brackets that end a name such as `void k<(char)1>(float (*) [4], int)`. */
static const char *last_brackets(const char *text, ks_arena *arena)
{
    size_t end = strlen(text);
    int depth = 0;
    for (size_t at = end; at-- > 0 && text[end - 1] == ')';)
        if ((depth += (text[at] == ')') - (text[at] == '(')) == 0)
            return ks_arena_copy(arena, text + at + 1, end - at - 2);
    return "";
}

static bool has_size(ks_param_type type, uint32_t bytes)
{
    size_t element_bytes = type.element.lanes * ks_scalar_bytes(type.element.scalar);
    return type.pointers ? bytes == sizeof(uint64_t) : !element_bytes || bytes == element_bytes;
}

/* One size that is not the compiler's shows that the list was misread, so none of it is taken. */
static void take_types(const ks_param_type *found, ks_arena *arena, ks_compiled_entry *entry)
{
    ks_param_type *types = ks_arena_alloc(arena, entry->param_count, sizeof *types);
    for (size_t i = 0; i < entry->param_count; i++) {
        if (!has_size(found[i], entry->param_bytes[i]))
            return;
        bool is_known = found[i].pointers || found[i].element.lanes;
        types[i] = is_known || !entry->param_types ? found[i] : entry->param_types[i];
    }
    entry->param_types = types;
}

void ks_take_listed_types(const char *list, ks_arena *arena, ks_compiled_entry *entry)
{
    ks_span_list items = ks_span_split(ks_span_of(list, arena));
    if (items.count != entry->param_count)
        return;
    ks_param_type *found = ks_arena_alloc(arena, items.count, sizeof *found);
    for (size_t i = 0; i < items.count; i++)
        found[i] = ks_type_of_text(items.items[i], arena);
    take_types(found, arena, entry);
}

void ks_find_kernel_types(ks_declared_types *source, const char *name, ks_arena *arena,
                          ks_compiled_entry *entry)
{
    if (entry->param_count == 0)
        return;
    bool is_mangled = strncmp(entry->mangled, "_Z", 2) == 0;
    char *signature = is_mangled ? ks_demangle(entry->mangled) : NULL;
    if (signature) {
        ks_take_listed_types(last_brackets(signature, arena), arena, entry);
        free(signature);
        return;
    }
    const ks_param_type *found =
        ks_declared_types_of(source, is_mangled ? name : entry->mangled, entry->param_count);
    if (found)
        take_types(found, arena, entry);
}
