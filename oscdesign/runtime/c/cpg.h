/* A neural oscillator, exported by oscdesign. Export it again rather than editing it.
 *
 *     cpg_state s;
 *     float out[CPG_OUTPUTS];
 *     cpg_init(&s);
 *     for (;;) {  once in every CPG_DT
 *         s.speed = 1.2f;
 *         cpg_step(&s, out);
 *     }
 *
 * A control that is NaN or infinite is ignored, and one out of range is held at the edge.
 */
#ifndef CPG_H
#define CPG_H

$definitions

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    float wanted, value, change, first, second;
} cpg_smooth;

typedef struct {
    float left, length, pace;
} cpg_blend;

typedef struct {
    float x[CPG_WIDTH], place;
    float knot[4][CPG_OUTPUTS + 2]; /* the signals and their slopes, before now and after */
    float weight, span;
} cpg_player;

typedef struct {
    /* Controls. Set them at any time. */
    float speed;             /* a factor on the frequency, from 0 to 10 */
    float amplitude;         /* a factor on each channel's swing about its mean, from 0 to 10 */
    float input[CPG_STATES]; /* a continuous net's input I */
    float alpha;             /* of Jouffroy's squash, if the net has it; 0 means the net's own */

    /* The rest is private. */
    struct {
        float speed, amplitude, input[CPG_STATES], alpha;
    } valid;
    cpg_player player[CPG_GAITS];
    cpg_smooth pace, size;
    cpg_blend mix, fade;
    float goal[CPG_OUTPUTS + 1], span[CPG_OUTPUTS + 1], stand[CPG_OUTPUTS];
    float tick, phase_error, integral, since, airborne[CPG_FEET + 1];
    unsigned char gait, started, locked, has_stand;
} cpg_state;

/* Start on the first gait's cycle, at phase 0. */
void cpg_init(cpg_state *s);

/* The same, but fade in from a pose of CPG_OUTPUTS values over this much time. */
void cpg_init_from(cpg_state *s, const float *pose, float duration);

/* Advance by CPG_DT, and write CPG_OUTPUTS values. */
void cpg_step(cpg_state *s, float *out);

/* Write the outputs' rates of change, per unit of time. */
void cpg_rates(const cpg_state *s, float *out);

/* From 0 to 1, read from the net's state. */
float cpg_phase(const cpg_state *s);

/* Blend into one of the CPG_GAIT_ values. The two gaits stay in step meanwhile. */
void cpg_switch(cpg_state *s, int gait, float cycles);

/* Fade to a stand. With a null pose, that is the last pose given, or else the mean. */
void cpg_stop(cpg_state *s, const float *pose, float duration);

/* Fade back in. */
void cpg_start(cpg_state *s, float duration);

/* Say what the phase should be now, before every step or at an event. The speed adapts. */
void cpg_lock(cpg_state *s, float phase);

#if CPG_FEET
/* Lock to the feet. Call it before every step, with which of CPG_FEET are on the ground. */
void cpg_contacts(cpg_state *s, const int *down);
#endif

/* Add CPG_STATES values to the net's state. */
void cpg_kick(cpg_state *s, const float *change);

#ifdef __cplusplus
}
#endif

#endif
