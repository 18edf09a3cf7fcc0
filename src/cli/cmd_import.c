#include "base/memory.h"
#include "cli/command.h"
#include "cli/search_options.h"
#include "formats/import/import.h"

#include <stdlib.h>

static const ks_option options[] = {
    {"output", 'o', "FILE", "the results file (default: output/NAME.h5, after the record)"},
    {"device-name", 0, "NAME", "the GPU's model, for a record that does not name it"},
    {"minimize", 0, "NAME", "make this measurement the objective, lower being better"},
    {"maximize", 0, "NAME", "the same, higher being better"},
    {"overwrite", 0, NULL, "replace an existing results file"},
    {0},
};

static void print_report(const ks_import_options *import, const ks_import_report *report)
{
    if (report->interrupted)
        ks_warn("%s ends early, as after an interrupted run%s", import->record_path,
                report->torn ? "; its last entry is cut short, and is left out" : "");
    printf("Imported %zu entries of a %s into %s: %zu ok, %zu failed\n", report->rows,
           report->kind_name, import->output_path, report->ok_rows, report->rows - report->ok_rows);
}

static bool run(const ks_args *args, ks_error *err)
{
    ks_objective objective;
    if (!ks_read_objective(args, &objective, err))
        return false;
    const char *record_path = ks_args_operands(args, NULL)[0];
    char *name = ks_import_name(record_path);
    char *default_output = ks_format("output/%s.h5", name);
    const ks_import_options import = {
        .record_path = record_path,
        .output_path = ks_args_text(args, "output", default_output),
        .command = ks_args_line(args),
        .device_name = ks_args_text(args, "device-name", NULL),
        .objective = objective.text,
        .maximize = objective.maximize,
        .overwrite = ks_args_has(args, "overwrite"),
    };
    ks_import_report report;
    bool ok = ks_import(&import, &report, err);
    if (ok)
        print_report(&import, &report);
    free(default_output);
    free(name);
    return ok;
}

const ks_command ks_import_command = {
    .name = "import",
    .operands = "RECORD",
    .summary = "read a Kernel Tuner cache or a T4 file, plain or gzipped",
    .options = options,
    .run = run,
};
