#ifndef KS_STORE_VERSION_H
#define KS_STORE_VERSION_H

const char *ks_hdf5_version(void); /* of the library that is loaded */

#endif
