#include "cli/commands.h"

extern const ks_command ks_run_command, ks_compile_command, ks_space_command, ks_check_command,
    ks_show_command, ks_best_command, ks_launch_command, ks_export_command, ks_import_command,
    ks_replay_command, ks_merge_command, ks_init_command, ks_doctor_command, ks_serve_command,
    ks_search_command, ks_score_command;

const ks_command *const ks_commands[] = {
    &ks_run_command,    &ks_compile_command, &ks_serve_command,  &ks_search_command,
    &ks_space_command,  &ks_check_command,   &ks_show_command,   &ks_best_command,
    &ks_score_command,  &ks_launch_command,  &ks_export_command, &ks_import_command,
    &ks_replay_command, &ks_merge_command,   &ks_init_command,   &ks_doctor_command,
};
const size_t ks_command_count = KS_COUNT(ks_commands);
