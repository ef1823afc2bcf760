/* Use it like this:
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
    float wanted, first, second; /* the last two are each stage's distance from the first */
} cpg_smooth;

typedef struct {
    float left, length, share;
} cpg_blend;

typedef struct {
    float x[CPG_WIDTH], place;
    float knot[4][CPG_SIGNALS]; /* the signals and their slopes, before now and after */
    float weight, span;
} cpg_track;

typedef struct {
    float output, move, reference;
} cpg_motion;

typedef struct {
    float pace, rate, phase_error, since, doubt, gap, told, held;
    int engaged;
} cpg_phase_lock;

typedef struct {
    float airborne[CPG_FEET + 1], landed[CPG_FEET + 1], usual[CPG_FEET + 1];
    float behind, unseen, since;
    int engaged;
} cpg_feet;

typedef struct {
    cpg_blend blend, pose_blend;
    float goal, span, pose[CPG_OUTPUTS], pose_span[CPG_OUTPUTS], recent;
    int posed;
} cpg_fade;

#if CPG_FOLLOWED
typedef struct {
    float mean[4 + CPG_FOLLOWED], covariance[4 + CPG_FOLLOWED][4 + CPG_FOLLOWED], cost;
} cpg_filter;

typedef struct {
    cpg_filter filter[CPG_FILTERS];
    float habit[CPG_FOLLOWED][CPG_KNOTS], level[CPG_FOLLOWED], anchor[CPG_FOLLOWED];
    float quiet, quiet_rate, misfit, puzzled, turn;
    int begun;
} cpg_follower;
#endif

typedef struct {
    /* Controls. Set them at any time. */
    float speed;                   /* a factor on the frequency, from 0 to 10 */
    float amplitude;               /* a factor on every swing about the rest, from -10 to 10 */
    float input[CPG_STATES];       /* a continuous net's input I */
    float alpha;                   /* of Jouffroy's squash, if the net has it; 0 means its own */
    float amplitudes[CPG_OUTPUTS]; /* a further factor on each channel's swing */
#if CPG_RECORDINGS > 1
    float command; /* where to be among the recordings */
#endif
#if CPG_SENSED
    float senses[CPG_SENSED]; /* each named input's values, from its CPG_SENSE_ index on */
#endif

    /* The rest is private. */
    struct {
        float amplitude, input[CPG_STATES], alpha, amplitudes[CPG_OUTPUTS];
    } valid;
    cpg_track track[CPG_GAITS];
    cpg_smooth pace, size[CPG_OUTPUTS], shares[CPG_RECORDINGS];
    cpg_blend mix;
    cpg_fade fade;
    cpg_motion motion[CPG_OUTPUTS];
    cpg_phase_lock lock;
    cpg_feet feet;
    float acceleration[CPG_OUTPUTS], pace_left, size_left, shares_left, dt, cadence;
    int gait, started;
#if CPG_SENSED
    float sensed[CPG_SENSED];
#endif
#if CPG_LIMBS
    struct {
        float goal[CPG_LIMBS], span[CPG_LIMBS], cosine[CPG_LIMBS], sine[CPG_LIMBS],
            clock[CPG_LIMBS];
        cpg_blend slide;
    } limbs;
#endif
#if CPG_FOLLOWED
    cpg_follower follower;
#endif
} cpg_state;

/* Start on the first gait's cycle, at phase 0. */
void cpg_init(cpg_state *s);

/* The same, at any phase from 0 to 1. */
void cpg_init_at(cpg_state *s, float phase);

/* Start at phase 0, but fade in from a pose of CPG_OUTPUTS values over this much time. */
void cpg_init_from(cpg_state *s, const float *pose, float duration);

/* Advance by CPG_DT, and write CPG_OUTPUTS values. */
void cpg_step(cpg_state *s, float *out);

/* The same, for a tick of its own length, up to half a period. */
void cpg_step_dt(cpg_state *s, float *out, float dt);

/* Write the outputs' rates of change, per unit of time. */
void cpg_rates(const cpg_state *s, float *out);

/* From 0 to 1, read from the net's state. */
float cpg_phase(const cpg_state *s);

#if CPG_LEGS
/* Write, for each of CPG_LEGS, whether its foot should be on the ground. */
void cpg_stance(const cpg_state *s, int *down);
#endif

/* Blend into one of the CPG_GAIT_ values. The two gaits stay in step meanwhile. */
void cpg_switch(cpg_state *s, int gait, float cycles);

#if CPG_LIMBS
/* Slide the limbs to CPG_LIMBS delays, in cycles. cpg_switch does so for a named gait. */
void cpg_slide(cpg_state *s, const float *delays, float cycles);

/* A limb's own phase. 0 is where its foot lands. */
float cpg_limb_phase(const cpg_state *s, int limb);
#endif

/* Fade to a stand. With a null pose, that is the last pose given, or else the rest. */
void cpg_stop(cpg_state *s, const float *pose, float duration);

/* Fade back in. */
void cpg_start(cpg_state *s, float duration);

/* Say what an outside rhythm's phase is now, before every step or at an event. The speed adapts,
 * and it halts if that phase stalls. */
void cpg_lock(cpg_state *s, float phase);

#if CPG_FOLLOWED
/* Keep in step with a wearer, from CPG_FOLLOWED measured values at their CPG_FOLLOW_ indices. Call
 * it before every step, or whenever there is a sample. NaN is a missing one. */
void cpg_follow(cpg_state *s, const float *measured);
#endif

/* Let go of that rhythm. */
void cpg_unlock(cpg_state *s);

/* Whether it is in step with the rhythm or the feet that it has been told of. */
int cpg_locked(const cpg_state *s);

#if CPG_FEET
/* Yield to the robot's own feet. Call it before every step, with which of CPG_FEET are down. */
void cpg_contacts(cpg_state *s, const int *down);
#endif

/* Add CPG_STATES values to the net's state. */
void cpg_kick(cpg_state *s, const float *change);

#ifdef __cplusplus
}
#endif

#endif
