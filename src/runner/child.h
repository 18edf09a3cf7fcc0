/* The runner child: the one process that holds a rank's device and runs its kernels. */
#ifndef KS_RUNNER_CHILD_H
#define KS_RUNNER_CHILD_H

#define KS_RUNNER_ROLE "--runner-child"

enum {
    /* To the child, in this order. */
    KS_RUNNER_LIST, /* optional; answered with u32 count, the devices, and text: why there are none
                     */
    KS_RUNNER_OPEN, /* a ks_device_info and a ks_timing */
    KS_RUNNER_CHECKS, /* the compiled checks; answered, empty, after the self-test */
    KS_RUNNER_PLAN,   /* a request; answered with a report */
    /* From the child, at any time. */
    KS_RUNNER_WATCH,    /* u8 ks_culprit, f64 seconds to allow */
    KS_RUNNER_INTERIM,  /* the report that stands if it is lost before the plan's last */
    KS_RUNNER_BROKEN,   /* text: why the device cannot be used */
    KS_RUNNER_TOO_SOON, /* text: why it cannot be used yet */
};

/* The argument is the name of the back end. */
int ks_runner_main(int argc, char **argv);

#endif
