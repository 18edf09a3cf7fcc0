#include "backend/host/explain.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

#define UNDEFINED "undefined reference to "

typedef struct {
    const char *signs, *what; /* any of the signs, which have spaces between them, shows it */
} lack;

/* By the start of the name of a function that is declared, but not there to link. */
static const lack libraries[] = {
    {"cublas", "cuBLAS"},
    {"cudnn", "cuDNN"},
    {"cufft", "cuFFT"},
    {"curand", "cuRAND"},
    {"cusparse", "cuSPARSE"},
    {"cusolver", "cuSOLVER"},
    {"nccl", "NCCL"},
    {"nvrtc", "NVRTC"},
    {"cudaGraph cudaStreamBeginC", "graphs"},
    {"cuTensorMap cudaGetDriverEntryPoint", "tensor maps or the Driver API"},
};

/* By a word in an error, as __lacking.h leaves their namespaces empty. */
static const lack headers[] = {
    {"thrust", "Thrust"},
    {"'cub' 'cub:: cub/", "CUB"},
    {"wmma 'fragment'", "tensor-core code (mma.h)"},
    {"cuda::ptx", "inline PTX"},
    {"cp_async_bulk", "TMA"},
    {"pipeline 'barrier' ::barrier memcpy_async __mbarrier", "asynchronous copies"},
    {"'atomic' 'atomic_ref' cuda::atomic", "cuda::atomic"},
    {"'cuda' 'cuda::", "this part of libcu++"},
    {"Layered Cubemap DLod' DGrad' tex2Dgather", "layered, mipmapped or cube textures"},
    {"_fp4 _fp6", "floats of under 8 bits"},
    {"cutlass 'cute", "CUTLASS"},
};

static const char *find_lack(const lack *lacks, size_t count, const char *text, bool at_start)
{
    for (size_t i = 0; i < count; i++) {
        for (const char *sign = lacks[i].signs; *sign; sign += strspn(sign, " ")) {
            size_t size = strcspn(sign, " ");
            const char *found = memmem(text, strcspn(text, "\n"), sign, size);
            if (found && (!at_start || found == text))
                return lacks[i].what;
            sign += size;
        }
    }
    return NULL;
}

static bool explain_undefined(const char *name, ks_buf *log)
{
    int size = (int)strcspn(name, "'\n");
    const char *library = find_lack(libraries, KS_COUNT(libraries), name, true);
    if (library)
        ks_buf_printf(log, KS_CANNOT_RUN "%s (%.*s); use a GPU\n", library, size, name);
    else if (strncmp(name, "cuda", 4) == 0 ||
             (strncmp(name, "cu", 2) == 0 && isupper((unsigned char)name[2])))
        ks_buf_printf(log, KS_CANNOT_RUN "%.*s; use a GPU\n", size, name);
    else
        return false;
    return true;
}

/* The first error may be only a consequence, such as a parameter with no type. */
static const char *find_lacking_header(const char *error)
{
    const char *lacking = NULL;
    for (; error && !lacking; error = strstr(error + 1, "error: "))
        lacking = find_lack(headers, KS_COUNT(headers), error, false);
    return lacking;
}

void ks_host_explain(const char *messages, const char *otherwise, ks_buf *log)
{
    const char *undefined = strstr(messages, UNDEFINED);
    const char *line = undefined ? undefined : strstr(messages, "error: ");
    const char *known = line ? strstr(line, KS_CANNOT_RUN) : NULL;
    if (!line) {
        ks_buf_printf(log, "%s\n", otherwise);
        return;
    }
    if (undefined && explain_undefined(undefined + strlen(UNDEFINED "`"), log))
        return;
    const char *lacking = undefined ? NULL : find_lacking_header(line);
    while (!undefined && line > messages && line[-1] != '\n')
        line--;
    if (lacking)
        ks_buf_printf(log, KS_CANNOT_RUN "%s; use a GPU\n", lacking);
    else if (known)
        ks_buf_printf(log, "%.*s; use a GPU\n", (int)strcspn(known, "\";\n"), known);
    else
        ks_buf_printf(log, "the host device cannot build this kernel: %.*s\n",
                      (int)strcspn(line, "\n"), line);
}
