#include "formats/tuner_statuses.h"

const ks_status_words ks_tuner_statuses[KS_STATUS_COUNT] = {
    [KS_STATUS_OK] = {NULL, "correct", "Ok"},
    [KS_STATUS_INVALID_LAUNCH] = {"InvalidConfig", "constraints", "DeviceLimitsExceeded"},
    [KS_STATUS_COMPILE_ERROR] = {"CompilationFailedConfig", "compile", "CompilationFailed"},
    [KS_STATUS_COMPILE_TIMEOUT] = {"CompilationFailedConfig", "timeout", NULL},
    [KS_STATUS_LAUNCH_ERROR] = {"RuntimeFailedConfig", "runtime", NULL},
    [KS_STATUS_RUNTIME_ERROR] = {"RuntimeFailedConfig", "runtime", "ComputationFailed"},
    [KS_STATUS_TIMEOUT] = {"RuntimeFailedConfig", "timeout", NULL},
    [KS_STATUS_WRONG_RESULT] = {"RuntimeFailedConfig", "correctness", "ValidationFailed"},
};
