#include "store/version.h"

#include <hdf5.h>
#include <stdio.h>

const char *ks_hdf5_version(void)
{
    static char text[40];
    unsigned major = 0;
    unsigned minor = 0;
    unsigned release = 0;
    H5get_libversion(&major, &minor, &release);
    snprintf(text, sizeof text, "%u.%u.%u", major, minor, release);
    return text;
}
