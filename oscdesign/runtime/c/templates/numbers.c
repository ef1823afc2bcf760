static float least(float a, float b)
{
    return a < b ? a : b;
}

static float most(float a, float b)
{
    return a > b ? a : b;
}

static float clamp(float x, float low, float high)
{
    return least(most(x, low), high);
}

/* From 0 to just under 1. */
static float fraction(float x)
{
    const float part = x - floorf(x);
    return part < 1.0f ? part : 0.0f;
}

/* A difference of phases, from -0.5 to 0.5. */
static float wrapped(float cycles)
{
    return cycles - floorf(cycles + 0.5f);
}

/* Whether it is under 1e30 in size. -ffast-math lets a compiler assume so and drop any comparison
 * of floats, so this reads the bits, through a volatile that it cannot see into. */
static int is_finite(float x)
{
    volatile union {
        float number;
        uint32_t bits;
    } given;
    given.number = x;
    return (given.bits & 0x7fffffffUL) < 0x7149f2caUL;
}

static float finite_or(float x, float otherwise)
{
    volatile float chosen = x;
    if (!is_finite(x)) chosen = otherwise;
    return chosen;
}

static void zero(void *place, size_t bytes)
{
    while (bytes--) ((unsigned char *)place)[bytes] = 0;
}
