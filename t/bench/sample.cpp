// sample MODEL SEED SEQUENCES SHORTEST LONGEST DIGITS LABELS
//
// Draws a table from a model, independently of the programs under test.
// Sequence lengths are log-uniform. LABELS of 1 adds a true_state column.
#include "peers/model.hpp"

#include <cmath>
#include <numeric>
#include <random>

static std::mt19937_64 generator;

static double uniform()
{
    return (generator() >> 11) * 0x1p-53;
}

static double normal()
{
    double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * M_PI * uniform());
}

static size_t poisson(double rate)
{
    size_t count = 0;
    while ((rate += std::log(1 - uniform())) > 0)
        count++;
    return count;
}

static size_t pick(const Numbers &cumulative)
{
    if (cumulative.size() < 2)
        return 0;
    return std::upper_bound(cumulative.begin(), cumulative.end() - 1, uniform()) - cumulative.begin();
}

static void accumulate(Numbers &p)
{
    std::partial_sum(p.begin(), p.end(), p.begin());
}

// Replaces the lower triangle with its Cholesky factor.
static void factor(Numbers &a, size_t n)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++) {
            double rest = a[i * n + j] - std::inner_product(&a[i * n], &a[i * n + j], &a[j * n], 0.0);
            a[i * n + j] = i == j ? std::sqrt(rest) : rest / a[j * n + j];
        }
}

static void write_gaussian(Writer &out, const State &s, int digits)
{
    size_t m = pick(s.weight), n = s.mean[m].size();
    Numbers z(n);
    for (size_t i = 0; i < n; i++) {
        z[i] = normal();
        double noise = s.cov.empty() ? z[i] * std::sqrt(s.var[m][i])
                                     : std::inner_product(z.data(), z.data() + i + 1, &s.cov[m][i * n], 0.0);
        out.rounded(s.mean[m][i] + noise, digits);
    }
}

static void write_observation(Writer &out, const State &s, int digits)
{
    if (!s.emit.empty())
        out.integer(pick(s.emit));
    else if (s.rate > 0)
        out.integer(poisson(s.rate));
    else
        write_gaussian(out, s, digits);
}

int main(int argc, char **argv)
{
    if (argc != 8)
        die("usage: sample MODEL SEED SEQUENCES SHORTEST LONGEST DIGITS LABELS");
    Model model(argv[1]);
    generator.seed(atol(argv[2]));
    size_t sequences = atol(argv[3]);
    double shortest = atof(argv[4]), longest = atof(argv[5]);
    int digits = atoi(argv[6]), labels = atoi(argv[7]);

    Numbers start;
    for (State &s : model.states) {
        start.push_back(s.start);
        for (Numbers *p : {&s.trans, &s.emit, &s.weight})
            accumulate(*p);
        for (Numbers &cov : s.cov)
            factor(cov, model.columns.size());
    }
    accumulate(start);

    Writer out;
    if (sequences > 1)
        out.text("seq");
    for (const auto &name : model.columns)
        out.text(name);
    if (labels)
        out.text("true_state");
    out.end_row();

    for (size_t seq = 1; seq <= sequences; seq++) {
        size_t state = pick(start);
        for (long left = std::lround(shortest * std::pow(longest / shortest, uniform())); left > 0; left--) {
            const State &s = model.states[state];
            if (sequences > 1)
                out.integer(seq);
            write_observation(out, s, digits);
            if (labels)
                out.state(state);
            out.end_row();
            state = s.to.empty() ? pick(start) : s.to[pick(s.trans)];
        }
    }
}
