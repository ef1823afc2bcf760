/* An alpha-beta filter tracks an outside rhythm. The net runs at its rate, and closes the gap. */

static void let_go(cpg_phase_lock *lock)
{
    lock->engaged = 0;
    lock->rate = lock->gap = 1.0f;
    lock->phase_error = lock->since = lock->told = lock->held = 0.0f;
    lock->doubt = FIRST_DOUBT;
}

/* From an estimate of the rhythm. */
static void lock_set(cpg_phase_lock *lock, float rate, float ahead, float doubt)
{
    lock->rate = clamp(rate, -FASTEST, FASTEST);
    lock->phase_error = CATCH_UP - fraction(CATCH_UP - ahead);
    lock->doubt = doubt;
    if (lock->engaged) lock->gap = least(lock->since, 1.0f);
    lock->since = lock->told = lock->held = 0.0f;
    lock->engaged = 1;
}

/* From event to event is taken to be one lap, but a lock that is sure forgives one mistake. */
static void lock_read(cpg_phase_lock *lock, float told, float own)
{
    const float since = lock->since, held = lock->held + since,
                keep = 1.0f / (1.0f + BANDWIDTH * since);
    float surprise = wrapped(told - own - lock->phase_error), doubt = lock->doubt;
    const float extra = floorf(lock->rate * since + surprise - 0.25f);
    const int events = lock->engaged && lock->gap > SPARSE, sparse = events && since > SPARSE;
    const int missed = sparse && doubt < IN_STEP && extra == 1.0f && fabsf(surprise) < JUMP;
    const int repeated = told == lock->told;
    const int jumped = !lock->engaged || (!repeated && fabsf(surprise) > JUMP + held);
    const float alpha = jumped ? 1.0f : 1.0f - keep * keep;
    const float beta = jumped ? 0.0f : BANDWIDTH * BANDWIDTH * keep * keep * since;
    if (events && doubt < IN_STEP && lock->rate * since < 0.65f && fabsf(surprise) > JUMP) {
        lock->doubt = FORGIVEN;
        return;
    }
    if (sparse && !missed) surprise -= extra;
    if (lock->engaged) doubt += (least(fabsf(surprise), JUMP) - doubt) * 0.7f * alpha;
    lock_set(lock, lock->rate + beta * surprise, lock->phase_error + alpha * surprise,
             missed ? FORGIVEN : doubt);
    lock->told = told;
    lock->held = repeated ? held : 0.0f;
}

/* The factor on the speed, for a tick that would otherwise cover these cycles. */
static float lock_pace(cpg_phase_lock *lock, float cycles)
{
    const float rate = lock->rate * clamp(lock->rate / STALLED - 1.0f, 0.0f, 1.0f);
    const float correction =
        1.0f + lock->phase_error / (1.0f / KP + rate * cycles + SPREADING * lock->gap);
    const float wanted = rate * clamp(correction, 0.0f, HURRYING);
    const float lag = lock->engaged ? LAG : LETTING_GO;
    lock->pace = wanted + (lock->pace - wanted) * lag / (lag + cycles);
    lock->phase_error += (lock->rate - lock->pace) * cycles;
    lock->since += cycles;
    if (!lock->engaged || lock->since * rate >= PATIENCE) {
        let_go(lock);
        if (fabsf(lock->pace - 1.0f) < 1e-4f) lock->pace = 1.0f;
    }
    return lock->pace;
}

static int lock_holds(const cpg_phase_lock *lock)
{
    return lock->doubt < IN_STEP && fabsf(lock->phase_error) < IN_STEP &&
           lock->rate > 2.0f * STALLED && lock->since * lock->rate < OVERDUE;
}

#if CPG_FEET
/* A foot that meets the ground sooner than it usually does hurries the stride. */
void cpg_contacts(cpg_state *s, const int *down)
{
    cpg_feet *feet = &s->feet;
    int k;
    for (k = 0; k < CPG_FEET; k++) {
        feet->airborne[k] += feet->unseen;
        feet->landed[k] += feet->unseen;
        if (!down[k]) continue;
        if (feet->airborne[k] > AIRBORNE && feet->landed[k] > STRIDE) {
            float off = wrapped(touchdown_of(s, s->gait, k) - cpg_phase(s) - feet->usual[k]);
            if (fabsf(off) < STUMBLE) feet->since = 0.0f;
            off = clamp(off, -STUMBLE, STUMBLE);
            feet->usual[k] += LEARNING * off;
            feet->behind = least(feet->behind + most(off, 0.0f) / CPG_FEET, STUMBLE);
            feet->landed[k] = 0.0f;
        }
        feet->airborne[k] = 0.0f;
    }
    feet->unseen = 0.0f;
    feet->engaged = 1;
}
#endif

static float feet_pace(cpg_feet *feet, float cycles)
{
    const float hurry = least(HURRY * feet->behind / (1.0f + HURRY * cycles), MOST_HURRY);
    feet->behind = hurry > 1e-9f ? feet->behind - hurry * cycles : 0.0f;
    feet->unseen += cycles;
    feet->since += cycles;
    return 1.0f + hurry;
}
