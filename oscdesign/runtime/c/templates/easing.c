/* The two ways in which one setting eases into another. */

static float value_of(const cpg_smooth *m)
{
    return m->wanted + m->second;
}

/* Returns whether the goal moved. */
static int aim(cpg_smooth *m, float wanted, int started)
{
    const float moved = started ? m->wanted - wanted : 0.0f;
    m->wanted = wanted;
    if (moved == 0.0f) return 0;
    m->first += moved;
    m->second += moved;
    return 1;
}

/* Two equal lags in a row, so that neither a value nor its rate ever jumps. */
static void smooth(cpg_smooth *m, int count, float *left, float lags)
{
    float keep;
    if (*left <= 0.0f) return;
    *left = most(*left - lags, 0.0f);
    keep = *left > 0.0f ? 1.0f / (1.0f + lags + 0.5f * lags * lags) : 0.0f;
    for (; count--; m++) {
        m->second = (m->second + m->first * lags) * keep;
        m->first *= keep;
    }
}

static void blend_aim(cpg_blend *b, float length)
{
    b->left = b->share = 1.0f;
    b->length = clamp(length, 1e-12f, 1e12f);
}

static void blend_advance(cpg_blend *b, float by)
{
    b->left = most(b->left - by / b->length, 0.0f);
    b->share = b->left * b->left * (3.0f - 2.0f * b->left);
}

/* Of the share that is left, per unit of the blend's length. */
static float blend_slope(const cpg_blend *b)
{
    return -6.0f * b->left * (1.0f - b->left) / b->length;
}
