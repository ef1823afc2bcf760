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
#if CPG_RECORDINGS > 1
/* A cubic gives each recording's share between their commands. */
static void read_command(cpg_state *s, float command)
{
    float w[4];
    int gap = 0, k, knot;
    while (gap < CPG_RECORDINGS - 2 && command >= COMMANDS[gap + 1]) gap++;
    cubic(clamp((command - COMMANDS[gap]) / (COMMANDS[gap + 1] - COMMANDS[gap]), 0.0f, 1.0f), w);
    for (k = 0; k < CPG_RECORDINGS; k++) {
        float share = 0.0f;
        for (knot = 0; knot < 4; knot++)
            share += w[knot] * SHARES[(4 * gap + knot) * CPG_RECORDINGS + k];
        if (aim(&s->shares[k], share, s->started)) s->shares_left = SETTLING;
    }
}
#endif

static void read_controls(cpg_state *s)
{
    int i;
    if (aim(&s->pace, clamp(finite_or(s->speed, s->pace.wanted), 0.0f, MOST_SPEED), s->started))
        s->pace_left = SETTLING;
    s->valid.amplitude = clamp(finite_or(s->amplitude, s->valid.amplitude), -1e9f, 1e9f);
    for (i = 0; i < CPG_OUTPUTS; i++) {
        float size = s->valid.amplitudes[i] = finite_or(s->amplitudes[i], s->valid.amplitudes[i]);
        size =
            clamp(clamp(size, -1e9f, 1e9f) * s->valid.amplitude, -MOST_AMPLITUDE, MOST_AMPLITUDE);
        if (HAS_LIFTS && i % 2) size = fabsf(size); /* a foot that walks backwards still lifts */
        if (aim(&s->size[i], size, s->started)) s->size_left = SETTLING;
    }
    s->valid.alpha = finite_or(s->alpha, s->valid.alpha);
    for (i = 0; i < CPG_STATES; i++) s->valid.input[i] = finite_or(s->input[i], s->valid.input[i]);
#if CPG_SENSED
    for (i = 0; i < CPG_SENSED; i++)
        s->sensed[i] =
            clamp(finite_or(s->senses[i], s->sensed[i]), LEAST_SENSED[i], MOST_SENSED[i]);
#endif
#if CPG_RECORDINGS > 1
    if (is_finite(s->command)) read_command(s, s->command);
#endif
}

/* The first step has no earlier output to jump from, so it takes its controls at once. */
static void begin(cpg_state *s)
{
    float out[CPG_OUTPUTS], rates[CPG_OUTPUTS];
    int c;
    s->cadence = frequency_of(s) * s->pace.wanted;
    references(s, out);
    reference_rates(s, rates);
    for (c = 0; c < CPG_OUTPUTS; c++) {
        s->motion[c].reference = out[c];
        s->motion[c].output = motion_share(&s->fade) < 1.0f ? out[c] : within(out[c], c);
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
    int c;
    zero(s, sizeof *s);
    s->speed = s->amplitude = s->pace.wanted = s->valid.amplitude = s->lock.pace = 1.0f;
    s->fade.goal = s->track[0].weight = s->shares[CPG_RECORDINGS / 2].wanted = 1.0f;
    s->mix.length = s->fade.blend.length = s->fade.pose_blend.length = 1.0f;
#if CPG_RECORDINGS > 1
    s->command = COMMANDS[CPG_RECORDINGS / 2];
#endif
#if CPG_LIMBS
    for (c = 0; c < CPG_LIMBS; c++) s->limbs.goal[c] = VALUES[NETS[0].touchdowns + c];
    s->limbs.slide.length = 1.0f;
    turn_limbs(s);
#endif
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
    s->fade.blend.left = s->fade.blend.share = 0.0f;
    cpg_start(s, duration);
    begin(s);
}

void cpg_step_dt(cpg_state *s, float *out, float given)
{
    const float dt = clamp(finite_or(given, CPG_DT), SHORTEST_TICK * CPG_DT, LONGEST_TICK);
    const float ratio = dt == s->dt ? 1.0f : dt / s->dt, lags = dt * (1.0f / SMOOTHING);
    float frequency, change;
    int index, c;
    read_controls(s);
    if (!s->started) begin(s);
    s->started = 1;
    smooth(&s->pace, 1, &s->pace_left, lags);
    smooth(s->size, CPG_OUTPUTS, &s->size_left, lags);
    smooth(s->shares, CPG_RECORDINGS, &s->shares_left, lags);
    frequency = frequency_of(s);
    s->cadence = frequency * value_of(&s->pace);
    if (s->lock.engaged || s->lock.pace != 1.0f)
        s->cadence =
            least(s->cadence * lock_pace(&s->lock, s->cadence * dt), MOST_SPEED * frequency);
    if (s->feet.engaged) s->cadence *= feet_pace(&s->feet, s->cadence * dt);
    if (s->mix.left > 0.0f) {
        blend_advance(&s->mix, s->cadence * dt);
        for (index = 0; index < CPG_GAITS; index++)
            s->track[index].weight =
                (float)(index == s->gait) + s->track[index].span * s->mix.share;
    }
#if CPG_LIMBS
    if (s->limbs.slide.left > 0.0f) {
        blend_advance(&s->limbs.slide, s->cadence * dt);
        turn_limbs(s);
    }
#endif
    if (s->fade.blend.left > 0.0f) blend_advance(&s->fade.blend, dt);
    if (s->fade.pose_blend.left > 0.0f) blend_advance(&s->fade.pose_blend, dt);
    s->fade.recent = most(s->fade.recent - dt, 0.0f);
    for (index = 0; index < CPG_GAITS; index++)
        if (plays(s, index)) advance(s, index, s->cadence * dt);

    references(s, out);
    change = agility(s) * dt * dt;
    for (c = 0; c < CPG_OUTPUTS; c++) {
        const float size = most(fabsf(value_of(&s->size[c])), 1.0f);
        govern(s, c, out[c], s->acceleration[c] * size * change, dt, ratio);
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

#if CPG_LIMBS
float cpg_limb_phase(const cpg_state *s, int limb)
{
    return limb >= 0 && limb < CPG_LIMBS ? phase_of(NETS, s->track, limb) : 0.0f;
}
#endif

#if CPG_LEGS
void cpg_stance(const cpg_state *s, int *down)
{
    const float phase = CPG_LIMBS ? 0.0f : cpg_phase(s), share = motion_share(&s->fade);
    int leg, index;
    for (leg = 0; leg < CPG_LEGS; leg++) {
        float lifted = 0.0f;
        for (index = 0; index < CPG_GAITS; index++) {
            const float own =
                CPG_LIMBS ? phase_of(NETS, s->track, leg) : phase - touchdown_of(s, index, leg);
            if (fraction(own) >= NETS[index].duty) lifted += share * s->track[index].weight;
        }
#if HAS_LIFTS
        lifted *= value_of(&s->size[2 * leg + 1]);
        lifted +=
            (1.0f - share) * (stand_of(&s->fade, 2 * leg + 1) - VALUES[NETS[0].rest + 2 * leg + 1]);
#endif
        down[leg] = lifted < LIFTED;
    }
}
#endif

void cpg_switch(cpg_state *s, int to, float cycles)
{
    int k;
#if CPG_LIMBS
    float delays[CPG_LIMBS];
    if (to < 0 || (size_t)to >= sizeof DELAYS / (sizeof(float) * CPG_LIMBS)) return;
    for (k = 0; k < CPG_LIMBS; k++) delays[k] = DELAYS[to * CPG_LIMBS + k];
    cpg_slide(s, delays, cycles);
#else
    if (to < 0 || to >= CPG_GAITS || to == s->gait) return;
    if (!plays(s, to)) start_at(s, to, cpg_phase(s));
    for (k = 0; k < CPG_GAITS; k++) s->track[k].span = s->track[k].weight - (float)(k == to);
    s->gait = to;
    blend_aim(&s->mix, finite_or(cycles, 2.0f));
#endif
}

static float duration_of(const cpg_state *s, float given)
{
    return most(finite_or(given, 1.0f / NETS[s->gait].frequency), 0.0f);
}

void cpg_stop(cpg_state *s, const float *pose, float given)
{
    const float duration = duration_of(s, given), frequency = NETS[s->gait].frequency;
    cpg_fade *f = &s->fade;
    const int unseen = motion_share(f) == 1.0f, continued = f->recent > 0.0f;
    int c;
    for (c = 0; c < CPG_OUTPUTS; c++) {
        const float rest = rest_of(s, s->gait, c, 0);
        /* A pose that keeps moving keeps its blend's start and progress. */
        const float start = continued ? f->pose[c] + f->pose_span[c] : stand_of(f, c);
        if (!f->posed) f->pose[c] = rest;
        if (pose) { /* a channel that swings little must still be able to reach a far pose */
            f->pose[c] = finite_or(pose[c], f->pose[c]);
            s->acceleration[c] =
                most(s->acceleration[c], TRAVEL * fabsf(f->pose[c] - rest) * frequency * frequency);
        }
        f->pose_span[c] = start - f->pose[c];
    }
    if (!continued) blend_aim(&f->pose_blend, duration);
    if (unseen) f->pose_blend.left = f->pose_blend.share = 0.0f;
    if (pose) f->posed = 1;
    f->recent = STREAM * duration;
    fade_to(f, 0.0f, duration);
}

void cpg_start(cpg_state *s, float duration)
{
    s->fade.recent = 0.0f;
    fade_to(&s->fade, 1.0f, duration_of(s, duration));
}

void cpg_lock(cpg_state *s, float phase)
{
    if (is_finite(phase)) lock_read(&s->lock, fraction(phase), cpg_phase(s));
}

void cpg_unlock(cpg_state *s)
{
    let_go(&s->lock);
}

int cpg_locked(const cpg_state *s)
{
    return s->lock.engaged ? lock_holds(&s->lock) : s->feet.since < OVERDUE;
}

void cpg_kick(cpg_state *s, const float *change)
{
    int index, i;
    for (index = 0; index < CPG_GAITS; index++) {
        float *x = s->track[index].x;
        for (i = 0; i < NETS[index].states; i++)
            x[i] = clamp(x[i] + finite_or(change[i], 0.0f), -MOST_STATE, MOST_STATE);
    }
}
