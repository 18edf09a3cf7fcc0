/* The small tables in HDF5. */
#ifndef KS_STORE_CATALOG_H5_H
#define KS_STORE_CATALOG_H5_H

#include "store/catalog.h"
#include "store/h5.h"

/* Reading leaves the finals without their parameters, which are those of their rows. */
void ks_catalog_read(ks_h5 *file, ks_catalog *catalog, const ks_schema *schema);

/* `old` is what the file has, if it is appended to; else NULL. */
void ks_catalog_write(ks_h5 *file, const ks_contents *contents, const ks_contents *old);

#endif
