#if CPG_FOLLOWED
/* A bank of Kalman filters finds a wearer's phase and cadence. The one that has lately explained
 * most leads. */

enum { PHASE, RATE, GAIN, RAMP, OFFSETS }; /* places among a filter's unknowns */
#define UNKNOWNS (OFFSETS + CPG_FOLLOWED)
#define TURNS ((int)sizeof RESTARTED)

static void filter_start(cpg_filter *f)
{
    int i, j;
    for (i = 0; i < UNKNOWNS; i++)
        for (j = 0; j < UNKNOWNS; j++) f->covariance[i][j] = i == j ? FIRST_VARIANCE[i] : 0.0f;
}

static void bank_start(cpg_follower *b)
{
    int k;
    zero(b->filter, sizeof b->filter);
    zero(b->habit, sizeof b->habit);
    b->turn = b->puzzled = 0.0f;
    for (k = 0; k < CPG_FILTERS; k++) {
        b->filter[k].mean[PHASE] = (float)k / CPG_FILTERS;
        b->filter[k].mean[RATE] = 1.0f;
        b->filter[k].mean[GAIN] = FIRST_GAIN;
        filter_start(&b->filter[k]);
    }
}

static void follower_start(cpg_follower *b)
{
    zero(b, sizeof *b);
    bank_start(b);
    b->quiet_rate = 1.0f;
    b->misfit = FIRST_MISFIT;
    b->begun = 1;
}

/* A followed channel of the cycle as it now is, with the wearer's habit, and its slope. */
static float expected(const cpg_state *s, int c, float phase, float *slope)
{
    const float *habit = s->follower.habit[c], along = fraction(phase) * CPG_KNOTS;
    const int knot = (int)least(along, CPG_KNOTS - 1);
    const float rise = habit[(knot + 1) % CPG_KNOTS] - habit[knot];
    float before = 0.0f, after = 0.0f;
    int k, row;
#if CPG_LIMBS
    phase += VALUES[NETS[0].touchdowns + FOLLOWED_LIMB[c]] - delay_of(s, FOLLOWED_LIMB[c]);
#endif
    phase = fraction(phase) * ROWS;
    row = (int)least(phase, ROWS - 1);
    for (k = 0; k < CPG_GAITS * CPG_RECORDINGS; k++) {
        const float share = share_of(s, k % CPG_RECORDINGS, 0) * s->track[k % CPG_GAITS].weight;
        const ROM float *cycle = &CYCLES[(size_t)k * ROWS * CPG_FOLLOWED + c];
        before += share * cycle[row * CPG_FOLLOWED];
        after += share * cycle[(row + 1) % ROWS * CPG_FOLLOWED];
    }
    *slope = ROWS * (after - before) + CPG_KNOTS * rise;
    return before + (phase - (float)row) * (after - before) + habit[knot] +
           (along - (float)knot) * rise;
}

/* One unknown gains a share of another, as a phase does of its rate. */
static void carry(cpg_filter *f, int to, int from, float share)
{
    int i;
    f->mean[to] += share * f->mean[from];
    for (i = 0; i < UNKNOWNS; i++) f->covariance[to][i] += share * f->covariance[from][i];
    for (i = 0; i < UNKNOWNS; i++) f->covariance[i][to] += share * f->covariance[i][from];
}

/* Returns its squared miss. */
static float filter_read(const cpg_state *s, cpg_filter *f, const float *samples, const int *seen,
                         float gap)
{
    const float noise = NOISE / clamp(gap, 1e-4f, 0.1f);
    float predicted[UNKNOWNS], shared[UNKNOWNS], misses = 0.0f;
    int c, i, j;
    carry(f, PHASE, RATE, gap);
    carry(f, RATE, RAMP, gap);
    carry(f, RAMP, RAMP, -gap / (RAMP_TIME + gap));
    for (i = 0; i < UNKNOWNS; i++) {
        f->covariance[i][i] += gap * DRIFT[i];
        predicted[i] = f->mean[i];
    }
    f->cost *= MEMORY / (MEMORY + gap);
    for (c = 0; c < CPG_FOLLOWED; c++) {
        const int own = OFFSETS + c;
        float slope, value, raw, miss, spread;
        if (!seen[c]) continue;
        value = expected(s, c, predicted[PHASE], &slope);
        slope *= predicted[GAIN];
        raw = samples[c] - predicted[GAIN] * value - predicted[own];
        miss = raw - slope * (f->mean[PHASE] - predicted[PHASE]) -
               value * (f->mean[GAIN] - predicted[GAIN]) - (f->mean[own] - predicted[own]);
        for (i = 0; i < UNKNOWNS; i++) {
            const float *row = f->covariance[i];
            shared[i] = row[PHASE] * slope + row[GAIN] * value + row[own];
        }
        spread = shared[PHASE] * slope + shared[GAIN] * value + shared[own] + noise;
        for (i = 0; i < UNKNOWNS; i++) {
            const float gain = shared[i] / spread;
            f->mean[i] += gain * miss;
            for (j = 0; j <= i; j++) { /* kept symmetric, or rounding would grow */
                f->covariance[i][j] -= gain * shared[j];
                f->covariance[j][i] = f->covariance[i][j];
            }
        }
        f->cost += miss * miss / spread + 2.0f * (spread - noise) / (spread + noise);
        misses += raw * raw;
    }
    f->mean[PHASE] = fraction(f->mean[PHASE]);
    for (i = 0; i < UNKNOWNS; i++)
        f->mean[i] = clamp(f->mean[i], LEAST_UNKNOWN[i], MOST_UNKNOWN[i]);
    return misses;
}

/* Now and then a filter that does not lead starts afresh, so that no error lasts. */
static void restart_one(cpg_follower *b, const cpg_filter *leader, float gap)
{
    const int before = (int)b->turn;
    cpg_filter *f;
    b->turn += least(gap / RESTART, 1.0f);
    if (b->turn >= TURNS) b->turn -= TURNS;
    f = &b->filter[RESTARTED[(int)b->turn]];
    if ((int)b->turn == before || f == leader) return;
    *f = *leader;
    f->mean[PHASE] += RESTART_SHIFTS[(int)b->turn];
    f->mean[RATE] = 0.5f * (f->mean[RATE] + 1.0f);
    if (f - b->filter >= 4) f->mean[GAIN] *= SHRINK;
    f->mean[RAMP] = 0.0f;
    f->cost += HANDICAP;
    filter_start(f);
}

/* Whether the smoothed channels have kept still for longer than the cycle ever does. */
static int is_standing(cpg_follower *b, const float *samples, const int *seen, float gap,
                       float rate)
{
    int c, moved = 0;
    for (c = 0; c < CPG_FOLLOWED; c++) {
        if (seen[c]) b->level[c] += (samples[c] - b->level[c]) * gap / (SETTLE + gap);
        moved |= fabsf(b->level[c] - b->anchor[c]) > BAND;
    }
    b->quiet = moved ? 0.0f : b->quiet + gap * b->quiet_rate;
    if (!moved) return b->quiet > LONGEST_QUIET[0];
    for (c = 0; c < CPG_FOLLOWED; c++) b->anchor[c] = b->level[c];
    b->quiet_rate = most(rate, QUIET_RATE);
    return 0;
}

static void learn_habit(cpg_state *s, const float *leader, int c, float sample, float gap)
{
    float *habit = s->follower.habit[c], slope;
    const float value = expected(s, c, leader[PHASE], &slope), along = leader[PHASE] * CPG_KNOTS;
    const float lesson = ADAPTING * (sample - leader[GAIN] * value - leader[OFFSETS + c]);
    const float step = least(CPG_KNOTS * gap * leader[RATE], 1.0f);
    const int knot = (int)least(along, CPG_KNOTS - 1), next = (knot + 1) % CPG_KNOTS;
    habit[knot] += step * ((float)knot + 1.0f - along) * (lesson - FORGETTING * habit[knot]);
    habit[next] += step * (along - (float)knot) * (lesson - FORGETTING * habit[next]);
}

/* Whether the samples are a stride of a likely size and cadence. */
static int fits(const cpg_follower *b, const float *leader)
{
    return b->misfit < FITTING && leader[GAIN] > SMALLEST && leader[GAIN] < LARGEST &&
           leader[RATE] > SLOWEST;
}

void cpg_follow(cpg_state *s, const float *measured)
{
    cpg_follower *b = &s->follower;
    const cpg_filter *leader = b->filter;
    float samples[CPG_FOLLOWED], misfit = 0.0f, gap = s->lock.since;
    int seen[CPG_FOLLOWED], count = 0, lost = 0, halts, c, k;
    for (c = 0; c < CPG_FOLLOWED; c++) {
        samples[c] = (finite_or(measured[c], 0.0f) - FOLLOWED_MEAN[c]) / FOLLOWED_DEVIATION[c];
        seen[c] = is_finite(measured[c]) && fabsf(samples[c]) < WILD;
        count += seen[c];
        lost += is_finite(measured[c]) && !seen[c];
    }
    if (!count && !lost) { /* a wearer who cannot be seen is not walked on */
        if (s->lock.engaged && gap <= UNSEEN) return;
        lost = 1;
        gap = UNSEEN;
    }
    if (!s->lock.engaged || !b->begun) follower_start(b);
    for (k = 0; k < CPG_FILTERS; k++) {
        const float misses = filter_read(s, &b->filter[k], samples, seen, gap);
        if (k && b->filter[k].cost >= leader->cost) continue;
        leader = &b->filter[k];
        misfit = (misses + 2.0f * LOST * (float)lost) / (float)(count + lost);
    }
    b->misfit = misfit + (b->misfit - misfit) * JUDGING / (JUDGING + gap);
    halts = is_standing(b, samples, seen, gap, leader->mean[RATE]) || b->misfit > LOST;
    for (c = 0; c < CPG_FOLLOWED; c++)
        if (seen[c] && !halts && b->misfit < FITTING)
            learn_habit(s, leader->mean, c, samples[c], gap);
    restart_one(b, leader, gap);
    if (b->quiet == 0.0f)
        b->puzzled = most(b->puzzled + (fits(b, leader->mean) ? -1.0f : 1.0f), 0.0f);
    if (b->quiet > LONGEST_QUIET[0]) b->puzzled = 0.0f;
    if (b->puzzled >=
        PUZZLED) { /* the filters share a gain, offsets and a habit, which may be wrong */
        bank_start(b);
        leader = b->filter;
    }
    lock_set(&s->lock, halts ? 0.0f : leader->mean[RATE], leader->mean[PHASE] - cpg_phase(s),
             fits(b, leader->mean) ? 0.0f : FIRST_DOUBT);
}
#endif
