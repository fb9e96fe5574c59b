/* Hints to the compiler, for the few paths where instructions are counted. */
#ifndef GP_BASE_HOT_H
#define GP_BASE_HOT_H

/*
 * A hot function has all that it calls in its file inlined, but for what is marked rare, and lies
 * beside the other hot ones. The driver's code pushes ours out of the CPU's caches at every launch,
 * so each further cache line and each jump on that path costs more than its instructions do.
 */
#define GP_HOT __attribute__((hot, flatten))
#define GP_RARE __attribute__((cold, noinline))

/* In a shared library the address of a thread's variable costs a call, made anew at each use. */
static inline void *gp_once_per_call(void *address)
{
    __asm__("" : "+r"(address));
    return address;
}

#endif
