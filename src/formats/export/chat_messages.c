#include "formats/export/chat_messages.h"

#include "backend/backends.h"
#include "formats/export/format.h"
#include "score/candidate_row.h"

#include <inttypes.h>
#include <string.h>

enum { LOG_LINES = 10, LOG_BYTES = 2000 };

static void describe_hardware(ks_buf *out, const ks_device_info *device)
{
    if (ks_time_labels_of(device->kind)->is_emulated) {
        ks_buf_printf(out,
                      "Hardware: no GPU. Kernels are emulated on a CPU (%s), and all times are CPU "
                      "times.\n",
                      device->name);
        return;
    }
    ks_buf_printf(out, "Hardware: %s", device->name);
    if (device->arch > 0)
        ks_buf_printf(out, ", compute capability %" PRId64 ".%" PRId64, device->arch / 10,
                      device->arch % 10);
    if (device->multiprocessors > 0)
        ks_buf_printf(out,
                      ", %" PRId64 " multiprocessors, %.0f GiB of memory, %.4g MiB of L2 cache; at "
                      "most %" PRId64 " threads and %" PRId64 " KiB of shared memory in a block",
                      device->multiprocessors, (double)device->memory_bytes / (1 << 30),
                      (double)device->l2_bytes / (1 << 20), device->max_threads_per_block,
                      device->max_shared_bytes / 1024);
    ks_buf_add_text(out, ".\n");
}

static void describe_software(ks_buf *out, ks_export_row *item, const ks_language *language)
{
    const char *version = language->version_field ? ks_origin_version(item->origin) : "";
    const char *prefix =
        ks_origin_is_by(item->origin, "nvcc") ? ", compiled by nvcc " : language->version_prefix;
    const char *options = ks_options_line(item->manifest, item->origin, &item->arena);
    ks_buf_printf(out, "Software: %s%s%s", language->title, *version ? prefix : "", version);
    if (*item->origin->arch)
        ks_buf_printf(out, " for %s", item->origin->arch);
    if (language->is_cxx && *options)
        ks_buf_printf(out, " with the options %s", options);
    for (size_t i = 0; i < item->manifest->library_count; i++)
        ks_buf_printf(out, "%s%s", i ? ", " : "; libraries: ", item->manifest->libraries[i]);
    if (!ks_time_labels_of(item->device->kind)->caveat && *item->device->driver)
        ks_buf_printf(out, "; driver %s", item->device->driver);
    ks_buf_printf(out, ".\n%s", language->reading_note);
}

static void describe_kernel_setting(ks_buf *out, ks_export_row *item, const ks_language *language)
{
    const ks_manifest *manifest = item->manifest;
    ks_buf_printf(out, "You write correct, fast %s kernels.\n", language->title);
    describe_hardware(out, item->device);
    describe_software(out, item, language);
    ks_buf_printf(out,
                  "Harness: the kernel is launched as you say, its output is compared with %s, "
                  "and it is timed. ",
                  manifest->reference_differs   ? "a reference's"
                  : *manifest->reference_kernel ? "a reference kernel's"
                                                : "a known answer");
    ks_describe_timing(out, item);
}

static const char *constant_text(const ks_export_row *item, const char *name)
{
    for (size_t i = 0; i < item->manifest->constant_count; i++)
        if (strcmp(item->manifest->constants[i].name, name) == 0 &&
            item->workload->constants[i].kind == KS_STRING)
            return item->workload->constants[i].s;
    return "";
}

/* The number after a word in such as "default, rtol 0.01", or NULL. */
static const char *number_after(const char *words, const char *word, ks_arena *arena)
{
    const char *at = strstr(words, word);
    return at ? ks_arena_copy(arena, at + strlen(word), strcspn(at + strlen(word), ",")) : NULL;
}

static void describe_tolerance(ks_buf *out, ks_export_row *item, bool is_emulated)
{
    const char *words = constant_text(item, "tolerance");
    const char *rtol = number_after(words, ", rtol ", &item->arena);
    const char *atol = number_after(words, ", atol ", &item->arena);
    if (strncmp(words, "kernelbench", strlen("kernelbench")) == 0) {
        static const char usual[] = "1e-4 (1e-2 for 16-bit types)";
        rtol = rtol ? rtol : usual;
        atol = atol ? atol : usual;
    }
    ks_buf_add_text(
        out, "Each floating-point value must be within atol + rtol * |expected|, where rtol is ");
    if (rtol)
        ks_buf_add_text(out, rtol);
    else
        ks_buf_printf(out, "1e-9 for double, 1e-4 for float, 1e-2 for half and 5e-2 for bfloat16%s",
                      is_emulated ? "" : " (at least 1e-2 where Model itself uses TF32)");
    ks_buf_printf(out, ", and atol is %s. ",
                  atol ? atol : "rtol times the median magnitude of the expected output");
}

static void describe_module_setting(ks_buf *out, ks_export_row *item, const ks_language *language)
{
    const ks_time_labels *labels = ks_time_labels_of(item->device->kind);
    const char *version = ks_origin_version(item->origin);
    const char *precision = constant_text(item, "precision");
    ks_buf_printf(out, "You make %s models faster by writing GPU kernels for them.\n",
                  language->title);
    describe_hardware(out, item->device);
    ks_buf_printf(out, "Software: %s%s%s", language->title, *version ? " " : "", version);
    if (!labels->is_emulated && *item->origin->arch)
        ks_buf_printf(out, "; kernels are compiled for %s", item->origin->arch);
    if (!labels->caveat && *item->device->driver)
        ks_buf_printf(out, "; driver %s", item->device->driver);
    ks_buf_add_text(out, ".\nHarness: your answer is one Python file that defines ModelNew. It is "
                         "built with get_init_inputs() under the same seed as Model, and called "
                         "under torch.no_grad() on get_inputs(). ");
    if (*precision && strcmp(precision, "own") != 0)
        ks_buf_printf(out, "Floating-point weights and inputs are cast to %s. ", precision);
    ks_buf_add_text(out, "The inputs are made anew for every call, and must not be changed. Every "
                         "output is compared with Model's, and must have its shape and type. ");
    describe_tolerance(out, item, labels->is_emulated);
    if (!labels->is_emulated)
        ks_buf_add_text(out, "A call is timed from its first work on the GPU to its last. ");
    ks_describe_timing(out, item);
}

void ks_chat_setting(ks_buf *out, ks_export_row *item, const ks_language *language)
{
    const ks_objective *objective = &item->manifest->objectives[0];
    if (language->serve)
        describe_module_setting(out, item, language);
    else
        describe_kernel_setting(out, item, language);
    ks_buf_printf(out, " The aim is to %s %s.", objective->maximize ? "maximise" : "minimise",
                  objective->text);
}

void ks_add_fenced(ks_buf *out, const char *fence, const char *code)
{
    ks_buf ticks = {0};
    for (ks_buf_add_text(&ticks, "```"); strstr(code, ticks.data);)
        ks_buf_add(&ticks, "`", 1);
    bool ends_line = *code && code[strlen(code) - 1] == '\n';
    ks_buf_printf(out, "%s%s\n%s%s%s", ticks.data, fence, code, ends_line ? "" : "\n", ticks.data);
    ks_buf_free(&ticks);
}

static void describe_time(ks_buf *out, const ks_export_row *item)
{
    const ks_row *row = &item->row;
    const char *caveat = ks_time_labels_of(item->device->kind)->caveat;
    ks_buf_printf(out, "\nTime: %.4g ms", row->time_ms);
    if (row->reference_ms > 0)
        ks_buf_printf(out, ", a speed-up of %.3g over %s", row->reference_ms / row->time_ms,
                      ks_reference_name(item->manifest));
    if (row->torch_compile_ms > 0)
        ks_buf_printf(out, ", and of %.3g over torch.compile",
                      row->torch_compile_ms / row->time_ms);
    if (caveat)
        ks_buf_printf(out, " (%s)", caveat);
    ks_buf_add_text(out, ".");
}

static void quote_log(ks_buf *out, const char *log, ks_arena *arena)
{
    size_t length = 0;
    for (int line = 0; line < LOG_LINES && log[length]; line++) {
        length += strcspn(log + length, "\n");
        length += log[length] == '\n';
    }
    length = KS_MIN(length, (size_t)LOG_BYTES);
    while (length > 0 && (log[length] & 0xc0) == 0x80) /* not within a character */
        length--;
    ks_buf_add_text(out, log[length] ? "\nThe log begins:\n" : "\nLog:\n");
    ks_add_fenced(out, "", ks_arena_copy(arena, log, length));
}

bool ks_chat_verdict(ks_buf *out, ks_export_row *item, ks_error *err)
{
    const ks_row *row = &item->row;
    const char *log = ks_export_row_text(item, KS_TEXT_LOG, err);
    if (!log)
        return false;
    ks_buf_printf(out, "Status: %s", ks_status_names[row->status]);
    if (row->status == KS_STATUS_OK) {
        ks_buf_add_text(out, row->verified ? ", and verified." : ", but not verified.");
        if (row->time_ms > 0)
            describe_time(out, item);
        if (row->robust == 0)
            ks_buf_add_text(out, "\nIt is wrong on inputs of other signs or scales.");
        if (row->own_share == 0)
            ks_buf_add_text(out, "\nIt runs no kernel of its own.");
    } else {
        ks_buf_add_text(out, ".");
    }
    if (*log)
        quote_log(out, log, &item->arena);
    return true;
}
