/* JSON Lines of conversations in which a task is answered by a verified variant, after the
 * attempts that led to it and their verdicts. */
#include "formats/export/chat_messages.h"
#include "formats/export/lineage.h"
#include "formats/export/named_values.h"
#include "formats/export/row_meta.h"
#include "formats/export/with_modules.h"
#include "job_file/words.h"
#include "language/languages.h"
#include "score/candidate_row.h"

#include <inttypes.h>
#include <string.h>

static const char *unfit(const ks_export_row *item)
{
    if (item->row.status != KS_STATUS_OK)
        return "it failed, or was never run";
    if (!item->row.verified)
        return "it was not verified";
    if (ks_has_modules(item->manifest))
        return NULL;
    if (!*item->workload->task && !*item->manifest->reference_source)
        return "the job has neither a task nor a reference kernel";
    ks_what_runs runs = ks_export_row_runs(item);
    if (runs == KS_RUNS_STEPS)
        return "it has several steps, whose arguments and order only its job gives";
    if (!*item->workload->task && (runs == KS_RUNS_FUNCTION || item->manifest->reference_differs))
        return "the job has no task, and its reference is not called as the variant is";
    return NULL;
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
        ks_add_fenced(out, "cuda", reference.code);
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

static void write_meta(ks_buf *out, ks_export_row *item, ks_row_terms terms)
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
    ks_emit_text(out, "licence", terms.licence);
    ks_emit_text(out, "metadata", *terms.text ? terms.text : "{}");
    ks_emit_close(out, '}');
}

/* ksweep put it there, and on the first line it changes no number. */
static const char *without_line_directive(const char *code)
{
    static const char start[] = "#line 1 \"";
    const char *end = strncmp(code, start, strlen(start)) == 0 ? strchr(code, '\n') : NULL;
    return end ? end + 1 : code;
}

static void write_answer(ks_buf *out, const ks_export_row *item, const ks_language *language,
                         const char *code)
{
    ks_add_fenced(out, language->fence, code);
    if (language->serve)
        return;
    if (ks_export_row_runs(item) != KS_RUNS_ONE_KERNEL)
        write_call(out, item);
    else if (item->row.grid[0] >= 0)
        write_launch(out, &item->row, language);
}

static const ks_language *language_of(ks_export_row *item, const ks_compiled_variant *variant,
                                      const char **code)
{
    const ks_language *language =
        ks_language_of_row(item->manifest->language, variant->source, variant->ptx);
    *code = language->is_assembly ? variant->ptx : variant->source;
    if (**code && !language->is_assembly && !language->is_cxx)
        *code = ks_with_modules(item->manifest, *code, &item->arena);
    return language;
}

static void keep_message(ks_export_row *item, ks_texts *messages, ks_buf *text)
{
    ks_texts_add(&item->arena, messages, ks_buf_keep(text, &item->arena));
}

static bool can_be_shown(const ks_export_row *attempt, const char *code)
{
    if (attempt->row.status == KS_STATUS_COMPILED || ks_row_problem_fails(&attempt->row))
        return false;
    return ks_has_modules(attempt->manifest) ||
           (*code && ks_export_row_runs(attempt) != KS_RUNS_STEPS);
}

/* A dialogue holds the sources of all its attempts, so it is under all their licences. */
static bool add_licence(ks_export_row *item, ks_export_row *attempt, ks_row_terms *terms,
                        ks_error *err)
{
    ks_row_terms earlier;
    if (!ks_row_terms_of(attempt, &earlier, err))
        return false;
    terms->licence = ks_join_licences(terms->licence, earlier.licence, &item->arena);
    return true;
}

/* Adds each earlier attempt's verdict and then its answer, the latest first. */
static bool add_earlier_turns(ks_writer *writer, ks_export_row *item, ks_texts *messages,
                              ks_row_terms *terms, ks_error *err)
{
    if (!writer->own)
        writer->own = ks_lineage_create();
    if (!ks_lineage_start(writer->own, item, err))
        return false;
    for (;;) {
        ks_export_row *attempt = NULL;
        ks_compiled_variant variant;
        if (!ks_lineage_next(writer->own, &attempt, &writer->starts_late, err) ||
            (attempt && !ks_export_row_variant(attempt, &variant, err)))
            return false;
        if (!attempt)
            return true;
        const char *code = NULL;
        const ks_language *language = language_of(attempt, &variant, &code);
        writer->starts_late = !can_be_shown(attempt, code);
        if (writer->starts_late)
            return true;
        ks_buf text = {0};
        if (!add_licence(item, attempt, terms, err) || !ks_chat_verdict(&text, attempt, err))
            return false;
        keep_message(item, messages, &text);
        write_answer(&text, attempt, language, without_line_directive(code));
        keep_message(item, messages, &text);
    }
}

/* The messages are the last first. */
static void write_line(ks_buf *out, ks_export_row *item, const ks_language *language,
                       ks_texts messages, ks_row_terms terms)
{
    ks_emit_open(out, NULL, '{');
    ks_emit_text(out, "id", ks_export_row_id(item, KS_KEY_PARAMS | KS_KEY_MODEL));
    ks_emit_text(out, "source", item->manifest->name);
    ks_emit_text(out, "kind", language->name);
    ks_emit_open(out, "messages", '[');
    for (size_t i = 0; i < messages.count; i++) {
        ks_emit_open(out, NULL, '{');
        ks_emit_text(out, "role", i == 0 ? "system" : i % 2 ? "user" : "assistant");
        ks_emit_text(out, "content", messages.items[messages.count - 1 - i]);
        ks_emit_close(out, '}');
    }
    ks_emit_close(out, ']');
    write_meta(out, item, terms);
    ks_buf_add_text(out, "}\n");
}

/* Gives why there is none, or NULL. */
static const char *write_question(ks_buf *out, ks_export_row *item, const ks_language *language,
                                  const ks_compiled_variant *variant)
{
    if (language->serve) {
        ks_buf_add_text(out,
                        "Write a faster ModelNew that gives the same results as this Model.\n\n");
        ks_add_fenced(out, language->fence, item->workload->task);
        return NULL;
    }
    const char *refusal = write_task(out, item, variant);
    if (!refusal && item->manifest->constant_count > 0)
        ks_buf_printf(out, "%s\nHere %s.", ks_buf_text(out)[out->size - 1] == '\n' ? "" : "\n",
                      ks_export_row_constants_line(item));
    return refusal;
}

/* Where the rewriting fails, the exact text is still a verified answer. */
static bool rewrite_answer(ks_writer *writer, ks_export_row *item, ks_texts messages,
                           ks_row_terms terms, ks_error *err)
{
    ks_row_kernels kernels;
    if (!ks_row_kernels_of(item, &kernels, err))
        return false;
    const ks_row_kernel *kernel = kernels.items;
    if (!kernel->source.code || !*kernel->entry)
        return true;
    writer->terms = (ks_line_terms){.check = ks_recheck_create(item, &kernels, kernel),
                                    .is_doubtful = kernel->source.is_doubtful,
                                    .fallback = ks_buf_keep(&writer->out, &item->arena)};
    ks_buf text = {0};
    write_answer(&text, item, kernels.language, kernel->source.code);
    messages.items[0] = ks_buf_keep(&text, &item->arena);
    write_line(&writer->out, item, kernels.language, messages, terms);
    return true;
}

static bool write_row(ks_writer *writer, ks_export_row *item, ks_error *err)
{
    ks_compiled_variant variant;
    if (!ks_export_row_variant(item, &variant, err))
        return false;
    const char *code = NULL;
    const ks_language *language = language_of(item, &variant, &code);
    if (!language->serve && !ks_export_row_standalone(item, err))
        return false;
    ks_buf text = {0};
    writer->left_out = *code ? write_question(&text, item, language, &variant) : "it has no source";
    const char *question = ks_buf_keep(&text, &item->arena);
    if (writer->left_out)
        return true;
    ks_texts messages = {0};
    ks_texts_add(&item->arena, &messages, ""); /* the answer's place */
    ks_row_terms terms;
    if (!ks_row_terms_of(item, &terms, err) ||
        !add_earlier_turns(writer, item, &messages, &terms, err))
        return false;

    /* A dialogue has its sources as they ran, so that the logs' line numbers fit them and one
     * attempt differs from the next only by what was revised. */
    bool rewrites =
        messages.count == 1 && language->is_cxx && ks_export_row_runs(item) == KS_RUNS_ONE_KERNEL;
    code = messages.count > 1 ? without_line_directive(code) : code;
    write_answer(&text, item, language, code);
    messages.items[0] = ks_buf_keep(&text, &item->arena);
    ks_texts_add(&item->arena, &messages, question);
    ks_chat_setting(&text, item, language);
    keep_message(item, &messages, &text);
    write_line(&writer->out, item, language, messages, terms);
    return !rewrites || rewrite_answer(writer, item, messages, terms, err);
}

static void release(void *lineage)
{
    ks_lineage_destroy(lineage);
}

const ks_format_kind ks_chat_format = {
    .name = "chat",
    .rewrites_source = true,
    .gives_answers = true,
    .top = 1,
    .unique = KS_UNIQUE_VARIANT,
    .unfit = unfit,
    .row = write_row,
    .release = release,
};
