/* Standard input, output and error, which whoever starts this program may have closed. */
#ifndef KS_PROCESS_STANDARD_FILES_H
#define KS_PROCESS_STANDARD_FILES_H

#include <stdbool.h>

/* Call first. Else the next files that are opened would take those numbers, to be printed into, and
 * to be replaced in each child. Using one that was closed still fails. */
void ks_standard_files_reserve(void);

bool ks_standard_file_was_closed(int fd);

#endif
