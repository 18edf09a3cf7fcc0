/* Every source gets this, after the job's options. */
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __ks_assert(#__VA_ARGS__, __FILE__, __LINE__))
#endif
