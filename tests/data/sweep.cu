#ifdef __KSWEEP_HOST__
extern "C" int usleep(unsigned);
#endif

/* Slow, so that a sweep can be killed half-way. */
__global__ void slow(int *out, int number)
{
#ifdef __KSWEEP_HOST__
    usleep(10000);
#endif
    *out = number == 2 ? -1 : number * SCALE;
}

__global__ void reference(int *out, int number)
{
    *out = number * SCALE;
}
