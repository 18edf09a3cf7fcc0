/* The table of commands. */
#ifndef KS_CLI_COMMANDS_H
#define KS_CLI_COMMANDS_H

#include "cli/command.h"

extern const ks_command *const ks_commands[];
extern const size_t ks_command_count;

#endif
