/* The last stage before the motors bounds each output's acceleration, rate and range. */

static float within(float value, int c)
{
#if HAS_LIMITS
    return clamp(value, LOWEST[c], HIGHEST[c]);
#else
    (void)c;
    return value;
#endif
}

static float slow_enough(float move, int c, float dt)
{
#if HAS_MAX_RATE
    return clamp(move, -MAX_RATE[c] * dt, MAX_RATE[c] * dt);
#else
    (void)c;
    (void)dt;
    return move;
#endif
}

/* The longest move after which ever shorter ones, by `change` each, stay within `distance`. */
static float stoppable(float distance, float change)
{
    return 2.0f * distance / (sqrtf(least(2.0f * distance / change, 1e30f) + 0.25f) + 0.5f);
}

#if HAS_LIMITS
/* A move towards a limit that is `room` away. The test spares most ticks a square root. */
static float braked(float move, float room, float change)
{
    if (move <= room && move * (move + change) <= 2.0f * room * change) return move;
    return least(move, least(stoppable(room, change), room));
}
#endif

/* `change` is the most that the move may change in a tick, and `ratio` is dt over the last one. */
static void govern(cpg_motion *m, int c, float reference, float change, float dt, float ratio)
{
    const float gap = m->reference - m->output, whole = reference - m->output;
    const float rejoining = REJOINING * change, coasting = m->move * ratio;
    const float change_now = ratio == 1.0f ? change : change * (0.5f + 0.5f / ratio);
    float move = whole;
    if (fabsf(gap) > rejoining) {
        const float closable = stoppable(fabsf(gap), rejoining);
        move -= gap - clamp(gap, -closable, closable);
    }
    move = slow_enough(clamp(move, coasting - change_now, coasting + change_now), c, dt);
#if HAS_LIMITS
    { /* from a first pose outside the limits, an output may only move towards them */
        const float low = least(LOWEST[c], m->output), high = most(HIGHEST[c], m->output);
        if (move > 0.0f) move = braked(move, high - m->output, BRAKING * change);
        if (move < 0.0f) move = -braked(-move, m->output - low, BRAKING * change);
        m->output = clamp(move == whole ? reference : m->output + move, low, high);
    }
#else
    m->output = move == whole ? reference : m->output + move;
#endif
    m->move = move;
    m->reference = reference;
}
