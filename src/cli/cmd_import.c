#include "cli/command.h"
#include "cli/search_options.h"
#include "formats/import/import.h"

static const ks_option options[] = {
    {"output", 'o', "FILE", "the results file (default: output/NAME.h5, after the record)"},
    {"device-name", 0, "NAME", "the GPU's model, for a record that does not name it"},
    {"kernel", 0, "NAME", "the kernel to take from a record of several, or a name for its one"},
    {"minimize", 0, "NAME", "make this measurement the objective, lower being better"},
    {"maximize", 0, "NAME", "the same, higher being better"},
    {"overwrite", 0, NULL, "replace an existing results file"},
    {0},
};

static bool run(const ks_args *args, ks_error *err)
{
    ks_import_options import = {
        .record_path = args->operands.items[0],
        .name = ks_import_name(args->operands.items[0], args->arena),
        .command = args->line,
        .device_name = ks_args_text(args, "device-name", NULL),
        .kernel = ks_args_text(args, "kernel", NULL),
        .overwrite = ks_args_has(args, "overwrite"),
    };
    import.output_path =
        ks_args_text(args, "output", ks_arena_format(args->arena, "output/%s.h5", import.name));
    ks_import_report report;
    if (!ks_read_objective(args, &import.objective, err) ||
        !ks_import(&import, &report, args->arena, err))
        return false;
    for (size_t i = 0; i < report.warnings.count; i++)
        ks_warn("%s: %s", import.record_path, report.warnings.items[i]);
    printf("Imported %zu entries of a %s into %s: %zu ok, %zu failed", report.entries,
           report.kind_name, import.output_path, report.ok_rows, report.rows - report.ok_rows);
    if (report.entries > report.rows)
        printf(", %zu replaced by a later entry of the same variant", report.entries - report.rows);
    putchar('\n');
    return true;
}

const ks_command ks_import_command = {
    .name = "import",
    .operands = "RECORD",
    .summary = "read the results of Kernel Tuner or KTT, or any T4 file",
    .options = options,
    .run = run,
};
