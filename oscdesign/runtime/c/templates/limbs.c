#if CPG_LIMBS
/* A limb network changes gait by sliding its delays, while each limb runs on a clock of its own. */

static float delay_of(const cpg_state *s, int limb)
{
    return s->limbs.goal[limb] + s->limbs.span[limb] * s->limbs.slide.share;
}

static void turn_limbs(cpg_state *s)
{
    const float slope = blend_slope(&s->limbs.slide);
    float highest = slope * s->limbs.span[0], lowest = highest;
    int k;
    for (k = 0; k < CPG_LIMBS; k++) {
        highest = most(highest, slope * s->limbs.span[k]);
        lowest = least(lowest, slope * s->limbs.span[k]);
    }
    for (k = 0; k < CPG_LIMBS; k++) {
        s->limbs.cosine[k] = cosf(6.2831853f * delay_of(s, k));
        s->limbs.sine[k] = sinf(6.2831853f * delay_of(s, k));
        s->limbs.clock[k] =
            1.0f + (1.0f - SLOW_SHARE) * highest + SLOW_SHARE * lowest - slope * s->limbs.span[k];
    }
}

/* The sum of every pacemaker, turned to each limb's own delay. */
static void limb_field(const cpg_state *s, const float *firing, float *field)
{
    const float *cosine = s->limbs.cosine, *sine = s->limbs.sine;
    float real = 0.0f, imaginary = 0.0f;
    int k;
    for (k = 0; k < CPG_LIMBS; k++, firing += CPG_STATES / CPG_LIMBS) {
        real += cosine[k] * firing[0] - sine[k] * firing[1];
        imaginary += sine[k] * firing[0] + cosine[k] * firing[1];
    }
    for (k = 0; k < CPG_LIMBS; k++) {
        field[k] = cosine[k] * real + sine[k] * imaginary;
        field[CPG_LIMBS + k] = cosine[k] * imaginary - sine[k] * real;
    }
}

/* By the way that moves the limbs least against each other. */
void cpg_slide(cpg_state *s, const float *delays, float cycles)
{
    float goal[CPG_LIMBS], change[CPG_LIMBS], best = 2.0f, base = 0.0f, spread = 0.0f;
    int j, k, same = 1;
    for (k = 0; k < CPG_LIMBS; k++) {
        goal[k] = fraction(finite_or(delays[k], s->limbs.goal[k]));
        change[k] = fraction(goal[k] - delay_of(s, k));
        same = same && goal[k] == s->limbs.goal[k];
    }
    if (same) return;
    for (j = 0; j < CPG_LIMBS; j++) {
        float widest = 0.0f;
        for (k = 0; k < CPG_LIMBS; k++)
            widest = most(widest, fraction(change[k] - change[j] + TIE) - TIE);
        if (widest + TIE * (float)j / CPG_LIMBS >= best) continue;
        best = widest + TIE * (float)j / CPG_LIMBS;
        base = change[j];
        spread = widest;
    }
    for (k = 0; k < CPG_LIMBS; k++) {
        s->limbs.goal[k] = goal[k];
        s->limbs.span[k] = TIE - fraction(change[k] - base + TIE) - base;
    }
    blend_aim(&s->limbs.slide, most(finite_or(cycles, 2.0f), 1.5f * spread / MOST_SLIP + 1e-6f));
}
#endif
