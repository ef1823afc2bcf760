/* From the nets' signals to the outputs, before any bound. */

static int plays(const cpg_state *s, int index)
{
    return s->track[index].weight > 0.0f || index == s->gait;
}

/* Of each recording in a net with commands, or the rate of that per time constant. */
static float share_of(const cpg_state *s, int k, int slope)
{
    return slope ? s->shares[k].first - s->shares[k].second : value_of(&s->shares[k]);
}

static float rest_of(const cpg_state *s, int index, int c, int slope)
{
    const ROM float *rests = &VALUES[NETS[index].rest + c];
    float sum = 0.0f;
    int k;
    if (CPG_RECORDINGS == 1) return slope ? 0.0f : *rests;
    for (k = 0; k < CPG_RECORDINGS; k++) sum += share_of(s, k, slope) * rests[k * CPG_OUTPUTS];
    return sum;
}

static float swing_of(const cpg_state *s, int index, const float *w, int c, int slope)
{
    float sum = 0.0f;
    int k;
    if (CPG_RECORDINGS == 1) return slope ? 0.0f : joined(&s->track[index], w, c);
    for (k = 0; k < CPG_RECORDINGS; k++)
        sum += share_of(s, k, slope) * joined(&s->track[index], w, k * CPG_OUTPUTS + c);
    return sum;
}

static float frequency_of(const cpg_state *s)
{
    float frequency = 0.0f, speed = 0.0f;
    int k;
    for (k = 0; k < CPG_GAITS; k++) frequency += s->track[k].weight * NETS[k].frequency;
    for (k = 0; k < CPG_RECORDINGS; k++) speed += share_of(s, k, 0) * SPEEDS[k];
    return frequency * speed;
}

/* The share of the motion in the outputs. A standing pose makes up the rest. */
static float motion_share(const cpg_fade *f)
{
    return f->goal + f->span * f->blend.share;
}

static float stand_of(const cpg_fade *f, int c)
{
    return f->pose[c] + f->pose_span[c] * f->pose_blend.share;
}

/* A fade that is under way goes on, unless this one would end sooner. */
static void fade_to(cpg_fade *f, float goal, float duration)
{
    if (f->goal == goal && duration >= f->blend.left * f->blend.length) return;
    f->span = motion_share(f) - goal;
    f->goal = goal;
    blend_aim(&f->blend, duration);
}

static void moving(const cpg_state *s, float *out)
{
    float w[4];
    int index, c;
    for (c = 0; c < CPG_OUTPUTS; c++) out[c] = 0.0f;
    for (index = 0; index < CPG_GAITS; index++) {
        if (!plays(s, index)) continue;
        cubic(s->track[index].place, w);
        for (c = 0; c < CPG_OUTPUTS; c++) {
            const float swing = value_of(&s->size[c]) * swing_of(s, index, w, c, 0);
            out[c] += s->track[index].weight * (rest_of(s, index, c, 0) + swing);
        }
    }
}

static void references(const cpg_state *s, float *out)
{
    const float share = motion_share(&s->fade);
    int c;
    moving(s, out);
    if (share < 1.0f)
        for (c = 0; c < CPG_OUTPUTS; c++)
            out[c] = share * out[c] + (1.0f - share) * stand_of(&s->fade, c);
}

static void reference_rates(const cpg_state *s, float *out)
{
    const cpg_fade *f = &s->fade;
    const float mixing = blend_slope(&s->mix) * s->cadence, share = motion_share(f);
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
            const float size = value_of(&s->size[c]), swing = swing_of(s, index, w, c, 0);
            const float easing = (s->size[c].first - s->size[c].second) * swing +
                                 rest_of(s, index, c, 1) + size * swing_of(s, index, w, c, 1);
            const float own = size * steps * swing_of(s, index, slope, c, 0);
            out[c] += p->span * mixing * (rest_of(s, index, c, 0) + size * swing) +
                      p->weight * (own + easing * (1.0f / SMOOTHING));
        }
    }
    if (share == 1.0f) return;
    moving(s, motion);
    for (c = 0; c < CPG_OUTPUTS; c++)
        out[c] = share * out[c] + (1.0f - share) * f->pose_span[c] * blend_slope(&f->pose_blend) +
                 f->span * blend_slope(&f->blend) * (motion[c] - stand_of(f, c));
}
