#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "cpg.h"

/* An AVR would copy constants to its small RAM, unless they are marked as staying in flash. */
#if defined(__FLASH) && !defined(__cplusplus) && !defined(__STRICT_ANSI__)
#define ROM __flash
#else
#define ROM
#endif

#define SIGNALS (CPG_OUTPUTS + 2) /* the channels about their rest, then two that turn */

enum { TANH, LINEAR, ALPHA, LOGISTIC, RELU, MAP };

typedef struct {
    float frequency, lap, step, alpha, most_alpha, most_input, origin, duty;
    int kind, states, width, units, stride, checkpoints;
    int unit_rows, signal_rows;                         /* the first of each in ROW_START */
    int rates, starts, rest, dial, touchdowns, sources; /* the first of each in its table */
} net;

/* Row r is BIAS[r] plus WEIGHT[k] * z[COLUMN[k]], for k from ROW_START[r] to ROW_START[r + 1]. */
$tables

$parts
static int plays(const cpg_state *s, int index)
{
    return s->track[index].weight > 0.0f || index == s->gait;
}

static int is_faded(const cpg_state *s)
{
    return s->fade.left > 0.0f || s->goal[0] < 1.0f;
}

/* Element 0 is the share of the motion in the outputs. The rest are what a stand adds to them. */
static float faded(const cpg_state *s, int i)
{
    return s->goal[i] + s->span[i] * s->fade.share;
}

static float goal_of(const float *stand, int i)
{
    return stand ? (i ? stand[i - 1] : 0.0f) : (i ? 0.0f : 1.0f);
}

/* To a stand, or with null back to the motion. The same command again does not begin afresh. */
static void fade_to(cpg_state *s, const float *stand, float duration)
{
    const float length = clamp(finite_or(duration, 1.0f / NETS[s->gait].frequency), 1e-12f, 1e12f);
    int i, same = length == s->fade.length;
    for (i = 0; i <= CPG_OUTPUTS; i++) same = same && s->goal[i] == goal_of(stand, i);
    if (same) return;
    for (i = 0; i <= CPG_OUTPUTS; i++) {
        s->span[i] = faded(s, i) - goal_of(stand, i);
        s->goal[i] = goal_of(stand, i);
    }
    blend_aim(&s->fade, length);
}

static void moving(const cpg_state *s, float *out)
{
    float w[4];
    int index, c;
    for (c = 0; c < CPG_OUTPUTS; c++) out[c] = 0.0f;
    for (index = 0; index < CPG_GAITS; index++) {
        const cpg_track *p = &s->track[index];
        if (!plays(s, index)) continue;
        cubic(p->place, w);
        for (c = 0; c < CPG_OUTPUTS; c++) {
            const float swing = value_of(&s->size[c]) * joined(p, w, c);
            out[c] += p->weight * (VALUES[NETS[index].rest + c] + swing);
        }
    }
}

/* The outputs, before any bound. */
static void references(const cpg_state *s, float *out)
{
    int c;
    moving(s, out);
    if (is_faded(s))
        for (c = 0; c < CPG_OUTPUTS; c++) out[c] = faded(s, 0) * out[c] + faded(s, c + 1);
}

static void reference_rates(const cpg_state *s, float *out)
{
    const float mixing = blend_slope(&s->mix) * s->cadence, fading = blend_slope(&s->fade);
    float motion[CPG_OUTPUTS], w[4], slope[4];
    int index, c;
    for (c = 0; c < CPG_OUTPUTS; c++) out[c] = 0.0f;
    for (index = 0; index < CPG_GAITS; index++) {
        const cpg_track *p = &s->track[index];
        const float t = p->place, steps = s->cadence * NETS[index].lap;
        if (!plays(s, index)) continue;
        cubic(t, w);
        slope[2] = 6.0f * t * (1.0f - t);
        slope[0] = -slope[2];
        slope[1] = (1.0f - t) * (1.0f - 3.0f * t);
        slope[3] = t * (3.0f * t - 2.0f);
        for (c = 0; c < CPG_OUTPUTS; c++) {
            const float size = value_of(&s->size[c]), swing = joined(p, w, c);
            const float growing = (s->size[c].first - s->size[c].second) * (1.0f / SMOOTHING);
            out[c] += p->span * mixing * (VALUES[NETS[index].rest + c] + size * swing) +
                      p->weight * (growing * swing + size * steps * joined(p, slope, c));
        }
    }
    if (!is_faded(s)) return;
    moving(s, motion);
    for (c = 0; c < CPG_OUTPUTS; c++)
        out[c] = faded(s, 0) * out[c] + (s->span[0] * motion[c] + s->span[c + 1]) * fading;
}

static void read_controls(cpg_state *s)
{
    int i;
    if (aim(&s->pace, clamp(finite_or(s->speed, s->pace.wanted), 0.0f, MOST_SPEED), s->started))
        s->pace_left = SETTLING;
    s->valid.amplitude = clamp(finite_or(s->amplitude, s->valid.amplitude), -1e9f, 1e9f);
    for (i = 0; i < CPG_OUTPUTS; i++) {
        float size = s->valid.amplitudes[i] = finite_or(s->amplitudes[i], s->valid.amplitudes[i]);
        size = clamp(clamp(size, -1e9f, 1e9f) * s->valid.amplitude, -MOST_AMPLITUDE, MOST_AMPLITUDE);
        if (CPG_LEGS && i % 2) size = fabsf(size); /* a foot that walks backwards still lifts */
        if (aim(&s->size[i], size, s->started)) s->size_left = SETTLING;
    }
    s->valid.alpha = finite_or(s->alpha, s->valid.alpha);
    for (i = 0; i < CPG_STATES; i++) s->valid.input[i] = finite_or(s->input[i], s->valid.input[i]);
}

/* The first step has no earlier output to jump from, so it takes its controls at once. */
static void begin(cpg_state *s)
{
    float out[CPG_OUTPUTS], rates[CPG_OUTPUTS];
    int c;
    s->cadence = NETS[0].frequency * s->pace.wanted;
    references(s, out);
    reference_rates(s, rates);
    for (c = 0; c < CPG_OUTPUTS; c++) {
        s->motion[c].reference = out[c];
        s->motion[c].output = within(out[c], c);
        s->motion[c].move = rates[c] * CPG_DT;
    }
}

/* The bound on acceleration grows as the steady peak does, with what is asked for beyond 1. */
static float agility(const cpg_state *s)
{
    const float pace = s->lock.doubt < IN_STEP ? most(LOCKED_SHARE * s->lock.rate, 1.0f) : 1.0f;
    const float speed = clamp(value_of(&s->pace) * pace, 1.0f, MOST_SPEED);
    return speed * speed * clamp(s->valid.alpha * PER_ALPHA, 1.0f, ALPHA_RANGE);
}

void cpg_init_at(cpg_state *s, float phase)
{
    unsigned char *byte = (unsigned char *)s;
    int c;
    while (byte < (unsigned char *)(s + 1)) *byte++ = 0;
    s->speed = s->amplitude = s->pace.wanted = s->valid.amplitude = s->lock.pace = 1.0f;
    s->goal[0] = s->track[0].weight = s->mix.length = s->fade.length = 1.0f;
    for (c = 0; c < CPG_OUTPUTS; c++) {
        s->amplitudes[c] = s->valid.amplitudes[c] = s->size[c].wanted = 1.0f;
        s->acceleration[c] = ACCELERATION[c];
    }
    s->dt = CPG_DT;
    s->feet.since = OVERDUE;
    let_go(&s->lock);
    start_at(s, 0, finite_or(phase, 0.0f));
    begin(s);
}

void cpg_init(cpg_state *s)
{
    cpg_init_at(s, 0.0f);
}

void cpg_init_from(cpg_state *s, const float *pose, float duration)
{
    cpg_init(s);
    cpg_stop(s, pose, 0.0f);
    s->fade.left = s->fade.share = 0.0f;
    cpg_start(s, duration);
    begin(s);
}

void cpg_step_dt(cpg_state *s, float *out, float given)
{
    const float dt = clamp(finite_or(given, CPG_DT), SHORTEST_TICK * CPG_DT, LONGEST_TICK);
    const float ratio = dt == s->dt ? 1.0f : dt / s->dt, lags = dt * (1.0f / SMOOTHING);
    float frequency = 0.0f, change;
    int index, c;
    read_controls(s);
    if (!s->started) begin(s);
    s->started = 1;
    smooth(&s->pace, 1, &s->pace_left, lags);
    smooth(s->size, CPG_OUTPUTS, &s->size_left, lags);
    for (index = 0; index < CPG_GAITS; index++)
        frequency += s->track[index].weight * NETS[index].frequency;
    s->cadence = frequency * value_of(&s->pace);
    if (s->lock.engaged || s->lock.pace != 1.0f)
        s->cadence = least(s->cadence * lock_pace(&s->lock, s->cadence * dt), MOST_SPEED * frequency);
    if (s->feet.engaged) s->cadence *= feet_pace(&s->feet, s->cadence * dt);
    if (s->mix.left > 0.0f) {
        blend_advance(&s->mix, s->cadence * dt);
        for (index = 0; index < CPG_GAITS; index++)
            s->track[index].weight = (float)(index == s->gait) + s->track[index].span * s->mix.share;
    }
    if (s->fade.left > 0.0f) blend_advance(&s->fade, dt);
    for (index = 0; index < CPG_GAITS; index++)
        if (plays(s, index)) advance(s, index, s->cadence * dt);

    references(s, out);
    change = agility(s) * dt * dt;
    for (c = 0; c < CPG_OUTPUTS; c++) {
        const float size = most(fabsf(value_of(&s->size[c])), 1.0f);
        govern(&s->motion[c], c, out[c], s->acceleration[c] * size * change, dt, ratio);
        out[c] = s->motion[c].output;
    }
    s->dt = dt;
}

void cpg_step(cpg_state *s, float *out)
{
    cpg_step_dt(s, out, CPG_DT);
}

void cpg_rates(const cpg_state *s, float *out)
{
    int c;
    reference_rates(s, out);
    for (c = 0; c < CPG_OUTPUTS; c++) {
        const cpg_motion *m = &s->motion[c];
        out[c] = slow_enough(m->output == m->reference ? out[c] : m->move / s->dt, c, 1.0f);
    }
}

float cpg_phase(const cpg_state *s)
{
    return phase_of(&NETS[s->gait], &s->track[s->gait]);
}

#if CPG_LEGS
void cpg_stance(const cpg_state *s, int *down)
{
    const float phase = cpg_phase(s);
    int leg, index;
    for (leg = 0; leg < CPG_LEGS; leg++) {
        float lifted = 0.0f;
        for (index = 0; index < CPG_GAITS; index++)
            if (fraction(phase - VALUES[NETS[index].touchdowns + leg]) >= NETS[index].duty)
                lifted += s->track[index].weight;
        down[leg] = lifted * faded(s, 0) * value_of(&s->size[2 * leg + 1]) < LIFTED;
    }
}
#endif

void cpg_switch(cpg_state *s, int to, float cycles)
{
    int index;
    if (to < 0 || to >= CPG_GAITS || to == s->gait) return;
    if (!plays(s, to)) start_at(s, to, cpg_phase(s));
    for (index = 0; index < CPG_GAITS; index++)
        s->track[index].span = s->track[index].weight - (float)(index == to);
    s->gait = to;
    blend_aim(&s->mix, finite_or(cycles, 2.0f));
}

void cpg_stop(cpg_state *s, const float *pose, float duration)
{
    const ROM net *g = &NETS[s->gait];
    int c;
    for (c = 0; c < CPG_OUTPUTS; c++) {
        const float rest = VALUES[g->rest + c];
        float travel;
        if (!s->posed) s->stand[c] = rest;
        if (!pose) continue;
        s->stand[c] = finite_or(pose[c], s->stand[c]);
        /* A channel that swings little must still be able to reach a far pose. */
        travel = TRAVEL * fabsf(s->stand[c] - rest) * g->frequency * g->frequency;
        s->acceleration[c] = most(s->acceleration[c], travel);
    }
    if (pose) s->posed = 1;
    fade_to(s, s->stand, duration);
}

void cpg_start(cpg_state *s, float duration)
{
    fade_to(s, 0, duration);
}

void cpg_lock(cpg_state *s, float phase)
{
    if (is_finite(phase)) lock_read(&s->lock, fraction(phase) - cpg_phase(s));
}

void cpg_unlock(cpg_state *s)
{
    let_go(&s->lock);
}

int cpg_locked(const cpg_state *s)
{
    return s->lock.engaged ? lock_holds(&s->lock) : s->feet.since < OVERDUE;
}

#if CPG_FEET
void cpg_contacts(cpg_state *s, const int *down)
{
    feet_read(&s->feet, down, &NETS[s->gait], &s->track[s->gait]);
}
#endif

void cpg_kick(cpg_state *s, const float *change)
{
    int index, i;
    for (index = 0; index < CPG_GAITS; index++) {
        float *x = s->track[index].x;
        for (i = 0; i < NETS[index].states; i++)
            x[i] = clamp(x[i] + finite_or(change[i], 0.0f), -MOST_STATE, MOST_STATE);
    }
}
