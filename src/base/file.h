/* Files and paths. */
#ifndef KS_BASE_FILE_H
#define KS_BASE_FILE_H

#include "base/buffer.h"

/* Adds a whole file to out. A missing, unreadable or too large file is KS_BAD_INPUT. */
bool ks_file_read(const char *path, size_t max_bytes, ks_buf *out, ks_error *err);
bool ks_file_write(const char *path, ks_bytes bytes, ks_error *err);
bool ks_file_exists(const char *path);           /* and is a regular file */
bool ks_same_file(const char *a, const char *b); /* both exist, and are one */
bool ks_make_folders(const char *path, ks_error *err);
void ks_remove_tree(const char *path);

/* These go on after short transfers and signals. On failure errno says why; 0 means an early end.
 */
bool ks_write_all(int fd, const void *bytes, size_t size);
bool ks_read_all(int fd, void *bytes, size_t size);
bool ks_read_at(int fd, void *bytes, size_t size, uint64_t offset);

/* The caller frees these two. */
char *ks_path_folder(const char *path);                   /* "." when there is none */
char *ks_path_join(const char *folder, const char *path); /* an absolute path stays as it is */

const char *ks_path_name(const char *path);

#endif
