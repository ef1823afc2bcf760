/* Each net runs in its own fixed steps, just ahead of the clock, and a cubic joins them. */

/* Lambert's continued fraction, cut to nine terms. It is within 7e-6 of tanh. */
static float soft(float x)
{
    const float u = clamp(x, -6.3f, 6.3f), q = u * u;
    return u * (34459425.0f + q * (4729725.0f + q * (135135.0f + q * (990.0f + q)))) /
           (34459425.0f + q * (16216200.0f + q * (945945.0f + q * (13860.0f + q * 45.0f))));
}

/* Linear and relu units have no bound of their own. */
static float squash(int kind, float x, float alpha)
{
    if (kind == TANH) return soft(x);
    if (kind == ALPHA) return soft(soft(0.5f * alpha * x));
    if (kind == LOGISTIC) return 0.5f + 0.5f * soft(0.5f * x);
    return clamp(x, kind == RELU ? 0.0f : -MOST_STATE, MOST_STATE);
}

static float product(int row, const float *z)
{
    float sum = 0.0f;
    size_t k;
    for (k = ROW_START[row]; k < ROW_START[row + 1]; k++) sum += WEIGHT[k] * z[COLUMN[k]];
    return sum;
}

static void signals(const ROM net *g, const float *x, float *out)
{
    int c;
    for (c = 0; c < CPG_SIGNALS; c++)
        out[c] = BIAS[g->signal_rows + c] + product(g->signal_rows + c, x);
}

#if HAS_FLOWS
/* The change over one of the net's steps, at the rate that holds at x. */
static void velocity(const cpg_state *s, const ROM net *g, const float *x, float *change)
{
    const float alpha = s->valid.alpha > 0.0f ? least(s->valid.alpha, g->most_alpha) : g->alpha;
    float
        firing[CPG_WIDTH + 2 * CPG_LIMBS + CPG_SENSED]; /* then the limbs' field, then the senses */
    int i;
    for (i = 0; i < g->states; i++) firing[i] = squash(g->kind, x[i], alpha);
#if CPG_LIMBS
    limb_field(s, firing, firing + g->states);
#endif
#if CPG_SENSED
    for (i = 0; i < CPG_SENSED; i++) firing[g->states + 2 * CPG_LIMBS + i] = s->sensed[i];
#endif
    for (i = 0; i < g->states; i++) {
        const int row = g->unit_rows + i;
        change[i] = (BIAS[row] - x[i] - product(row, firing)) * VALUES[g->rates + i] +
                    g->step * clamp(s->valid.input[i], -g->most_input, g->most_input);
#if CPG_LIMBS
        change[i] *= s->limbs.clock[i / (CPG_STATES / CPG_LIMBS)];
#endif
    }
}

static void run_flow(const cpg_state *s, const ROM net *g, float *x)
{
    float k[CPG_WIDTH], sum[CPG_WIDTH], at[CPG_WIDTH];
    int stage, i;
    velocity(s, g, x, k);
    for (i = 0; i < g->states; i++) sum[i] = k[i];
    for (stage = 0; stage < 3; stage++) {
        for (i = 0; i < CPG_WIDTH; i++)
            at[i] = i < g->states ? x[i] + (stage < 2 ? 0.5f : 1.0f) * k[i] : 0.0f;
        velocity(s, g, at, k);
        for (i = 0; i < g->states; i++) sum[i] += (stage < 2 ? 2.0f : 1.0f) * k[i];
    }
    for (i = 0; i < g->states; i++) x[i] += sum[i] * (1.0f / 6.0f);
}
#endif

#if HAS_MAPS
/* z is the state, then each unit's new output. SOURCES picks the next x from it. */
static void run_map(const ROM net *g, float *x)
{
    float z[CPG_STATES + MOST_UNITS];
    int i;
    for (i = 0; i < g->states; i++) z[i] = x[i];
    for (i = 0; i < g->units; i++) {
        const float drive = BIAS[g->unit_rows + i] + product(g->unit_rows + i, z);
        z[g->states + i] = squash(SOURCES[g->sources + g->width + i], drive, 0.0f);
    }
    for (i = 0; i < g->width; i++) x[i] = z[SOURCES[g->sources + i]];
}
#endif

/* Fill in the later knot, after a step of the net unless this is the first. */
static void next_knot(const cpg_state *s, const ROM net *g, cpg_track *p, int first)
{
    int c;
    (void)s;
#if HAS_MAPS
    if (g->kind == MAP) { /* its slope is a central difference, so it runs a step further ahead */
        signals(g, p->x, p->knot[2]);
        run_map(g, p->x);
        signals(g, p->x, p->knot[3]);
        for (c = 0; c < CPG_SIGNALS; c++)
            p->knot[3][c] = first ? p->knot[3][c] - p->knot[2][c]
                                  : 0.5f * (p->knot[3][c] - p->knot[0][c]);
    }
#endif
#if HAS_FLOWS
    if (g->kind != MAP) {
        float change[CPG_WIDTH];
        if (!first) run_flow(s, g, p->x);
        signals(g, p->x, p->knot[2]);
        velocity(s, g, p->x, change);
        for (c = 0; c < CPG_SIGNALS; c++) p->knot[3][c] = product(g->signal_rows + c, change);
    }
#endif
}

static void advance(cpg_state *s, int index, float cycles)
{
    cpg_track *p = &s->track[index];
    int c;
    for (p->place += cycles * NETS[index].lap; p->place >= 1.0f; p->place -= 1.0f) {
        for (c = 0; c < CPG_SIGNALS; c++) {
            p->knot[0][c] = p->knot[2][c];
            p->knot[1][c] = p->knot[3][c];
        }
        next_knot(s, &NETS[index], p, 0);
    }
}

static void start_at(cpg_state *s, int index, float phase)
{
    const ROM net *g = &NETS[index];
    cpg_track *p = &s->track[index];
    const float own = fraction(phase + g->origin), last = (float)g->checkpoints - 1.0f;
    const int start = (int)clamp(own * g->lap / (float)g->stride, 0.0f, last);
    int i;
    for (i = 0; i < g->width; i++) p->x[i] = VALUES[g->starts + start * g->width + i];
    next_knot(s, g, p, 1);
    p->place = 1.0f;
    advance(s, index, clamp(own - (float)start * (float)g->stride / g->lap, 0.0f, 1.0f));
}

/* Hermite's weights for the four knots. */
static void cubic(float t, float *w)
{
    w[2] = t * t * (3.0f - 2.0f * t);
    w[0] = 1.0f - w[2];
    w[1] = t * (1.0f - t) * (1.0f - t);
    w[3] = t * t * (t - 1.0f);
}

static float joined(const cpg_track *p, const float *w, int c)
{
    return w[0] * p->knot[0][c] + w[1] * p->knot[1][c] + w[2] * p->knot[2][c] +
           w[3] * p->knot[3][c];
}

/* The net's own, or a limb's. */
static float phase_of(const ROM net *g, const cpg_track *p, int limb)
{
    const int first = CPG_RECORDINGS * CPG_OUTPUTS + 2 * limb;
    float w[4], angle, before;
    int index;
    cubic(p->place, w);
    angle =
        fraction(atan2f(joined(p, w, first + 1), joined(p, w, first)) * 0.15915494f) * (float)DIAL;
    index = (int)least(angle, DIAL - 1);
    before = VALUES[g->dial + index];
    before += (angle - (float)index) * (VALUES[g->dial + index + 1] - before);
    return fraction(angle / (float)DIAL + before);
}

#if CPG_FEET
static float touchdown_of(const cpg_state *s, int index, int foot)
{
#if CPG_LIMBS
    (void)index;
    return delay_of(s, foot);
#else
    (void)s;
    return VALUES[NETS[index].touchdowns + foot];
#endif
}
#endif

/* With limbs, it is the mean of what each one's own phase implies. */
float cpg_phase(const cpg_state *s)
{
    float phase = phase_of(&NETS[s->gait], &s->track[s->gait], 0);
#if CPG_LIMBS
    float apart = 0.0f;
    int k;
    phase += delay_of(s, 0);
    for (k = 1; k < CPG_LIMBS; k++)
        apart += wrapped(phase_of(NETS, s->track, k) + delay_of(s, k) - phase);
    phase += apart / CPG_LIMBS;
#endif
    return fraction(phase - NETS[s->gait].origin);
}
