#ifndef KS_BASE_CLOCK_H
#define KS_BASE_CLOCK_H

double ks_now_s(void);  /* monotonic, from an arbitrary start */
double ks_unix_s(void); /* seconds since 1970, UTC */
void ks_sleep_s(double seconds);

#endif
