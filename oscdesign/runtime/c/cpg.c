/* A neural oscillator, exported by oscdesign. Export it again rather than editing it. */
#include <math.h>

#include "cpg.h"

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "Compile without -ffast-math, which removes the checks that keep NaN from the outputs."
#endif

#define SIGNALS (CPG_OUTPUTS + 2) /* the channels about their mean, then two that turn */

enum { TANH, LINEAR, ALPHA, LOGISTIC, RELU, MAP };

/* Each net runs in its own fixed steps, just ahead of the clock, and a cubic joins them. */
typedef struct {
    float frequency, lap, step, alpha, most_alpha, most_input;
    int kind, states, width, units, stride, checkpoints;
    int unit_rows, signal_rows;                         /* the first of each in ROW_START */
    int rates, starts, mean, dial, touchdowns, sources; /* the first of each in its table */
} gait;

/* Row r is BIAS[r] plus WEIGHT[k] * z[COLUMN[k]], for k from ROW_START[r] to ROW_START[r + 1]. */
$tables

static float clamp(float x, float low, float high)
{
    return x < low ? low : x > high ? high : x;
}

/* NaN fails the comparison too. */
static float finite_or(float x, float otherwise)
{
    return fabsf(x) < 1e30f ? x : otherwise;
}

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
    long k;
    for (k = ROW_START[row]; k < (long)ROW_START[row + 1]; k++) sum += WEIGHT[k] * z[COLUMN[k]];
    return sum;
}

static void signals(const gait *g, const float *x, float *out)
{
    int c;
    for (c = 0; c < SIGNALS; c++)
        out[c] = BIAS[g->signal_rows + c] + product(g->signal_rows + c, x);
}

#if HAS_FLOWS
/* The change over one of the net's steps, at the rate that holds at x. */
static void velocity(const cpg_state *s, const gait *g, const float *x, float *change)
{
    const float alpha = s->valid.alpha > 0.0f ? clamp(s->valid.alpha, 0.0f, g->most_alpha) : g->alpha;
    float firing[CPG_WIDTH];
    int i;
    for (i = 0; i < g->states; i++) firing[i] = squash(g->kind, x[i], alpha);
    for (i = 0; i < g->states; i++) {
        const int row = g->unit_rows + i;
        change[i] = (BIAS[row] - x[i] - product(row, firing)) * VALUES[g->rates + i] +
                    g->step * clamp(s->valid.input[i], -g->most_input, g->most_input);
    }
}

static void run_flow(const cpg_state *s, const gait *g, float *x)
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
static void run_map(const gait *g, float *x)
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
static void next_knot(const cpg_state *s, const gait *g, cpg_player *p, int first)
{
    int c;
    (void)s;
#if HAS_MAPS
    if (g->kind == MAP) { /* its slope is a central difference, so it runs a step further ahead */
        signals(g, p->x, p->knot[2]);
        run_map(g, p->x);
        signals(g, p->x, p->knot[3]);
        for (c = 0; c < SIGNALS; c++)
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
        for (c = 0; c < SIGNALS; c++) p->knot[3][c] = product(g->signal_rows + c, change);
    }
#endif
}

static void advance(cpg_state *s, int index, float cycles)
{
    cpg_player *p = &s->player[index];
    int c;
    for (p->place += cycles * GAITS[index].lap; p->place >= 1.0f; p->place -= 1.0f) {
        for (c = 0; c < SIGNALS; c++) {
            p->knot[0][c] = p->knot[2][c];
            p->knot[1][c] = p->knot[3][c];
        }
        next_knot(s, &GAITS[index], p, 0);
    }
}

static void start_at(cpg_state *s, int index, float phase)
{
    const gait *g = &GAITS[index];
    cpg_player *p = &s->player[index];
    const int start = (int)clamp(phase * g->lap / (float)g->stride, 0.0f, (float)g->checkpoints - 1.0f);
    int i;
    for (i = 0; i < g->width; i++) p->x[i] = VALUES[g->starts + start * g->width + i];
    next_knot(s, g, p, 1);
    p->place = 1.0f;
    advance(s, index, clamp(phase - (float)(start * g->stride) / g->lap, 0.0f, 1.0f));
}

/* Hermite's weights for the four knots. */
static void cubic(float t, float *w)
{
    w[2] = t * t * (3.0f - 2.0f * t);
    w[0] = 1.0f - w[2];
    w[1] = t * (1.0f - t) * (1.0f - t);
    w[3] = t * t * (t - 1.0f);
}

static float joined(const cpg_player *p, const float *w, int c)
{
    return w[0] * p->knot[0][c] + w[1] * p->knot[1][c] + w[2] * p->knot[2][c] + w[3] * p->knot[3][c];
}

static int is_playing(const cpg_state *s, int index)
{
    return s->player[index].weight > 0.0f || index == s->gait;
}

/* Two lags in a row, so that neither the value nor its rate ever jumps. */
static float follow(cpg_smooth *m, float wanted)
{
    const float moved = m->wanted - wanted, before = m->value;
    m->first = (m->first + moved) * KEEP;
    m->second = m->first + (m->second + moved - m->first) * KEEP;
    if (fabsf(m->first) + fabsf(m->second) < 1e-7f) m->first = m->second = 0.0f;
    m->wanted = wanted;
    m->value = wanted + m->second;
    m->change = m->value - before;
    return m->value;
}

static void blend_aim(cpg_blend *b, float length)
{
    b->left = 1.0f;
    b->length = finite_or(length, 1.0f);
}

static void blend_advance(cpg_blend *b, float by)
{
    b->pace = by < b->length ? by / b->length : 1.0f;
    b->left = clamp(b->left - b->pace, 0.0f, 1.0f);
}

/* The share of the way that is left, and its change in a tick. */
static float blend_share(const cpg_blend *b)
{
    return b->left * b->left * (3.0f - 2.0f * b->left);
}

static float blend_change(const cpg_blend *b)
{
    return -6.0f * b->left * (1.0f - b->left) * b->pace;
}

/* Element 0 is the share of the motion in the outputs. The rest are what a stand adds to them. */
static float faded(const cpg_state *s, int i)
{
    return s->goal[i] + s->span[i] * blend_share(&s->fade);
}

static void fade_to(cpg_state *s, const float *pose, float duration)
{
    int i;
    for (i = 0; i <= CPG_OUTPUTS; i++) {
        const float goal = pose ? (i ? pose[i - 1] : 0.0f) : (i ? 0.0f : 1.0f);
        s->span[i] = faded(s, i) - goal;
        s->goal[i] = goal;
    }
    blend_aim(&s->fade, duration);
}

static void motion(const cpg_state *s, float *out)
{
    float w[4];
    int index, c;
    for (c = 0; c < CPG_OUTPUTS; c++) out[c] = 0.0f;
    for (index = 0; index < CPG_GAITS; index++) {
        const cpg_player *p = &s->player[index];
        if (!is_playing(s, index)) continue;
        cubic(p->place, w);
        for (c = 0; c < CPG_OUTPUTS; c++)
            out[c] += p->weight * (VALUES[GAITS[index].mean + c] + s->size.value * joined(p, w, c));
    }
}

static float limited(float value, int c)
{
#if HAS_LIMITS
    return clamp(value, LOW[c], HIGH[c]);
#else
    (void)c;
    return value;
#endif
}

static void read_controls(cpg_state *s)
{
    int i;
    s->valid.speed = clamp(finite_or(s->speed, s->valid.speed), 0.0f, MOST_SPEED);
    s->valid.amplitude = clamp(finite_or(s->amplitude, s->valid.amplitude), 0.0f, MOST_AMPLITUDE);
    s->valid.alpha = finite_or(s->alpha, s->valid.alpha);
    for (i = 0; i < CPG_STATES; i++) s->valid.input[i] = finite_or(s->input[i], s->valid.input[i]);
    if (!s->started) { /* there is no earlier output to jump from */
        s->started = 1;
        s->pace.wanted = s->pace.value = s->valid.speed;
        s->size.wanted = s->size.value = s->valid.amplitude;
    }
}

/* The lock's factor on the speed, for a tick that would otherwise cover these cycles. */
static float lock_pace(cpg_state *s, float cycles)
{
    const float pace = 1.0f + s->integral + KP * s->phase_error;
    s->phase_error /= 1.0f + KP * cycles;
    s->since += cycles;
    if (s->since > PATIENCE) {
        s->integral /= 1.0f + cycles;
        if (fabsf(s->integral) < 1e-6f) {
            s->locked = 0;
            s->phase_error = s->integral = s->since = 0.0f;
        }
    }
    return clamp(pace, SLOWEST, FASTEST);
}

void cpg_init(cpg_state *s)
{
    unsigned char *byte = (unsigned char *)s;
    while (byte < (unsigned char *)(s + 1)) *byte++ = 0;
    s->speed = s->amplitude = s->valid.speed = s->valid.amplitude = 1.0f;
    s->size.value = s->goal[0] = s->player[0].weight = 1.0f;
    s->tick = CPG_DT * GAITS[0].frequency;
    start_at(s, 0, 0.0f);
}

void cpg_init_from(cpg_state *s, const float *pose, float duration)
{
    cpg_init(s);
    cpg_stop(s, pose, 0.0f);
    s->fade.left = 0.0f;
    cpg_start(s, duration);
}

void cpg_step(cpg_state *s, float *out)
{
    float tick = 0.0f, wanted;
    int index, c;
    read_controls(s);
    for (index = 0; index < CPG_GAITS; index++)
        tick += CPG_DT * s->player[index].weight * GAITS[index].frequency;
    wanted = s->valid.speed;
    if (s->locked) wanted = clamp(wanted * lock_pace(s, tick * wanted), 0.0f, MOST_SPEED);
    follow(&s->size, s->valid.amplitude);
    s->tick = tick * follow(&s->pace, wanted);
    for (c = 0; c < CPG_FEET; c++) s->airborne[c] += s->tick;
    for (index = 0; index < CPG_GAITS; index++)
        if (is_playing(s, index)) advance(s, index, s->tick);
    if (s->mix.left > 0.0f) {
        blend_advance(&s->mix, s->tick);
        for (index = 0; index < CPG_GAITS; index++)
            s->player[index].weight =
                (float)(index == s->gait) + s->player[index].span * blend_share(&s->mix);
    }
    if (s->fade.left > 0.0f) blend_advance(&s->fade, CPG_DT);
    motion(s, out);
    if (s->fade.left > 0.0f || s->goal[0] < 1.0f)
        for (c = 0; c < CPG_OUTPUTS; c++) out[c] = faded(s, 0) * out[c] + faded(s, c + 1);
    for (c = 0; c < CPG_OUTPUTS; c++) out[c] = limited(out[c], c);
}

void cpg_rates(const cpg_state *s, float *out)
{
    float moving[CPG_OUTPUTS], w[4], slope[4];
    int index, c;
    motion(s, moving);
    for (c = 0; c < CPG_OUTPUTS; c++) out[c] = 0.0f;
    for (index = 0; index < CPG_GAITS; index++) {
        const cpg_player *p = &s->player[index];
        const float t = p->place, gain = p->span * blend_change(&s->mix);
        if (!is_playing(s, index)) continue;
        cubic(t, w);
        slope[2] = 6.0f * t * (1.0f - t);
        slope[0] = -slope[2];
        slope[1] = (1.0f - t) * (1.0f - 3.0f * t);
        slope[3] = t * (3.0f * t - 2.0f);
        for (c = 0; c < CPG_OUTPUTS; c++)
            out[c] += gain * VALUES[GAITS[index].mean + c] +
                      (gain * s->size.value + p->weight * s->size.change) * joined(p, w, c) +
                      p->weight * s->size.value * s->tick * GAITS[index].lap * joined(p, slope, c);
    }
    for (c = 0; c < CPG_OUTPUTS; c++) {
        const float value = faded(s, 0) * moving[c] + faded(s, c + 1);
        const float fading = (s->span[0] * moving[c] + s->span[c + 1]) * blend_change(&s->fade);
        out[c] = limited(value, c) == value ? (faded(s, 0) * out[c] + fading) / CPG_DT : 0.0f;
    }
}

float cpg_phase(const cpg_state *s)
{
    const cpg_player *p = &s->player[s->gait];
    const float *dial = &VALUES[GAITS[s->gait].dial];
    float w[4], angle, phase;
    int index;
    cubic(p->place, w);
    angle = atan2f(joined(p, w, CPG_OUTPUTS + 1), joined(p, w, CPG_OUTPUTS)) * 0.15915494f;
    angle -= floorf(angle);
    index = (int)clamp(angle * DIAL, 0.0f, DIAL - 1.0f);
    phase = angle + dial[index] + (angle * DIAL - (float)index) * (dial[index + 1] - dial[index]);
    phase -= floorf(phase);
    return phase < 1.0f ? phase : 0.0f;
}

void cpg_switch(cpg_state *s, int to, float cycles)
{
    int index;
    if (to < 0 || to >= CPG_GAITS || to == s->gait) return;
    if (!is_playing(s, to)) start_at(s, to, cpg_phase(s));
    for (index = 0; index < CPG_GAITS; index++)
        s->player[index].span = s->player[index].weight - (float)(index == to);
    s->gait = (unsigned char)to;
    blend_aim(&s->mix, cycles);
}

void cpg_stop(cpg_state *s, const float *pose, float duration)
{
    int c;
    for (c = 0; c < CPG_OUTPUTS; c++) {
        if (!s->has_stand) s->stand[c] = VALUES[GAITS[s->gait].mean + c];
        if (pose) s->stand[c] = finite_or(pose[c], s->stand[c]);
    }
    if (pose) s->has_stand = 1;
    fade_to(s, s->stand, duration);
}

void cpg_start(cpg_state *s, float duration)
{
    fade_to(s, 0, duration);
}

void cpg_lock(cpg_state *s, float phase)
{
    const float now = cpg_phase(s), error = finite_or(phase, 1e30f) - now;
    const float gain = KI * s->since / (1.0f + KI * s->since / TRUST);
    if (error > 1e29f) return;
    s->phase_error = error - floorf(error + 0.5f);
    s->integral += gain * s->phase_error / (s->since > 1.0f ? s->since : 1.0f);
    s->integral = clamp(s->integral, SLOWEST - 1.0f, FASTEST - 1.0f);
    s->since = 0.0f;
    s->locked = 1;
}

#if CPG_FEET
void cpg_contacts(cpg_state *s, const int *down)
{
    int foot;
    for (foot = 0; foot < CPG_FEET; foot++) {
        if (!down[foot]) continue;
        if (s->airborne[foot] > AIRBORNE) cpg_lock(s, VALUES[GAITS[s->gait].touchdowns + foot]);
        s->airborne[foot] = 0.0f;
    }
}
#endif

void cpg_kick(cpg_state *s, const float *change)
{
    int index, i;
    for (index = 0; index < CPG_GAITS; index++) {
        float *x = s->player[index].x;
        for (i = 0; i < GAITS[index].states; i++)
            x[i] = clamp(x[i] + finite_or(change[i], 0.0f), -MOST_STATE, MOST_STATE);
    }
}
