/* The process that compute-sanitizer watches. It launches one plan once. */
#ifndef KS_RUNNER_SANITIZED_CHILD_H
#define KS_RUNNER_SANITIZED_CHILD_H

#define KS_SANITIZED_ROLE "--sanitized-child"

/* It prints this just before the launch. The tool also counts it as an error if it cannot work with
 * the GPU at all, but that comes earlier. */
#define KS_READY_LINE "ksweep is ready to launch\n"
/* And this before a failure. Its exit status is still 0, or the tool would not give its own. */
#define KS_FAILURE_MARK "the launch failed: "

/* The arguments are the name of the back end, and a file with a ks_device_info and then a plan.
 * Any third says that the plan is a PyTorch solution's. */
int ks_sanitized_main(int argc, char **argv);

#endif
