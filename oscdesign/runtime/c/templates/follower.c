#if CPG_FOLLOWED
/* A bank of Kalman filters finds a wearer's phase and cadence. Each has a phase, a rate, a gain and
 * an offset for each channel. The one that has lately explained most leads. */

#define UNKNOWNS (3 + CPG_FOLLOWED)

static void filter_start(cpg_filter *f)
{
    int i, j;
    for (i = 0; i < UNKNOWNS; i++) {
        for (j = 0; j < UNKNOWNS; j++) f->covariance[i][j] = 0.0f;
        f->covariance[i][i] = i == 0 ? FIRST_PHASE : i == 1 ? FIRST_RATE : i == 2 ? FIRST_GAIN : FIRST_OFFSET;
    }
}

static void follower_start(cpg_follower *b)
{
    int k, i;
    for (k = 0; k < CPG_FILTERS; k++) {
        cpg_filter *f = &b->filter[k];
        for (i = 0; i < UNKNOWNS; i++) f->mean[i] = i == 0 ? (float)k / CPG_FILTERS : (float)(i < 3);
        f->cost = f->glance = 0.0f;
        filter_start(f);
    }
    for (i = 0; i < CPG_FOLLOWED; i++) b->level[i] = 0.0f;
    b->still = b->turn = 0.0f;
    b->misfit = FIRST_MISFIT;
    b->standing = 0;
}

/* A followed channel of the cycle as it now is, in its standard deviations, and its slope. */
static float expected(const cpg_state *s, int c, float phase, float *slope)
{
    float before = 0.0f, after = 0.0f;
    int k, row;
#if CPG_LIMBS
    phase += VALUES[NETS[0].touchdowns + FOLLOWED_LIMB[c]] - delay_of(s, FOLLOWED_LIMB[c]);
#endif
    phase = fraction(phase) * ROWS;
    row = (int)least(phase, ROWS - 1);
    for (k = 0; k < CPG_GAITS * CPG_RECORDINGS; k++) {
        const float share = CPG_RECORDINGS > 1 ? value_of(&s->shares[k % CPG_RECORDINGS]) : s->track[k % CPG_GAITS].weight;
        const size_t place = ((size_t)k * (ROWS + 1) + row) * CPG_FOLLOWED + c;
        before += share * CYCLES[place];
        after += share * CYCLES[place + CPG_FOLLOWED];
    }
    *slope = ROWS * (after - before);
    return before + (phase - (float)row) * (after - before);
}

/* Returns its squared miss. */
static float filter_read(const cpg_state *s, cpg_filter *f, const float *samples, const int *seen, float gap, float noise)
{
    float (*covariance)[UNKNOWNS] = f->covariance, predicted[UNKNOWNS], shared[UNKNOWNS];
    float misses = 0.0f;
    int c, i, j;
    f->mean[0] += gap * f->mean[1];
    for (i = 0; i < UNKNOWNS; i++) covariance[0][i] += gap * covariance[1][i];
    for (i = 0; i < UNKNOWNS; i++) covariance[i][0] += gap * covariance[i][1];
    for (i = 0; i < UNKNOWNS; i++) {
        covariance[i][i] += gap * (i == 0 ? PHASE_DRIFT : i == 1 ? RATE_DRIFT : i == 2 ? GAIN_DRIFT : OFFSET_DRIFT);
        predicted[i] = f->mean[i];
    }
    f->cost *= MEMORY / (MEMORY + gap);
    for (c = 0; c < CPG_FOLLOWED; c++) {
        float slope, value, raw, miss, spread;
        if (!seen[c]) continue;
        value = expected(s, c, predicted[0], &slope);
        slope *= predicted[2];
        raw = samples[c] - predicted[2] * value - predicted[3 + c];
        miss = raw - slope * (f->mean[0] - predicted[0]) - value * (f->mean[2] - predicted[2]) -
               (f->mean[3 + c] - predicted[3 + c]);
        for (i = 0; i < UNKNOWNS; i++)
            shared[i] = covariance[i][0] * slope + covariance[i][2] * value + covariance[i][3 + c];
        spread = shared[0] * slope + shared[2] * value + shared[3 + c] + noise;
        for (i = 0; i < UNKNOWNS; i++) {
            const float gain = shared[i] / spread;
            f->mean[i] += gain * miss;
            /* Kept exactly symmetric, as rounding would otherwise grow. */
            for (j = 0; j <= i; j++) covariance[j][i] = covariance[i][j] -= gain * shared[j];
        }
        f->cost += miss * miss / spread + 2.0f * (spread - noise) / (spread + noise);
        misses += raw * raw;
    }
    f->mean[0] = fraction(f->mean[0]);
    f->mean[1] = clamp(f->mean[1], LEAST_RATE, MOST_RATE);
    f->mean[2] = clamp(f->mean[2], LEAST_GAIN, MOST_GAIN);
    f->glance = f->glance * GLANCE / (GLANCE + gap) + misses / noise;
    return misses;
}

/* Now and then a filter that does not lead starts afresh, so that no error lasts. */
static void restart_one(cpg_follower *b, const cpg_filter *leader, float gap)
{
    const int before = (int)b->turn, turn = (int)(b->turn += least(gap / RESTART, 1.0f));
    const int index = turn % CPG_FILTERS;
    cpg_filter *f = &b->filter[index];
    if (turn >= CPG_FILTERS) b->turn -= CPG_FILTERS;
    if (turn == before || f == leader) return;
    *f = *leader;
    if (index % 2) f->mean[0] += (float)(index + 1) / (CPG_FILTERS + 2);
    f->mean[1] = 0.5f * (f->mean[1] + 1.0f);
    f->cost += HANDICAP;
    filter_start(f);
}

void cpg_follow(cpg_state *s, const float *measured)
{
    const float gap = s->lock.since, noise = NOISE / clamp(gap, 1e-4f, 0.1f);
    cpg_follower *b = &s->follower;
    const cpg_filter *leader = b->filter;
    float samples[CPG_FOLLOWED], misfit = 0.0f, lead;
    int seen[CPG_FOLLOWED], count = 0, c, k;
    for (c = 0; c < CPG_FOLLOWED; c++) {
        samples[c] = (finite_or(measured[c], 0.0f) - FOLLOWED_MEAN[c]) / FOLLOWED_DEVIATION[c];
        count += seen[c] = is_finite(measured[c]) && fabsf(samples[c]) < WILD;
    }
    if (!count) return;
    if (!s->lock.engaged || !b->begun) follower_start(b);
    b->begun = 1;
    for (k = 0; k < CPG_FILTERS; k++) {
        const float misses = filter_read(s, &b->filter[k], samples, seen, gap, noise);
        if (k && b->filter[k].cost >= leader->cost) continue;
        leader = &b->filter[k];
        misfit = misses / (float)count;
    }
    b->still *= GLANCE / (GLANCE + gap);
    for (c = 0; c < CPG_FOLLOWED; c++) {
        const float off = seen[c] ? samples[c] - b->level[c] : 0.0f;
        b->level[c] += off * gap / (SETTLE + gap);
        b->still += off * off / noise;
    }
    b->misfit = misfit + (b->misfit - misfit) * JUDGING / (JUDGING + gap);
    lead = leader->glance - b->still;
    b->standing = lead > (b->standing ? -RESUMING : HALTING) || b->misfit > LOST;
    restart_one(b, leader, gap);
    lock_set(&s->lock, b->standing ? 0.0f : leader->mean[1], leader->mean[0] - cpg_phase(s),
             b->misfit < FITTING ? 0.0f : FIRST_DOUBT);
}
#endif
