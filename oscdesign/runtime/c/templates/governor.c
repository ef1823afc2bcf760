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

/* A move towards a limit that is `room` away. The test spares most ticks a square root. */
static float towards(float move, float room, float change)
{
    room = most(room, 0.0f); /* an output that began outside may only move inwards */
    if (move <= room && move * (move + change) <= 2.0f * room * change) return move;
    return least(move, least(stoppable(room, change), room));
}

static float braked(float move, float below, float above, float change)
{
    return move > 0.0f ? towards(move, above, BRAKING * change)
                       : -towards(-move, below, BRAKING * change);
}

/* A lock can outrun the bound on acceleration, so outputs brake for the gait's range. */
static float spanned(const cpg_state *s, int c, float reference, float move, float change)
{
    const float bottom = EXTENT[c], top = EXTENT[CPG_OUTPUTS + c], output = s->motion[c].output;
    const float wider = (top - bottom) * most(fabsf(value_of(&s->size[c]) - 0.5f) - 0.5f, 0.0f);
    const float posed = motion_share(&s->fade) < 1.0f ? s->fade.pose[c] : reference;
    return braked(move, output - least(bottom - wider, least(reference, posed)),
                  most(top + wider, most(reference, posed)) - output, change);
}

/* `change` is the most that the move may change in a tick, and `ratio` is dt over the last one. */
static void govern(cpg_state *s, int c, float reference, float change, float dt, float ratio)
{
    cpg_motion *m = &s->motion[c];
    const float gap = m->reference - m->output, whole = reference - m->output;
    const float rejoining = REJOINING * change, coasting = m->move * ratio;
    const float change_now = ratio == 1.0f ? change : change * (0.5f + 0.5f / ratio);
    float move = whole;
    if (fabsf(gap) > rejoining) {
        const float closable = stoppable(fabsf(gap), rejoining);
        move -= gap - clamp(gap, -closable, closable);
    }
    if (s->lock.engaged) move = spanned(s, c, reference, move, change);
    move = slow_enough(clamp(move, coasting - change_now, coasting + change_now), c, dt);
#if HAS_LIMITS
    move = braked(move, m->output - LOWEST[c], HIGHEST[c] - m->output, change);
    m->output = clamp(move == whole ? reference : m->output + move, least(LOWEST[c], m->output),
                      most(HIGHEST[c], m->output));
#else
    m->output = move == whole ? reference : m->output + move;
#endif
    m->move = move;
    m->reference = reference;
}
