#include "cli/stop_signals.h"

#include "base/error.h"

#include <string.h>
#include <unistd.h>

enum { LAST_CHANCE_S = 9 };

static volatile sig_atomic_t caught_signal, has_begun;

static _Noreturn void leave(const char *message)
{
    ssize_t written = write(STDERR_FILENO, message, strlen(message));
    (void)written;
    _exit(KS_STOPPED);
}

/* For what cannot be interrupted, such as reading a large file or waiting for a lost rank. */
static void give_up(int number)
{
    (void)number;
    leave("ksweep: stopped without tidying up; run the same command again to resume\n");
}

/* Getting ready may block for long, in a driver say. SIGUSR1 is only a warning, so it waits until
 * all ranks can stop together. */
static void note_signal(int number)
{
    if (!caught_signal)
        alarm(LAST_CHANCE_S);
    caught_signal = number;
    if (!has_begun && number != SIGUSR1)
        leave("ksweep: stopped before the sweep began\n");
}

const volatile sig_atomic_t *ks_catch_stop_signals(void)
{
    static const int stopping[] = {SIGINT, SIGTERM, SIGUSR1};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < KS_COUNT(stopping); i++)
        sigaction(stopping[i], &action, NULL);
    signal(SIGALRM, give_up);
    /* A closed log or a file-size limit must come as an error, not end the sweep unrecorded. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return &caught_signal;
}

void ks_sweep_has_begun(void)
{
    has_begun = true;
}
