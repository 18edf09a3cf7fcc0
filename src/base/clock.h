#ifndef KS_BASE_CLOCK_H
#define KS_BASE_CLOCK_H

double ks_now_s(void);  /* monotonic, from an arbitrary start */
double ks_unix_s(void); /* seconds since 1970, UTC */
double ks_thread_cpu_s(void);

/* For an event loop's deadlines. A gap between calls counts as one second at most, so a job that
 * was suspended does not wake to find them all passed. For one thread only. */
double ks_awake_s(void);

void ks_sleep_s(double seconds);

#endif
