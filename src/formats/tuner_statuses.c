#include "formats/tuner_statuses.h"

const ks_status_words ks_tuner_statuses[KS_STATUS_COUNT] = {
    [KS_STATUS_OK] = {NULL, "correct"},
    [KS_STATUS_INVALID_LAUNCH] = {"InvalidConfig", "constraints"},
    [KS_STATUS_COMPILE_ERROR] = {"CompilationFailedConfig", "compile"},
    [KS_STATUS_COMPILE_TIMEOUT] = {"CompilationFailedConfig", "timeout"},
    [KS_STATUS_LAUNCH_ERROR] = {"RuntimeFailedConfig", "runtime"},
    [KS_STATUS_RUNTIME_ERROR] = {"RuntimeFailedConfig", "runtime"},
    [KS_STATUS_TIMEOUT] = {"RuntimeFailedConfig", "timeout"},
    [KS_STATUS_WRONG_RESULT] = {"RuntimeFailedConfig", "correctness"},
};
