/* JSON Lines of conversations in which a task is answered by a verified variant. */
#include "backend/backends.h"
#include "formats/export/named_values.h"
#include "formats/export/with_modules.h"
#include "language/languages.h"

#include <inttypes.h>
#include <string.h>

static const char *unfit(const ks_export_row *item)
{
    if (item->row.status != KS_STATUS_OK)
        return "it failed, or was never run";
    if (!item->row.verified)
        return "it was not verified";
    if (!*item->workload->task && !*item->manifest->reference_source)
        return "the job has neither a task nor a reference kernel";
    ks_what_runs runs = ks_export_row_runs(item);
    if (runs == KS_RUNS_STEPS)
        return "it has several steps, whose arguments and order only its job gives";
    if (!*item->workload->task && (runs == KS_RUNS_FUNCTION || item->manifest->reference_differs))
        return "the job has no task, and its reference is not called as the variant is";
    return NULL;
}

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

static void write_system(ks_buf *out, ks_export_row *item, const ks_language *language)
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
    ks_describe_timing(out, &manifest->timing, &item->row);
    ks_buf_printf(out, " The aim is to %s %s.",
                  manifest->objectives[0].maximize ? "maximise" : "minimise",
                  manifest->objectives[0].text);
}

static void add_fenced(ks_buf *out, const char *fence, const char *code)
{
    const char *ticks = strstr(code, "```") ? "````" : "```";
    bool ends_line = *code && code[strlen(code) - 1] == '\n';
    ks_buf_printf(out, "%s%s\n%s%s%s", ticks, fence, code, ends_line ? "" : "\n", ticks);
}

/* Gives why there is no task, or NULL. */
static const char *write_task(ks_buf *out, ks_export_row *item, const ks_compiled_variant *variant)
{
    if (*item->workload->task) {
        ks_buf_add_text(out, item->workload->task);
        return NULL;
    }
    ks_rewrite reference = ks_standalone_reference(item->standalone, variant);
    if (reference.code) {
        ks_buf_add_text(out, "Write a faster kernel that takes the same arguments and gives the "
                             "same result as this one.\n\n");
        add_fenced(out, "cuda", reference.code);
    }
    return reference.refusal;
}

static void write_call(ks_buf *out, const ks_export_row *item)
{
    ks_buf_printf(out, "\n\nCall the host function `%s`, which makes the launches.",
                  item->row.launches ? item->row.launches->kernel : item->manifest->kernel);
}

static void write_launch(ks_buf *out, const ks_row *row, const ks_language *language)
{
    const ks_row_launch *launch = row->launches;
    ks_buf_printf(out, "\n\nLaunch it %son a grid of (%" PRId64 ", %" PRId64 ", %" PRId64 ")",
                  launch && launch->cooperative ? "cooperatively " : "", row->grid[0], row->grid[1],
                  row->grid[2]);
    if (!language->chooses_block)
        ks_buf_printf(out, " blocks of (%" PRId64 ", %" PRId64 ", %" PRId64 ") threads",
                      row->block[0], row->block[1], row->block[2]);
    if (launch && launch->cluster[0] > 0)
        ks_buf_printf(out, ", in clusters of (%" PRId64 ", %" PRId64 ", %" PRId64 ") blocks",
                      launch->cluster[0], launch->cluster[1], launch->cluster[2]);
    if (!language->chooses_block && row->dynamic_shared_bytes > 0)
        ks_buf_printf(out, ", with %" PRId64 " bytes of dynamic shared memory",
                      row->dynamic_shared_bytes);
    ks_buf_add_text(out, ".");
}

static void write_meta(ks_buf *out, ks_export_row *item)
{
    const ks_row *row = &item->row;
    ks_emit_open(out, "meta", '{');
    ks_emit_text(out, "workload", item->workload_key);
    ks_emit_text(out, "variant", ks_export_row_id(item, KS_KEY_PARAMS));
    ks_emit_text(out, "device", item->device_label);
    ks_emit_text(out, "device_kind", item->device->kind);
    ks_emit_number(out, "time_ms", row->time_ms);
    ks_emit_number(out, "reference_ms", row->reference_ms);
    ks_emit_number(out, "speedup", row->reference_ms / row->time_ms);
    ks_emit_object(out, "params", ks_param_values(item));
    ks_emit_text(out, "licence", item->manifest->licence);
    ks_emit_close(out, '}');
}

enum { SYSTEM, USER, ASSISTANT, MESSAGE_COUNT };

static void write_line(ks_buf *out, ks_export_row *item, const ks_language *language,
                       const ks_buf *messages)
{
    static const char *const roles[MESSAGE_COUNT] = {"system", "user", "assistant"};
    ks_emit_open(out, NULL, '{');
    ks_emit_text(out, "id", ks_export_row_id(item, KS_KEY_PARAMS | KS_KEY_MODEL));
    ks_emit_text(out, "source", item->manifest->name);
    ks_emit_text(out, "kind", language->name);
    ks_emit_open(out, "messages", '[');
    for (size_t i = 0; i < MESSAGE_COUNT; i++) {
        ks_emit_open(out, NULL, '{');
        ks_emit_text(out, "role", roles[i]);
        ks_emit_text(out, "content", ks_buf_text(&messages[i]));
        ks_emit_close(out, '}');
    }
    ks_emit_close(out, ']');
    write_meta(out, item);
    ks_buf_add_text(out, "}\n");
}

static bool write_row(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    ks_compiled_variant variant;
    if (!ks_export_row_variant(item, &variant, err) ||
        !ks_export_row_standalone(item, writer->recompile, err))
        return false;
    const ks_language *language =
        ks_language_of_row(item->manifest->language, variant.source, variant.ptx);
    const char *code = language->is_assembly ? variant.ptx : variant.source;
    if (*code && !language->is_assembly && !language->is_cxx)
        code = ks_with_modules(item->manifest, code, &item->arena);
    ks_buf messages[MESSAGE_COUNT] = {0};
    writer->left_out = *code ? write_task(&messages[USER], item, &variant) : "it has no source";
    if (!writer->left_out) {
        bool is_kernel = ks_export_row_runs(item) == KS_RUNS_ONE_KERNEL;
        ks_rewrite rewrite = language->is_cxx && is_kernel
                                 ? ks_standalone_variant(item->standalone, &variant)
                                 : (ks_rewrite){0};
        /* Where the rewriting fails, the exact text is still a verified answer. */
        add_fenced(&messages[ASSISTANT], language->fence, rewrite.code ? rewrite.code : code);
        if (is_kernel)
            write_launch(&messages[ASSISTANT], &item->row, language);
        else
            write_call(&messages[ASSISTANT], item);
        if (item->manifest->constant_count > 0) {
            ks_buf *user = &messages[USER];
            ks_buf_printf(user, "%s\nHere %s.", user->data[user->size - 1] == '\n' ? "" : "\n",
                          ks_export_row_constants_line(item));
        }
        write_system(&messages[SYSTEM], item, language);
        write_line(&writer->out, item, language, messages);
        writer->recompiled = rewrite.code && rewrite.checked;
    }
    for (size_t i = 0; i < MESSAGE_COUNT; i++)
        ks_buf_free(&messages[i]);
    return true;
}

const ks_format_kind ks_chat_format = {
    .name = "chat",
    .rewrites_source = true,
    .gives_answers = true,
    .top = 1,
    .unique = KS_UNIQUE_VARIANT,
    .unfit = unfit,
    .row = write_row,
};
