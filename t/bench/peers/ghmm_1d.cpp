// GHMM on HMMs with one Gaussian column and every transition present.
#include "ghmm.hpp"

#include <ghmm/sfoba.h>
#include <ghmm/sreestimate.h>
#include <ghmm/sviterbi.h>

static ghmm_cmodel *to_ghmm(const Model &model)
{
    int n = model.states.size();
    ghmm_cmodel *hmm = ghmm_cmodel_calloc(n, GHMM_kContinuousHMM);
    hmm->M = hmm->dim = hmm->cos = 1;
    hmm->prior = -1;
    for (int i = 0; i < n; i++) {
        ghmm_cstate &s = hmm->s[i];
        ghmm_cstate_alloc(&s, 1, n, n, 1);
        s.M = s.c[0] = s.e->dimension = 1;
        s.in_states = s.out_states = n;
        s.pi = model.states[i].start;
        s.e->type = normal;
        s.e->mean.val = model.states[i].mean[0][0];
        s.e->variance.val = model.states[i].var[0][0];
        for (int j = 0; j < n; j++) {
            s.in_id[j] = s.out_id[j] = j;
            s.out_a[0][j] = model.states[i].trans[j];
            s.in_a[0][j] = model.states[j].trans[i];
        }
    }
    return hmm;
}

static void from_ghmm(const ghmm_cmodel *hmm, Model &model)
{
    for (int i = 0; i < hmm->N; i++) {
        const ghmm_cstate &s = hmm->s[i];
        model.states[i].start = s.pi;
        model.states[i].trans.assign(s.out_a[0], s.out_a[0] + hmm->N);
        model.states[i].mean[0][0] = s.e->mean.val;
        model.states[i].var[0][0] = s.e->variance.val;
    }
}

static int *decode(ghmm_cmodel *hmm, double *x, int length)
{
    double logprob;
    return ghmm_cmodel_viterbi(hmm, x, length, &logprob);
}

// The densities are worked out once for both passes. GHMM reads a state's at index M, after its components'.
static int smooth(ghmm_cmodel *hmm, double *x, int length, double **alpha, double **beta, double *scale)
{
    static Trellis densities;
    static std::vector<double **> rows;
    double **cells = densities.shape(size_t(length) * hmm->N, 2), loglik;

    rows.resize(length);
    for (int t = 0; t < length; t++) {
        rows[t] = cells + size_t(t) * hmm->N;
        for (int i = 0; i < hmm->N; i++)
            rows[t][i][1] = ghmm_cmodel_calc_b(&hmm->s[i], &x[t]);
    }
    return ghmm_cmodel_forward(hmm, x, length, rows.data(), alpha, scale, &loglik) ||
           ghmm_cmodel_backward(hmm, x, length, rows.data(), beta, scale);
}

static void baum_welch(ghmm_cmodel *hmm, const Table<double> &table, int steps)
{
    double loglik;
    ghmm_cseq *all = lend(ghmm_cseq_calloc(table.sequences()), table);
    all->dim = 1;
    ghmm_cmodel_baum_welch_context context = {hmm, all, &loglik, 0, steps};
    if (ghmm_cmodel_baum_welch(&context))
        die("Baum-Welch failed");
}

int main(int argc, char **argv)
{
    drive<double>(Arguments(argc, argv), to_ghmm, ghmm_cmodel_logp, decode, smooth, baum_welch, from_ghmm);
}
