// GHMM on categorical HMMs.
#include "ghmm.hpp"

#include <ghmm/foba.h>
#include <ghmm/reestimate.h>
#include <ghmm/viterbi.h>

static ghmm_dmodel *to_ghmm(const Model &model)
{
    int n = model.states.size();
    std::vector<int> in(n), out(n);
    for (int i = 0; i < n; i++) {
        out[i] = model.states[i].to.size();
        for (size_t j : model.states[i].to)
            in[j]++;
    }

    ghmm_dmodel *hmm =
        ghmm_dmodel_calloc(model.states[0].emit.size(), n, GHMM_kDiscreteHMM, in.data(), out.data());
    hmm->prior = -1;
    for (int i = 0; i < n; i++)
        hmm->s[i].in_states = 0;
    for (int i = 0; i < n; i++) {
        const State &s = model.states[i];
        ghmm_dstate &from = hmm->s[i];
        from.pi = s.start;
        from.out_states = out[i];
        std::copy(s.emit.begin(), s.emit.end(), from.b);
        for (int k = 0; k < out[i]; k++) {
            ghmm_dstate &to = hmm->s[s.to[k]];
            from.out_id[k] = s.to[k];
            from.out_a[k] = to.in_a[to.in_states] = s.trans[k];
            to.in_id[to.in_states++] = i;
        }
    }
    return hmm;
}

static void from_ghmm(const ghmm_dmodel *hmm, Model &model)
{
    for (int i = 0; i < hmm->N; i++) {
        const ghmm_dstate &s = hmm->s[i];
        model.states[i].start = s.pi;
        model.states[i].trans.assign(s.out_a, s.out_a + s.out_states);
        model.states[i].emit.assign(s.b, s.b + hmm->M);
    }
}

static int score(ghmm_dmodel *hmm, int *x, int length, double *loglik)
{
    return ghmm_dmodel_forward_lean(hmm, x, length, loglik);
}

static int *decode(ghmm_dmodel *hmm, int *x, int length)
{
    int path_length;
    double logprob;
    return ghmm_dmodel_viterbi(hmm, x, length, &path_length, &logprob);
}

static int smooth(ghmm_dmodel *hmm, int *x, int length, double **alpha, double **beta, double *scale)
{
    double loglik;
    return ghmm_dmodel_forward(hmm, x, length, alpha, scale, &loglik) ||
           ghmm_dmodel_backward(hmm, x, length, beta, scale);
}

static void baum_welch(ghmm_dmodel *hmm, const Table<int> &table, int steps)
{
    ghmm_dseq *all = lend(ghmm_dseq_calloc(table.sequences()), table);
    if (ghmm_dmodel_baum_welch_nstep(hmm, all, steps, 0))
        die("Baum-Welch failed");
}

int main(int argc, char **argv)
{
    drive<int>(Arguments(argc, argv), to_ghmm, score, decode, smooth, baum_welch, from_ghmm);
}
