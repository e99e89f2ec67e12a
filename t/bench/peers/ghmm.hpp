// The tasks of both GHMM drivers: forward, viterbi, posterior, bw.
#pragma once

#include "model.hpp"

// A matrix as GHMM takes it, reused from one sequence to the next.
struct Trellis {
    Numbers cells;
    std::vector<double *> rows;

    double **shape(size_t length, size_t states)
    {
        cells.resize(length * states);
        rows.resize(length);
        for (size_t t = 0; t < length; t++)
            rows[t] = &cells[t * states];
        return rows.data();
    }
};

void forward(auto *hmm, const auto &table, auto score, Writer &out)
{
    write_score_header(out);
    for (size_t s = 0; s < table.sequences(); s++) {
        double loglik;
        if (score(hmm, table.sequence(s), table.length(s), &loglik))
            die("forward failed");
        write_score(out, s, table.length(s), loglik);
    }
}

void viterbi(auto *hmm, const auto &table, auto decode, Writer &out)
{
    out.text("state").end_row();
    for (size_t s = 0; s < table.sequences(); s++) {
        int *path = decode(hmm, table.sequence(s), table.length(s));
        if (!path)
            die("viterbi failed");
        for (size_t t = 0; t < table.length(s); t++)
            out.state(path[t]).end_row();
        free(path);
    }
}

void posterior(auto *hmm, const auto &table, auto smooth, Writer &out)
{
    Trellis alphas, betas;
    Numbers scale;
    size_t n = hmm->N;

    write_posterior_header(out, n);
    for (size_t s = 0; s < table.sequences(); s++) {
        size_t length = table.length(s);
        double **alpha = alphas.shape(length, n), **beta = betas.shape(length, n);
        scale.resize(length);
        if (smooth(hmm, table.sequence(s), length, alpha, beta, scale.data()))
            die("forward-backward failed");
        for (size_t t = 0; t < length; t++) {
            double sum = 0;
            for (size_t i = 0; i < n; i++)
                sum += alpha[t][i] *= beta[t][i];
            for (size_t i = 0; i < n; i++)
                alpha[t][i] /= sum;
            write_posterior(out, alpha[t], n);
        }
    }
}

// Points a ghmm_dseq or ghmm_cseq at the table's sequences.
auto *lend(auto *all, const auto &table)
{
    for (size_t s = 0; s < table.sequences(); s++) {
        all->seq[s] = table.sequence(s);
        all->seq_len[s] = table.length(s);
        all->seq_w[s] = 1;
    }
    all->total_w = table.sequences();
    return all;
}

template <class Cell>
void drive(const Arguments &args, auto to_ghmm, auto score, auto decode, auto smooth, auto train,
           auto from_ghmm)
{
    Model model(args.model);
    Table<Cell> table(args.table);
    auto *hmm = to_ghmm(model);
    Writer out;

    if (args.task == "forward") {
        forward(hmm, table, score, out);
    } else if (args.task == "viterbi") {
        viterbi(hmm, table, decode, out);
    } else if (args.task == "posterior") {
        posterior(hmm, table, smooth, out);
    } else if (args.task == "bw") {
        train(hmm, table, args.steps);
        from_ghmm(hmm, model);
        model.write(out);
    } else {
        die("no such task: " + args.task);
    }
}
